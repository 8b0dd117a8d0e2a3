"""Reading a user's own vocabulary file."""

import csv
import io
from collections.abc import Iterator

from graphify_core.ingest.files import FilePath, read_text
from graphify_core.ingest.tables import commonest_delimiter, find_header, split_line
from graphify_core.model.errors import SourceError

_HEADER = ("phrase", "meaning")


def read_vocabulary(path: FilePath) -> dict[str, str]:
    """Read rows of a phrase and the words that it stands for.

    If a header row names the columns `phrase` and `meaning`, they may be in any order, and the file
    may have other columns and a title above the header.

    Raises:
        SourceError: The file cannot be read, or a row is not one such pair.
    """
    entries = {}
    for number, cells in _rows(path):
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


def _rows(path: FilePath) -> Iterator[tuple[int, list[str]]]:
    """Yield each line's number and cells; under a header, only the phrase and the meaning."""
    numbered = enumerate(io.StringIO(read_text(path)), 1)
    kept = [(number, line) for number, line in numbered if not line.lstrip(' "').startswith("#")]
    lines = [line for _, line in kept]
    header = find_header(lines, set(_HEADER).issubset)
    delimiter = header.delimiter if header else commonest_delimiter(lines)
    for number, line in kept[header.position :] if header else kept:
        try:
            cells = [cell.strip().lower() for cell in split_line(line, delimiter)]
        except csv.Error as error:
            raise SourceError(f"{path} is not a table of phrases: {error}.") from None
        if header:
            wanted = map(header.columns.index, _HEADER)
            cells = [cells[column] for column in wanted if column < len(cells)]
        yield number, cells
