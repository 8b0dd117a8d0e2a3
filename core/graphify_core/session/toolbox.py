"""A framework's tools beside the graph that ranks them, kept in step as either changes."""

import inspect
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any, Generic, Self, TypeVar

from graphify_core.graph import ToolGraph
from graphify_core.ingest.collect import as_edge
from graphify_core.ingest.options import GraphOptions, check_options
from graphify_core.ingest.overlay import read_overlays
from graphify_core.ingest.sources.merge import ORIGINAL_NAME
from graphify_core.ingest.sources.redaction import server_name
from graphify_core.ingest.sources.stated import as_statements
from graphify_core.ingest.sources.values import as_name
from graphify_core.model.errors import ArgumentError
from graphify_core.model.tool import Tool
from graphify_core.session.lru import LRUCache
from graphify_core.session.snapshot import Entry, Snapshot

T = TypeVar("T")
GraphSource = ToolGraph | Callable[[], ToolGraph]
ToolSource = Iterable[Any] | Callable[[], Iterable[Any]]
Metadata = Mapping[str, Mapping[str, Any]]

_CATALOGS_KEPT = 16


@dataclass(frozen=True, slots=True)
class Framework(Generic[T]):
    """How to handle one framework's tools.

    Attributes:
        adopt: Returns an item as the framework's tool, or `None` if it is never indexed.
        describe: Returns a tool as an MCP tool dict.
        rename: Returns a tool under another name, leaving the original as it is.
    """

    adopt: Callable[[Any], T | None]
    describe: Callable[[T], dict[str, Any]]
    rename: Callable[[T, str], T]


class Toolbox(Generic[T]):
    """Gives the current `Snapshot`, and indexes only the tools that have changed.

    Args:
        framework: How to handle the tools.
        tools: The tools, or a function that returns them. A list may be changed in place.
        graph: A graph, or a function that returns it. Without one, the tools are indexed.
        metadata: Stated metadata for the graph that is built.
        options: Options for the graph that is built.

    Attributes:
        first: The tools and graph at the start; `None` if neither was given.
        seen: The framework's name for every tool that was ever indexed here.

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
    ) -> None:
        self._options: GraphOptions = {**(options or {})}
        if counts := sorted(self._options.keys() & {"k", "top_k", "similarity_top_k"}):
            raise ArgumentError(
                f"{counts[0]!r} is not an option here. The number of tools is k= on a retriever, "
                "and top_k= on the middleware and the Runnable."
            )
        check_options(self._options)
        if graph is not None and (metadata or options):
            raise ArgumentError(
                "graph= is already built. Give metadata and graph options where you build it."
            )
        if edges := self._options.get("edges"):
            self._options["edges"] = list(edges)
        self._options["overlay"] = read_overlays(self._options.get("overlay"))
        self._framework = framework
        self._tools = _reusable(tools)
        self._graph = graph
        self._metadata = metadata
        self._snapshots: LRUCache[tuple[object, Snapshot[T]]] = LRUCache(_CATALOGS_KEPT)
        self._last: tuple[ToolGraph, dict[str, str]] | None = None
        # What was last asked for, which is quicker to recognise than to look up.
        self._latest: tuple[ToolGraph | None, tuple[Any, ...], Snapshot[T]] | None = None
        self._building = Lock()
        self.seen: set[str] = set()
        self._strict = tools is not None
        self.first = None if tools is None and graph is None else self.snapshot()
        self._strict = False
        if self.first and self.first.entries == {} and self.first.unindexed and graph is not None:
            raise ArgumentError(
                "The graph holds none of the tools. "
                "Name each tool after the name or safe_name of one in graph.tools."
            )

    def snapshot(self, tools: Iterable[Any] | None = None) -> Snapshot[T]:
        """Return the current graph beside the current tools, or beside the tools given here."""
        graph = _current(self._graph, "graph")
        if self._graph is not None and not isinstance(graph, ToolGraph):
            raise ArgumentError(
                f"graph must be a ToolGraph or a function that returns one, not {_kind(graph)}."
            )
        source = _current(self._tools, "tools") if tools is None else tools
        if source is None and (graph is None or self._tools is not None):
            raise ArgumentError("Give a list of tools, a graph, or both.")
        items = None if source is None else tuple(_listed(source))
        if (latest := self._latest) and latest[0] is graph and _are_same(latest[1], items):
            return latest[2]
        key = (id(graph), None if items is None else tuple(map(id, items)))
        if (held := self._snapshots.get(key)) is None:
            with self._building:
                # The items are held with the snapshot, so that their ids are not used again.
                held = self._snapshots.get(key) or (items, self._match(graph, items))
                self._snapshots.put(key, held)
        self._latest = None if items is None else (graph, items, held[1])
        return held[1]

    def _match(self, graph: ToolGraph | None, items: tuple[Any, ...] | None) -> Snapshot[T]:
        adopted = [(item, self._framework.adopt(item)) for item in items or ()]
        unindexed = [item for item, own in adopted if own is None]
        owned = [(i, own, self._framework.describe(own)) for i, own in adopted if own is not None]
        whole: Snapshot[T] = Snapshot(graph or self._indexed([each for *_, each in owned]))
        if items is None:
            return whole
        renamed = {
            (_source_name(tool), tool.annotations.get("server", "")): tool
            for tool in whole.graph.tools.values()
            if tool.annotations.keys() & {ORIGINAL_NAME, "server"}
        }
        entries = {}
        for item, own, described in owned:
            name = described["name"]
            origin = (as_name(described.get("ownName", name)), server_name(described.get("server")))
            if (tool := whole.find(as_name(name)) or renamed.get(origin)) is None:
                if as_name(name) in whole.graph.hidden:
                    self.seen.add(name)
                else:
                    unindexed.append(item)
                continue
            offered = own if name == tool.safe_name else self._framework.rename(own, tool.safe_name)
            entries[tool.safe_name] = Entry(tool, item, name, offered)
            self.seen.add(name)
        return Snapshot(whole.graph, entries, tuple(unindexed))

    def _indexed(self, described: list[dict[str, Any]]) -> ToolGraph:
        """Return a graph of some tools, changing the last graph only where they differ from it."""
        by_name: dict[str, list[dict[str, Any]]] = {}
        for each in described:
            by_name.setdefault(as_name(each["name"]), []).append(each)
        # The texts are kept, and not the dicts, because a user may change a schema in place.
        texts = {name: repr(group) for name, group in by_name.items()}
        if self._last is None and self._strict:
            graph = ToolGraph.from_tools(described, metadata=self._metadata, **self._options)
        else:
            graph, before = self._last or (self._empty_graph(), {})
            stale = {
                name for name in before.keys() | texts.keys() if before.get(name) != texts.get(name)
            }
            gone = [name for name, tool in graph.tools.items() if _source_name(tool) in stale]
            changed = [each for name in by_name if name in stale for each in by_name[name]]
            if stale:
                if progress := self._options.get("progress"):
                    progress(f"Indexing {len(changed):,} changed tools")
                graph = graph.with_tools(changed, remove=gone)
        self._last = graph, texts
        return graph

    def _empty_graph(self) -> ToolGraph:
        """Return a graph with the options and no tools, so that no name is an error yet."""
        overlays = [each.lenient() for each in read_overlays(self._options["overlay"])]
        options: GraphOptions = {
            **self._options,
            "overlay": overlays,
            "edges": None,
            "progress": None,
        }
        pipeline = ToolGraph.from_tools([], **options).pipeline
        edges = (*pipeline.settings.edges, *map(as_edge, self._options.get("edges") or ()))
        changes = {"edges": edges, "metadata": as_statements(self._metadata)}
        return ToolGraph(replace(pipeline, settings=pipeline.settings.model_copy(update=changes)))

    def __deepcopy__(self, memo: object) -> Self:
        return self  # frameworks copy the objects that hold it, and the copies follow one list


def _are_same(held: tuple[Any, ...], items: tuple[Any, ...] | None) -> bool:
    return items is not None and len(held) == len(items) and all(map(operator.is_, held, items))


def _source_name(tool: Tool) -> str:
    return str(tool.annotations.get(ORIGINAL_NAME, tool.name))


def _reusable(tools: ToolSource | None) -> ToolSource | None:
    """Keep a collection itself, so that changes to it are seen, and drain an iterator once."""
    if tools is None or inspect.isroutine(tools):
        return tools
    if callable(tools) and not (hasattr(tools, "metadata") or isinstance(tools, Iterable)):
        return tools
    listed = _listed(tools)
    return list(listed) if iter(listed) is listed else listed


def _listed(tools: Any) -> Iterable[Any]:
    is_one = isinstance(tools, str | bytes | Mapping) or hasattr(tools, "metadata")
    if is_one or not isinstance(tools, Iterable):
        raise ArgumentError(
            f"Expected a list of tools, not {_kind(tools)}. "
            "Put a single tool in a list, and pass a ToolGraph as graph=."
        )
    return tools


def _current(source: Any, name: str) -> Any:
    if inspect.iscoroutinefunction(source):
        raise ArgumentError(f"{name} cannot be an async function. Return a value that you refresh.")
    return source() if callable(source) else source


def _kind(value: object) -> str:
    return type(value).__name__
