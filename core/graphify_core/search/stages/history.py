"""`history`: a tool that was called already is less likely to be needed again."""

from graphify_core.search.stage import Stage
from graphify_core.search.table import ScoreTable

_PENALTY = 0.7


class History(Stage):
    """Takes points from the tools in the request's `history`."""

    name = "history"

    def score(self, table: ScoreTable) -> None:
        """Demote each called tool once."""
        if columns := [table.columns[each] for each in set(table.called) if each in table.columns]:
            table.add(self.name, columns, -_PENALTY * table.weight(self.name))
