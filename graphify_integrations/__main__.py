"""`python -m graphify_integrations` is `graphify-tools`."""

from graphify_integrations.cli import main

raise SystemExit(main())
