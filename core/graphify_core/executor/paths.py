"""Filling in a path template, so that a value cannot lead to another path."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from graphify_core.executor.refusal import RefusedError
from graphify_core.executor.styles import ArgumentValues, escape_for, expand, wire_name
from graphify_core.model.operation import PLACEHOLDER, Operation

_SEPARATOR = re.compile(r"[/\\]")
# The characters of a path template that need no escaping. Values are escaped separately.
_LITERAL = "/?:@!$&'()*+,;=%"


def fill_path(
    operation: Operation, given: ArgumentValues, others: Iterable[Operation]
) -> tuple[str, str]:
    """Return the escaped path, and any query that the template itself holds.

    A slash in a value is sent as `%2F`, so a value can be a file path or a branch. Some servers and
    proxies decode it before routing, so the decoded path is checked too.

    Raises:
        RefusedError: A value is empty, has a dot segment, or spells another operation's path.
    """
    texts = {}
    for argument, value in given:
        if argument.location == "path":
            text = texts[wire_name(argument)] = expand(argument, value, escape_for(argument))
            # Servlet containers drop what follows a semicolon, and so read "..;" as "..".
            if not _segments(text) or {".", ".."} & {
                segment.partition(";")[0] for segment in _segments(text)
            }:
                raise RefusedError(f"{argument.name} cannot be empty, or have a . or .. segment.")

    def fill(found: re.Match[str]) -> str:
        if found[1] not in texts:
            raise RefusedError(f"the description has no argument for {found[0]} in the path.")
        return texts[found[1]]

    # A description uses a fragment only to list two operations on one path, so it is not sent.
    filled = PLACEHOLDER.sub(fill, operation.path.partition("#")[0])
    path, _, query = quote(filled, safe=_LITERAL).partition("?")
    segments = _segments(path)
    if ".." in segments:
        raise RefusedError("the operation's path leads out of the API.")
    _refuse_other_operations(operation, segments, others if texts else ())
    return "/" + path.lstrip("/"), query


def path_problem(operation: Operation) -> str:
    """Say why no request can be made from an operation's path; empty if one can."""
    names = {wire_name(each) for each in operation.arguments if each.location == "path"}
    if not names.issuperset(PLACEHOLDER.findall(operation.path.partition("#")[0])):
        return "their path has a placeholder that no argument fills"
    if any(".." in _segments(path) for path in (operation.path, *operation.servers)):
        return "their path leads out of the API"
    return ""


def _refuse_other_operations(
    operation: Operation, segments: list[str], others: Iterable[Operation]
) -> None:
    own = _template(operation)
    for other in others:
        if other.method == operation.method and _matches(rival := _template(other), segments):
            if len(rival) > len(own):
                raise RefusedError(
                    f"a slash in a path argument spells another operation, {other.path}."
                )
            # A server matches /users/me before /users/{name}.
            if _literals(rival) > _literals(own):
                raise RefusedError(f"a path argument spells another operation, {other.path}.")


def _segments(path: str) -> list[str]:
    return [segment for segment in _SEPARATOR.split(unquote(path)) if segment]


def _template(operation: Operation) -> list[str]:
    return _segments(operation.path.partition("#")[0].partition("?")[0])


def _literals(template: list[str]) -> set[int]:
    return {at for at, segment in enumerate(template) if "{" not in segment}


def _matches(template: list[str], segments: list[str]) -> bool:
    return len(template) == len(segments) and all(
        "{" in wanted or wanted.lower() == segment.lower()
        for wanted, segment in zip(template, segments, strict=True)
    )
