"""Filling in a path template, so that a value cannot lead to another path."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from graphify_core.executor.checks import Given, RefusedError
from graphify_core.executor.styles import escape_for, expand, wire_name
from graphify_core.model.operation import PLACEHOLDER, Operation

_SEPARATOR = re.compile(r"[/\\]")
# All that a URL may hold as it is. The values are escaped by then.
_LITERAL = "/?:@!$&'()*+,;=%"


def fill_path(operation: Operation, given: Given, others: Iterable[Operation]) -> tuple[str, str]:
    """Return the escaped path, and any query that the template itself holds.

    A slash in a value is sent as `%2F`, which serves a file path or a branch. Some servers and
    proxies decode it before routing, so the decoded path must be harmless too.

    Raises:
        RefusedError: A value is empty, has a dot segment, or spells another operation's path.
    """
    texts = {}
    for argument, value in given:
        if argument.location == "path":
            text = texts[wire_name(argument)] = expand(argument, value, escape_for(argument))
            # Servlet containers drop what follows a semicolon, and so read "..;" as "..".
            if not _steps(text) or {".", ".."} & {step.partition(";")[0] for step in _steps(text)}:
                raise RefusedError(f"{argument.name} cannot be empty, or have a . or .. segment.")

    def fill(found: re.Match[str]) -> str:
        if found[1] not in texts:
            raise RefusedError(f"the description has no argument for {found[0]} in the path.")
        return texts[found[1]]

    # A fragment only keeps two operations on one path apart.
    filled = PLACEHOLDER.sub(fill, operation.path.partition("#")[0])
    path, _, query = quote(filled, safe=_LITERAL).partition("?")
    steps = _steps(path)
    if ".." in steps:
        raise RefusedError("the operation's path leads out of the API.")
    _refuse_rivals(operation, steps, others if texts else ())
    return "/" + path.lstrip("/"), query


def _refuse_rivals(operation: Operation, steps: list[str], others: Iterable[Operation]) -> None:
    own = _template(operation)
    for other in others:
        if other.method == operation.method and _matches(rival := _template(other), steps):
            if len(rival) > len(own):
                raise RefusedError(
                    f"a slash in a path argument spells another operation, {other.path}."
                )
            # A server matches /users/me before /users/{name}.
            if _literals(rival) > _literals(own):
                raise RefusedError(f"a path argument spells another operation, {other.path}.")


def _steps(path: str) -> list[str]:
    return [step for step in _SEPARATOR.split(unquote(path)) if step]


def _template(operation: Operation) -> list[str]:
    return _steps(operation.path.partition("#")[0].partition("?")[0])


def _literals(template: list[str]) -> set[int]:
    return {at for at, step in enumerate(template) if "{" not in step}


def _matches(template: list[str], steps: list[str]) -> bool:
    return len(template) == len(steps) and all(
        "{" in wanted or wanted.lower() == step.lower()
        for wanted, step in zip(template, steps, strict=True)
    )
