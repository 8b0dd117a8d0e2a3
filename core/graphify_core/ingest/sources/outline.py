"""Small outlines of results: only `type`, `title`, `properties` and `items`."""

from typing import Any

from graphify_core.ingest.sources.keywords import types_of
from graphify_core.ingest.sources.references import COMPONENT, Resolver, Schema
from graphify_core.ingest.sources.values import as_mapping, as_name

# Enough to see an item's fields through an envelope such as {data: {items: [{...}]}}.
_LEVELS = 3
_BARE: dict[str, dict[str, Any]] = {}


class Outliner:
    """Outlines the schemas of one document. Outlines share their parts, so never change one."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._outlines: dict[tuple[int, int], tuple[Schema, dict[str, Any]]] = {}

    def outline(self, node: Any, levels: int = _LEVELS) -> dict[str, Any]:
        """Return the outline of a schema, with `levels` levels of properties."""
        schema = self._resolver.merged(node, alternatives=True)
        key = id(schema), levels
        if key not in self._outlines:
            self._outlines[key] = schema, self._outline(schema, levels)
        return self._outlines[key][1]

    def _outline(self, schema: Schema, levels: int) -> dict[str, Any]:
        kind = _kind(schema)
        outline: dict[str, Any] = {"type": kind} if kind else {}
        properties = as_mapping(schema.get("properties")) if kind == "object" else {}
        # Generators give every field a title; only an object's title names a thing.
        if title := as_name(schema.get(COMPONENT) or (properties and schema.get("title"))):
            outline["title"] = title
        if properties and levels > 0:
            self._resolver.report.spend(len(properties))
            outline["properties"] = {
                str(name): self.outline(node, levels - 1) for name, node in properties.items()
            }
        if kind == "array" and levels >= 0:
            item = self._resolver.merged(schema.get("items"), alternatives=True)
            # Only an array of arrays costs a level, which ends an array of itself.
            outline["items"] = self.outline(item, levels - (_kind(item) == "array"))
        return _BARE.setdefault(kind, outline) if outline.keys() <= {"type"} else outline


def _kind(schema: Schema) -> str:
    return next((kind for kind in types_of(schema) if kind != "null"), "")
