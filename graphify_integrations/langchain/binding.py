"""The tools of one model call, from the agent's request and its thread's state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from graphify_core.session.conversation import Bound, Chooser, permitted, used
from langchain.agents.middleware import ModelRequest
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.tools import BaseTool

from graphify_core.ingest.sources.names import digest
from graphify_core.session.allow import Allowed
from graphify_core.session.calls import logger
from graphify_core.session.lru import LRUCache
from graphify_core.session.selection import Selection
from graphify_core.session.snapshot import Entry, Snapshot
from graphify_core.session.toolbox import Toolbox
from graphify_integrations.langchain.messages import turns_of
from graphify_integrations.langchain.tools import forced_names, is_withheld, warn_of_absent

STATE_KEY = "graphify_binding"
_SPLITS_KEPT = 16


class Binding(TypedDict):
    """What a thread remembers. It is checkpointed and traced, so it holds no text of the user's.

    Attributes:
        turn: A digest of the user's message and of the catalog.
        selection: The id of the turn's selection.
        bound: The thread's tools.
        found: Those that the model was only offered after it searched in this turn.
        withheld: The indexed tools that an earlier middleware took out of the request.
    """

    turn: str
    selection: str
    bound: Bound
    found: list[str]
    withheld: list[str]


@dataclass(frozen=True, slots=True)
class Plan:
    """A narrowed request, the thread's next state, and the selection if the turn is new."""

    request: ModelRequest[Any]
    binding: Binding
    selection: Selection | None


@dataclass(frozen=True, slots=True)
class _Split:
    """A request's tools: all, by name, those that pass through, and the catalog's that it lacks."""

    tools: tuple[Any, ...]
    present: dict[str, BaseTool]
    passed: list[Any]
    withheld: list[str]


class Binder:
    """Narrows an agent's requests. All that differs between threads is in their own state."""

    def __init__(
        self,
        toolbox: Toolbox[BaseTool],
        chooser: Chooser,
        policy: Callable[[Any], Allowed],
        always: Sequence[str],
        *,
        supplies_all: bool,
    ) -> None:
        self.chooser = chooser
        self.policy = policy
        self._toolbox = toolbox
        self._always = always
        self._supplies_all = supplies_all
        first = toolbox.first.entries if toolbox.first else None
        self._registered = None if first is None else {id(each.given) for each in first.values()}
        self._selections: LRUCache[Selection] = LRUCache()
        self._splits: LRUCache[_Split] = LRUCache(_SPLITS_KEPT)
        self._warned = False

    def snapshot(self, agents_tools: Sequence[Any]) -> Snapshot[BaseTool]:
        """Return the catalog. With only a graph, its tools are the agent's own."""
        return self._toolbox.snapshot(agents_tools if self._registered is None else None)

    def supplies(self, entry: Entry[BaseTool]) -> bool:
        """Say whether a tool is one that the agent was not built with."""
        registered = self._registered
        return registered is not None and (self._supplies_all or id(entry.given) not in registered)

    def indexes(self, name: str) -> bool:
        """Say whether a tool of this name is, or once was, in the catalog."""
        return name in self._toolbox.seen

    def findable(self, context: Any, withheld: Sequence[str]) -> Allowed:
        """Return the predicate for what one request may be offered."""
        allow, hidden = self.policy(context), frozenset(withheld)
        return lambda tool: tool.safe_name not in hidden and allow(tool)

    def plan(self, request: ModelRequest[Any]) -> Plan:
        """Select if the turn is new, and put the thread's tools in the request."""
        snapshot = self.snapshot(request.tools)
        split = self._split(snapshot, request.tools)
        allow = self.findable(getattr(request.runtime, "context", None), split.withheld)
        binding, selection = self._advance(request, snapshot, allow)
        binding["withheld"] = list(split.withheld)
        forced = forced_names(request.tool_choice)
        if kept := permitted(snapshot, forced, allow):
            binding["bound"] = self.chooser.grow(binding["bound"], kept)
        names = permitted(snapshot, [*self._always, *dict(binding["bound"])], allow)
        if selection:
            selection = self._selections.put(selection.id, selection.binding(names))
        if held := self._selections.get(binding["selection"]):
            held.note_reply()
        tools = list(split.passed)
        for entry in map(snapshot.entry, names):
            as_given = entry.own_name == entry.tool.safe_name and not self.supplies(entry)
            tools.append(split.present[entry.own_name] if as_given else entry.offered)
        choice = None if is_withheld(forced, snapshot, allow) else request.tool_choice
        return Plan(request.override(tools=tools, tool_choice=choice), binding, selection)

    def selection_of(self, state: Any, snapshot: Snapshot[BaseTool], context: Any) -> Selection:
        """Return the selection that a call follows; if another process made it, make it again."""
        binding: Binding = state[STATE_KEY]
        if selection := self._selections.get(binding["selection"]):
            return selection
        allow = self.findable(context, binding["withheld"])
        turns = turns_of(state["messages"][: _last_reply(state["messages"])])
        names = permitted(snapshot, [*self._always, *dict(binding["bound"])], allow)
        selection = self.chooser.choose(snapshot, turns, allow).binding(names)
        selection = replace(selection, id=binding["selection"])
        selection.note_reply()
        return self._selections.put(selection.id, selection)

    def _advance(
        self, request: ModelRequest[Any], snapshot: Snapshot[BaseTool], allow: Allowed
    ) -> tuple[Binding, Selection | None]:
        state: Any = request.state
        before: Binding | None = state.get(STATE_KEY)
        messages = state.get("messages") or request.messages
        turns = turns_of(messages)
        turn = turns[-1]
        key = digest(turn.key + turn.request) + snapshot.fingerprint
        # A summary can replace the user's message in the middle of its turn.
        if before and (before["turn"] == key or not turn.is_request):
            step = turns_of(messages[_last_reply(messages) :])[0]
            had = {*dict(before["bound"]), *self._always}
            found = [*before["found"], *(name for name in step.found if name not in had)]
            bound = self.chooser.grow(before["bound"], used(snapshot, step, allow))
            return {**before, "bound": bound, "found": found}, None
        selection = self.chooser.choose(snapshot, turns, allow)
        bound = before["bound"] if before else self.chooser.replay(snapshot, turns, allow)
        bound = [(name, step) for name, step in bound if name in snapshot.tools]
        bound = self.chooser.grow(bound, [*selection.bound, *used(snapshot, turn, allow)])
        return Binding(
            turn=key, selection=selection.id, bound=bound, found=[], withheld=[]
        ), selection

    def _split(self, snapshot: Snapshot[BaseTool], tools: Sequence[Any]) -> _Split:
        """Sort a request's tools. An agent brings the same ones each time, so this is kept."""
        seen = self._toolbox.seen
        key = (snapshot, len(seen), tuple(map(id, tools)))
        if split := self._splits.get(key):
            return split
        present = {tool.name: tool for tool in tools if not isinstance(tool, dict)}
        passed = [tool for tool in tools if isinstance(tool, dict) or tool.name not in seen]
        warn_of_absent(self._always, snapshot, passed)
        split = _Split(tuple(tools), present, passed, self._withheld(snapshot, present))
        return self._splits.put(key, split)

    def _withheld(self, snapshot: Snapshot[BaseTool], present: dict[str, BaseTool]) -> list[str]:
        entries = snapshot.entries or {}
        if self._registered is None:
            names = (tool.safe_name for tool in snapshot.graph.tools.values())
            withheld = [name for name in names if name not in entries]
        else:
            absent = (each for each in entries.values() if each.own_name not in present)
            withheld = [each.tool.safe_name for each in absent if not self.supplies(each)]
        if withheld and entries.keys() <= set(withheld) and not self._warned:
            self._warned = True
            logger.warning(
                "The agent's request holds none of ToolSelectorMiddleware's tools. "
                "Pass them to create_agent(tools=...) too."
            )
        return withheld


def _last_reply(messages: Sequence[BaseMessage]) -> int:
    places = (at for at in reversed(range(len(messages))) if isinstance(messages[at], AIMessage))
    return next(places, 0)
