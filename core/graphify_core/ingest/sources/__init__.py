"""Catalog loaders: OpenAPI, tool lists and Python callables become typed tools."""

from graphify_core.ingest.sources.document import Document, read_document
from graphify_core.ingest.sources.loading import catalog_from_document, catalog_from_tools
from graphify_core.ingest.sources.merge import merge_catalogs
from graphify_core.ingest.sources.names import assign_safe_names
from graphify_core.ingest.sources.stated import with_metadata

__all__ = [
    "Document",
    "assign_safe_names",
    "catalog_from_document",
    "catalog_from_tools",
    "merge_catalogs",
    "read_document",
    "with_metadata",
]
