"""Laying an overlay over a catalog's tools and edges."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from graphify_core.index.collection import Collection
from graphify_core.ingest.overlay.document import Overlay, blaming
from graphify_core.ingest.overlay.reopening import reopened
from graphify_core.ingest.semantics import derive
from graphify_core.ingest.semantics.contract import is_opaque
from graphify_core.ingest.semantics.wording import read_wording
from graphify_core.ingest.sources import with_metadata
from graphify_core.ingest.sources.merge import ORIGINAL_NAME
from graphify_core.model.edge import Edge
from graphify_core.model.errors import did_you_mean
from graphify_core.model.tool import Tool


def apply_overlay(collection: Collection, overlay: Overlay) -> Collection:
    """Return a collection with an overlay's corrections. Applying it again changes nothing.

    Raises:
        SourceError: A file names an unknown tool or key.
        ArgumentError: A mapping does.
    """
    tools = {tool.name: tool for tool in collection.tools}
    names = _Names(collection, strict=overlay.strict)
    with blaming(overlay.path):
        for written, stated in overlay.tools.items():
            for name in names.meant(written, "tools"):
                tools[name] = _corrected(tools[name], stated, names)
        edges = [each for edge in overlay.edges for each in _edges(edge, tools, names)]
        gone = {name for written in overlay.hidden for name in names.meant(written, "hidden")}
    hidden = {spelling for name in gone for spelling in _spellings(tools[name])}
    changes = {
        "tools": tuple(tools.values()),
        "edges": (*collection.edges, *edges),
        "vocabulary": {**collection.vocabulary, **overlay.vocabulary},
        "weights": {**collection.weights, **overlay.weights},
        "hidden": tuple(sorted(hidden.union(collection.hidden))),
    }
    return collection.model_copy(update=changes).without(gone)


def _spellings(tool: Tool) -> set[str]:
    return {tool.name, tool.safe_name, str(tool.annotations.get(ORIGINAL_NAME, ""))} - {""}


class _Names:
    """The tools that a name stands for. A name that several had at their sources means them all."""

    def __init__(self, collection: Collection, *, strict: bool) -> None:
        self._strict = strict
        self._own = {tool.name for tool in collection.tools}
        self._others: dict[str, list[str]] = defaultdict(list, {n: [] for n in collection.hidden})
        for tool in collection.tools:
            for spelling in _spellings(tool):
                self._others[spelling].append(tool.name)

    def meant(self, name: str, section: str) -> list[str]:
        if self._strict and name not in self._others:
            hint = did_you_mean(name, self._own)
            raise ValueError(f"{section} names {name!r}, which is not one of the tools.{hint}")
        return [name] if name in self._own else self._others.get(name, [])


def _corrected(tool: Tool, stated: Mapping[str, Any], names: _Names) -> Tool:
    """State things about a tool. Its lists grow, and any other value is replaced."""
    new = with_metadata(reopened(tool), stated)
    lists = {
        key: tuple(dict.fromkeys((*getattr(tool.metadata, key), *getattr(new.metadata, key))))
        for key in ("aliases", "examples")
    }
    added = (name for name in new.depends_on if name not in tool.depends_on)
    needs = [each for name in added for each in names.meant(name, f"{tool.name}.depends_on")]
    return new.model_copy(
        update={
            "metadata": new.metadata.model_copy(update=lists),
            "depends_on": tuple(dict.fromkeys((*tool.depends_on, *needs))),
        }
    )


def _edges(edge: Edge, tools: Mapping[str, Tool], names: _Names) -> Iterator[Edge]:
    sources = names.meant(edge.source, "an edge")
    for target in names.meant(edge.target, "an edge"):
        if edge.field and edge.field not in (ids := _required_ids(tools[target])):
            raise ValueError(
                f"an edge supplies {edge.field!r}, which is not an id that {target} requires."
                + (did_you_mean(edge.field, ids) or " Leave field out to follow the edge always.")
            )
        for source in sources:
            evidence = edge.evidence or f"the overlay states that {source} comes before {target}"
            yield edge.model_copy(update={"source": source, "target": target, "evidence": evidence})


def _required_ids(tool: Tool) -> list[str]:
    fields = derive(tool, read_wording(tool)).contract.consumes
    return [field.field_name for field in fields if field.required and is_opaque(field.field_name)]
