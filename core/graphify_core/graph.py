"""`ToolGraph`: a catalog that is ready to be searched."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self, Unpack

from graphify_core import building
from graphify_core.building import GraphOptions, Source
from graphify_core.index.collection import Collection, write_collection
from graphify_core.index.edges import Network
from graphify_core.index.embedding import Embedding
from graphify_core.ingest.sources import catalog_from_tools, read_document
from graphify_core.model.catalog import Catalog, Notice
from graphify_core.model.errors import ArgumentError
from graphify_core.model.promotion import Learned
from graphify_core.model.tool import Tool
from graphify_core.search.learning.apply import with_promotions
from graphify_core.search.options import Allow, SearchRequest, checked_search
from graphify_core.search.ranker import Ranker
from graphify_core.search.result import Ranking, ScoredTool
from graphify_core.search.rows import cut

if TYPE_CHECKING:
    from graphify_core.feedback.store import FeedbackStore


class ToolGraph:
    """Tools, their derived metadata, the edges between them, and a fitted index.

    Make one with `from_url`, `from_tools` or `load`. It never changes afterwards, so threads can
    share it; a changed catalog makes a new graph.

    Example:
        >>> graph = ToolGraph.from_tools([{"name": "cancel_order"}, {"name": "list_orders"}])
        >>> graph.retrieve_with_scores("call off order 7")[0].tool.name
        'cancel_order'
    """

    def __init__(
        self,
        collection: Collection,
        ranker: Ranker,
        notices: Sequence[Notice],
        embedding: Embedding | None = None,
    ) -> None:
        self._embedding = embedding
        self._collection = collection
        self._ranker = ranker
        self._notices = tuple(notices)
        self._tools = {tool.name: tool for tool in collection.tools}
        self._costs: dict[int, int] = {}

    @classmethod
    def from_url(
        cls,
        source: Source | Sequence[Source],
        *,
        headers: Mapping[str, str] | None = None,
        timeout: float = 30,
        allow_refs: Sequence[str] = (),
        **options: Unpack[GraphOptions],
    ) -> Self:
        """Build a graph from one or more catalogs or saved collections.

        Args:
            source: A path or an http(s) URL, or a list of them.
            headers: HTTP headers for the URLs. They are not stored.
            timeout: The seconds allowed for each URL, with the files that it refers to.
            allow_refs: Further folders and URL prefixes that a `$ref` may reach.
            **options: See `GraphOptions`.

        Raises:
            SourceError: A source cannot be read, or is no catalog.
            LimitError: A source is past a limit.
            ArgumentError: An option is wrong.
        """
        building.check_options(options)
        sources: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
        if not sources:
            raise ArgumentError("Give at least one path or URL.")
        if progress := options.get("progress"):
            progress("Reading")
        documents = [
            read_document(each, headers=headers, timeout=timeout, allow_refs=allow_refs)
            for each in sources
        ]
        return cls._build(*building.merge_documents(documents), options)

    @classmethod
    def from_tools(
        cls,
        tools: Iterable[Any],
        *,
        metadata: Mapping[str, Mapping[str, Any]] | None = None,
        **options: Unpack[GraphOptions],
    ) -> Self:
        """Build a graph from MCP, OpenAI or Anthropic tool dicts, `Tool`s or functions.

        Args:
            tools: The tools, in any mix.
            metadata: What you state about a tool, by its name. It wins over what is derived.
            **options: See `GraphOptions`.

        Raises:
            SourceError: No tool is usable, or two cannot be told apart.
            ArgumentError: An item is not a tool, or an option is wrong.
        """
        building.check_options(options)
        with building.collector_paused():
            catalog = catalog_from_tools(tools, metadata=metadata)
        return cls._build(catalog, Collection(), options)

    @classmethod
    def load(cls, path: Source, **options: Unpack[GraphOptions]) -> Self:
        """Open a collection that `save`, or graph-tool-call, wrote.

        Raises:
            SourceError: It cannot be read, is damaged, or comes from a newer release.
        """
        return cls.from_url(path, **options)

    @classmethod
    def _build(cls, catalog: Catalog, saved: Collection, options: GraphOptions) -> Self:
        collection = building.collect(catalog, saved, options)
        names = {tool.name for tool in collection.tools}.union(collection.hidden)
        unmet = [
            Notice(tool.name, f"depends on {name!r}, which is not in the catalog; ignored")
            for tool in collection.tools
            for name in tool.depends_on
            if name not in names
        ]
        parts = building.fit(collection, options.get("progress"), options.get("embedding"))
        return cls(*parts, (*catalog.notices, *unmet), options.get("embedding"))

    def with_learning(self, store: "FeedbackStore") -> "ToolGraph":
        """Return this graph with a store's promoted suggestions, in place of any that it has.

        The index is shared, not fitted again. Later promotions need another call, or
        `FeedbackStore.follow`.

        Raises:
            StoreError: The store cannot be read.
        """
        from graphify_core.feedback.store import learned_in  # the store is built on this module

        return having_learned(self, learned_in(store))

    def save(self, path: Source) -> None:
        """Write the graph as a JSON collection. A crash leaves any older file whole.

        Raises:
            CollectionError: The file cannot be written.
        """
        write_collection(self._collection, path)

    @property
    def tools(self) -> Mapping[str, Tool]:
        """The tools by name, in name order."""
        return MappingProxyType(self._tools)

    @cached_property
    def hidden(self) -> frozenset[str]:
        """The names of the tools that an overlay took out."""
        return frozenset(self._collection.hidden)

    @property
    def network(self) -> Network:
        """A frozen networkx graph, from producer to consumer; `data["edge"]` is an `Edge`."""
        return self._ranker.network

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What was skipped or repaired while loading."""
        return self._notices

    def retrieve_with_scores(
        self,
        query: str,
        top_k: int = 5,
        *,
        context: Sequence[str] | None = None,
        history: Sequence[str] | None = None,
        allow: Allow | None = None,
        token_budget: int | None = None,
    ) -> list[ScoredTool]:
        """Return the tools that best fit a request, best first; none if nothing matches.

        Args:
            query: The request.
            top_k: The most rows to return.
            context: The user's earlier requests, oldest first.
            history: The names of the tools already called, oldest first.
            allow: A predicate on a `Tool`, or the names of the tools that may be offered.
            token_budget: The most tokens that the rows' schemas may cost. The first row stays.

        Raises:
            ArgumentError: An argument has the wrong type or is out of range.
            LimitError: The request is too long.
        """
        search = checked_search(
            query, top_k, context=context, history=history, allow=allow, token_budget=token_budget
        )
        return list(rank(self, search).rows)

    def __repr__(self) -> str:
        return f"<ToolGraph: {len(self._tools):,} tools, {self.network.size():,} edges>"

    def __deepcopy__(self, memo: object) -> Self:
        return self  # it never changes, and frameworks copy the objects that hold it

    def __copy__(self) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # The index holds caches that cannot be pickled, so another process fits its own.
        return _refitted, (self._collection, self._notices, self._embedding)


def _refitted(
    collection: Collection, notices: Sequence[Notice], embedding: Embedding | None
) -> ToolGraph:
    return ToolGraph(*building.fit(collection, None, embedding), notices, embedding)


def fitted(graph: ToolGraph) -> tuple[Collection, Ranker]:
    """Return what a graph is made of, for the diagnostics."""
    if not isinstance(graph, ToolGraph):
        raise ArgumentError(f"Expected a ToolGraph, not {type(graph).__name__}.")
    return graph._collection, graph._ranker


def having_learned(graph: ToolGraph, learned: Learned) -> ToolGraph:
    """Return a graph with these promotions and no others."""
    collection, ranker = fitted(graph)
    learning = (learned,) if learned.promotions else ()
    collection = collection.model_copy(update={"learning": learning})
    return ToolGraph(collection, with_promotions(ranker, learning), graph.notices, graph._embedding)


def rank(graph: ToolGraph, search: SearchRequest) -> Ranking:
    """Run a search. Every retrieval call and every adapter comes through here."""
    _, ranker = fitted(graph)
    return cut(ranker.score(search), search, graph._costs)
