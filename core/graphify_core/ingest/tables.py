"""Finding the delimiter and the header row of a table that a person or a spreadsheet saved."""

import csv
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

# A tie goes to the earlier one, so the likeliest to stand inside a cell comes last.
_DELIMITERS = "\t;=|,"
_MAX_LINES_ABOVE_HEADER = 50


class Header(NamedTuple):
    """The row that names a table's columns.

    Attributes:
        position: Its position among the lines, from 0.
        delimiter: The character between its cells, which the whole table then uses.
        columns: Its cells, as `column_names` returns them.
    """

    position: int
    delimiter: str
    columns: list[str]


def find_header(lines: Iterable[str], is_header: Callable[[list[str]], bool]) -> Header | None:
    """Return the first line that some delimiter splits into the expected column names."""
    for position, line in enumerate(islice(lines, _MAX_LINES_ABOVE_HEADER)):
        for delimiter in _DELIMITERS:
            with suppress(csv.Error):
                columns = column_names(split_line(line, delimiter))
                if is_header(columns):
                    return Header(position, delimiter, columns)
    return None


def commonest_delimiter(lines: Sequence[str]) -> str:
    """Return the delimiter of a table that has no header: the one that most lines hold."""
    return max(_DELIMITERS, key=lambda delimiter: sum(delimiter in line for line in lines))


def split_line(line: str, delimiter: str) -> list[str]:
    """Return the cells of one line.

    Raises:
        csv.Error: The line is not valid CSV.
    """
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def column_names(cells: Sequence[str]) -> list[str]:
    """Return cells in the form in which column names are compared: trimmed and in lower case."""
    return [cell.strip().casefold() for cell in cells]
