"""Parsing the bytes of a JSON or YAML file into plain JSON data, within the limits."""

import json
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic_core import from_json, to_json

from graphify_core.ingest.sources.problems import (
    MCP_CONFIG_HINT,
    EmptyFileError,
    repeated_key,
    too_deep,
    too_many_values,
)
from graphify_core.ingest.sources.values import finite_or_none
from graphify_core.model import limits
from graphify_core.model.catalog import Notice
from graphify_core.model.errors import LimitError, SourceError

__all__ = ["EmptyFileError", "OnRepeat", "parse"]

_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<[!?A-Za-z]")
_FENCE = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:```|~~~)")
# An MCP config may have comments, and then fails to parse before anything could recognise it.
_MCP_CONFIG = re.compile(r'\s*[{/].{0,100000}?"(?:mcpServers|servers)"\s*:\s*\{', re.DOTALL)
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
# Each of these occurs as often in a clean JSON file as in its data written out again. A repeated
# key loses a colon, which an escaped colon could hide, and a number such as 1e999 becomes Infinity.
_ROUND_TRIP_MARKERS = (b":", rb"\u003a", rb"\u003A", b"Infinity")

OnRepeat = Callable[[str, Any, Any], Any] | None


def parse(raw: bytes, location: str, notices: list[Notice], on_repeat: OnRepeat = None) -> Any:
    """Parse a file as JSON. If that fails, and its name does not end in `.json`, parse it as YAML.

    Args:
        raw: The file's content.
        location: The file's name, for messages.
        notices: The list to which repairs are added.
        on_repeat: Given a repeated key and its two values, returns the value to keep. Without it
            the last value is kept, with a notice.
    """
    if _MARKUP.match(raw):
        raise SourceError(f"{location} is an HTML or XML page. Give the JSON or YAML file itself.")
    if _FENCE.match(raw):
        raise SourceError(f"{location} starts with a Markdown code fence. Delete the fence lines.")
    may_be_too_many = len(raw) > limits.MAX_VALUES
    if may_be_too_many and sum(map(raw.count, (b",", b"[", b"{"))) > limits.MAX_VALUES:
        raise too_many_values(location)
    with suppress(ValueError):
        return _parse_clean_json(raw)
    try:
        return _parse_and_repair_json(raw, location, notices, on_repeat)
    except RecursionError:
        raise too_deep(location) from None
    except (LimitError, SourceError):
        raise
    except ValueError as error:
        is_blank = isinstance(error, json.JSONDecodeError) and not error.doc.strip()
        if isinstance(error, json.JSONDecodeError) and _MCP_CONFIG.match(error.doc):
            raise SourceError(f"{location} is not a tool catalog: {MCP_CONFIG_HINT}") from None
        if location.lower().endswith(".json") and not is_blank:
            raise SourceError(f"{location} is not valid JSON: {_problem(error)}") from None
    from graphify_core.ingest.sources.yaml_parsing import parse_yaml  # PyYAML is slow to import

    return parse_yaml(raw, location, notices, on_repeat)


def _parse_clean_json(raw: bytes) -> Any:
    """Parse JSON that needs no repair, as nearly all does, without visiting its values in Python.

    Raises:
        ValueError: It is not JSON, or it may need a repair or be nested too deeply.
    """
    # pydantic's parser allows one level more than `limits.MAX_NESTING`; the brackets use it up.
    [data] = from_json(b"[%b]" % raw, allow_inf_nan=False)
    written = to_json(data)
    if any(raw.count(marker) != written.count(marker) for marker in _ROUND_TRIP_MARKERS):
        raise ValueError("The JSON needs a repair.")
    return data


def _parse_and_repair_json(
    raw: bytes, location: str, notices: list[Notice], on_repeat: OnRepeat
) -> Any:
    """Parse JSON that may hold repeated keys, NaN, infinity or unpaired surrogates."""
    repeated: dict[str, None] = {}

    def to_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs) and on_repeat:
            found = {}
            for key, value in pairs:
                found[key] = on_repeat(key, found[key], value) if key in found else value
        elif len(found) < len(pairs):
            counts = Counter(key for key, _ in pairs)
            repeated.update({key: None for key in found if counts[key] > 1})
        return found

    data = json.loads(
        raw, object_pairs_hook=to_object, parse_float=finite_or_none, parse_constant=finite_or_none
    )
    level = [data] if isinstance(data, (dict, list)) else []
    for _ in range(limits.MAX_NESTING):
        level = [
            child
            for node in level
            for child in (node.values() if type(node) is dict else node)
            if type(child) is dict or type(child) is list
        ]
    if level:
        raise too_deep(location)
    notices.extend(repeated_key(location, key) for key in repeated)
    if _SURROGATE.search(raw):
        # An unpaired surrogate is legal JSON, but it can be neither printed nor saved as UTF-8.
        return json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))
    return data


def _problem(error: ValueError) -> str:
    """Say what the JSON parser found and where, without quoting the file."""
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg} (line {error.lineno}, column {error.colno}). Correct the file there."
    if isinstance(error, UnicodeDecodeError):
        return f"byte {error.start} is not text ({error.reason}). Save the file as UTF-8."
    return "a number has too many digits. Put it in quotes."
