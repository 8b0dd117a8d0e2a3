"""`open_step`: the best tools for each clause of the request that no call has served yet."""

import numpy as np

from graphify_core.search.conversation import PLAIN_MATCH
from graphify_core.search.stage import Stage
from graphify_core.search.table import ScoreTable

POINTS = 20.0
_SERVED = 0.8  # the share of its points that a clause loses once its best tool has been called


class OpenSteps(Stage):
    """Moves a task with several steps on to the next one. Outside a session it is idle."""

    name = "open_step"

    def score(self, table: ScoreTable) -> None:
        """Give each tool points for how close it comes to the best tool for any open clause."""
        # A bare "yes" has no steps of its own, and may approve what the assistant offered.
        if not (conversation := table.request.conversation) or not table.own_query.groups[-1]:
            return
        relevance = np.maximum(table.clause_scores, 0)
        closeness = relevance / np.maximum(relevance.max(axis=1, keepdims=True), PLAIN_MATCH)
        called = table.by_column(dict.fromkeys(conversation.calls_this_turn, 1.0))
        scored = closeness.shape[1]
        served = closeness[:, [c for c in called if c < scored]].max(axis=1, initial=0.0)
        strength = (closeness**2 * (1 - _SERVED * served)[:, None]).max(axis=0)
        table.add(self.name, slice(scored), strength * (POINTS * table.weight(self.name)))
