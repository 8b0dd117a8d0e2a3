"""A catalog's vectors."""

import logging
import threading
from dataclasses import dataclass
from time import monotonic

import numpy as np

from graphify_core.analysis.small_talk import SMALL_TALK
from graphify_core.index.arrays import starts_of
from graphify_core.index.embedding.cache import Vectors
from graphify_core.index.embedding.embedder import Embedder, unit
from graphify_core.index.embedding.texts import example_texts, tool_text
from graphify_core.index.index import Index
from graphify_core.ingest.options import Progress

RETRY_SECONDS = 30.0
_CHANCE_QUANTILE = 0.9  # not the maximum: some small talk may be on a catalog's subject

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Embedded:
    """The vectors of all the tools.

    Attributes:
        matrix: A row for each tool, and then one for each sample of small talk, which gives even
            the smallest catalog a mean and a deviation.
        chance: How near small talk comes to some tool.
    """

    matrix: Vectors
    chance: float

    def chance_level(self, cosines: Vectors) -> float:
        """Return the cosine that a tool must pass for its likeness to be more than chance."""
        return max(self.chance, float(np.quantile(cosines[-len(SMALL_TALK) :], _CHANCE_QUANTILE)))


class ToolVectors:
    """An embedder, and the vectors that it made for an index's tools."""

    def __init__(self, embedder: Embedder, index: Index, progress: Progress | None) -> None:
        """Embed the tools. If that fails, searches say so and rank without vectors."""
        self.embedder, self._index = embedder, index
        self._embedded: Embedded | None = None
        self._retrying = threading.Lock()
        self._failed_at = 0.0
        if len(index):
            self._try(progress)

    def embedded(self) -> Embedded | None:
        """Return the vectors. If there are none yet, try again now and then, in the background."""
        is_due = self._embedded is None and monotonic() - self._failed_at >= RETRY_SECONDS
        if is_due and self._retrying.acquire(blocking=False):
            threading.Thread(target=self._retry, name="graphify-embedding", daemon=True).start()
        return self._embedded

    def _retry(self) -> None:
        try:
            self._try(None)
        finally:
            self._retrying.release()

    def _try(self, progress: Progress | None) -> None:
        try:
            self._embedded = _embed(self.embedder, self._index, progress)
        except Exception as error:  # noqa: BLE001 - a user's embedder may raise anything
            self._failed_at = monotonic()
            _logger.warning(
                "The tools could not be embedded (%r); ranking without embeddings.", error
            )


def _embed(embedder: Embedder, index: Index, progress: Progress | None) -> Embedded:
    def report(done: int, total: int) -> None:
        if progress:
            progress(f"Embedding: {done:,} of {total:,} texts")

    tools = map(index.stated, range(len(index)))
    rows = [[tool_text(tool), *example_texts(tool)] for tool in tools]
    rows += [[sample] for sample in SMALL_TALK]
    vectors = embedder.documents([text for row in rows for text in row], report)
    # A tool's vector is the mean of its texts' vectors. A model would cut one long text short.
    matrix = unit(np.add.reduceat(vectors, starts_of(np.array(list(map(len, rows))))), len(rows))
    nearest = (matrix[: len(index)] @ matrix[len(index) :].T).max(axis=0)
    return Embedded(matrix, float(np.quantile(nearest, _CHANCE_QUANTILE)))
