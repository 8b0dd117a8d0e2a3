"""Enrichment: a model writes keywords and example requests for each tool, once."""

from graphify_core.enrichment.run import Enrichment, enrich_graph

__all__ = ["Enrichment", "enrich_graph"]
