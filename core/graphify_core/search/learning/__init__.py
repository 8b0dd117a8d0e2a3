"""How promoted feedback acts on a search, and the limits on what it may do."""
