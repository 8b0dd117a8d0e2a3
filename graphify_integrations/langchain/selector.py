"""One model call through a `ToolSession`. The middleware and the Runnable share this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from graphify_core.session.allow import Allowed, Policy, checked_policy
from graphify_core.session.options import SessionOptions, name_refused
from graphify_core.session.resume import StateCache
from graphify_core.session.selection import Selection
from graphify_core.session.session import ToolSession
from graphify_core.session.snapshot import Snapshot
from graphify_core.session.state import SessionState
from graphify_core.session.toolbox import Toolbox
from graphify_integrations.langchain.messages import fingerprint
from graphify_integrations.langchain.tools import forced_names, is_withheld

_FOR_TOOLS = ("tool_choice", "parallel_tool_calls", "strict")


@dataclass(frozen=True, slots=True)
class ModelCall:
    """The parts of a model's request that selection reads or changes."""

    model: Any
    messages: Sequence[Any]
    tools: Sequence[Any]
    tool_choice: Any
    settings: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Catalog:
    """The tools that one call may be offered.

    Attributes:
        snapshot: All the indexed tools.
        allow: Says which of them this caller may use; `None` if all.
        tool_for: Returns the LangChain tool that has a safe name.
    """

    snapshot: Snapshot[Any]
    allow: Allowed | None
    tool_for: Callable[[str], Any]


@dataclass(frozen=True, slots=True)
class Step:
    """The request to send, the selection behind it, and the session's state afterwards."""

    call: ModelCall
    selection: Selection
    state: SessionState


class Selector:
    """Resumes a session for each model call. Conversations and threads can share it.

    Raises:
        ArgumentError: `allow` is not valid, or a tool has the search tool's name.
    """

    def __init__(
        self, toolbox: Toolbox[Any], options: SessionOptions, allow: Policy | None
    ) -> None:
        self.toolbox, self.options = toolbox, options
        self.has_policy = allow is not None
        self._policy = checked_policy(allow)
        self._states = StateCache()
        if (name := options.search_name) and toolbox.first and toolbox.first.find(name):
            raise name_refused(name)

    def allow_for(self, context: Any, withheld: Sequence[str] = ()) -> Allowed | None:
        """Return the predicate for what one caller may use; `None` if that is everything."""
        if not withheld:
            return self._policy(context) if self.has_policy else None
        allow, hidden = self._policy(context), frozenset(withheld)
        return lambda tool: tool.safe_name not in hidden and allow(tool)

    def session(
        self, snapshot: Snapshot[Any], allow: Allowed | None, state: SessionState | None = None
    ) -> ToolSession:
        """Return a session that advances a state, or a new one."""
        return ToolSession.resume(snapshot, self.options, allow, state or SessionState())

    def step(
        self,
        call: ModelCall,
        catalog: Catalog,
        conversation: Sequence[Any],
        saved: Mapping[str, Any] | None = None,
    ) -> Step:
        """Select for a model call, and add the tools to its request.

        Args:
            call: The request, with only the tools that are not indexed.
            catalog: The indexed tools.
            conversation: The messages to select from, which the request may hold only some of.
            saved: The session's state, if the caller keeps it.
        """
        state, key = self._states.find(conversation, fingerprint=fingerprint)
        if saved:
            state = SessionState.from_dict(saved)
        forced = forced_names(call.tool_choice)
        if is_withheld(forced, catalog.snapshot, catalog.allow):
            call = replace(call, tool_choice=None)
        session = self.session(catalog.snapshot, catalog.allow, state)
        selection = session.select(conversation, require=forced)
        call = replace(call, tools=[*call.tools, *map(catalog.tool_for, selection.bound)])
        if not call.tools:  # providers refuse settings about tools in a request that has none
            settings = {k: v for k, v in call.settings.items() if k not in _FOR_TOOLS}
            call = replace(call, tool_choice=None, settings=settings)
        self._states.keep(key, state)
        return Step(call, selection, state)
