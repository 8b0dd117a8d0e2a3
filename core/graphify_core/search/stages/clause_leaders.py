"""`clause`: in a request with several clauses, each clause gets a tool near the top."""

from graphify_core.search.stage import Stage
from graphify_core.search.table import ScoreTable

_LIFT = 0.7  # the share of its gap to the top that a clause's best tool makes up
_MOST_LIFT = 0.99


class ClauseLeaders(Stage):
    """Lifts the best tool for each clause, and makes those tools the table's leaders."""

    name = "clause"

    def score(self, table: ScoreTable) -> None:
        """Move each clause's best tool most of the way to the top."""
        relevance = table.clause_scores
        if len(relevance) == 1:
            return
        scores = table.scores()
        other_points = scores[: relevance.shape[1]] - relevance.max(axis=0)
        table.leaders = list(set((relevance + other_points).argmax(axis=1).tolist()))
        share = min(_LIFT * table.weight(self.name), _MOST_LIFT)
        table.add(self.name, table.leaders, (scores.max() - scores[table.leaders]) * share)
