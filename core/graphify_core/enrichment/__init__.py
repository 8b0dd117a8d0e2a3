"""Enrichment: a model writes keywords and example requests for each tool, once."""
