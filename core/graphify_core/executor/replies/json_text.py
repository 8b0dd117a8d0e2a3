"""Reading and writing a reply's JSON without changing what it says."""

import json
import re
from decimal import Decimal, InvalidOperation
from typing import Any

from pydantic_core import from_json

# An escaped backslash is matched too, so that a "u" after it is not taken for an escape.
_ESCAPES = re.compile(r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[0-9a-fA-F]{4}|\\u[0-9a-fA-F]{4}")


def readable(text: str) -> str:
    """Write the escaped letters of JSON text as themselves, and leave all else as it is."""
    return _ESCAPES.sub(_unescaped, text)


def _unescaped(match: re.Match[str]) -> str:
    char: str = json.loads(f'"{match[0]}"')
    return char if char.isprintable() and char not in '"\\' else match[0]


def parse(text: str, *, is_whole: bool) -> Any:
    """Return the data in JSON text, or in its start. Text that is not one value gives `None`."""
    try:
        return json.loads(text, parse_float=_number, parse_constant=str)
    except json.JSONDecodeError as error:
        # More data after a value is a stream of them, such as a watch.
        return None if is_whole or error.msg == "Extra data" else _start(text)
    except (ValueError, RecursionError, InvalidOperation):
        return None


def _start(text: str) -> Any:
    try:
        return from_json(text, allow_partial=True, allow_inf_nan=False) or None
    except ValueError:
        return None


def _number(text: str) -> float | str:
    """Parse a decimal. One that a float would round is kept as text."""
    return float(text) if Decimal(repr(float(text))) == Decimal(text) else text


def dump(data: Any) -> str:
    """Write compact JSON. Half of a surrogate pair stays escaped, since UTF-8 cannot hold it."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace").decode()
