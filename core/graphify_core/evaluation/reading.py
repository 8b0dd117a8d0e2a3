"""Reading labelled requests from JSON, or from a CSV as a spreadsheet saves it."""

import csv
import io
import os
import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from graphify_core.evaluation.labels import LabelledRequest, Placed, labelled_request
from graphify_core.evaluation.tool_names import BETWEEN_NAMES, cell_items
from graphify_core.ingest.files import read_text
from graphify_core.ingest.json_values import json_records
from graphify_core.ingest.tables import column_names, find_header
from graphify_core.model.errors import SourceError

# Earlier requests are sentences, so only a line break separates them.
_LIST_COLUMNS = {"relevant": BETWEEN_NAMES, "history": BETWEEN_NAMES, "context": re.compile("\n")}
_NO_HEADER = (
    "holds no labelled requests. Write JSON Lines, or a UTF-8 CSV whose header row has the "
    "columns query and relevant."
)


def read_requests(path: str | os.PathLike[str]) -> list[LabelledRequest]:
    """Read a file of labelled requests, without checking the names against a catalog.

    Raises:
        SourceError: The file cannot be read, or a line is not a labelled request.
        LimitError: It is too large.
    """
    return [request for _, request in read_placed(path)]


def read_placed(path: str | os.PathLike[str], tools: Container[str] | None = None) -> Placed:
    """Read a file of labelled requests, and pair each with its file name and line number."""
    name, text = os.fspath(path), read_text(path)
    if not text.strip():
        raise SourceError(f"{name} is empty. Write one labelled request a line.")
    if is_json(text):
        rows = json_records(text, name)
    else:
        table = table_rows(text, name, _is_header, _NO_HEADER)
        rows = ((place, _with_lists(row)) for place, row in table)
    return [(place, labelled_request(row, place, tools)) for place, row in rows]


def is_json(text: str) -> bool:
    """Say whether a file starts as JSON does. A table's title may start with a bracket too."""
    return bool(re.match(r"""[\s\[]*(\{\s*["'}]|\[\s*["\]])""", text))


def table_rows(
    text: str, name: str, is_header: Callable[[Sequence[str]], bool], no_header: str
) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each row of a CSV with its place, by the names of its columns in lower case.

    Raises:
        SourceError: A row is damaged, or there is no header. `no_header` then ends the message.
    """
    found = find_header(io.StringIO(text), is_header)
    if found is None:
        raise SourceError(f"{name} {no_header}")
    header_line, delimiter, header = found.position + 1, found.delimiter, found.columns
    for key in LabelledRequest.model_fields:
        if header.count(key) > 1:
            raise SourceError(
                f"{name}, line {header_line}: two columns are called {key}. Keep one."
            )
    below = islice(io.StringIO(text), header_line, None)
    reader = csv.reader(below, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise csv.Error("it has more cells than the header")
            if any(cell.strip() for cell in cells) and column_names(cells) != header:
                padded = cells + [""] * len(header)
                yield f"{name}, line {line}", dict(zip(header, padded, strict=False))
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise SourceError(
            f"{name}, line {line}: {error}. Put a cell that holds {delimiter!r} or a quote "
            "between double quotes, and double each quote inside it."
        ) from None


def _is_header(columns: Sequence[str]) -> bool:
    is_export = {"input", "output"} <= {
        part[1] for column in columns if (part := re.fullmatch(r"(input|output)(s|_\w+)", column))
    }
    return is_export or ("query" in columns and ("relevant" in columns or "target" in columns))


def _with_lists(row: Mapping[str, str]) -> dict[str, Any]:
    return {
        key: cell_items(cell, _LIST_COLUMNS[key]) if key in _LIST_COLUMNS else cell.strip()
        for key, cell in row.items()
    }
