"""A catalog's vectors."""

import logging
from dataclasses import dataclass

import numpy as np

from graphify_core.analysis.small_talk import SMALL_TALK
from graphify_core.index.embedding.cache import Vectors
from graphify_core.index.embedding.embedder import Embedder
from graphify_core.index.embedding.texts import tool_text
from graphify_core.index.index import Index
from graphify_core.ingest.options import Progress

_CHANCE_QUANTILE = 0.9  # not the maximum: some small talk may be on a catalog's subject

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ToolVectors:
    """The embedded tools.

    Attributes:
        embedder: The model.
        matrix: A row for each tool, and then one for each sample of small talk, which gives even
            the smallest catalog a mean and a deviation. It is `None` if embedding failed.
        chance: How near small talk comes to some tool.
    """

    embedder: Embedder
    matrix: Vectors | None = None
    chance: float = 0.0

    def chance_level(self, cosines: Vectors) -> float:
        """Return the cosine that a tool must pass to be retrieved with no word in common."""
        return max(self.chance, float(np.quantile(cosines[-len(SMALL_TALK) :], _CHANCE_QUANTILE)))


def embed_tools(embedder: Embedder, index: Index, progress: Progress | None) -> ToolVectors:
    """Embed an index's tools. If that fails, every search says so and ranks without vectors."""

    def report(done: int, total: int) -> None:
        if progress:
            progress(f"Embedding: {done:,} of {total:,} texts")

    if not len(index):
        return ToolVectors(embedder)
    texts = [tool_text(index.stated(tool_id)) for tool_id in range(len(index))]
    try:
        matrix = embedder.documents([*texts, *SMALL_TALK], report)
    except Exception as error:  # noqa: BLE001 - a user's embedder may raise anything
        _logger.warning("The tools could not be embedded (%r); ranking without embeddings.", error)
        return ToolVectors(embedder)
    nearest = (matrix[: len(texts)] @ matrix[len(texts) :].T).max(axis=0)
    return ToolVectors(embedder, matrix, float(np.quantile(nearest, _CHANCE_QUANTILE)))
