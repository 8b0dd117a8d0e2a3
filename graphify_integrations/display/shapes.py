"""The two pictures of a ranking, as measurements: stacked bars, and producer chains."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from graphify_integrations.display.view import RowView

# The letter that draws each signal in a terminal, and names its colour in a page.
LETTERS = {
    "seed": "s",
    "action_match": "a",
    "resource_match": "r",
    "module_match": "m",
    "shape_match": "h",
    "contract_match": "c",
    "graph": "g",
    "graph_expansion": "x",
    "learning": "l",
    "history": "y",
    "context": "t",
    "clause": "u",
    "embedding": "e",
    "deprecation": "d",
    "exact_name": "n",
}
OTHER = "o"


class Segment(NamedTuple):
    """One signal's stretch of a bar, with its ends as fractions of the axis."""

    signal: str
    points: float
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Axis:
    """One scale for several bars. Gains stack to the right of zero, and losses to the left."""

    low: float
    high: float

    @classmethod
    def of(cls, rows: Sequence[RowView]) -> "Axis":
        """Return the shortest axis that holds every row."""
        lows = (sum(min(points, 0) for points in row.points.values()) for row in rows)
        highs = (sum(max(points, 0) for points in row.points.values()) for row in rows)
        return cls(min(lows), max(highs))

    def place(self, points: float) -> float:
        """Return where a number falls, from 0 to 1."""
        return (points - self.low) / (self.high - self.low or 1.0)

    def segments(self, row: RowView) -> list[Segment]:
        """Return a row's bar, from left to right."""
        losses = [(key, points) for key, points in row.points.items() if points < 0]
        gains = [(key, points) for key, points in row.points.items() if points > 0]
        at = sum(points for _, points in losses)
        found = []
        for key, points in (*reversed(losses), *gains):
            found.append(Segment(key, points, self.place(at), self.place(at + abs(points))))
            at += abs(points)
        return found


def signals_used(rows: Sequence[RowView]) -> list[str]:
    """Return the signals that gave or took points, in the breakdown's order."""
    keys = dict.fromkeys(key for row in rows for key in row.points)
    return [key for key in keys if any(row.points.get(key) for row in rows)]


def chains(rows: Sequence[RowView]) -> Iterator[list[tuple[str, str]]]:
    """Yield each chain in calling order, as tools with the field that each hands on."""
    brought = {row.name: row for row in rows if row.expanded_from}
    served = {row.expanded_from for row in rows}
    for first in (name for name in brought if name not in served):
        chain: dict[str, str] = {}
        name = first
        while name not in chain:
            row = brought.get(name)
            chain[name] = row.supplies if row else ""
            name = row.expanded_from or name if row else name
        yield list(chain.items())
