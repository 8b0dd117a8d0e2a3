"""`allow` in a catalog or an adapter, where it may depend on who is asking."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from graphify_core.model.tool import Tool
from graphify_core.search.permission import (
    UNMENTIONED_NAME,
    Rules,
    as_predicate,
    checked_predicate,
    context_parameter,
    with_context,
)
from graphify_core.search.permission import Allowed as Allowed

Allow = Collection[str] | Callable[[Tool], bool] | Callable[[Tool, Any], bool]


class Policy:
    """The user's `allow`, which gives a predicate for each run. It is false if there is none.

    Attributes:
        takes_context: Whether the answer depends on the run's context.

    Raises:
        ArgumentError: `allow` is async, takes the wrong arguments, or holds other than names.
    """

    def __init__(self, allow: Allow | None) -> None:
        self._allow: Any = tuple(allow) if isinstance(allow, Iterator) else allow
        self._parameter = context_parameter(allow, "allow", after=1) if callable(allow) else None
        self.takes_context = self._parameter is not None
        decide: Any = allow
        self._checked = checked_predicate(decide) if callable(allow) else None
        self(None)  # a collection is checked at once too

    def __call__(self, context: Any = None) -> Allowed | None:
        """Return the predicate for one run; `None` if it may use everything."""
        if self._parameter:
            return checked_predicate(with_context(self._allow, self._parameter, context))
        return self._checked or as_predicate(self._allow)

    def __bool__(self) -> bool:
        return self._allow is not None

    def denials(self) -> list[str]:
        """Return the names and globs that a mapping says no to."""
        rules = self._allow if isinstance(self._allow, Mapping) else {}
        return [name for name in rules if not rules[name]]

    def allows_unnamed(self, tool: Tool) -> bool:
        """Say whether a mapping allows a tool only through a glob."""
        is_named = tool.name in self._allow or tool.safe_name in self._allow
        return not is_named and Rules(self._allow)(tool)

    def denies_name(self, name: str, context: Any = None) -> bool:
        """Say whether the rule singles a name out, which a list that only lacks it does not."""
        if not callable(self._allow):
            is_mapping = isinstance(self._allow, Mapping) and bool(name)
            return is_mapping and Rules(self._allow).verdict(bare_tool(name)) is False
        allow = self(context)
        return not permits_name(allow, name) and permits_name(allow, UNMENTIONED_NAME)


def bare_tool(name: str) -> Tool:
    """Return a tool that has only a name."""
    return Tool(name=name, safe_name=name)


def permits(allow: Allowed | None, tool: Tool) -> bool:
    """Ask about a tool that the rule may not have been written for."""
    try:
        return allow is None or allow(tool)
    except LookupError:  # the rule reads a table, or an annotation, that only its own tools are in
        return False


def permits_name(allow: Allowed | None, name: str) -> bool:
    """Ask about something that has only a name, such as a provider's own tool."""
    return allow is None or (bool(name) and permits(allow, bare_tool(name)))
