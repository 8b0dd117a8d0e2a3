"""`exact_name`: a tool that the request names stands above all the others."""

import numpy as np

from graphify_core.search.stage import Stage
from graphify_core.search.table import ScoreTable

_LEAD = 2.0


class ExactName(Stage):
    """Finds the tools that the request names, and makes them the table's only leaders."""

    name = "exact_name"

    def retrieve(self, table: ScoreTable) -> None:
        """Add the tool whose name is the whole request, or else each that it names as code."""
        index, parsed = table.index, table.own_query.parsed
        named = index.named(parsed.text.strip())
        named = named or list({tool_id for name in parsed.names for tool_id in index.named(name)})
        table.scratch[self.name] = named
        table.retrieve(named)

    def score(self, table: ScoreTable) -> None:
        """Lift the named tools together, until the lowest of them leads every other tool."""
        if named := [table.columns[n] for n in table.scratch[self.name] if n in table.columns]:
            scores = table.scores()
            best_other = np.delete(scores, named).max(initial=0.0)
            table.add(self.name, named, max(best_other - scores[named].min(), 0.0) + _LEAD)
            table.leaders = named
