"""Laying an overlay over a catalog's tools and edges."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from typing import Any

from graphify_core.ingest.overlay.document import Overlay, blaming
from graphify_core.ingest.semantics import derive
from graphify_core.ingest.semantics.contract import is_opaque
from graphify_core.ingest.semantics.wording import read_wording
from graphify_core.ingest.sources import with_metadata
from graphify_core.ingest.sources.merge import ORIGINAL_NAME
from graphify_core.ingest.sources.stated import as_statements
from graphify_core.model.collection import Collection
from graphify_core.model.edge import Edge
from graphify_core.model.errors import did_you_mean
from graphify_core.model.tool import Tool


def apply_overlay(collection: Collection, overlay: Overlay) -> Collection:
    """Return a collection with an overlay's corrections. Applying it again changes nothing.

    Raises:
        SourceError: A file names an unknown tool or key.
        ArgumentError: A mapping does.
    """
    tools, settings = {tool.name: tool for tool in collection.tools}, collection.settings
    names = _Names(collection, strict=overlay.strict)
    with blaming(overlay.path):
        for written, stated in overlay.tools.items():
            for name in tools.keys() & names.meant(written, "tools"):
                tools[name] = _corrected(tools[name], stated, names)
        edges = [each for edge in overlay.edges for each in _edges(edge, tools, names)]
        gone = {name for written in overlay.hidden for name in names.meant(written, "hidden")}
    hidden = gone.union(settings.hidden, *(_spellings(tools[name]) for name in gone & tools.keys()))
    corrections = as_statements(overlay.tools)
    earlier = [each for each in settings.corrections if each != corrections]
    collection = collection.model_copy(update={"tools": tuple(tools.values())}).without(gone)
    return collection.with_settings(
        edges=(*settings.edges, *edges),
        vocabulary={**settings.vocabulary, **overlay.vocabulary},
        weights={**settings.weights, **overlay.weights},
        hidden=tuple(sorted(hidden)),
        corrections=tuple(filter(None, (*earlier, corrections))),
    )


def apply_corrections(collection: Collection, new: Set[str]) -> Collection:
    """Hide and correct some new tools, as the collection's overlays would have."""
    settings = collection.settings
    if not (settings.hidden or settings.corrections):
        return collection
    tools, hidden = {tool.name: tool for tool in collection.tools}, set(settings.hidden)
    names = _Names(collection, strict=False)
    with blaming(None):
        for written, stated in (item for each in settings.corrections for item in each.items()):
            for name in filter(new.__contains__, names.meant(written, "tools")):
                tools[name] = _corrected(tools[name], stated, names)
    gone = {name for written in hidden for name in names.meant(written, "hidden") if name in new}
    hidden.update(*(_spellings(tools[name]) for name in gone))
    collection = collection.model_copy(update={"tools": tuple(tools.values())})
    return collection.with_settings(hidden=tuple(sorted(hidden))).without(gone)


def _spellings(tool: Tool) -> set[str]:
    return {tool.name, tool.safe_name, str(tool.annotations.get(ORIGINAL_NAME, ""))} - {""}


class _Names:
    """The tools that a name stands for. A name that several had at their sources means them all."""

    def __init__(self, collection: Collection, *, strict: bool) -> None:
        self._strict = strict
        self._own = {tool.name for tool in collection.tools}
        self._others: dict[str, list[str]] = defaultdict(list)
        self._others.update({name: [] for name in collection.settings.hidden})
        for tool in collection.tools:
            for spelling in _spellings(tool):
                self._others[spelling].append(tool.name)

    def meant(self, name: str, section: str) -> list[str]:
        """Return the tools' names. If it is not strict, an unknown name waits for its tool."""
        if name not in self._others:
            if not self._strict:
                return [name]
            hint = did_you_mean(name, self._own)
            raise ValueError(f"{section} names {name!r}, which is not one of the tools.{hint}")
        return [name] if name in self._own else self._others.get(name, [])


def _corrected(tool: Tool, stated: Mapping[str, Any], names: _Names) -> Tool:
    """State things about a tool. Its lists grow, and any other value is replaced."""
    new = with_metadata(tool, stated)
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
        if (
            edge.field
            and target in tools
            and edge.field not in (ids := _required_ids(tools[target]))
        ):
            raise ValueError(
                f"an edge supplies {edge.field!r}, which is not an id that {target} requires."
                + (did_you_mean(edge.field, ids) or " Leave field out to follow the edge always.")
            )
        for source in sources:
            evidence = edge.evidence or f"the overlay states that {source} comes before {target}"
            yield edge.model_copy(update={"source": source, "target": target, "evidence": evidence})


def _required_ids(tool: Tool) -> list[str]:
    fields = derive(tool, read_wording(tool)).consumes
    return [field.field_name for field in fields if field.required and is_opaque(field.field_name)]
