"""Small outlines of results: only `type`, `title`, `properties` and `items`."""

from typing import Any

from graphify_core.ingest.sources.keywords import types_of
from graphify_core.ingest.sources.references import (
    ALTERNATIVES,
    COMPONENT,
    LoadReport,
    Resolver,
    Schema,
)
from graphify_core.ingest.sources.schemas import standalone
from graphify_core.ingest.sources.values import as_mapping, as_name

# Enough to see an item's fields through an envelope such as {data: {items: [{...}]}}.
_LEVELS = 3
_SCALARS = ("string", "number", "integer", "boolean")
# The outlines that hold only a type, which all documents share.
_BARE: dict[str, dict[str, Any]] = {kind: {"type": kind} for kind in _SCALARS}
# A schema with one of these keys may take its type or title from another schema.
_INDIRECT = frozenset(("$ref", "allOf", COMPONENT, *ALTERNATIVES))


class Outliner:
    """Outlines the schemas of one document. Outlines share their parts, so never change one.

    Args:
        root: The data in which `$ref`s are looked up.
        report: The report of the load.
        resolver: The document's resolver. Without one, it is made when a schema first needs it.
    """

    def __init__(self, root: Any, report: LoadReport, resolver: Resolver | None = None) -> None:
        self._root = root
        self._report = report
        self._resolver = resolver
        self._outlines: dict[tuple[int, int], tuple[Schema, dict[str, Any]]] = {}

    def outline(self, node: Any, levels: int = _LEVELS) -> dict[str, Any]:
        """Return the outline of a schema, with `levels` levels of properties."""
        is_direct = type(node) is dict and _INDIRECT.isdisjoint(node)
        if is_direct and node.get("type") in _SCALARS:
            return _BARE[node["type"]]
        schema = node if is_direct else self._merged(node)
        key = id(schema), levels
        if key not in self._outlines:
            self._outlines[key] = schema, self._outline(schema, levels)
        return self._outlines[key][1]

    def _merged(self, node: Any) -> Schema:
        if self._resolver is None:
            self._resolver = standalone(self._root, self._report)
        return self._resolver.merged(node, alternatives=True)

    def _outline(self, schema: Schema, levels: int) -> dict[str, Any]:
        kind = _kind(schema)
        outline: dict[str, Any] = {"type": kind} if kind else {}
        properties = as_mapping(schema.get("properties")) if kind == "object" else {}
        # Generators give every field a title; only an object's title names an entity.
        stated = schema.get(COMPONENT) or (properties and schema.get("title"))
        if stated and (title := as_name(stated)):
            outline["title"] = title
        if properties and levels > 0:
            self._report.spend(len(properties))
            outline["properties"] = {
                str(name): self.outline(node, levels - 1) for name, node in properties.items()
            }
        if kind == "array" and levels >= 0:
            item = self._merged(schema.get("items"))
            # Only an array of arrays uses up a level. That ends the recursion for a cyclic array.
            outline["items"] = self.outline(item, levels - (_kind(item) == "array"))
        has_only_type = len(outline) == 1 and "type" in outline
        return _BARE.setdefault(kind, outline) if has_only_type else outline


def _kind(schema: Schema) -> str:
    for kind in types_of(schema):
        if kind != "null":
            return kind
    return ""
