"""Finding each list of tools a place in an index, and indexing the tools that have none."""

from collections.abc import Callable, Sequence
from functools import cached_property
from threading import Lock
from typing import Any, Literal

import numpy as np

from graphify_core.graph import ToolGraph
from graphify_core.ingest.options import Progress
from graphify_core.ingest.sources.merge import ORIGINAL_NAME, origin_of
from graphify_core.ingest.sources.names import server_prefix
from graphify_core.model.errors import warn, warn_of_renames
from graphify_core.model.tool import Tool
from graphify_core.session.definitions import Definition, with_distinct_names
from graphify_core.session.index_view import view_of
from graphify_core.session.lru import LRUCache
from graphify_core.session.shared_index import SharedIndex, seeded
from graphify_core.session.subset import NO_TOOL, Subset

# With "never", each list has an index of exactly its tools. With "always", all lists share one.
# With "when_needed", they start to share once more lists take turns than can be kept.
Sharing = Literal["never", "when_needed", "always"]
Definitions = tuple[Definition | None, ...]

_GRAPHS_KEPT = 16
_BUILDS_TO_OUTDATE = 8
_MOST_SHARED = 20_000  # past this, the tools that have gone unused for longest are dropped
_SUBSET_BYTES = 64_000_000


class Indexer:
    """Gives the `Subset` for each list of tools. Threads can share it.

    Args:
        base: The user's graph, or else an empty one with the user's options.
        sharing: Whether different lists share an index.
        seen: Gains the framework's name for each tool that is indexed or left out.
        adds: Whether a tool that `base` lacks is indexed. If not, it is someone else's.
        progress: Is told when tools are indexed.
    """

    def __init__(
        self,
        base: ToolGraph,
        sharing: Sharing,
        seen: set[str],
        *,
        adds: bool,
        progress: Progress | None = None,
    ) -> None:
        self.index = SharedIndex(base, base)
        self.is_shared = sharing == "always"
        self._base, self._sharing, self._seen = base, sharing, seen
        self._adds, self._progress = adds, progress
        self._subsets: LRUCache[tuple[SharedIndex, Subset]] = LRUCache(_SUBSET_BYTES, self._size_of)
        self._building = Lock()
        self._builds = 0
        self._dropped: set[str] = set()
        self._warned: LRUCache[bool] = LRUCache(_MOST_SHARED)

    def seed(self, definitions: Definitions, build: Callable[[list[Any]], ToolGraph]) -> None:
        """Start from the graph that a function builds of some tools, which may raise."""
        graph = build([each.described for each in definitions if each and each.name])
        named = with_distinct_names([each for each in definitions if each and each.name])
        self.index = seeded(self._base, graph, named.values())

    def subset(self, definitions: Definitions, items: Sequence[Any]) -> Subset:
        """Return where some tools are in the index. `items` are the tools themselves."""
        held = self._subsets.get(definitions)
        index, subset = held or self._placed(definitions, items)
        if self.is_shared:
            index.touch(subset.tool_ids)
        return subset

    def graph_of(self, definitions: Definitions | None = None) -> ToolGraph:
        """Return a graph to hand out: that of one list of tools, or of all."""
        if definitions is None:
            return self.index.plain_graph()
        index, _ = self._subsets.get(definitions) or self._placed(definitions, ())
        if not self.is_shared:
            return index.plain_graph()
        named = with_distinct_names([each for each in definitions if each and each.name])
        return index.plain_graph(index.added.keys() & named.values())

    def _size_of(self, held: tuple[SharedIndex, Subset]) -> int:
        """Estimate the bytes that a list costs. With an index of its own, few lists are kept."""
        index, subset = held
        if index.added and not self.is_shared:
            return _SUBSET_BYTES // _GRAPHS_KEPT
        size = 2_000 + 24 * len(subset.positions) + len(subset.members)
        if subset.graph is not index.graph:  # a view has stages of its own
            settings = index.graph.pipeline.settings
            size += 20_000 + 100 * len(settings.edges)
            size += 1_000 * sum(len(each.promotions) for each in settings.learning)
        return min(size, _SUBSET_BYTES)

    def _placed(self, definitions: Definitions, items: Sequence[Any]) -> tuple[SharedIndex, Subset]:
        named = with_distinct_names([each for each in definitions if each and each.name])
        tools = self._in_base(named)
        lacking = list(dict.fromkeys(named[each] for each in named if each not in tools))
        index = self._holding(lacking if self._adds else [])
        if self._adds:
            tools |= {each: index.added[named[each]] for each in named if each not in tools}
        tools |= {each: None for each in definitions if each and not each.name and self._adds}
        tool_ids = _tool_ids(definitions, tools, index)
        self._warn_of_names(definitions, tools, items)
        self._seen.update(each.own_name for each in tools)
        others = [at for at, each in enumerate(definitions) if each not in tools]
        subset = self._subset(index, tool_ids, others)
        if index is self.index:  # or else it would keep an index alive that has been replaced
            self._subsets.put(definitions, (index, subset))
        return index, subset

    def _subset(self, index: SharedIndex, tool_ids: list[int], others: list[int]) -> Subset:
        positions = np.array(tool_ids, dtype=np.int32)
        present = positions[positions != NO_TOOL]
        sharing_names = present[index.shares_name[present]].tolist() if index.added else []
        graph = view_of(index.graph, sharing_names) if sharing_names else index.graph
        builds = self._builds
        return Subset(
            graph, positions, tuple(others), lambda: self._builds - builds > _BUILDS_TO_OUTDATE
        )

    def _in_base(self, named: dict[Definition, Definition]) -> dict[Definition, Tool | None]:
        """Match tools to the user's graph. `None` stands for one that is left out."""
        index, found = self._base.pipeline.index, dict[Definition, Tool | None]()
        hidden = self._base.hidden
        if not (len(index) or hidden):
            return found
        for each, renamed in named.items():
            tool_id = self._renamed_id(each)
            if tool_id is None and (renamed is each or renamed.safe_name == each.safe_name):
                tool_id = index.safe_ids.get(each.name, index.ids.get(each.name))
            if tool_id is not None:
                found[each] = index.stated(tool_id)
            elif hidden and not hidden.isdisjoint(_graph_names(each)):
                found[each] = None
        return found

    def _renamed_id(self, given: Definition) -> int | None:
        """Find a server's tool that the graph or an MCP adapter has under another name."""
        name, index = given.name_at_server, self._base.pipeline.index
        namesakes = self._renamed_in_base.get(name, {})
        if name != given.name and name in index.ids:
            own_name, server = origin_of(index.stated(index.ids[name]))
            if own_name == name:  # only the adapter has renamed it
                namesakes = {server: index.ids[name], **namesakes}
        return namesakes.get(origin_of(given.tool)[1]) if namesakes else None

    @cached_property
    def _renamed_in_base(self) -> dict[str, dict[str, int]]:
        """The ids of the graph's renamed tools, by their own name and then by their server."""
        index, found = self._base.pipeline.index, dict[str, dict[str, int]]()
        for tool_id in range(len(index)):
            if ORIGINAL_NAME in (tool := index.stated(tool_id)).annotations:
                name, server = origin_of(tool)
                found.setdefault(name, {})[server] = tool_id
        return found

    def _holding(self, wanted: list[Definition]) -> SharedIndex:
        """Return an index with some tools. Callers whose tools it has do not wait for a build."""
        if self._serves(index := self.index, wanted):
            return index
        with self._building:
            if not self._serves(self.index, wanted):
                self._build(wanted)
            return self.index

    def _serves(self, index: SharedIndex, wanted: list[Definition]) -> bool:
        has_all = all(map(index.added.__contains__, wanted))
        return has_all and (self.is_shared or len(index.added) == len(wanted))

    def _build(self, wanted: list[Definition]) -> None:
        before = self.index
        new = [each for each in wanted if each not in before.added]
        if self._sharing == "when_needed" and self._builds >= _GRAPHS_KEPT:
            self.is_shared |= any(each.name in self._dropped for each in new)
        if self._progress:
            self._progress(f"Indexing {len(new):,} changed tools")
        others = list(before.added) if self.is_shared else []
        if is_full := len(others) + len(new) > max(_MOST_SHARED, 2 * len(wanted)):
            others = before.latest(_MOST_SHARED // 2)
        self.index = before.holding(wanted, others)
        self._builds += 1
        if self.is_shared or self._sharing == "never":
            self._subsets.clear()
        gone = [each for each in before.added if each not in self.index.added]
        if is_full:
            self._seen -= {e.own_name for e in gone} - {e.own_name for e in self.index.added}
        elif self._sharing == "when_needed" and len(self._dropped) < _MOST_SHARED:
            self._dropped.update(each.name for each in gone)

    def _warn_of_names(
        self, definitions: Definitions, tools: dict[Definition, Tool | None], items: Sequence[Any]
    ) -> None:
        names = ((each.own_name, tool.safe_name) for each, tool in tools.items() if tool)
        renames = {pair for pair in names if pair[0] != pair[1] and not self._warned.get(pair)}
        warn_of_renames(renames)
        for pair in renames:  # not before, so that a warning made an error is raised again
            self._warned.put(pair, True)
        if any(not each.name for each in tools):
            warn("A tool has a blank name. It is never offered or run.")
        if len(tools) < len(items):
            firsts: dict[Definition | None, Any] = {}
            for each, item in zip(definitions, items, strict=True):
                if each and firsts.setdefault(each, item) is not item:
                    warn(
                        f"Two tools named {each.own_name!r} cannot be told apart, so only the last "
                        "is offered and run. Give each a name of its own."
                    )


def _graph_names(given: Definition) -> list[str]:
    """Return the names that a graph may know a tool by, if it was built from the tool's server."""
    if not (server := origin_of(given.tool)[1]):
        return [given.name]
    return [given.name, given.name_at_server, f"{server_prefix(server)}_{given.name_at_server}"]


def _tool_ids(
    definitions: Definitions, tools: dict[Definition, Tool | None], index: SharedIndex
) -> list[int]:
    """Return the id for each position in a list of tools. No safe name gets two positions."""
    owners: dict[str, tuple[int, Definition, Tool]] = {}
    for position, each in enumerate(definitions):
        if each is None or (tool := tools.get(each)) is None:
            continue
        if (rival := owners.get(tool.safe_name)) and rival[1].tool != each.tool:
            is_kept = origin_of(rival[1].tool) == origin_of(rival[2])
            left_out = each if is_kept else rival[1]
            warn(
                f"The graph gives the name {tool.safe_name!r} to another tool, so "
                f"{left_out.own_name!r} is never offered or run. Build the graph with both."
            )
            if is_kept:
                continue
        owners[tool.safe_name] = position, each, tool
    tool_ids = [NO_TOOL] * len(definitions)
    for position, _, tool in owners.values():
        tool_ids[position] = index.id_of(tool)
    return tool_ids
