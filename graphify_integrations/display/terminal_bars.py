"""A row's points as bars of block characters, one line for each signal."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.text import Text

from graphify_integrations.display.charts import signals_used
from graphify_integrations.display.view import RowView

WIDEST_SIGNAL = 24  # a longer name is wrapped

_WIDEST_BAR = 40
_NARROWEST_BAR = 5
_GAP = 2


class _Glyphs(NamedTuple):
    """The characters that draw a bar. The half cells end a gain and start a loss."""

    zero: str
    full: str
    left_half: str
    right_half: str


_BLOCKS = _Glyphs("│", "█", "▌", "▐")
_ASCII = _Glyphs("|", "#", "=", "=")  # for output that is not in a Unicode encoding


class Bars:
    """Draws a line for each signal of a row: its name, its points and a bar.

    All the rows of a comparison share one scale. Gains run right of zero, and losses left.
    """

    def __init__(self, rows: Sequence[RowView], width: int, *, ascii_only: bool) -> None:
        points = [each for row in rows for each in row.points.values()]
        low, high = min([0.0, *points]), max([0.0, *points])
        self._glyphs = _ASCII if ascii_only else _BLOCKS
        self._number_width = max(len(f"{each:+.2f}") for each in (low, high))
        room = width - self._number_width - _GAP - 2  # a space, and the line at zero
        longest = max(map(cell_len, signals_used(rows)), default=0)
        self._name_width = max(min(longest, WIDEST_SIGNAL, room - _NARROWEST_BAR), 2)
        # Rounding can add a cell on each side of zero.
        cells = max(min(room - self._name_width - 2, _WIDEST_BAR), 1)
        self._cells_per_point = cells / (high - low) if high > low else 0.0
        self._left_width = len(self._bar(low))

    def lines(self, row: RowView) -> Iterator[Text]:
        """Yield the lines of the signals that gave or took points."""
        for signal, points in row.points.items():
            if not points:
                continue
            *above, name = chop_cells(signal, self._name_width) or [""]
            yield from map(Text, above)
            bar = self._bar(points)
            left, right = (bar, "") if points < 0 else ("", bar)
            yield Text.assemble(
                set_cell_size(name, self._name_width + _GAP),
                f"{points:+{self._number_width}.2f} ",
                (left.rjust(self._left_width), "red"),
                (self._glyphs.zero, "dim"),
                (right, "blue"),
            )

    def _bar(self, points: float) -> str:
        """Return a bar to the nearest half cell. Any points but zero get at least a half."""
        if not points:
            return ""
        cells, has_half = divmod(max(round(abs(points) * self._cells_per_point * 2), 1), 2)
        bar = self._glyphs.full * cells
        if not has_half:
            return bar
        return self._glyphs.right_half + bar if points < 0 else bar + self._glyphs.left_half
