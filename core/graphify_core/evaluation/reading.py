"""Reading labelled requests from JSON Lines, or from a CSV as a spreadsheet saves it."""

import csv
import io
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from graphify_core.evaluation.labels import LabelledRequest, Placed, labelled_request
from graphify_core.ingest.files import read_text
from graphify_core.ingest.tables import column_names, find_header
from graphify_core.model.errors import SourceError

_BETWEEN_NAMES = re.compile(r"[,;|\n]")
# Earlier requests are sentences, so only a line break separates them.
_LIST_COLUMNS = {"relevant": _BETWEEN_NAMES, "history": _BETWEEN_NAMES, "context": re.compile("\n")}

Rows = Iterator[tuple[int, Any]]


def read_requests(path: str | os.PathLike[str]) -> list[LabelledRequest]:
    """Read a file of labelled requests, without checking the names against a catalog.

    Raises:
        SourceError: The file cannot be read, or a line is not a labelled request.
        LimitError: It is too large.
    """
    return [request for _, request in read_placed(path)]


def read_placed(path: str | os.PathLike[str]) -> Placed:
    """Read a file of labelled requests, and pair each with its file name and line number."""
    name, text = os.fspath(path), read_text(path)
    if not text.strip():
        raise SourceError(f"{name} is empty. Write one labelled request a line.")
    is_json = re.match(r'\s*(\[\s*)?\{\s*["\']', text)
    rows = _json_rows(text, name) if is_json else _table_rows(text, name)
    places = ((f"{name}, line {line}", row) for line, row in rows)
    return [(place, labelled_request(row, place)) for place, row in places]


def _json_rows(text: str, name: str) -> Rows:
    if text.lstrip().startswith("["):
        raise SourceError(f"{name} is a JSON array. Write JSON Lines: one whole object a line.")
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError) as error:
                problem = getattr(error, "msg", "too large or too deep")
                raise SourceError(
                    f"{name}, line {number}: not valid JSON ({problem}). "
                    "Write one whole object a line."
                ) from None


def _table_rows(text: str, name: str) -> Rows:
    found = find_header(io.StringIO(text), _is_header)
    if found is None:
        raise SourceError(
            f"{name} holds no labelled requests. Write JSON Lines, or a UTF-8 CSV whose header row "
            "has the columns query and relevant."
        )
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
                yield line, _with_lists(dict(zip(header, padded, strict=False)))
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise SourceError(
            f"{name}, line {line}: {error}. Put a cell that holds {delimiter!r} or a quote "
            "between double quotes, and double each quote inside it."
        ) from None


def _is_header(columns: Sequence[str]) -> bool:
    return "query" in columns and ("relevant" in columns or "target" in columns)


def _with_lists(row: Mapping[str, str]) -> dict[str, Any]:
    return {
        key: _items(cell, _LIST_COLUMNS[key]) if key in _LIST_COLUMNS else cell.strip()
        for key, cell in row.items()
    }


def _items(cell: str, separator: re.Pattern[str]) -> Any:
    if cell.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return [item for part in separator.split(cell) if (item := part.strip())]
