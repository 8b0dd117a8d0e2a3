"""The options of a session, checked once."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, get_args

from graphify_core.ingest.sources.names import is_safe
from graphify_core.model.errors import ArgumentError
from graphify_core.search.request import positive

Loading = Literal["bind", "append", "dispatch"]

SEARCH_NAME = "search_tools"
_DEFAULT_TOP_K = 5
_TURNS_OF_TOOLS = 4  # by default, a conversation keeps this many selections' worth of tools


@dataclass(frozen=True, slots=True)
class SessionOptions:
    """Build one with `checked_options`. `ToolSession` says what each option means.

    Attributes:
        top_k: The most tools in a selection, if the user said so.
        search_name: The name of the search tool; `None` if there is none.
        follows_results: Whether a tool that a result names is offered.
        keeps_tools: Whether a bound list lasts from turn to turn. If not, each turn's list is its
            own selection, best first, and then the tools that were last called.
    """

    top_k: int | None
    max_tools: int
    token_budget: int | None
    always_include: tuple[str, ...]
    search_name: str | None
    follows_results: bool
    loading: Loading
    keeps_tools: bool = True

    @property
    def slots(self) -> int:
        """The most tools in a selection."""
        return self.top_k or self.max_tools

    @property
    def search_size(self) -> int:
        """The most tools that one search finds."""
        return self.top_k or min(_DEFAULT_TOP_K, self.max_tools)


def checked_options(
    *,
    top_k: int | None = None,
    max_tools: int | None = None,
    token_budget: int | None = None,
    always_include: Iterable[Any] = (),
    search_tools: bool | str | None = None,
    loading: str = "bind",
) -> SessionOptions:
    """Check a session's options.

    `search_tools=None` gives no search tool, as `False` does, but still follows tool names in
    results. It is the default of the adapters that have no search tool unless asked.

    Raises:
        ArgumentError: One has the wrong type or is out of range.
    """
    top_k = None if top_k is None else positive("top_k", top_k)
    cap = (top_k or _DEFAULT_TOP_K) * _TURNS_OF_TOOLS if max_tools is None else max_tools
    if positive("max_tools", cap) < (top_k or 1):
        raise ArgumentError(f"max_tools ({cap}) cannot be less than top_k ({top_k}).")
    name = SEARCH_NAME if search_tools is True else search_tools or None
    if name is not None and not (isinstance(name, str) and is_safe(name)):
        raise name_refused(name)
    modes: tuple[Loading, ...] = get_args(Loading)
    mode = next((each for each in modes if each == loading), None)
    if mode is None:
        raise ArgumentError(f"loading must be 'bind', 'append' or 'dispatch', not {loading!r}.")
    budget = None if token_budget is None else positive("token_budget", token_budget)
    always = _names(always_include)
    return SessionOptions(top_k, int(cap), budget, always, name, search_tools is not False, mode)


def name_refused(name: object) -> ArgumentError:
    """Return the error for a search tool's name that is not valid, or that another tool has."""
    return ArgumentError(
        f"The search tool cannot be named {name!r}. Give search_tools= a name of "
        "letters, digits and _ that no other tool has, or False."
    )


def _names(given: Any) -> tuple[str, ...]:
    """Return the names in `always_include`, which may be one tool or name, or a list of them."""
    is_one = isinstance(given, str) or hasattr(given, "name") or not isinstance(given, Iterable)
    names = tuple(getattr(each, "name", each) for each in ([given] if is_one else given))
    if not all(isinstance(name, str) for name in names):
        raise ArgumentError("always_include must hold tools or their names.")
    return names
