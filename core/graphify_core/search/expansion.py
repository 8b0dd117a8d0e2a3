"""`graph` and `graph_expansion`: what the leading tools' edges add."""

from collections.abc import Callable, Iterator, Sequence

from graphify_core.index.edges import Network, edges_into
from graphify_core.index.query import Match
from graphify_core.ingest.semantics.contract import is_opaque
from graphify_core.model.edge import Edge
from graphify_core.search.sheet import Sheet

_STRONG = 3  # how many leading rows lend support
_MOST_PREREQUISITES = 9
_LEAST_STEP = 0.001  # keeps a lifted row apart from its neighbours after rounding
_WIDEST_STEP = 0.3
_LATER_PRODUCER = 1.0  # the points by which the request must favour a producer of worse fit


class Expansion:
    """Follows edges from the leading rows of one sheet."""

    def __init__(
        self,
        sheet: Sheet,
        match: Match,
        clause_of: Sequence[int],
        network: Network,
        allowed: Callable[[int], bool],
    ) -> None:
        self._sheet = sheet
        self._match = match
        self._clause_of = clause_of
        self._network = network
        self._allowed = allowed
        self._tools, self._rows = match.index.tools, match.index.rows

    def support(self, weight: float) -> None:
        """Give points to candidates that could supply what a leading candidate lacks."""
        sheet = self._sheet
        scores = sheet.scores().tolist()
        leading = sheet.order()[:_STRONG]
        best: dict[int, tuple[float, Edge]] = {}
        for column in leading:
            strength = weight * 2 ** (scores[column] - scores[leading[0]])
            for edge in self._needed(column):
                other = sheet.columns.get(self._rows[edge.source])
                if other is not None and scores[other] < scores[column]:
                    # Support never carries a producer past the tool that it serves.
                    points = min(strength, (scores[column] - scores[other]) * 0.9)
                    if points > best.get(other, (_LEAST_STEP,))[0]:
                        best[other] = (points, edge)
        for column, (points, edge) in best.items():
            sheet.add("graph", column, points)
            sheet.edges[column] = [edge]

    def expand(self, leaders: Sequence[int], weight: float) -> None:
        """Lift what each leader needs to just below it, or just below all the leaders."""
        sheet = self._sheet
        order = sheet.order()
        if not order or not weight:
            return
        leading = {order[0], *leaders}
        leaders = [column for column in order if column in leading]
        taken = {sheet.rows[column] for column in leaders}
        edges = [edge for column in leaders for edge in self._bring(column, taken)]
        if not edges:
            return
        scores = dict(enumerate(sheet.scores().tolist()))
        ceiling = scores[leaders[-1]]
        below = (scores[c] for c in order if scores[c] < ceiling and sheet.rows[c] not in taken)
        step = max(min((ceiling - next(below, 0.0)) / (len(edges) + 1), _WIDEST_STEP), _LEAST_STEP)
        for place, edge in enumerate(edges, 1):
            column = sheet.column(self._rows[edge.source])
            lift = ceiling - place * step - scores.get(column, 0.0)
            if lift > 0:
                sheet.add("graph_expansion", column, lift * min(weight, 1.0))
                sheet.expanded_from[column] = edge.target
                others = [each for each in sheet.edges.get(column, ()) if each != edge]
                sheet.edges[column] = [edge, *others]

    def _bring(self, column: int, taken: set[int]) -> Iterator[Edge]:
        """Yield a tool's prerequisites, nearest first, and one producer for a missing id."""
        needed = self._needed(column)
        queue = [edge for edge in needed if not edge.field]
        supplies = [edge for edge in needed if edge.field and self._is_open(edge)]
        if supplies and not queue:
            queue.append(self._best_producer(supplies))
        brought = 0
        for edge in queue:
            row = self._rows[edge.source]
            if row not in taken and brought < _MOST_PREREQUISITES and self._allowed(row):
                taken.add(row)
                brought += 1
                queue += [e for e in edges_into(self._network, edge.source) if not e.field]
                yield edge

    def _is_open(self, edge: Edge) -> bool:
        return self._allowed(self._rows[edge.source])

    def _best_producer(self, edges: list[Edge]) -> Edge:
        """Of the producers of the innermost missing id, take the one that the request favours."""
        scores = self._sheet.scores()

        def merit(place_and_edge: tuple[int, Edge]) -> float:
            place, edge = place_and_edge
            column = self._sheet.columns.get(self._rows[edge.source])
            return (0.0 if column is None else float(scores[column])) - place * _LATER_PRODUCER

        return max(enumerate(e for e in edges if e.field == edges[0].field), key=merit)[1]

    def _needed(self, column: int) -> list[Edge]:
        tool = self._tools[self._sheet.rows[column]]
        edges = edges_into(self._network, tool.name)
        lacking = self._lacking(column) if any(edge.field for edge in edges) else {}
        return [edge for edge in edges if not edge.field or lacking.get(edge.field, False)]

    def _lacking(self, column: int) -> dict[str, bool]:
        """Say, for each argument, whether the request gives no value for it."""
        match = self._match
        number = self._clause_of[column]
        tool = self._tools[self._sheet.rows[column]]
        required = [f for f in tool.contract.consumes if f.required and is_opaque(f.field_name)]
        given = {f.field_name for f in required if match.query.gives(number, f.entity)}
        # An id with no noun beside it is taken for the outermost one that is still missing.
        loose = match.clauses[number].loose_identifiers
        given.update([f.field_name for f in required if f.field_name not in given][:loose])
        return {f.field_name: f.field_name not in given for f in required}
