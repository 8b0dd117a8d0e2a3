"""A graph beside the framework's tools that it ranks, at one moment."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from graphify_core.graph import ToolGraph
from graphify_core.ingest.sources.names import digest
from graphify_core.model.errors import ArgumentError
from graphify_core.model.tool import Tool
from graphify_core.session.allow import Allowed

T = TypeVar("T")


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
        entries: The given tools that it holds, by safe name; `None` when only a graph was given.
        unindexed: The given objects that it does not hold.
    """

    graph: ToolGraph
    entries: Mapping[str, Entry[T]] | None = None
    unindexed: tuple[Any, ...] = ()

    @cached_property
    def ids(self) -> Mapping[str, int]:
        """The index's id of each tool on offer, by safe name."""
        ids = self.graph.pipeline.index.safe_ids
        return ids if self.entries is None else {name: ids[name] for name in self.entries}

    @cached_property
    def tokens(self) -> int:
        """What offering every tool would cost."""
        index = self.graph.pipeline.index
        return index.total_cost if len(self.ids) == len(index) else self.cost(self.ids)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the names on offer, the same in every process."""
        return digest(" ".join(sorted(self.ids)))

    @cached_property
    def areas(self) -> Mapping[str, list[int]]:
        """The ids of the tools on offer by module, the largest module first."""
        facts, areas = self.graph.pipeline.index.facts, defaultdict(list)
        for tool_id in self.ids.values():
            if facts[tool_id].module:
                areas[facts[tool_id].module].append(tool_id)
        return dict(sorted(areas.items(), key=lambda area: (-len(area[1]), area[0])))

    @cached_property
    def servers(self) -> Mapping[str, list[int]]:
        """The ids of the tools on offer by server, in name order."""
        facts, servers = self.graph.pipeline.index.facts, defaultdict(list)
        for tool_id in self.ids.values():
            servers[facts[tool_id].server].append(tool_id)
        return {name: servers[name] for name in sorted(servers) if name}

    def cost(self, names: Iterable[str]) -> int:
        """Return the estimated tokens of some tools' schemas, given their safe names."""
        return sum(self.graph.pipeline.index.cost(self.ids[name]) for name in names)

    def find(self, name: str) -> Tool | None:
        """Return the tool on offer that has exactly this name or safe name."""
        index = self.graph.pipeline.index
        tool_id = self.ids.get(name, index.ids.get(name))
        if tool_id is None or index.facts[tool_id].safe_name not in self.ids:
            return None
        return index.tool(tool_id)

    def within(self, allow: Allowed | None) -> Allowed | None:
        """Narrow a predicate to the tools on offer. `None` stands for one that allows all."""
        ids = self.ids
        if len(ids) == len(self.graph.tools):
            return allow
        return lambda tool: tool.safe_name in ids and (allow is None or allow(tool))

    def permitted(self, names: Iterable[str], allow: Allowed | None) -> list[str]:
        """Return the safe names of those tools that are on offer and allowed, each once."""
        unique = dict.fromkeys(names)
        if allow is None and unique.keys() <= self.ids.keys():
            return list(unique)
        tools = filter(allow, filter(None, map(self.find, unique)))
        return list(dict.fromkeys(tool.safe_name for tool in tools))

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
