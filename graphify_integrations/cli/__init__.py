"""The `graphify-tools` command."""

from graphify_integrations.cli.app import main

__all__ = ["main"]
