"""Vectors for the optional `embedding` signal."""

from graphify_core.index.embedding.embedder import Embedder, as_embedder
from graphify_core.index.embedding.vectors import ToolVectors

__all__ = ["Embedder", "ToolVectors", "as_embedder"]
