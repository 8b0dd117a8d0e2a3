"""`graph_expansion`: the tools that a leader needs first are placed just below the leaders."""

from collections.abc import Iterator

from graphify_core.index.edges import Edges
from graphify_core.model.edge import Edge
from graphify_core.search.stage import Stage
from graphify_core.search.stages.graph_support import LEAST_STEP, needed_edges
from graphify_core.search.table import ScoreTable

_MOST_PREREQUISITES = 9
_WIDEST_STEP = 0.3
_LATER_PRODUCER = 1.0  # the points by which the request must favour a producer that fits worse


class GraphExpansion(Stage):
    """Brings in prerequisites and producers, even those that share no word with the request."""

    name = "graph_expansion"

    def __init__(self, edges: Edges) -> None:
        self._edges = edges

    def score(self, table: ScoreTable) -> None:
        """Lift what the leaders need into the gap between them and the next tool."""
        order, weight = table.order(), min(table.weight(self.name), 1.0)
        if not order or not weight:
            return
        leading = {order[0], *table.leaders}
        leaders = [column for column in order if column in leading]
        placed = {table.tool_ids[column] for column in leaders}
        edges = [edge for column in leaders for edge in self._needs(table, column, placed)]
        if not edges:
            return
        scores = dict(enumerate(table.scores().tolist()))
        ceiling = scores[leaders[-1]]
        below = (
            scores[c] for c in order if scores[c] < ceiling and table.tool_ids[c] not in placed
        )
        step = max(min((ceiling - next(below, 0.0)) / (len(edges) + 1), _WIDEST_STEP), LEAST_STEP)
        for place, edge in enumerate(edges, 1):
            column = table.column(table.index.ids[edge.source])
            lift = ceiling - place * step - scores.get(column, 0.0)
            if lift > 0:
                table.add(self.name, column, lift * weight)
                table.expanded_from[column] = edge.target
                table.edges[column] = [edge, *(e for e in table.edges.get(column, ()) if e != edge)]

    def _needs(self, table: ScoreTable, column: int, placed: set[int]) -> Iterator[Edge]:
        """Yield a tool's prerequisites, nearest first, or else one producer of a missing id."""
        ids, needed = table.index.ids, needed_edges(table, self._edges, column)
        queue = [edge for edge in needed if not edge.field]
        supplies = [edge for edge in needed if edge.field and table.allows(ids[edge.source])]
        if supplies and not queue:
            queue.append(_best_producer(table, supplies))
        brought = 0
        for edge in queue:  # it grows, breadth first
            tool_id = ids[edge.source]
            if tool_id not in placed and brought < _MOST_PREREQUISITES and table.allows(tool_id):
                placed.add(tool_id)
                brought += 1
                queue += [each for each in self._edges.into(edge.source) if not each.field]
                yield edge


def _best_producer(table: ScoreTable, edges: list[Edge]) -> Edge:
    """Of the producers of the innermost missing id, take the one that the request favours."""
    scores, producers = table.scores(), [edge for edge in edges if edge.field == edges[0].field]

    def merit(place: int) -> float:
        column = table.columns.get(table.index.ids[producers[place].source])
        return (0.0 if column is None else float(scores[column])) - place * _LATER_PRODUCER

    return producers[max(range(len(producers)), key=merit)]
