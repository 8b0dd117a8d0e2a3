"""Checks on the type of a value that is not sent as JSON. The server validates the rest."""

import re
from typing import Any

from graphify_core.executor.arguments.alternatives import alternatives
from graphify_core.executor.styles import to_text
from graphify_core.model.operation import Argument

_INTEGER = re.compile(r"-?[0-9]+")


def type_problem(argument: Argument, schema: Any, value: Any) -> str:
    """Say why a value cannot be written in a URL, a header or a form; empty if it can."""
    kinds = list(dict.fromkeys(option.get("type", "") for option in alternatives(schema)))
    if "" in kinds or _fits(argument, set(kinds) - {"null"}, value):
        return ""
    return f"{argument.name} must be {' or '.join(kinds)}."


def _fits(argument: Argument, kinds: set[str], value: Any) -> bool:
    if isinstance(value, dict | list):
        return ("object" if isinstance(value, dict) else "array") in kinds
    # A word in place of a number could match another route, such as /issues/comments.
    if argument.location == "path" and kinds == {"integer"}:
        return _INTEGER.fullmatch(to_text(value)) is not None
    return kinds != {"object"} or value == ""
