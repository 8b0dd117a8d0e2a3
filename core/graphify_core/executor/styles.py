"""A value as text, in the styles of the OpenAPI specification ("Style Values") and RFC 6570."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from graphify_core.model.operation import Argument

Escape = Callable[[str], str]
Pair = tuple[str, str]
ArgumentValues = list[tuple[Argument, Any]]

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
# What `allowReserved` leaves unescaped. Characters that would end the value are still escaped.
_RESERVED = ":@!$'()*,%"
_LONE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")


def wire_name(argument: Argument) -> str:
    """Return the name that an argument has in the request."""
    return argument.wire_name or argument.name


def to_json(value: Any) -> str:
    """Write a value as compact JSON."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def to_text(value: Any) -> str:
    """Write a string as it is and anything else as JSON; `7.0` is `7`, as in JSON Schema."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else "" if value is None else to_json(value)


def as_content(value: Any, media_type: str) -> str:
    """Write a value in a media type rather than in a style."""
    return to_json(value) if "json" in media_type.lower() else to_text(value)


def escape(text: str) -> str:
    """Percent-encode all but the unreserved characters."""
    return quote(text, safe="")


def escape_for(argument: Argument) -> Escape:
    """Return the percent-encoding of an argument's values."""
    if not argument.allow_reserved:
        return escape
    safe = _RESERVED if argument.location == "path" else _RESERVED + "/?"
    return lambda text: _LONE_PERCENT.sub("%25", quote(text, safe=safe))


def expand(argument: Argument, value: Any, encode: Escape) -> str:
    """Write a value for a path or a header: in the `simple`, `label` or `matrix` style."""
    if argument.style == "matrix":
        return "".join(
            f";{name}={text}" if text else f";{name}"
            for name, text in pairs(argument, value, encode)
        )
    if argument.content_type:
        return encode(as_content(value, argument.content_type))
    prefix = "." if argument.style == "label" else ""
    if not argument.explode:
        return prefix + _joined(argument, value, encode)
    joiner = "=" if isinstance(value, dict) else ""
    return prefix + (prefix or ",").join(joiner.join(item) for item in _items(value, encode))


def pairs(argument: Argument, value: Any, encode: Escape) -> list[Pair]:
    """Write a value as names and texts, for a query, a cookie or a form."""
    name = encode(wire_name(argument))
    if argument.content_type:
        return [(name, encode(as_content(value, argument.content_type)))]
    if argument.style == "deepObject":
        return [(encode(key), encode(text)) for key, text in _deep(wire_name(argument), value)]
    explodes = argument.style in ("", "form", "cookie")
    items = _items(value, encode)
    if explodes if argument.explode is None else argument.explode:
        return [(item[0] if isinstance(value, dict) else name, item[-1]) for item in items]
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        return [(name, encode(to_json(value)))]  # no style is defined for it
    return [(name, _joined(argument, value, encode))] if items else []


def _items(value: Any, encode: Escape) -> list[tuple[str, ...]]:
    """Return an object's keys with their values, or else the values alone."""
    if isinstance(value, dict):
        return [(encode(k), encode(to_text(v))) for k, v in value.items() if v is not None]
    listed = value if isinstance(value, list) else [value]
    return [(encode(to_text(item)),) for item in listed if item is not None]


def _joined(argument: Argument, value: Any, encode: Escape) -> str:
    delimiter = encode(_DELIMITERS[argument.style]) if argument.style in _DELIMITERS else ","
    return delimiter.join(text for item in _items(value, encode) for text in item)


def _deep(name: str, value: Any) -> Iterator[Pair]:
    """Write `deepObject`. The specification has one level; more are written as `a[b][0]`."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _deep(f"{name}[{key}]", inner)
    elif value is not None:
        yield name, to_text(value)
