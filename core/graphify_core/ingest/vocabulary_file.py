"""Reading a user's own vocabulary file."""

import csv
import io

from graphify_core.ingest.files import FilePath, read_text
from graphify_core.model.errors import SourceError

_SEPARATORS = "\t;=|,"  # the likeliest to stand inside a cell comes last
_HEADER = ("phrase", "meaning")


def read_vocabulary(path: FilePath) -> dict[str, str]:
    """Read rows of a phrase and the words that it stands for.

    A header row of `phrase` and `meaning` lets them stand in any order, among other columns and
    below a title.

    Raises:
        SourceError: The file cannot be read, or a row is not one such pair.
    """
    rows = _rows(path)
    header = next((n for n, (_, cells) in enumerate(rows) if set(_HEADER) <= set(cells)), None)
    if header is not None:
        columns = [rows[header][1].index(name) for name in _HEADER]
        rows = [
            (n, [c for at in columns for c in cells[at : at + 1]]) for n, cells in rows[header:]
        ]
    entries = {}
    for number, cells in rows:
        pair = tuple(filter(None, cells))
        if len(pair) not in (0, 2):
            raise SourceError(
                f"{path}, line {number}: expected two cells, a phrase and the words that it stands "
                "for, with spaces between those words. For a title or further columns, add a "
                "header row that names the columns phrase and meaning."
            )
        if pair and pair != _HEADER:
            entries[pair[0]] = pair[1]
    return entries


def _rows(path: FilePath) -> list[tuple[int, list[str]]]:
    lines = enumerate(io.StringIO(read_text(path)), 1)
    kept = [(n, line) for n, line in lines if not line.lstrip(' "').startswith("#")]
    separator = max(_SEPARATORS, key=lambda each: sum(each in line for _, line in kept))
    try:
        return [(number, _cells(line, separator)) for number, line in kept]
    except csv.Error as error:
        raise SourceError(f"{path} is no table of phrases: {error}.") from None


def _cells(line: str, separator: str) -> list[str]:
    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip().lower() for cell in row]
