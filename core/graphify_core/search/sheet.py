"""The score sheet of one request. A score is never anything but the sum of its column."""

import numpy as np

from graphify_core.index.postings import Floats
from graphify_core.model.edge import Edge

# The contract's keys, which every breakdown holds.
ALWAYS = (
    "seed",
    "action_match",
    "resource_match",
    "module_match",
    "shape_match",
    "contract_match",
    "graph",
    "graph_expansion",
    "learning",
    "history",
)
# Further influences, which a breakdown holds when they moved a row of the result.
SOMETIMES = ("context", "clause", "embedding", "deprecation", "exact_name")
KEYS = (*ALWAYS, *SOMETIMES)
LINE = {key: line for line, key in enumerate(KEYS)}

# Points are kept to this many decimals, so that what is shown is what was ranked.
DECIMALS = 4
_UNITS = 10.0**DECIMALS
_ROOM_TO_EXPAND = 64


class Sheet:
    """Points by signal for each candidate.

    Attributes:
        rows: The candidates' rows in the index; a candidate's position here is its column.
        columns: The column of each row.
        edges: The edges that gave a column points.
        expanded_from: For a column that an edge brought in, the tool that needs it.
    """

    def __init__(self, rows: list[int]) -> None:
        self.rows = rows
        self.columns = {row: column for column, row in enumerate(rows)}
        self.edges: dict[int, list[Edge]] = {}
        self.expanded_from: dict[int, str] = {}
        self._points = np.zeros((len(KEYS), len(rows) + _ROOM_TO_EXPAND))
        self._scores: Floats | None = None

    @property
    def points(self) -> Floats:
        """The points, as `[signal, column]`, in the order of `KEYS`."""
        return self._points[:, : len(self.rows)]

    def fill(self, lines: list[int], points: Floats) -> None:
        """Set every column's points under several signals, by their lines."""
        self.points[lines] = points
        self._scores = None

    def add(self, key: str, columns: int | slice | list[int], points: Floats | float) -> None:
        """Give points under one signal."""
        self.points[LINE[key], columns] += points
        self._scores = None

    def column(self, row: int) -> int:
        """Return a tool's column, adding an empty one if it is not yet a candidate."""
        if row not in self.columns:
            if len(self.rows) == self._points.shape[1]:
                self._points = np.pad(self._points, ((0, 0), (0, _ROOM_TO_EXPAND)))
            self.columns[row] = len(self.rows)
            self.rows.append(row)
            self._scores = None
        return self.columns[row]

    def scores(self) -> Floats:
        """Return each column's score."""
        if self._scores is None:
            self._scores = np.rint(self.points * _UNITS).sum(axis=0) / _UNITS
        return self._scores

    def order(self) -> list[int]:
        """Return the columns with a score above zero, best first; ties go by name."""
        scores = self.scores()
        order = np.lexsort((np.array(self.rows), -scores))
        columns: list[int] = order[: np.count_nonzero(scores > 0)].tolist()
        return columns
