"""`allow` in an adapter, where it may depend on who is asking."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, cast

from graphify_core.model.errors import warn
from graphify_core.model.tool import Tool
from graphify_core.search.permission import Allowed as Allowed
from graphify_core.search.permission import (
    as_predicate,
    checked_predicate,
    context_parameter,
    with_context,
)

Policy = Collection[str] | Callable[[Tool], bool] | Callable[[Tool, Any], bool]

_NAMES_SHOWN = 12


class CheckedPolicy:
    """The user's `allow`, which gives a predicate for each run.

    Attributes:
        takes_context: Whether the answer depends on the run's context.

    Raises:
        ArgumentError: `allow` is async, or takes the wrong arguments.
    """

    def __init__(self, allow: Policy | None) -> None:
        self._allow = cast(Any, allow)
        self._parameter = context_parameter(allow, "allow", after=1) if callable(allow) else None
        self.takes_context = self._parameter is not None
        self._fixed = checked_predicate(self._allow) if callable(allow) else as_predicate(allow)

    def __call__(self, context: Any) -> Allowed | None:
        """Return the predicate for one run; `None` if it may use everything."""
        if self._parameter is None:
            return self._fixed
        return checked_predicate(with_context(self._allow, self._parameter, context))

    def lists(self, name: str) -> bool:
        """Say whether `allow` is a collection of names that grants this one."""
        is_names = self._fixed is not None and not callable(self._allow)
        return is_names and permits_name(self._fixed, name)


def permits_name(allow: Allowed | None, name: str) -> bool:
    """Ask about something that has only a name, such as a provider's own tool."""
    try:
        return allow is None or (bool(name) and allow(Tool(name=name, safe_name=name)))
    except LookupError:  # the rule reads a table, or an annotation, that only real tools are in
        return False


class OnceWarner:
    """Warns about each name once, however many runs meet it."""

    def __init__(self) -> None:
        self._named: set[str] = set()

    def warn(self, names: Iterable[str], message: str) -> None:
        """Put the names that are new in the place of `{names}`, and warn if there are any."""
        if new := [name for name in dict.fromkeys(names) if name not in self._named]:
            warn(message.format(names=listed(map(repr, new))))
            self._named.update(new)  # not before, so that a warning made an error is raised again


def listed(texts: Iterable[str]) -> str:
    """Join the first few of some texts for a message, and count the rest."""
    shown = list(texts)
    more = f" and {len(shown) - _NAMES_SHOWN:,} more" if len(shown) > _NAMES_SHOWN else ""
    return ", ".join(shown[:_NAMES_SHOWN]) + more
