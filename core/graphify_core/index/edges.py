"""The graph of tools: the edges that a source states, and those that contracts and paths imply."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

import networkx as nx

from graphify_core.analysis import grammar
from graphify_core.ingest.semantics.contract import is_opaque
from graphify_core.model.edge import Edge, EdgeKind
from graphify_core.model.tool import ContractField, Tool

Network: TypeAlias = "nx.MultiDiGraph[str]"

# Each field looks at a bounded number of producers, so that building stays linear.
_MOST_CONSIDERED = 12
_MOST_PRODUCERS = 3


def build_network(tools: Mapping[str, Tool], stated: Iterable[Edge]) -> Network:
    """Return a frozen graph of tool names; each edge's `edge` attribute is its `Edge`."""
    network: Network = nx.MultiDiGraph()
    network.add_nodes_from(tools)
    for edge in (*stated, *_declared(tools), *_Producers(tools).edges()):
        if edge.source != edge.target and not network.has_edge(edge.source, edge.target, edge.kind):
            network.add_edge(edge.source, edge.target, edge.kind, edge=edge)
    nx.freeze(network)
    return network


def edges_into(network: Network, name: str) -> list[Edge]:
    """Return the edges from a tool's producers and prerequisites, best first."""
    return [data["edge"] for kinds in network.pred[name].values() for data in kinds.values()]


def _declared(tools: Mapping[str, Tool]) -> Iterator[Edge]:
    for tool in tools.values():
        for name in tool.depends_on:
            if name in tools:
                evidence = f"{tool.name} declares that it depends on {name}"
                yield Edge(source=name, target=tool.name, kind="declared", evidence=evidence)


def _needs(tool: Tool) -> set[str]:
    return {field.entity for field in tool.contract.consumes if field.required and field.entity}


def _searches_everything(tool: Tool) -> bool:
    is_general = tool.action == "search" and tool.resource in ("", "search")
    return is_general and tool.metadata.openapi is not None


def _head(entity: str) -> str:
    return entity.rpartition("_")[2]


class _Producers:
    """The reading tools of a catalog, by the path that they list and the thing that they yield."""

    def __init__(self, tools: Mapping[str, Tool]) -> None:
        self._tools = tools
        self._by_path: dict[tuple[str, str], Tool] = {}
        self._by_entity: dict[tuple[str | None, str], list[Tool]] = defaultdict(list)
        self._needs = {name: _needs(tool) for name, tool in tools.items()}
        readers = [tool for tool in tools.values() if tool.action in (*grammar.READING, "unknown")]
        readers.sort(key=lambda t: (t.deprecated, t.shape != "list", len(self._needs[t.name])))
        self._searches = [t for t in readers if _searches_everything(t) and not self._needs[t.name]]
        for tool in readers:
            self._add(tool)

    def _add(self, tool: Tool) -> None:
        module = tool.metadata.module or ""
        if tool.shape == "count":
            return
        if tool.metadata.openapi and tool.shape == "list":
            path = tool.metadata.openapi.path.rstrip("/")
            self._by_path.setdefault((module, path), tool)
            self._by_path.setdefault(("", path), tool)
        entities = {field.entity for field in tool.contract.produces if field.entity}
        if tool.shape == "list" and tool.resource:
            entities |= {tool.resource, _head(tool.resource)}
        for entity in entities - self._needs[tool.name]:
            # Any tool may mention an id in passing; only those about the thing are looked for
            # across the whole catalog first.
            is_about = entity in (tool.resource, _head(tool.resource))
            for key in ((module, entity), (None if is_about else "*", entity)):
                if len(self._by_entity[key]) < _MOST_CONSIDERED:
                    self._by_entity[key].append(tool)

    def edges(self) -> Iterator[Edge]:
        """Yield the best few producers of each id that a tool requires."""
        for tool in self._tools.values():
            for field in reversed(tool.contract.consumes):
                if field.required and field.entity:
                    yield from self._field_edges(tool, field)

    def _field_edges(self, tool: Tool, field: ContractField) -> Iterator[Edge]:
        found: dict[str, EdgeKind] = {}
        if lister := self._lister(tool, field):
            found[lister.name] = "path"
        if is_opaque(field.field_name):
            for producer in self._producers(tool, field.entity):
                found.setdefault(producer.name, "contract")
        for name, kind in list(found.items())[:_MOST_PRODUCERS]:
            does = "lists the collection of" if kind == "path" else "returns"
            evidence = (
                f"{name} {does} the {field.entity} that {tool.name} takes as {field.field_name}"
            )
            yield Edge(
                source=name, target=tool.name, kind=kind, field=field.field_name, evidence=evidence
            )

    def _lister(self, tool: Tool, field: ContractField) -> Tool | None:
        if not tool.metadata.openapi:
            return None
        collection, found, _ = tool.metadata.openapi.path.partition(f"/{{{field.field_name}}}")
        if not found:
            return None
        module = tool.metadata.module or ""
        return self._by_path.get((module, collection)) or self._by_path.get(("", collection))

    def _producers(self, tool: Tool, entity: str) -> list[Tool]:
        module = tool.metadata.module or ""
        keys = [(module, entity), (None, entity), ("*", entity)]
        pool = {t.name: t for key in keys for t in self._by_entity.get(key, ())}
        pool = pool or {t.name: t for t in self._by_entity.get((module, _head(entity)), ())}
        needs = self._needs[tool.name]
        about = set(tool.resource.split("_")) | set(entity.split("_"))

        def fit(producer: Tool) -> tuple[bool, ...]:
            parts = producer.resource.split("_")
            return (
                producer.deprecated,
                _head(entity) not in parts,
                producer.shape != "list",
                not self._needs[producer.name] <= needs,
                not about.issuperset(parts),
            )

        fits = {name: fit(producer) for name, producer in pool.items() if producer is not tool}
        ranked = sorted(fits, key=fits.__getitem__)
        # A tool that only mentions the id is no help beside one that is about the thing.
        best = [pool[name] for name in ranked if fits[name][:3] == fits[ranked[0]][:3]]
        lists_it = bool(best) and not any(fits[ranked[0]][:4])
        return best if lists_it else [*self._searches[:1], *best]
