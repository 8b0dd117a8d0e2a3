"""`GraphifyObjectRetriever`: an agent's `tool_retriever`."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, Unpack

from graphify_core.session.conversation import Turn, checked_chooser, used
from llama_index.core.objects import ObjectRetriever
from llama_index.core.objects.fn_node_mapping import FnNodeMapping
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import BaseNode, NodeWithScore, QueryBundle, QueryType, TextNode
from llama_index.core.tools import BaseTool

from graphify_core.graph import ToolGraph
from graphify_core.ingest.options import GraphOptions
from graphify_core.model.errors import ArgumentError
from graphify_core.model.limits import shorten
from graphify_core.search.request import Allow, positive
from graphify_core.session.allow import checked_allow
from graphify_core.session.calls import finish
from graphify_core.session.evidence import tool_text
from graphify_core.session.lru import LRUCache
from graphify_core.session.selection import Selection
from graphify_core.session.snapshot import Snapshot
from graphify_core.session.toolbox import GraphSource, Metadata, Toolbox, ToolSource
from graphify_integrations.llama_index.events import ToolSelectorCallback, publish
from graphify_integrations.llama_index.nodes import ToolNodeRetriever
from graphify_integrations.llama_index.steps import Step, begin_turn, current_step, note_call
from graphify_integrations.llama_index.tools import LLAMA_INDEX, RelayedTool


@dataclass(frozen=True, slots=True)
class _Run:
    """A run's selection, and the safe names of the other tools that searches in it have found."""

    selection: Selection
    found: list[str] = field(default_factory=list)


class GraphifyObjectRetriever(ObjectRetriever[BaseTool]):
    """Gives an agent the tools that fit each of the user's turns.

    Args:
        tools: LlamaIndex tools or functions, or a function that returns the current ones.
        k: The most tools to select for a turn.
        graph: A graph to use, or a function that returns the current one. Its tools have these
            tools' names or safe names; a tool that it does not hold is always offered.
        allow: A predicate on a `Tool`, or the names of the tools that may be offered and run.
        token_budget: The most tokens that a selection's schemas may cost. The first always stays.
        node_postprocessors: Applied to each selection, and never to a lookup by name.
        callback: Gets this retriever's selection records.
        metadata: What you state about a tool, by its name.
        **options: See `GraphOptions`.

    Raises:
        ArgumentError: An argument has the wrong type or is out of range.

    Example:
        >>> FunctionAgent(llm=llm, tool_retriever=GraphifyObjectRetriever.from_tools(tools, k=5))
    """

    def __init__(
        self,
        tools: ToolSource,
        *,
        k: int = 5,
        graph: GraphSource | None = None,
        allow: Allow | None = None,
        token_budget: int | None = None,
        node_postprocessors: Sequence[BaseNodePostprocessor] | None = None,
        callback: ToolSelectorCallback | None = None,
        metadata: Metadata | None = None,
        **options: Unpack[GraphOptions],
    ) -> None:
        if tools is None:
            raise ArgumentError("Give the tools that the agent may run.")
        if not isinstance(callback, ToolSelectorCallback | None):
            raise ArgumentError("callback must be this adapter's ToolSelectorCallback(sink).")
        self._chooser = checked_chooser(positive("k", k), None, token_budget)
        self._allowed = checked_allow(allow)
        self._toolbox = Toolbox(LLAMA_INDEX, tools, graph, metadata, options)
        self._callback = callback
        self._runs: LRUCache[_Run] = LRUCache()
        super().__init__(
            ToolNodeRetriever(lambda query: self._choose(self._toolbox.snapshot(), [Turn(query)])),
            FnNodeMapping(self._from_node, self._to_node),
            list(node_postprocessors or ()),
        )

    @classmethod
    def from_tools(
        cls,
        tools: ToolSource,
        *,
        k: int = 5,
        graph: GraphSource | None = None,
        allow: Allow | None = None,
        token_budget: int | None = None,
        node_postprocessors: Sequence[BaseNodePostprocessor] | None = None,
        callback: ToolSelectorCallback | None = None,
        metadata: Metadata | None = None,
        **options: Unpack[GraphOptions],
    ) -> Self:
        """Index LlamaIndex tools. The arguments are those of the class."""
        return cls(
            tools,
            k=k,
            graph=graph,
            allow=allow,
            token_budget=token_budget,
            node_postprocessors=node_postprocessors,
            callback=callback,
            metadata=metadata,
            **options,
        )

    @property
    def graph(self) -> ToolGraph:
        """The current graph."""
        return self._toolbox.snapshot().graph

    def retrieve(self, str_or_query_bundle: QueryType) -> list[BaseTool]:
        """Return the tools for a request, best first; for a tool's bare name, that tool."""
        query, step = _text(str_or_query_bundle), current_step()
        snapshot = self._toolbox.snapshot()
        if snapshot.find(query):
            return self._found(self._look_up(snapshot, query), step)
        selection = self._choose(snapshot, [Turn(query)], in_tool=step.in_tool)
        bundle = QueryBundle(selection.request)
        nodes = ToolNodeRetriever(lambda _: selection).retrieve(bundle)
        return self._found(self._offer(self._settle(selection, nodes, bundle, [])), step)

    async def aretrieve(self, str_or_query_bundle: QueryType) -> list[BaseTool]:
        """Do what `retrieve` does, off the event loop. In an agent, earlier turns count too."""
        query, step = _text(str_or_query_bundle), current_step()
        snapshot = await asyncio.to_thread(self._toolbox.snapshot)
        if step.before_tool:
            return await self._look_up_for_call(snapshot, query, step)
        if snapshot.find(query) and not step.before_model:
            return self._found(self._look_up(snapshot, query), step)
        if step.before_model and (run := self._runs.get(step.run)):
            held = run.selection
            if held.request == shorten(query) and held.snapshot.fingerprint == snapshot.fingerprint:
                held.note_reply()
                return self._offer(held.binding(dict.fromkeys([*held.bound, *run.found])), snapshot)
        earlier = await begin_turn(query, step) if step.before_model else []
        turns = [*earlier, Turn(query)]
        selection = await asyncio.to_thread(self._choose, snapshot, turns, in_tool=step.in_tool)
        bundle = QueryBundle(selection.request)
        nodes = await ToolNodeRetriever(lambda _: selection).aretrieve(bundle)
        selection = await asyncio.to_thread(self._settle, selection, nodes, bundle, earlier)
        if step.before_model and step.run:
            selection.note_reply()
            self._runs.put(step.run, _Run(selection))
        return self._found(self._offer(selection), step)

    def _choose(
        self, snapshot: Snapshot[BaseTool], turns: list[Turn], *, in_tool: bool = False
    ) -> Selection:
        selection = self._chooser.choose(snapshot, turns, self._allowed)
        return replace(selection, trigger="search") if in_tool else selection

    def _found(self, tools: list[BaseTool], step: Step) -> list[BaseTool]:
        """Offer what a search from inside a tool finds for the rest of its run."""
        if step.in_tool and (run := self._runs.get(step.run)):
            offered = {*run.selection.bound, *run.found}
            names = (tool.metadata.get_name() for tool in tools)
            indexed = run.selection.snapshot.tools
            run.found.extend(name for name in names if name in indexed and name not in offered)
        return tools

    def _settle(
        self,
        selection: Selection,
        nodes: list[NodeWithScore],
        bundle: QueryBundle,
        earlier: list[Turn],
    ) -> Selection:
        """Apply the postprocessors, keep the tools last used, and record what is offered."""
        for postprocessor in self._node_postprocessors if nodes else ():
            nodes = postprocessor.postprocess_nodes(nodes, query_bundle=bundle)
        snapshot = selection.snapshot
        kept = [snapshot.entry(node.metadata["name"]).tool.safe_name for node in nodes]
        last = next((turn for turn in reversed(earlier) if turn.called), Turn(""))
        recent = used(snapshot, last, self._allowed)[-self._chooser.top_k :]
        selection = selection.binding(dict.fromkeys(kept + recent))
        publish(selection, self._callback)
        return selection

    def _offer(self, selection: Selection, now: Snapshot[BaseTool] | None = None) -> list[BaseTool]:
        snapshot = now or selection.snapshot
        entries = map(snapshot.entry, selection.bound)
        chosen = [entry.offered for entry in entries if self._allowed(entry.tool)]
        return chosen + _unindexed(snapshot)

    def _look_up(self, snapshot: Snapshot[BaseTool], name: str) -> list[BaseTool]:
        if tool := snapshot.find(name):
            return [snapshot.entry(name).offered] if self._allowed(tool) else []
        return [each for each in _unindexed(snapshot) if each.metadata.name == name]

    async def _look_up_for_call(
        self, snapshot: Snapshot[BaseTool], name: str, step: Step
    ) -> list[BaseTool]:
        """Look a tool up, and have it report how its call ends."""
        tools = self._look_up(snapshot, name)
        run = self._runs.get(step.run)
        if not (run and snapshot.find(name)):
            return tools

        async def on_end(success: bool) -> None:
            call = finish(run.selection, name, success=success, after_search=name in run.found)
            await asyncio.to_thread(publish, call, self._callback)

        await (note_call(name) if tools else on_end(False))
        return [RelayedTool(tool, tool.metadata.get_name(), on_end) for tool in tools]

    def _from_node(self, node: BaseNode) -> BaseTool:
        return self._toolbox.snapshot().entry(node.metadata["name"]).offered

    def _to_node(self, tool: BaseTool) -> TextNode:
        found = self._toolbox.snapshot().entry(tool.metadata.get_name()).tool
        return TextNode(id_=found.name, text=tool_text(found), metadata={"name": found.name})


def _text(query: Any) -> str:
    text = query.query_str if isinstance(query, QueryBundle) else query
    if not isinstance(text, str):
        raise ArgumentError(f"The request must be a string, not {type(text).__name__}.")
    return text


def _unindexed(snapshot: Snapshot[BaseTool]) -> list[BaseTool]:
    return [tool for tool in map(LLAMA_INDEX.adopt, snapshot.unindexed) if tool]
