"""The layout of a ranking's two charts: the bars of points, and the chains of producers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from graphify_integrations.display.view import RowView


class BarPart(NamedTuple):
    """One signal's part of a stacked bar. Its ends are fractions of the axis."""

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

    def parts(self, row: RowView) -> list[BarPart]:
        """Return the parts of a row's stacked bar, from left to right."""
        losses = [(key, points) for key, points in row.points.items() if points < 0]
        gains = [(key, points) for key, points in row.points.items() if points > 0]
        at = sum(points for _, points in losses)
        found = []
        for key, points in (*reversed(losses), *gains):
            found.append(BarPart(key, points, self.place(at), self.place(at + abs(points))))
            at += abs(points)
        return found


def signals_used(rows: Sequence[RowView]) -> list[str]:
    """Return the signals that gave or took points, in the breakdown's order."""
    keys = dict.fromkeys(key for row in rows for key in row.points)
    return [key for key in keys if any(row.points.get(key) for row in rows)]


def chains(rows: Sequence[RowView]) -> Iterator[list[tuple[str, str]]]:
    """Yield each chain in calling order, as pairs of a tool and the field it supplies."""
    producers = {row.name: row for row in rows if row.expanded_from}
    consumers = {row.expanded_from for row in rows}
    for first in (name for name in producers if name not in consumers):
        chain: dict[str, str] = {}
        name = first
        while name not in chain:
            row = producers.get(name)
            chain[name] = row.supplies if row else ""
            name = row.expanded_from or name if row else name
        yield list(chain.items())
