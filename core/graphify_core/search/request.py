"""A request and the options of its search, checked."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from inspect import iscoroutinefunction
from numbers import Integral

from graphify_core.model.errors import ArgumentError, LimitError
from graphify_core.model.limits import MAX_REQUEST_CHARS, MAX_TOOLS
from graphify_core.model.tool import Tool
from graphify_core.search.conversation import ConversationEvidence

Allow = Callable[[Tool], bool] | Collection[str]


@dataclass(frozen=True, slots=True)
class SearchRequest:
    """A request and its options. Build one with `checked_request`."""

    query: str
    top_k: int
    context: tuple[str, ...] = ()
    history: tuple[str, ...] = ()
    allow: Callable[[Tool], bool] | None = None
    token_budget: int | None = None
    conversation: ConversationEvidence | None = None


def checked_request(
    query: str,
    top_k: int = 5,
    *,
    context: Sequence[str] | str | None = None,
    history: Sequence[str] | None = None,
    allow: Allow | None = None,
    token_budget: int | None = None,
) -> SearchRequest:
    """Check a search's arguments.

    Raises:
        ArgumentError: One has the wrong type or is out of range.
        LimitError: The request is too long.
    """
    if not isinstance(query, str):
        raise ArgumentError(f"The request must be a string, not {type(query).__name__}.")
    if len(query) > MAX_REQUEST_CHARS:
        raise LimitError(
            f"The request has {len(query):,} characters, and the limit is {MAX_REQUEST_CHARS:,}. "
            "Pass the part that says what is wanted."
        )
    return SearchRequest(
        query,
        min(positive("top_k", top_k), MAX_TOOLS),
        _strings("context", context),
        _strings("history", history),
        as_predicate(allow),
        None if token_budget is None else positive("token_budget", token_budget),
    )


def positive(name: str, value: int) -> int:
    """Return a count, or raise `ArgumentError` if it is not a whole number above zero."""
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
        raise ArgumentError(f"{name} must be a whole number of 1 or more, not {value!r}.")
    return int(value)


def as_predicate(allow: Allow | None) -> Callable[[Tool], bool] | None:
    """Turn either form of `allow` into a predicate."""
    if allow is None:
        return None
    if callable(allow):
        if iscoroutinefunction(allow) or iscoroutinefunction(type(allow).__call__):
            # Its unawaited answer would count as true, and allow every tool.
            raise ArgumentError("allow must be an ordinary function, not an async one.")
        return allow
    if isinstance(allow, Mapping):
        allow = [name for name, granted in allow.items() if granted]
    names = frozenset(_strings("allow", allow))
    return lambda tool: tool.name in names or tool.safe_name in names


def _strings(name: str, value: Iterable[str] | None) -> tuple[str, ...]:
    if value is None or isinstance(value, str):
        return (value,) if value else ()
    items = tuple(value) if isinstance(value, Iterable) else (value,)
    for item in items:
        if not isinstance(item, str):
            raise ArgumentError(f"{name} must hold strings, not {type(item).__name__}.")
    return items
