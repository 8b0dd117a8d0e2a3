"""The tools of an agent that its middleware was not given, such as other middleware's."""

from collections.abc import Iterable, Sequence
from typing import Any

from graphify_core.session.allow import OnceWarner
from graphify_core.session.snapshot import Snapshot
from graphify_integrations.langchain.guard import is_guarded
from graphify_integrations.langchain.selector import Selector
from graphify_integrations.langchain.tools import dict_name

_SUBAGENT_TOOL = "task"  # as deepagents names it
_UNGUARDED = (
    "allow does not govern {names}, which the agent has and ToolSelectorMiddleware was not given. "
    "Add a tool to its tools= to guard it, or to always_include to pass it without this warning."
)
_SHARED = (
    "Every tenant is offered {names}, which the agent has and the function given as tools= has "
    "not returned. If that is meant, name each in always_include."
)
_WITHHELD = (
    "The agent has a tool with the name of a tenant's, so {names} may be another tenant's, and "
    "will be neither offered nor run. Leave tenants' tools out of the agent's own tools=, or name "
    "those that are for everyone in always_include."
)
_SUBAGENTS = (
    "The {names} tool may start a subagent, which runs the agent's tools without this middleware "
    "and so without allow. Give the agent middleware.guarded_tools, which refuse by themselves."
)


class ForeignTools:
    """Says which of an agent's tools pass through, and warns once of any that nothing guards."""

    def __init__(self, selector: Selector) -> None:
        self._selector, self._toolbox = selector, selector.toolbox
        self._accepted = {selector.options.search_name, *selector.options.always_include}
        self._ours: set[str] = set()  # the toolbox forgets names, and the agent keeps its tools
        self._warners = {
            text: OnceWarner() for text in (_UNGUARDED, _SHARED, _WITHHELD, _SUBAGENTS)
        }

    def passing(self, names: Iterable[str], snapshot: Snapshot[Any]) -> list[str]:
        """Return those of the names of an agent's tools that are not the middleware's to select."""
        seen, known = self._toolbox.seen, snapshot.graph.pipeline.index.safe_ids
        is_tenants, others = self._toolbox.takes_context, []
        for name in names:
            if name in seen or (name in known and (is_tenants or name in snapshot.ids)):
                self._ours.add(name)
            elif name not in self._ours:
                others.append(name)
        # Until some tenant has had a tool, there is no telling whose the agent's tools are.
        if is_tenants and (self._ours or not seen):
            if self._ours:
                self._warn_once(self._unaccepted(others), _WITHHELD)
            return [name for name in others if name in self._accepted]
        return others

    def warn(self, passed: Sequence[Any], tools: Sequence[Any]) -> None:
        """Name the tools that pass unguarded, given those that pass and all of a request's."""
        unguarded = [each for each in passed if not is_guarded(each)]
        self.warn_of_unguarded(dict_name(t) if isinstance(t, dict) else t.name for t in unguarded)
        names = [getattr(each, "name", None) for each in tools]
        ours = (each for each, name in zip(tools, names, strict=True) if name in self._ours)
        if self._selector.has_policy and _SUBAGENT_TOOL in names and not all(map(is_guarded, ours)):
            self._warn_once([_SUBAGENT_TOOL], _SUBAGENTS)

    def warn_of_unguarded(self, names: Iterable[str]) -> None:
        """Name tools that were offered or run without a check, if the user has asked for checks."""
        selector = self._selector
        if selector.has_policy or self._toolbox.takes_context:
            unlisted = [name for name in self._unaccepted(names) if not selector.policy.lists(name)]
            self._warn_once(unlisted, _UNGUARDED if selector.has_policy else _SHARED)

    def _warn_once(self, names: Iterable[str], message: str) -> None:
        self._warners[message].warn(names, message)

    def _unaccepted(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name not in self._accepted]
