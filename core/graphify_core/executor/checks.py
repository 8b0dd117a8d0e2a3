"""Checks on a model's arguments before a request is sent. The server validates the rest."""

import json
import re
from collections.abc import Mapping
from typing import Any

from graphify_core.executor.styles import to_json, to_text
from graphify_core.ingest.sources.keywords import types_of
from graphify_core.ingest.sources.values import as_list, as_mapping
from graphify_core.model.errors import did_you_mean
from graphify_core.model.operation import Argument, Operation

ArgumentValues = list[tuple[Argument, Any]]

_INTEGER = re.compile(r"-?[0-9]+")
_NAMES_SHOWN = 5
_NAME_CHARS = 64


class RefusedError(Exception):
    """The arguments cannot be sent. The message is for the model."""


def checked(
    operation: Operation, schema: Mapping[str, Any], values: Mapping[str, Any]
) -> ArgumentValues:
    """Return each argument that is to be sent, with its value.

    Raises:
        RefusedError: An argument is unknown, missing, or has a type that cannot be sent.
    """
    try:
        values = json.loads(to_json(values).encode())
    except (TypeError, ValueError, RecursionError):
        raise RefusedError("the arguments are not plain JSON data.") from None
    known = schema["properties"]
    unknown = [name[:_NAME_CHARS] for name in values if name not in known][:_NAMES_SHOWN]
    problems = [f"there is no argument {name!r}.{did_you_mean(name, known)}" for name in unknown]
    given = [
        (argument, values[name])
        for argument in operation.arguments
        if (name := argument.name) in values and name in known
        if values[name] is not None or _sends_null(operation, argument, known[name])
    ]
    present = {argument.name for argument, _ in given}
    if missing := [name for name in schema.get("required", ()) if name not in present]:
        problems.append(f"required but missing: {', '.join(missing)}.")
    for argument, value in given:
        if not _is_json(operation, argument) and not _fits(argument, known[argument.name], value):
            problems.append(f"{argument.name} must be {' or '.join(_types(known[argument.name]))}.")
    if problems:
        raise RefusedError("\n".join(problems))
    return given


def _is_json(operation: Operation, argument: Argument) -> bool:
    return argument.location.endswith("body") and "json" in operation.content_type.lower()


def _sends_null(operation: Operation, argument: Argument, schema: Any) -> bool:
    """Say whether to send a null. Models often write it for an argument that they mean to omit."""
    types = _types(schema)
    allowed = "null" in types or not types or "merge-patch" in operation.content_type
    return allowed and argument.location == "body" and _is_json(operation, argument)


def _fits(argument: Argument, schema: Any, value: Any) -> bool:
    types = _types(schema)
    if types and isinstance(value, dict | list):
        return ("object" if isinstance(value, dict) else "array") in types
    # A word in place of a number could match another route, such as /issues/comments.
    if argument.location == "path" and set(types) - {"null"} == {"integer"}:
        return _INTEGER.fullmatch(to_text(value)) is not None
    return True


def _types(schema: Any) -> list[str]:
    """Return the types that a schema allows, or an empty list if it allows any."""
    schema = as_mapping(schema)
    branches = [_types(branch) for branch in as_list(schema.get("anyOf"))]
    either = [kind for branch in branches for kind in branch] if all(branches) else []
    return types_of(schema) or list(dict.fromkeys(either))
