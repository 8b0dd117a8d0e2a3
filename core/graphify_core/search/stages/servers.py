"""`server_in_use`: an agent mostly stays with the server or API area that it is using."""

import numpy as np

from graphify_core.search.stage import Stage
from graphify_core.search.table import ScoreTable

POINTS_FOR_CALLS = 30.0  # for the module of the latest call
POINTS_FOR_LEAD = 14.0  # for the module that holds the best candidates
_SMALL_MODULE = 8  # in a module with more tools than this, each is less likely to be next
_STRONG_SCORE = 20.0  # a module whose best candidate scores less leads only in part
_SHARPNESS = 4  # only the leading candidates count towards their module
_LEAST_TO_JOIN = 4.0  # the points from which a module's other tools join


class ServersInUse(Stage):
    """Gives points to all the tools of a module. Outside a session it is idle."""

    name = "server_in_use"

    def score(self, table: ScoreTable) -> None:
        """Reward the modules that were just called or that lead, and bring in their other tools."""
        conversation, index = table.request.conversation, table.index
        if not conversation or not (weight := table.weight(self.name)):
            return
        scores = np.maximum(table.scores(), 0)
        shares = (scores / max(scores.max(), _STRONG_SCORE)) ** _SHARPNESS
        lead = np.bincount(index.modules[table.tool_ids], shares, len(index.module_sizes))
        used = np.zeros(len(lead))
        for name in conversation.calls.keys() & index.ids.keys():
            module = index.modules[index.ids[name]]
            used[module] = max(used[module], conversation.calls[name])
        points = POINTS_FOR_CALLS * table.carried * used + POINTS_FOR_LEAD * lead / max(
            lead.max(), 0.3
        )
        points *= np.sqrt(_SMALL_MODULE / np.maximum(index.module_sizes, _SMALL_MODULE))
        for module in np.flatnonzero(points > _LEAST_TO_JOIN).tolist():
            table.join(index.module_tools(module), table.request.top_k)
        columns = slice(len(table.tool_ids))
        table.add(self.name, columns, points[index.modules[table.tool_ids]] * weight)
