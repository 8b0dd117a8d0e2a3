"""A framework's tools beside the graph that ranks them, kept in step as either changes."""

import asyncio
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import Any, Generic, Self, TypeVar

from graphify_core.graph import ToolGraph
from graphify_core.ingest.collect import as_edge
from graphify_core.ingest.options import GraphOptions, check_options
from graphify_core.ingest.overlay import read_overlays
from graphify_core.ingest.sources.stated import as_statements
from graphify_core.model.errors import ArgumentError
from graphify_core.search.permission import is_async
from graphify_core.session.definitions import DefinitionCache
from graphify_core.session.definitions import Framework as Framework
from graphify_core.session.index_builder import GRAPHS_KEPT, IndexBuilder, Sharing
from graphify_core.session.indexer import Indexer
from graphify_core.session.lru import LRUCache
from graphify_core.session.snapshot import GivenTools, Snapshot
from graphify_core.session.tool_source import AsyncToolsError, ToolReader, checked_tools
from graphify_core.session.tool_source import ToolSource as ToolSource

T = TypeVar("T")
GraphSource = ToolGraph | Callable[[], ToolGraph]
Metadata = Mapping[str, Mapping[str, Any]]


class Toolbox(Generic[T]):
    """Gives each caller's `Snapshot`, and indexes only the tools that it has not met.

    Args:
        framework: How to handle the tools.
        tools: The tools, or a function that returns them. A list may be changed in place.
        graph: A graph, or a function that returns it. The tools that it lacks are indexed.
        metadata: Stated metadata for the graph that is built.
        options: Options for the graph that is built.
        adds: Whether the tools that `graph` lacks are indexed. If not, they are `unindexed`.

    Attributes:
        first: The tools and graph at the start; `None` if they can only be had in a run.
        seen: The framework's name for every tool that was indexed or left out here.
        is_function: Whether a function gives the tools.
        takes_context: Whether they depend on the run's context.
        needs_run: Whether they can only be had in a run.

    Raises:
        ArgumentError: The arguments do not fit together.
    """

    def __init__(
        self,
        framework: Framework[T],
        tools: ToolSource | None = None,
        graph: GraphSource | None = None,
        metadata: Metadata | None = None,
        options: GraphOptions | None = None,
        *,
        adds: bool = True,
    ) -> None:
        self._options = _checked_options(options or {}, graph, metadata)
        self._reader = reader = None if tools is None else ToolReader(tools)
        self.is_function = bool(reader and reader.is_function)
        self.takes_context = bool(reader and reader.takes_context)
        self.needs_run = bool(reader and reader.needs_run)
        self._is_list = reader is not None and not reader.is_function
        self._graph, self._adds = graph, adds
        self._empty = None if graph is not None else _empty_graph(metadata, self._options)
        self._definitions = DefinitionCache(framework)
        self._indexers: LRUCache[Indexer] = LRUCache(GRAPHS_KEPT)
        self._lock = Lock()
        # What was last asked for, which is quicker to recognise than to look up.
        self._latest: tuple[ToolGraph, Snapshot[T]] | None = None
        self.seen: set[str] = set()
        self.first = self._first(metadata)

    def snapshot(self, context: Any = None) -> Snapshot[T]:
        """Return the current graph beside the current tools, which are a run's own."""
        return self._snapshot(self._reader.read(context) if self._reader else None)

    async def asnapshot(self, context: Any = None) -> Snapshot[T]:
        """Do what `snapshot` does in an async run, off the event loop."""
        items = await self._reader.aread(context) if self._reader else None
        return await asyncio.to_thread(self._snapshot, items)

    def snapshot_of(self, tools: Iterable[Any]) -> Snapshot[T]:
        """Return the current graph beside tools that come with a request."""
        return self._snapshot(tuple(checked_tools(tools)))

    @property
    def graph(self) -> ToolGraph:
        """The graph of the current tools or, if those depend on the run, of all runs' so far."""
        indexer, latest = self._indexer(self._base()), self._latest
        if self._reader and not self.needs_run:
            given = self.snapshot().given
        else:
            given = latest[1].given if latest and not indexer.builder.is_shared else None
        return indexer.graph_of(tuple(given.definitions) if given else None)

    def _first(self, metadata: Metadata | None) -> Snapshot[T] | None:
        base = self._base()
        if self._reader is None or self.needs_run:
            return None if self._reader or self._empty else self._snapshot(None)
        try:
            items = self._reader.read(None)
        except AsyncToolsError:  # such as a lambda that returns a coroutine
            self.needs_run = True
            return None
        definitions = self._definitions.of(items)
        if self._empty:  # built in full, so that a name in the options that is no tool is an error
            build = partial(ToolGraph.from_tools, metadata=metadata, **self._options)
            self._indexer(base).seed(definitions, build)
        first = self._snapshot(items)
        added = self._indexer(base).builder.index.added
        lacks_all = added and len(added) == len(self.seen)
        if self._is_list and not self._empty and lacks_all and self.seen.isdisjoint(base.tools):
            raise ArgumentError(
                "The graph holds none of the tools. "
                "Name each tool after the name or safe_name of one in graph.tools."
            )
        return first

    def _snapshot(self, items: tuple[Any, ...] | None) -> Snapshot[T]:
        base, latest = self._base(), self._latest
        if latest and latest[0] is base and _has_items(latest[1], items):
            return latest[1]
        snapshot: Snapshot[T]
        if items is None:
            snapshot = Snapshot(base)
        else:
            definitions = self._definitions.of(items, again=self._is_list and latest is not None)
            subset = self._indexer(base).subset(definitions, items)
            given = GivenTools(items, definitions, self._definitions)
            snapshot = Snapshot(subset.graph, subset, given)
        self._latest = base, snapshot
        return snapshot

    def _base(self) -> ToolGraph:
        graph = self._empty or (self._graph() if callable(self._graph) else self._graph)
        if not isinstance(graph, ToolGraph):
            raise ArgumentError(
                "graph must be a ToolGraph or a function that returns one, "
                f"not {type(graph).__name__}."
            )
        return graph

    def _indexer(self, base: ToolGraph) -> Indexer:
        with self._lock:
            if (indexer := self._indexers.get(base)) is None:
                sharing: Sharing = "never" if self._is_list else "when_needed"
                sharing = "always" if self.takes_context else sharing
                builder = IndexBuilder(base, sharing, self.seen, self._options.get("progress"))
                indexer = self._indexers.put(base, Indexer(builder, adds=self._adds))
            return indexer

    def __deepcopy__(self, memo: object) -> Self:
        return self  # frameworks copy the objects that hold it, and the copies follow one list


def _has_items(snapshot: Snapshot[Any], items: Sequence[Any] | None) -> bool:
    if snapshot.given is None or items is None:
        return snapshot.given is None and items is None
    held = snapshot.given.items
    return len(held) == len(items) and all(map(operator.is_, held, items))


def _checked_options(
    given: GraphOptions, graph: GraphSource | None, metadata: Metadata | None
) -> GraphOptions:
    """Return a copy of the options that can be used more than once."""
    options: GraphOptions = {**given}
    if counts := sorted(options.keys() & {"k", "top_k", "similarity_top_k"}):
        raise ArgumentError(
            f"{counts[0]!r} is not an option here. The number of tools is k= on a retriever, "
            "and top_k= on the middleware and the Runnable."
        )
    check_options(options)
    if graph is not None and (metadata or given):
        raise ArgumentError(
            "graph= is already built. Give metadata and graph options where you build it."
        )
    if callable(graph) and is_async(graph):
        raise ArgumentError("graph cannot be an async function. Return a value that you refresh.")
    if edges := options.get("edges"):
        options["edges"] = list(edges)
    options["overlay"] = read_overlays(options.get("overlay"))
    return options


def _empty_graph(metadata: Metadata | None, given: GraphOptions) -> ToolGraph:
    """Return a graph with the options and no tools, so that no name is an error yet."""
    overlays = [each.lenient() for each in read_overlays(given["overlay"])]
    options: GraphOptions = {**given, "overlay": overlays, "edges": None, "progress": None}
    pipeline = ToolGraph.from_tools([], **options).pipeline
    edges = (*pipeline.settings.edges, *map(as_edge, given.get("edges") or ()))
    changes = {"edges": edges, "metadata": as_statements(metadata)}
    return ToolGraph(replace(pipeline, settings=pipeline.settings.model_copy(update=changes)))
