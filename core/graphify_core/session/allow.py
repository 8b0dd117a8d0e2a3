"""`allow` in an adapter, where it may depend on who is asking."""

import inspect
from collections.abc import Callable, Collection
from typing import Any

from graphify_core.model.errors import ArgumentError
from graphify_core.model.tool import Tool
from graphify_core.search.request import as_predicate

Policy = Collection[str] | Callable[[Tool], bool] | Callable[[Tool, Any], bool]
Allowed = Callable[[Tool], bool]


def checked_policy(allow: Policy | None) -> Callable[[Any], Allowed]:
    """Return a function from a request's context to the predicate for that request.

    Raises:
        ArgumentError: `allow` is async, whose result would always count as a yes, or takes the
            wrong arguments.
    """
    if not callable(allow):
        named = as_predicate(allow) or (lambda _: True)
        return lambda _: named
    decide: Callable[..., bool] = allow
    if inspect.iscoroutinefunction(decide) or inspect.iscoroutinefunction(type(decide).__call__):
        raise ArgumentError("allow cannot be async. Look permissions up before the run.")
    if _takes(decide, 1) and not _takes(decide, 2):
        return lambda _: decide
    if not _takes(decide, 2):
        raise ArgumentError("allow must take (tool) or (tool, context).")
    # A second parameter with a default is as likely a captured value as the context.
    if _takes(decide, 1) and "context" not in inspect.signature(decide).parameters:
        return lambda _: decide
    return lambda context: lambda tool: decide(tool, context)


def checked_allow(allow: Policy | None) -> Allowed:
    """Return the predicate of a retriever, which has no request's context to give.

    Raises:
        ArgumentError: `allow` is async, or needs more than a tool.
    """
    if callable(allow) and not _takes(allow, 1):
        raise ArgumentError(
            "A retriever's allow takes only (tool). Let it read who is asking from a ContextVar."
        )
    return checked_policy(allow)(None)


def _takes(function: Callable[..., bool], count: int) -> bool:
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    return True
