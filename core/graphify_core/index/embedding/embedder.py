"""What a user may pass as `embedding`, behind one checked interface."""

import inspect
from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphify_core.index.embedding import local
from graphify_core.index.embedding.cache import Vectors, remembered
from graphify_core.model.errors import ArgumentError

_BATCH = 256
_MOST_RECENT = 256  # an agent searches with the same messages at every step
_METHODS = (("embed_documents", "embed_query"), ("get_text_embedding_batch", "get_query_embedding"))


@dataclass(frozen=True, slots=True)
class Embedder:
    """Turns text into vectors of length 1, or raises. A vector of zeros resembles nothing."""

    given: Any
    _documents: Callable[[list[str]], Any]
    _query: Callable[[str], Any]
    _known: MutableMapping[str, Vectors]
    _recent: dict[str, Vectors] = field(default_factory=dict, compare=False, repr=False)

    def documents(self, texts: Sequence[str], progress: Callable[[int, int], None]) -> Vectors:
        """Return a row for each text, asking the model only for those that it has not seen."""
        found = {text: self._known[text] for text in texts if text in self._known}
        new = sorted(set(texts) - found.keys())
        for start in range(0, len(new), _BATCH):
            progress(start, len(new))
            batch = new[start : start + _BATCH]
            found.update(zip(batch, unit(self._documents(batch), len(batch)), strict=True))
        matrix = np.stack([found[text] for text in texts])
        self._known.update(found)
        return matrix

    def query(self, text: str) -> Vectors:
        """Return a request's vector."""
        vector: Vectors | None = self._recent.get(text)
        if vector is None:
            vector = unit([self._query(text)], 1)[0]
            if len(self._recent) >= _MOST_RECENT:
                self._recent.clear()
            self._recent[text] = vector
        return vector


def as_embedder(given: Any) -> Embedder:
    """Recognise an embedder by its methods, since the core imports no framework.

    Raises:
        ArgumentError: It is none of the accepted kinds.
        MissingExtraError: It is `"local"`, and the extra is not installed.
    """
    if isinstance(given, str) and given == "local":
        local.check_installed()
        return Embedder(given, local.embed_documents, local.embed_query, {})
    if not (isinstance(given, type) or inspect.iscoroutinefunction(given)):
        # A LlamaIndex embedding is callable too, but on nodes, so the methods come first.
        for documents, query in _METHODS:
            if hasattr(given, documents) and hasattr(given, query):
                return Embedder(
                    given, getattr(given, documents), getattr(given, query), remembered(given)
                )
        if callable(given):
            return Embedder(given, given, lambda text: unit(given([text]), 1)[0], remembered(given))
    shown = repr(given) if isinstance(given, str | type | bool) else type(given).__name__
    raise ArgumentError(
        "embedding must be 'local', an instance of a LangChain or LlamaIndex embedding, or an "
        f"ordinary function from a list of texts to their vectors, not {shown}."
    )


def unit(vectors: Any, count: int) -> Vectors:
    """Return `count` vectors as a matrix with rows of length 1, or raise `ValueError`."""
    matrix = np.asarray(vectors, dtype=np.float64)
    if matrix.ndim != 2 or len(matrix) != count or not matrix.size:
        raise ValueError(f"expected a vector for each of {count} texts, not shape {matrix.shape}")
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    if not np.isfinite(lengths).all():
        raise ValueError("a vector holds NaN or infinity")
    return (matrix / np.where(lengths, lengths, 1)).astype(np.float32)
