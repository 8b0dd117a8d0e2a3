"""`enrichment`: how well a request matches the keywords and examples written for each tool."""

from collections.abc import Mapping

import numpy as np

from graphify_core.analysis.small_talk import is_small_talk
from graphify_core.index.arrays import Floats
from graphify_core.index.examples import ExampleIndex, Field
from graphify_core.index.query import ExpandedQuery
from graphify_core.search.stage import Stage
from graphify_core.search.stages.text import best_first
from graphify_core.search.table import ScoreTable

_MOST_POINTS = 16.0  # a long request matches more words, but is no surer
_LEAST_TO_JOIN = 1.0  # a word that most tools have gives less
_CANDIDATES = 15  # for each clause


class EnrichmentMatch(Stage):
    """Finds and scores tools by their keywords and examples. Without any it does nothing."""

    name = "enrichment"

    def __init__(self, weights: Mapping[str, float]) -> None:
        self._weights = {field: weights[field.name.lower()] for field in Field}

    def retrieve(self, table: ScoreTable) -> None:
        """Add the tools whose texts match each clause best."""
        examples = table.index.examples
        if not (examples and table.weight(self.name)) or is_small_talk(table.request.query):
            return
        points = table.scratch[self.name] = self._points(examples, table.query)
        for row in points:
            table.retrieve(best_first(row - _LEAST_TO_JOIN, _CANDIDATES), _CANDIDATES)

    def score(self, table: ScoreTable) -> None:
        """Add to each clause's relevance, and give each tool what its best clause has gained."""
        points, examples = table.scratch.get(self.name), table.index.examples
        if points is None or examples is None:
            return
        tool_ids, weight = table.match.tool_ids, table.weight(self.name)
        before = table.clause_scores.max(axis=0)
        table.clause_scores = table.clause_scores + points[:, tool_ids] * weight
        gain, columns = table.clause_scores.max(axis=0) - before, slice(len(tool_ids))
        if table.query is not table.own_query:
            own = self._points(examples, table.own_query)[:, tool_ids].max(axis=0) * weight
            table.add("context", columns, np.maximum(gain - own, 0) * table.weight("context"))
            gain = np.minimum(gain, own)
        table.add(self.name, columns, gain)

    def _points(self, examples: ExampleIndex, query: ExpandedQuery) -> Floats:
        """Return the points as `[clause, tool]`."""
        scores = np.array([examples.scores(clause, self._weights) for clause in query.clauses])
        points: Floats = scores / np.maximum(scores.max(axis=1, keepdims=True) / _MOST_POINTS, 1)
        return points
