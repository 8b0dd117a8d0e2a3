"""Reading JSON values that stand one after another, as in JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

from graphify_core.model.errors import SourceError

_VISIBLE = re.compile(r"\S")


def json_values(text: str, name: str) -> Iterator[tuple[str, Any]]:
    """Yield each value with the place where it starts, such as `runs.jsonl, line 4`.

    Raises:
        SourceError: One is not valid JSON.
    """
    decode, start, end, line = json.JSONDecoder().raw_decode, 0, 0, 1
    while found := _VISIBLE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decode(text, start)
        except (ValueError, RecursionError) as error:
            problem = error if isinstance(error, json.JSONDecodeError) else "too large or too deep"
            raise SourceError(
                f"{name}, line {line}: not valid JSON ({problem}). Correct or remove that record."
            ) from None
        yield f"{name}, line {line}", value


def json_records(text: str, name: str) -> Iterator[tuple[str, Any]]:
    """Do the same, but yield the items of an array in place of the array."""
    for place, value in json_values(text, name):
        if isinstance(value, list):
            yield from ((f"{name}, record {number}", item) for number, item in enumerate(value, 1))
        else:
            yield place, value
