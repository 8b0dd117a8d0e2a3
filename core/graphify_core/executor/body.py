"""The request body: JSON, a form, multipart, or the text that the model gave."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from graphify_core.executor.checks import ArgumentValues, RefusedError
from graphify_core.executor.styles import (
    Escape,
    Pair,
    as_content,
    escape_for,
    pairs,
    to_json,
    to_text,
    wire_name,
)
from graphify_core.model.operation import FORM, MULTIPART, Argument, Operation, bare_type

# A field's name, then its file name, content and media type, as httpx takes them.
Part = tuple[str, tuple[str | None, bytes, str | None]]


@dataclass(frozen=True, slots=True)
class Body:
    """A media type, with either the bytes or the parts to send."""

    content_type: str = ""
    content: bytes | None = None
    parts: list[Part] | None = None


def write_body(operation: Operation, given: ArgumentValues) -> Body:
    """Write the arguments that belong in the body. A file's value is its text, never a path.

    Raises:
        RefusedError: The body cannot be written in the operation's media type.
    """
    fields = [(argument, value) for argument, value in given if argument.location == "body"]
    whole = [(argument, value) for argument, value in given if argument.location == "whole_body"]
    if not (fields or whole or operation.body_required):
        return Body()
    media_type, kind = operation.content_type, bare_type(operation.content_type)
    data = whole[0][1] if whole else {wire_name(argument): value for argument, value in fields}
    is_raw = bool(whole) and whole[0][0].is_file and isinstance(data, str)
    if "json" in kind and not is_raw:
        return Body(media_type, to_json(data).encode())
    if kind in (FORM, MULTIPART) and isinstance(data, dict):
        if whole:
            fields = [(Argument(key, "body"), value) for key, value in data.items()]
        return _multipart(fields) if kind == MULTIPART else _form(media_type, fields)
    if isinstance(data, dict | list) and (whole or fields):
        raise RefusedError(f"body must be a string that holds {media_type}.")
    return Body(media_type, to_text(data).encode() if whole else b"")


def _form(media_type: str, fields: ArgumentValues) -> Body:
    found = [pair for each, value in fields for pair in _field(each, value, escape_for(each))]
    return Body(media_type, "&".join(map("=".join, found)).encode())


def _field(argument: Argument, value: Any, encode: Escape) -> list[Pair]:
    """Write one form field, as the specification's "Encoding Object" says.

    Without a style, a list repeats the field and an object is written as JSON.
    """
    if argument.style or argument.explode is not None:
        return pairs(argument, value, encode)
    return [
        (encode(wire_name(argument)), encode(as_content(item, argument.content_type)))
        for item in _each(value)
    ]


def _each(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def _multipart(fields: ArgumentValues) -> Body:
    # The header is written here because a client's own Content-Type would win over httpx's.
    boundary = secrets.token_hex(16)
    parts = [part for argument, value in fields for part in _parts(argument, value)]
    empty = None if parts else f"--{boundary}--\r\n".encode()
    return Body(f"{MULTIPART}; boundary={boundary}", empty, parts or None)


def _parts(argument: Argument, value: Any) -> Iterator[Part]:
    name = wire_name(argument)
    if not argument.is_file and (argument.style or argument.explode is not None):
        yield from ((key, (None, text.encode(), None)) for key, text in pairs(argument, value, str))
        return
    stated = argument.content_type.partition(",")[0].strip()
    stated = "" if "*" in stated else stated
    for item in _each(value):
        if argument.is_file:
            yield name, (name, to_text(item).encode(), stated or "application/octet-stream")
        else:
            media_type = stated or ("application/json" if isinstance(item, dict | list) else "")
            yield name, (None, as_content(item, media_type).encode(), media_type or None)
