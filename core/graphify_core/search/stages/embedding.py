"""`embedding`: how much nearer a request is to a tool than to the catalog at large.

Models differ widely in the cosines that they give, so no cosine is compared with a constant.
"""

import logging

import numpy as np

from graphify_core.index.embedding import ToolVectors
from graphify_core.index.embedding.texts import request_text
from graphify_core.search.stage import Stage
from graphify_core.search.table import ScoreTable

FAILED = "embedding_failed"

_POINTS = 1.3  # for each standard deviation above the mean
_MOST_DEVIATIONS = 5.0  # so that an all-or-nothing embedder cannot drown the other signals
_ROUNDING = 1e-5  # what single precision can add to a cosine
_CANDIDATES = 20

_logger = logging.getLogger(__name__)


class EmbeddingSimilarity(Stage):
    """Finds and scores tools by the cosine of their vectors. Without vectors it does nothing."""

    name = "embedding"

    def __init__(self, vectors: ToolVectors | None) -> None:
        self._vectors = vectors

    def retrieve(self, table: ScoreTable) -> None:
        """Embed the request, and add the tools that are nearer to it than chance would be."""
        vectors = self._vectors
        if vectors is None or not len(table.index):
            return
        if vectors.matrix is None:
            table.notes.append(FAILED)
            return
        if not (text := request_text(table.query.parsed)):
            return
        try:
            cosines = vectors.matrix @ vectors.embedder.query(text)
        except Exception as error:  # noqa: BLE001 - a user's embedder may raise anything
            # Its message may quote the request.
            _logger.warning("The embedder failed (%s); ranking without it.", type(error).__name__)
            table.notes.append(FAILED)
            return
        lead = cosines.astype(np.float64) - cosines.mean()
        if lead.max() < _ROUNDING:
            return
        deviation = max(lead.std(), lead.max() / _MOST_DEVIATIONS)
        table.scratch[self.name] = _POINTS * np.maximum(lead, 0) / deviation
        tools = cosines[: len(table.index)]
        near = np.flatnonzero(tools > vectors.chance_level(cosines) + _ROUNDING)
        table.retrieve(near[np.argsort(-tools[near], kind="stable")].tolist(), _CANDIDATES)

    def score(self, table: ScoreTable) -> None:
        """Give each candidate points for how far its cosine is above the mean."""
        if (points := table.scratch.get(self.name)) is not None:
            columns = slice(len(table.tool_ids))
            table.add(self.name, columns, points[table.tool_ids] * table.weight(self.name))
