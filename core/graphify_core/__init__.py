"""The framework-neutral core. Import the public names from `graphify_integrations`."""
