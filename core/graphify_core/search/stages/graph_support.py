"""`graph`: a candidate gains points when it can supply what a leading candidate lacks."""

from graphify_core.index.data_flow import field_key
from graphify_core.index.edges import Edges
from graphify_core.ingest.semantics.contract import is_opaque, is_readable
from graphify_core.model.edge import Edge
from graphify_core.search.stage import Stage
from graphify_core.search.table import ScoreTable

LEAST_STEP = 0.001  # the fewest points that keep two tools apart after rounding

_LEADERS = 3  # how many of the best candidates lend support
_MOST_POINTS = 1.0  # from the first candidate; halved for each point that a lender is behind it
_SHARE_OF_GAP = 0.9  # support never lifts a producer past the tool that it serves


class GraphSupport(Stage):
    """Follows edges between tools that are both candidates already."""

    name = "graph"

    def __init__(self, edges: Edges) -> None:
        self._edges = edges

    def score(self, table: ScoreTable) -> None:
        """Give each supporting candidate the points of its strongest edge."""
        scores, leading = table.scores().tolist(), table.order()[:_LEADERS]
        most = _MOST_POINTS * table.weight(self.name)
        best: dict[int, tuple[float, Edge]] = {}
        for column in leading:
            strength = most * 2 ** (scores[column] - scores[leading[0]])
            for edge in needed_edges(table, self._edges, column):
                other = table.columns.get(table.index.ids[edge.source])
                if other is not None:
                    points = min(strength, (scores[column] - scores[other]) * _SHARE_OF_GAP)
                    if points > best.get(other, (LEAST_STEP,))[0]:
                        best[other] = (points, edge)
        for column, (points, edge) in best.items():
            table.add(self.name, column, points)
            table.edges[column] = [edge]


def needed_edges(table: ScoreTable, edges: Edges, column: int) -> list[Edge]:
    """Return the edges from a candidate's prerequisites, and from producers of the ids it lacks."""
    tool = table.index.facts[table.tool_ids[column]]
    found = edges.into(tool.name)
    if not any(edge.field for edge in found):
        return list(found)
    query, number = table.query, table.clause_of(column)
    # A field with a producer is an id whatever it is called, and identifies what that one lists.
    index = table.index
    listed = {edge.field: index.facts[index.ids[edge.source]].resource for edge in reversed(found)}
    ids = {
        name: field.entity if is_opaque(name) else listed[name]
        for field in tool.consumes
        if field.required
        and (is_opaque(name := field.field_name) or (name in listed and not is_readable(name)))
    }
    lacking = [name for name, entity in ids.items() if not query.has_value(number, entity)]
    # An id with no noun beside it is taken for the outermost one that is still missing.
    del lacking[: query.clauses[number].loose_identifiers]
    if conversation := table.request.conversation:
        lacking = [name for name in lacking if field_key(name) not in conversation.fields]
    return [edge for edge in found if not edge.field or edge.field in lacking]
