"""An agent's request and its thread's state, translated to and from a session's step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain.agents.middleware import ModelRequest
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig, run_in_executor
from langchain_core.tools import BaseTool

from graphify_core.session.allow import Allowed, permits_name
from graphify_core.session.calls import logger
from graphify_core.session.lru import ExpiringCache, LRUCache
from graphify_core.session.selection import Selection
from graphify_core.session.snapshot import Entry, Snapshot
from graphify_core.session.state import SessionState
from graphify_integrations.langchain.definitions import take_cache_mark, with_cache_mark
from graphify_integrations.langchain.foreign_tools import ForeignTools
from graphify_integrations.langchain.model_call import Catalog, Definitions, ModelCall
from graphify_integrations.langchain.own_tools import NO_TOOLS
from graphify_integrations.langchain.queries import Texts
from graphify_integrations.langchain.selector import Selector, Step
from graphify_integrations.langchain.tools import dict_name, permitted_dicts, warn_of_absent

# It holds the session's state, and under "withheld" the indexed tools that an earlier middleware
# took out of the request. It is checkpointed and traced, so it holds no text of the user's.
STATE_KEY = "graphify_binding"
_SPLITS_KEPT = 16
_PROVIDER_SEARCH_ERROR = "ProviderToolSearchMiddleware: searchable_tools references"


@dataclass(frozen=True, slots=True)
class Plan:
    """A narrowed request, the step that made it, and the thread's next state."""

    request: ModelRequest[Any]
    step: Step
    binding: dict[str, Any]


@dataclass(frozen=True, slots=True, eq=False)
class _Split:
    """A request's tools, sorted.

    Attributes:
        tools: All of them, held so that their ids are not used again.
        present: Those that are no dicts, by name.
        passed: Those that the middleware was not given.
        left_to_provider: The indexed ones that a provider's own search is to find.
        withheld: The indexed ones that are not to be selected: those, and any that it lacks.
        given_dicts: The dicts that it was given, which `allow` knows by name.
    """

    tools: tuple[Any, ...]
    present: dict[str, BaseTool]
    passed: list[Any]
    left_to_provider: list[str]
    withheld: list[str]
    given_dicts: list[Any]


class Binder:
    """Narrows an agent's requests. All that differs between threads is in their own state."""

    def __init__(self, selector: Selector, *, has_tools: bool) -> None:
        self._selector, self._toolbox = selector, selector.toolbox
        self._has_tools, self._supplies_all = has_tools, self._toolbox.is_function
        first = self._toolbox.first.given if self._toolbox.first else None
        self._registered = set(map(id, first.items if first else ()))
        self.foreign = ForeignTools(selector)
        self._selections: LRUCache[Selection] = ExpiringCache(Selection.is_outdated)
        self._splits: LRUCache[_Split] = LRUCache(_SPLITS_KEPT)
        self._definitions: LRUCache[Definitions] = LRUCache(_SPLITS_KEPT)
        self._dict_names: set[str] = set()
        self._left_to_provider: frozenset[str] = frozenset()
        self._warned = False

    def snapshot(self, agents_tools: Sequence[Any], context: Any) -> Snapshot[BaseTool]:
        """Return a run's catalog. With only a graph, its tools are the agent's own."""
        if self._has_tools:
            return self._toolbox.snapshot(context)
        return self._toolbox.snapshot_of(take_cache_mark(list(agents_tools))[0])

    async def asnapshot(self, agents_tools: Sequence[Any], context: Any) -> Snapshot[BaseTool]:
        """Do what `snapshot` does in an async run."""
        if self._has_tools:
            return await self._toolbox.asnapshot(context)
        return await run_in_executor(None, self.snapshot, agents_tools, context)

    def supplies(self, entry: Entry[BaseTool]) -> bool:
        """Say whether a tool is one that the agent was not built with."""
        return self._has_tools and (self._supplies_all or id(entry.given) not in self._registered)

    def passes(self, name: str, agents_tools: Sequence[Any], snapshot: Snapshot[BaseTool]) -> bool:
        """Say whether a call to a tool that is not on offer is someone else's to answer."""
        names = [tool.name for tool in agents_tools]
        if name in names:
            return name in self.foreign.passing(names, snapshot)
        return name not in self._toolbox.seen  # a later middleware may supply it

    def plan(
        self,
        request: ModelRequest[Any],
        snapshot: Snapshot[BaseTool],
        config: RunnableConfig,
        queries: Texts,
    ) -> Plan:
        """Select for a model call, and put the thread's tools in the request."""
        tools, cache_mark = take_cache_mark(request.tools)
        split = self._split(snapshot, tools)
        key = snapshot, split

        def tool_for(name: str) -> BaseTool:
            """Prefer the request's own tool, which an earlier middleware may have changed."""
            entry = snapshot.entry(name)
            as_given = entry.own_name == name and not self.supplies(entry)
            return split.present[name] if as_given else entry.offered

        state: Any = request.state
        context, output = getattr(request.runtime, "context", None), request.response_format
        allow = self._selector.allow_for(context)
        left = snapshot.permitted(split.left_to_provider, allow)
        given = ModelCall(
            request.model,
            request.messages,
            [*split.passed, *self._dicts(split, snapshot, allow), *map(tool_for, left)],
            request.tool_choice,
            request.model_settings,
            config,
            later_tools=len(getattr(output, "schema_specs", [output])) if output else 0,
        )
        step = self._selector.step(
            given,
            Catalog(
                snapshot,
                self._selector.allow_for(context, split.withheld),
                tool_for,
                self._definitions.get(key) or self._definitions.put(key, {}),
            ),
            state.get("messages") or request.messages,
            queries,
            state.get(STATE_KEY),
        )
        binding = {**step.state.to_dict(), "withheld": split.withheld}
        self._selections.put(_step_key(binding), step.selection)
        tools = list(step.call.tools)
        if not tools and output and not isinstance(output, ToolStrategy):
            tools = [NO_TOOLS]  # LangChain would send an empty list, which providers refuse
        narrowed = request.override(
            messages=list(step.call.messages),
            tools=with_cache_mark(tools, cache_mark),
            tool_choice=step.call.tool_choice,
            model_settings=dict(step.call.settings),
        )
        return Plan(narrowed, step, binding)

    def leave_to_provider(self, error: ValueError, plan: Plan) -> bool:
        """Learn which tools a later `ProviderToolSearchMiddleware` needs in every request.

        Its error is the only sign of them. Return whether planning again would mend it.
        """
        if not str(error).startswith(_PROVIDER_SEARCH_ERROR):
            return False
        names = set(str(error).rpartition(": ")[2].split(", "))
        if not names <= plan.step.selection.snapshot.ids.keys():
            return False
        self._left_to_provider |= names
        return not names.issubset(plan.binding["withheld"])

    def selection_of(self, state: Any, snapshot: Snapshot[BaseTool], context: Any) -> Selection:
        """Return the selection that a call follows; if another process made it, make it again."""
        binding = state[STATE_KEY]
        if selection := self._selections.get(_step_key(binding)):
            return selection
        allow = self._selector.allow_for(context, binding["withheld"])
        saved = SessionState.from_dict(binding)
        offered = snapshot.permitted([*self._selector.options.always_include, *saved.bound], allow)
        messages = state["messages"][: _last_reply(state["messages"])]
        selection = self._selector.session(snapshot, allow, saved).select(messages)
        selection = replace(
            selection, id=binding["selection"], turn=binding["turn"], bound=tuple(offered)
        )
        return self._selections.put(_step_key(binding), selection)

    def _dicts(
        self, split: _Split, snapshot: Snapshot[BaseTool], allow: Allowed | None
    ) -> list[Any]:
        """Return the provider's own tools that were given, and that this caller may use."""
        if self._supplies_all:
            return permitted_dicts(snapshot, allow)
        return [each for each in split.given_dicts if permits_name(allow, dict_name(each))]

    def _split(self, snapshot: Snapshot[BaseTool], tools: Sequence[Any]) -> _Split:
        """Sort a request's tools. An agent brings the same ones each time, so this is kept."""
        toolbox = self._toolbox
        if self._has_tools:
            self._dict_names.update(map(dict_name, snapshot.unindexed))
        # Tenants' tools are all supplied here, so the agent's own sort alike for every tenant.
        catalog = None if toolbox.takes_context else snapshot
        known = (len(toolbox.seen), len(self._dict_names))
        key = (catalog, known, self._left_to_provider, tuple(map(id, tools)))
        if split := self._splits.get(key):
            return split
        present = {tool.name: tool for tool in tools if not isinstance(tool, dict)}
        passing = set(self.foreign.passing(present, snapshot))
        passed, dicts = list[Any](), list[Any]()
        for tool in tools:
            if isinstance(tool, dict):
                (dicts if dict_name(tool) in self._dict_names else passed).append(tool)
            elif tool.name in passing:
                passed.append(tool)
        self.foreign.warn(passed, tools)
        if not toolbox.takes_context:
            warn_of_absent(self._selector.options.always_include, snapshot, [*passed, *dicts])
        withheld = [] if self._supplies_all else self._withheld(snapshot, present)
        left = sorted(self._left_to_provider.difference(withheld))
        split = _Split(tuple(tools), present, passed, left, [*withheld, *left], dicts)
        return self._splits.put(key, split)

    def _withheld(self, snapshot: Snapshot[BaseTool], present: dict[str, BaseTool]) -> list[str]:
        entries = snapshot.entries or {}
        if self._has_tools:
            # A guarded tool comes under its safe name.
            absent = (
                e for name, e in entries.items() if present.keys().isdisjoint((name, e.own_name))
            )
            withheld = [each.tool.safe_name for each in absent if not self.supplies(each)]
        else:
            names = snapshot.graph.pipeline.index.safe_ids
            withheld = [name for name in names if name not in entries]
        if withheld and entries.keys() <= set(withheld) and not self._warned:
            self._warned = True
            logger.warning(
                "The agent's request holds none of ToolSelectorMiddleware's tools. "
                "Pass them to create_agent(tools=...) too."
            )
        return withheld


def found_by_search(binding: Mapping[str, Any]) -> Sequence[str]:
    """Return the tools that the model only had after it searched in this turn."""
    # The first release kept them under "found".
    names: Sequence[str] = binding.get("after_search", binding["found"])
    return names


def _step_key(binding: Mapping[str, Any]) -> tuple[Any, ...]:
    """The steps of a turn share a selection's id until the tools change."""
    return binding["selection"], binding.get("read"), binding.get("mark")


def _last_reply(messages: Sequence[BaseMessage]) -> int:
    places = (at for at in reversed(range(len(messages))) if isinstance(messages[at], AIMessage))
    return next(places, 0)
