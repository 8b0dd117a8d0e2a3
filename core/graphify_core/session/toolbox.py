"""A framework's tools beside the graph that ranks them, kept in step as either changes."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from threading import Lock
from typing import Any, Generic, Self, TypeVar

from graphify_core.graph import ToolGraph
from graphify_core.ingest.collect import as_edge
from graphify_core.ingest.options import GraphOptions, check_options
from graphify_core.ingest.overlay import read_overlays
from graphify_core.ingest.sources.merge import ORIGINAL_NAME
from graphify_core.ingest.sources.names import digest
from graphify_core.ingest.sources.values import as_name
from graphify_core.model.errors import ArgumentError
from graphify_core.model.tool import Tool, schema_tokens
from graphify_core.session.recent import Recent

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


@dataclass(frozen=True, slots=True)
class Entry(Generic[T]):
    """An indexed tool that can be run.

    Attributes:
        tool: The graph's tool.
        given: The object that the user gave.
        own_name: Its name in the framework.
        offered: The framework's tool under its safe name.
    """

    tool: Tool
    given: Any
    own_name: str
    offered: T


@dataclass(frozen=True, eq=False)
class Snapshot(Generic[T]):
    """One graph and one list of tools.

    Attributes:
        graph: The graph.
        entries: The tools that it holds, by safe name; `None` when only a graph was given.
        unindexed: The given objects that it does not hold.
    """

    graph: ToolGraph
    entries: Mapping[str, Entry[T]] | None = None
    unindexed: tuple[Any, ...] = ()

    @cached_property
    def tools(self) -> Mapping[str, Tool]:
        """The tools on offer, by safe name."""
        if self.entries is None:
            return {tool.safe_name: tool for tool in self.graph.tools.values()}
        return {name: entry.tool for name, entry in self.entries.items()}

    @cached_property
    def costs(self) -> Mapping[str, int]:
        """The estimated tokens of each tool's schema, by safe name."""
        return {name: schema_tokens(tool) for name, tool in self.tools.items()}

    @cached_property
    def tokens(self) -> int:
        """What offering every tool would cost."""
        return sum(self.costs.values())

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the names on offer, the same in every process."""
        return digest(" ".join(sorted(self.tools)))

    def find(self, name: str) -> Tool | None:
        """Return the tool on offer that has exactly this name or safe name."""
        tool = self.tools.get(name) or self.graph.tools.get(name)
        return tool if tool and tool.safe_name in self.tools else None

    def entry(self, name: str) -> Entry[T]:
        """Return a tool's entry.

        Raises:
            ArgumentError: No framework tool was given for that name.
        """
        if self.entries is None:
            raise ArgumentError("Only a graph was given. Pass tools= too, to get tools back.")
        if (tool := self.find(name)) is None:
            raise ArgumentError(f"{name!r} is not one of the tools.")
        return self.entries[tool.safe_name]


class Toolbox(Generic[T]):
    """Gives the current `Snapshot`, and builds a graph only for a catalog that is new.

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
        for key in self._options.keys() & {"k", "top_k", "similarity_top_k"}:
            raise ArgumentError(
                f"{key!r} is not an option here. The number of tools is k= on a retriever, "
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
        self._snapshots: Recent[tuple[object, Snapshot[T]]] = Recent(_CATALOGS_KEPT)
        self._graphs: Recent[ToolGraph] = Recent(_CATALOGS_KEPT)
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
        key = (id(graph), None if items is None else tuple(map(id, items)))
        if (held := self._snapshots.get(key)) is None:
            with self._building:
                # The items are held with the snapshot, so that their ids are not used again.
                held = self._snapshots.get(key) or (items, self._match(graph, items))
                self._snapshots.put(key, held)
        return held[1]

    def _match(self, graph: ToolGraph | None, items: tuple[Any, ...] | None) -> Snapshot[T]:
        adopted = [(item, self._framework.adopt(item)) for item in items or ()]
        unindexed = [item for item, own in adopted if own is None]
        owned = [(i, own, self._framework.describe(own)) for i, own in adopted if own is not None]
        whole: Snapshot[T] = Snapshot(graph or self._build([each for *_, each in owned]))
        if items is None:
            return whole
        renamed = {
            (tool.annotations[ORIGINAL_NAME], tool.annotations.get("server", "")): tool
            for tool in whole.tools.values()
            if ORIGINAL_NAME in tool.annotations
        }
        entries = {}
        for item, own, described in owned:
            name = described["name"]
            origin = (as_name(name), as_name(described.get("server")))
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

    def _build(self, described: list[dict[str, Any]]) -> ToolGraph:
        content = sha256(repr(described).encode(errors="replace")).digest()
        if graph := self._graphs.get(content):
            return graph
        metadata, options = self._metadata, self._options.copy()
        if not self._strict:
            # A mistyped name is an error at the start; a tool that leaves later is not.
            names = {each["name"] for each in described}
            metadata = {name: stated for name, stated in (metadata or {}).items() if name in names}
            edges = map(as_edge, options.get("edges") or ())
            options["edges"] = [edge for edge in edges if {edge.source, edge.target} <= names]
            options["overlay"] = [each.lenient() for each in read_overlays(options["overlay"])]
        graph = ToolGraph.from_tools(described, metadata=metadata, **options)
        return self._graphs.put(content, graph)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # frameworks copy the objects that hold it, and the copies follow one list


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
