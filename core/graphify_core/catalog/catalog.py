"""`ToolCatalog`: the user's tools beside the graph that ranks them, kept in step."""

import asyncio
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

from graphify_core.catalog.apis import ApiClients
from graphify_core.catalog.approval import ApprovalRule, Approve
from graphify_core.catalog.building import GraphBuilder, graph_options
from graphify_core.catalog.building import Metadata as Metadata
from graphify_core.catalog.definitions import DefinitionCache, Described
from graphify_core.catalog.describing import describe, dict_name
from graphify_core.catalog.enriched import Enriched
from graphify_core.catalog.hooks import AsyncHookError
from graphify_core.catalog.index_builder import GRAPHS_KEPT, IndexBuilder, Sharing
from graphify_core.catalog.indexer import Indexer, named_apart
from graphify_core.catalog.names import KnownNames, other_names
from graphify_core.catalog.policy import Allow, Policy, bare_tool
from graphify_core.catalog.promotions import Promotions
from graphify_core.catalog.snapshot import GivenTools, Snapshot
from graphify_core.catalog.sources import Listing, Sources
from graphify_core.catalog.spelling import check_spelling
from graphify_core.catalog.tool_source import ToolReader, checked_tools
from graphify_core.catalog.tool_source import ToolSource as ToolSource
from graphify_core.catalog.view import View
from graphify_core.graph import ToolGraph
from graphify_core.ingest.options import GraphOptions
from graphify_core.ingest.overlay import Overlay
from graphify_core.mcp.config import AuthSource, ConfigSource
from graphify_core.model.catalog import Catalog, outages
from graphify_core.model.collection import Settings
from graphify_core.model.errors import ArgumentError, warn
from graphify_core.model.lru import LRUCache
from graphify_core.model.promotion import PromotionSource
from graphify_core.model.tool import Tool
from graphify_core.search.permission import Allowed, both, is_async

if TYPE_CHECKING:
    from graphify_core.catalog.servers import MCPServers
    from graphify_core.mcp.callers import Elicit

GraphSource = ToolGraph | Callable[[], ToolGraph]
# Whose tools are placed: the catalog's, a request's, or those of a request that the graph has.
# Each has indexes of its own, so that a request's tools never displace the catalog's.
_Kind = Literal["own", "request", "known"]


class ToolCatalog:
    """Your tools from every source, given once, and who may use which. Threads can share it.

    Args:
        tools: Functions, tool dicts or a framework's tools; or a function that returns them, which
            may be async and may take the run's context. A list may be changed in place.
        mcp: An MCP config as a path or a mapping, a list of those, or an open `MCPServers`.
            A config's commands are run, so it must be one that you trust.
        elicit: Answers a server's question to the user, as for `MCPServers`.
        auth: For `mcp`'s servers, in place of the tokens of `graphify-tools login`: an
            `httpx2.Auth` or an `OAuthStore` by server name, or one store for all.
        apis: An `httpx` client for each OpenAPI description, by its path, URL or `ToolGraph`.
            An `Api` in place of a client adds options, such as `read_only`, `fixed` and `auth`.
        allow: The names and globs of the tools that may be offered and run, a mapping from those
            to `True` or `False`, or a predicate on a `Tool` and, if it asks, the run's context.
            A yes is `True`, a positive integer, a set flag, a regular expression's match or a
            non-empty set of the tool's tags. Anything falsy is a no, and anything else an error.
            If the predicate raises, so does the run. A later change to a list is seen.
        approve: The tools whose calls wait for a person's yes: `"writes"`, `"destructive"`, names
            and globs, or a predicate like `allow`'s. Where nobody can be asked, they do not run.
        store: A `FeedbackStore`. Its promotions are followed, and it is told how calls end.
        graph: A graph, or a function that returns it. Tools are matched with its own by `name` or
            `safe_name`, unless their servers differ, and the rest are indexed. Give metadata and
            graph options where you build it.
        metadata: What you state about a tool, by its name.
        **options: See `GraphOptions`. They apply to the tools of every source.

    Attributes:
        policy: `allow`, checked.
        approval: `approve`, checked.
        store: The feedback store, if there is one.
        first: The tools and graph at the start; `None` if they can only be had in a run.
        seen: The framework's name for every tool that was indexed or left out here.
        has_tools: Whether any of `tools`, `mcp` and `apis` was given.
        is_function: Whether `tools` is a function.
        takes_context: Whether the tools depend on the run's context.
        needs_run: Whether they can only be had in a run.
        can_change: Whether a function or a server gives tools.

    Raises:
        ArgumentError: The arguments do not fit together, or an option names no tool.
        SourceError: A config, a description or an overlay cannot be read.

    Example:
        with ToolCatalog(tools, mcp="mcp.json", apis={"shop.yaml": client}) as catalog:
            agent = create_agent(model, middleware=[ToolSelectorMiddleware(catalog)])
    """

    def __init__(
        self,
        tools: ToolSource | None = None,
        *,
        mcp: "ConfigSource | MCPServers | None" = None,
        elicit: "Elicit | None" = None,
        auth: "AuthSource | None" = None,
        apis: ApiClients | None = None,
        allow: Allow | None = None,
        approve: Approve | None = None,
        store: PromotionSource | None = None,
        graph: GraphSource | None = None,
        metadata: Metadata | None = None,
        **options: Unpack[GraphOptions],
    ) -> None:
        self._builder = GraphBuilder(metadata, _checked_options(options, graph, metadata))
        self._progress = options.get("progress")
        self.policy = Policy(allow)
        self.approval = ApprovalRule(approve)
        self.store: Any = None if store is None else PromotionSource.checked(store)
        self._reader = reader = None if tools is None else ToolReader(tools)
        self.has_tools = any(each is not None for each in (tools, mcp, apis))
        self.is_function = bool(reader and reader.is_function)
        self.takes_context = bool(reader and reader.takes_context)
        self.needs_run = bool(reader and reader.needs_run)
        self.can_change = self.is_function or mcp is not None
        self._is_graph_given = graph is not None
        self._graph = self._builder.partial(Catalog(), Settings(), None) if graph is None else graph
        self._promotions = None if store is None else Promotions(store)
        self._enriched = Enriched()
        self._definitions = DefinitionCache(self.describe)
        self._indexers: LRUCache[Indexer] = LRUCache(GRAPHS_KEPT)
        self._outside: LRUCache[Tool] = LRUCache()
        self._lock = Lock()
        # What was last asked for, which is quicker to recognise than to look up.
        self._latest: dict[_Kind, tuple[tuple[object, ...], Snapshot]] = {}
        self._names = KnownNames()
        self.seen = self._names.seen
        self._sources = None
        if auth is not None and mcp is None:
            raise ArgumentError("auth= is for the servers of mcp=. An API's goes in its Api(...).")
        if mcp is not None or apis is not None:
            self._sources = Sources(
                mcp, apis, self._builder, has_others=tools is not None, elicit=elicit, auth=auth
            )
        try:
            self.first = self._first()
            self.check_denials(self.policy)
            if self.approval:
                names = self.approval.checked_names(self._names.all())
                self._check_spelling("approve", names, self._runs_unasked)
        except BaseException:
            self.close()
            raise

    @property
    def graph(self) -> ToolGraph:
        """The graph of the current tools or, if those depend on the run, of all runs' so far."""
        kind: _Kind = "own" if self.has_tools else "request"
        listing = self._listing()
        indexer, latest = self._indexer(self._base(listing), kind), self._latest.get(kind)
        snapshot = latest[1] if latest and not indexer.builder.is_shared else None
        if self.has_tools and not self.needs_run:
            snapshot = self._own_snapshot(None)
        graph = indexer.graph_of(tuple(snapshot.definitions) if snapshot else None)
        if self._is_graph_given and listing and (missing := outages(listing.graph.notices)):
            graph = ToolGraph(graph.pipeline, (*missing, *graph.notices))
        return self._promotions.graph(graph) if self._promotions else graph

    @property
    def servers(self) -> "MCPServers | None":
        """The open servers of `mcp`, if it was given. Their `call` checks none of the rules."""
        return self._sources.servers if self._sources else None

    def searchable(self) -> tuple[ToolGraph, Allowed | None]:
        """Return the graph and which of its tools may be used, to measure or explain a ranking.

        Raises:
            ArgumentError: Either can only be had in a run.
        """
        if self.needs_run or self.policy.takes_context:
            raise ArgumentError(
                f"This catalog's {'tools=' if self.needs_run else 'allow='} needs a run or its "
                "context, and there is none here. Make a ToolCatalog with one caller's tools and "
                "allow, and pass that."
            )
        view = self._view(self._own_snapshot(None), None)
        if view.snapshot.subset.is_whole:
            return self.graph, view.allow
        return self.graph, both(view.allow, lambda tool: tool.safe_name in view.snapshot.ids)

    def view(self, context: Any = None) -> View:
        """Return what the caller with this context has now."""
        self._check_open()
        return self._view(self._own_snapshot(context), context)

    async def aview(self, context: Any = None) -> View:
        """Do what `view` does in an async run, off the event loop."""
        self._check_open()
        items = await self._reader.aread(context) if self._reader else None
        snapshot = await asyncio.to_thread(self._snapshot, items, "own")
        return self._view(snapshot, context)

    def instructions(self, context: Any = None) -> dict[str, str]:
        """Return the MCP servers' instructions by server, for those that this caller may use."""
        return self._sources.instructions(self.view(context).find) if self._sources else {}

    async def ainstructions(self, context: Any = None) -> dict[str, str]:
        """Do what `instructions` does in an async run."""
        view = await self.aview(context)
        return self._sources.instructions(view.find) if self._sources else {}

    def view_of(self, tools: Iterable[Any], context: Any = None, *, adds: bool = True) -> View:
        """Return the view of tools that come with a request, in place of the catalog's own.

        Without `adds`, those that the graph lacks are not indexed, and are `unindexed`.
        """
        items = tuple(checked_tools(tools))
        return self._view(self._snapshot(items, "request" if adds else "known"), context)

    def describe(self, item: Any) -> Described | None:
        """Return what an item says of itself; `None` for a provider's own tool.

        A subclass overrides this to read a framework's tools.

        Raises:
            ArgumentError: It is no tool.
        """
        return describe(item)

    def other_names(self, safe_name: str) -> frozenset[str] | None:
        """Return the other names that a rule could know a tool by; `None` if none was met."""
        if (names := self._names.others.get(safe_name)) is not None:
            return names
        index = self._base(self._listing()).pipeline.index
        tool_id = index.safe_ids.get(safe_name)
        return None if tool_id is None else other_names(index.stated(tool_id))

    def as_tool(self, item: Any) -> Tool:
        """Return an item from outside the catalog with its derived metadata, to ask `allow`."""
        [definition] = self._definitions.of([item])
        if definition is None or not definition.name:
            return bare_tool((dict_name(item) if isinstance(item, Mapping) else "") or "unnamed")
        if (tool := self._outside.get(definition)) is None:
            [tool] = ToolGraph.from_tools([definition.tool]).tools.values()
            self._outside.put(definition, tool)
        return tool

    def check_denials(self, policy: Policy) -> None:
        """Refuse an `allow` that lets a tool run because its denial is misspelt."""
        self._check_spelling("allow", policy.denials(), policy.allows_unnamed)

    def use_enrichment(self, overlay: Overlay) -> None:
        """Rank with what `enrich` has written, from now on. It is for this library's use."""
        kind: _Kind = "own" if self.has_tools else "request"
        before = self._indexer(self._base(self._listing()), kind)
        self._enriched = self._enriched.including(overlay)
        if self.needs_run or not self.has_tools:  # the tools met so far cannot be asked for again
            self._indexer(self._base(self._listing()), kind).builder.adopt(before.builder)
        if self.first:
            self.first = self._own_snapshot(None)

    def note(self, call: Any) -> None:
        """Tell the store, if there is one, how a call ended."""
        if self.store is not None:
            self.store.note(call)

    def close(self) -> None:
        """Stop the servers that this catalog started.

        If it had any, its agents and sessions then raise `ArgumentError`. Its `graph`,
        `evaluate_runs` and `why_not` still work.
        """
        if self._sources:
            self._sources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __deepcopy__(self, memo: object) -> Self:
        return self  # frameworks copy the objects that hold it, and the copies follow one list

    def _first(self) -> Snapshot | None:
        base = self._base(self._listing())
        if self.needs_run or not (self.has_tools or self._is_graph_given):
            return None
        try:
            items = self._reader.read(None) if self._reader else None
        except AsyncHookError:  # such as a lambda that returns a coroutine
            self.needs_run = True
            return None
        definitions, indexer = self._definitions.of(items or ()), self._indexer(base, "own")
        # All the tools are known, so a name in the options that is no tool is an error.
        if self._sources:
            self._sources.check_names(each.tool for each in named_apart(definitions).values())
        elif not self._is_graph_given:
            indexer.seed(definitions, self._builder.whole)
        first = self._snapshot(items, "own")
        added = indexer.builder.index.added
        lacks_all = added and len(added) == len(self.seen) and self.seen.isdisjoint(base.tools)
        if lacks_all and self._is_graph_given and not self.can_change:
            raise ArgumentError(
                "The graph holds none of the tools. "
                "Name each tool after the name or safe_name of one in graph.tools."
            )
        return first

    def _check_spelling(
        self, option: str, names: list[str], is_unguarded: Callable[[Tool], bool]
    ) -> None:
        if not (names and self.first):
            return
        if (listing := self._listing()) and outages(listing.graph.notices):
            return  # an unknown name may be that of a server that is down
        first, others = self.first, self._names.others

        def is_any_unguarded(name: str) -> bool:
            named = (safe for safe, more in others.items() if name == safe or name in more)
            return any(map(is_unguarded, filter(None, map(first.find, named))))

        check_spelling(option, names, self._names.all(), is_any_unguarded)

    def _runs_unasked(self, tool: Tool) -> bool:
        return not self.approval(tool, self._names.others[tool.safe_name])

    def _check_open(self) -> None:
        if self._sources and self._sources.has_stopped:
            raise ArgumentError(
                "This ToolCatalog is closed, and its MCP servers have stopped. Use the agent "
                "inside the catalog's with block, or call close() only when you are done with it."
            )

    def _own_snapshot(self, context: Any) -> Snapshot:
        return self._snapshot(self._reader.read(context) if self._reader else None, "own")

    def _view(self, snapshot: Snapshot, context: Any) -> View:
        policy = self.policy
        denies_name = partial(policy.denies_name, context=context)
        approve = partial(self.approval, context=context) if self.approval else None
        return View(snapshot, policy(context), denies_name, approve)

    def _snapshot(self, items: tuple[Any, ...] | None, kind: _Kind) -> Snapshot:
        listing, promotions = self._listing(), self._promotions
        base = self.graph if kind == "known" and self.has_tools else self._base(listing)
        inputs = (base, listing, promotions and promotions.version(), *(items or ()))
        if (latest := self._latest.get(kind)) and _are_same(latest[0], inputs):
            return latest[1]
        indexer, given = self._indexer(base, kind), None
        if items is not None:
            again = kind == "own" and not self.is_function and latest is not None
            given = GivenTools(items, self._definitions.of(items, again=again))
        if listing and kind == "own":
            given = self._with_listed(given or GivenTools((), ()), listing)
        subset = indexer.subset(tuple(given.definitions), given.items) if given else indexer.whole
        subset = promotions.subset(subset) if promotions else subset
        snapshot = Snapshot(subset.graph, subset, given)
        self._latest[kind] = inputs, snapshot
        return snapshot

    def _with_listed(self, own: GivenTools, listing: Listing) -> GivenTools:
        """Add the sources' tools to the user's own, whose names they cannot take."""
        listed = dict(listing.items)
        for each in filter(None, own.definitions):
            if listed.pop(each.safe_name, None):
                warn(
                    f"A server's or an API's {each.safe_name!r} is left out, since one of your "
                    "own tools has that name."
                )
        items = tuple(listed.values())
        return GivenTools((*own.items, *items), (*own.definitions, *self._definitions.of(items)))

    def _listing(self) -> Listing | None:
        return self._sources.current() if self._sources else None

    def _base(self, listing: Listing | None) -> ToolGraph:
        """Return the graph that the user's own tools are matched with or added to."""
        if listing and not self._is_graph_given:
            return self._enriched(listing.graph)
        graph = self._graph() if callable(self._graph) else self._graph
        if not isinstance(graph, ToolGraph):
            raise ArgumentError(
                "graph must be a ToolGraph or a function that returns one, "
                f"not {type(graph).__name__}."
            )
        return self._enriched(graph)

    def _indexer(self, base: ToolGraph, kind: _Kind) -> Indexer:
        with self._lock:
            if (indexer := self._indexers.get((base, kind))) is None:
                if kind == "own" and self._sources and not self._is_graph_given:
                    self._indexers.clear()  # a server's earlier listing never comes back
                sharing: Sharing = "when_needed"
                if kind == "own" and (self.takes_context or not self.is_function):
                    sharing = "always" if self.takes_context else "never"
                builder = IndexBuilder(base, sharing, self._names, self._progress)
                by_name = self._is_graph_given or kind != "own"
                indexer = Indexer(builder, adds=kind != "known", by_name=by_name)
                self._indexers.put((base, kind), indexer)
            return indexer


def _are_same(first: Sequence[object], second: Sequence[object]) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))


def _checked_options(
    given: GraphOptions, graph: GraphSource | None, metadata: Metadata | None
) -> GraphOptions:
    options = graph_options(given)
    if graph is not None and (metadata or given):
        raise ArgumentError(
            "graph= is already built. Give metadata and graph options where you build it."
        )
    if callable(graph) and is_async(graph):
        raise ArgumentError("graph cannot be an async function. Return a value that you refresh.")
    return options
