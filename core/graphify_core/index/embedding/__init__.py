"""The optional `embedding` signal."""

from graphify_core.index.embedding.embedder import Embedding
from graphify_core.index.embedding.signal import FAILED, embedding_booster

__all__ = ["FAILED", "Embedding", "embedding_booster"]
