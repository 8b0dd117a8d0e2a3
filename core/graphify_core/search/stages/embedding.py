"""`embedding`: how much nearer a request is to a tool than to the catalog at large.

Models differ widely in the cosines that they give, so no cosine is compared with a constant.
"""

import logging

import numpy as np

from graphify_core.analysis.small_talk import is_small_talk
from graphify_core.index.embedding import ToolVectors
from graphify_core.index.embedding.texts import request_text
from graphify_core.search.stage import Stage
from graphify_core.search.stages.text import best_first
from graphify_core.search.table import ScoreTable

FAILED = "embedding_failed"

# Points for each standard deviation above the mean.
_POINTS = 0.45
_POINTS_IN_DOUBT = 4.0  # at most this many more
_POINTS_WHEN_ENRICHED = 2.0  # vectors of example requests tell siblings apart too
_MOST_BY_CHANCE = 7.0  # so that nonsense never scores as a plain match does
_SURE_SCORE = 10.0  # words that earn this much leave no doubt
_TERSE = 15  # terms for each tool
# Vectors find the subject, but confuse tools on the same resource. Those share their best cosine.
_SHARED = 0.7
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
        """Embed the request, and add the nearest tools."""
        vectors = self._vectors
        if vectors is None or not len(table.index):
            return
        if (embedded := vectors.embedded()) is None:
            table.notes.append(FAILED)
            return
        if is_small_talk(table.request.query) or not (text := request_text(table.query.parsed)):
            return
        try:
            cosines = embedded.matrix @ vectors.embedder.query(text)
        except Exception as error:  # noqa: BLE001 - a user's embedder may raise anything
            # Its message may quote the request.
            _logger.warning("The embedder failed (%s); ranking without it.", type(error).__name__)
            table.notes.append(FAILED)
            return
        lead = cosines.astype(np.float64) - cosines.mean()
        if lead.max() < _ROUNDING:
            return
        deviation = max(lead.std(), lead.max() / _MOST_DEVIATIONS)
        tools = cosines[: len(table.index)]
        table.scratch[self.name] = lead[: len(tools)] / deviation
        chance = embedded.chance_level(cosines)
        table.is_chance_likeness = bool(tools.max() <= chance + _ROUNDING)
        # Some tool is the nearest to any request, and a mere remark must not bring that one in.
        is_nearer_to_small_talk = tools.max() < cosines.max()
        floor = chance if is_nearer_to_small_talk else cosines.mean()
        table.retrieve(best_first(tools - floor - _ROUNDING, _CANDIDATES), _CANDIDATES)

    def score(self, table: ScoreTable) -> None:
        """Give each candidate points for how far its cosine is above the mean."""
        if (by_tool := table.scratch.get(self.name)) is None:
            return
        index, deviations = table.index, np.maximum(by_tool[table.tool_ids], 0)
        if index.examples:
            points = _POINTS_WHEN_ENRICHED * deviations
        else:
            families = np.unique(index.families[table.tool_ids], return_inverse=True)[1]
            best = np.zeros(len(families))
            np.maximum.at(best, families, deviations)
            deviations += _SHARED * (best[families] - deviations)
            points = (_POINTS + _POINTS_IN_DOUBT * _doubt(table)) * deviations
        if table.is_chance_likeness:
            points /= max(points.max() / _MOST_BY_CHANCE, 1)
        table.add(self.name, slice(len(table.tool_ids)), points * table.weight(self.name))


def _doubt(table: ScoreTable) -> float:
    """Return how little the words can be trusted: they matched poorly, and the tools have few."""
    terms_per_tool = len(table.index.postings.term_ids) / len(table.index)
    weakness = max(1 - float(table.scores().max()) / _SURE_SCORE, 0)
    return weakness * _TERSE / max(terms_per_tool, _TERSE)
