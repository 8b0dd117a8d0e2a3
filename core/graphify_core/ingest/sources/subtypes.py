"""The subtypes that a schema's `discriminator` chooses among."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from graphify_core.ingest.sources.references import ALTERNATIVES, Resolver, Schema, ref_of
from graphify_core.ingest.sources.values import as_list, as_mapping, as_name

# How many `$ref`s and one-member `allOf`s may stand between a use of a schema and the schema.
_MAX_WRAPPERS = 10
_KEPT_IN_UNION = ("description", "nullable", "x-nullable", "deprecated")


class Subtypes:
    """Finds subtypes by a discriminator's `mapping`, by `oneOf`, and by inheritance."""

    def __init__(self, spec: Mapping[str, Any], resolver: Resolver) -> None:
        self._resolver = resolver
        schemas = as_mapping(spec.get("components")).get("schemas")
        self._prefix = "#/components/schemas/" if schemas else "#/definitions/"
        self._named = as_mapping(schemas or spec.get("definitions"))
        # Each entry keeps its key's object alive, so that Python cannot reuse the id.
        self._branches: dict[int, tuple[Schema, list[Any]]] = {}
        self._unions: dict[int, tuple[Schema, Schema]] = {}

    def branches(self, node: Any) -> list[Any]:
        """Return each subtype with its discriminator's value set, or else an empty list.

        A schema that only inherits a discriminator is itself a subtype, and has no branches.
        """
        for _ in range(_MAX_WRAPPERS):
            schema = as_mapping(node)
            if "discriminator" in schema:
                if id(schema) not in self._branches:
                    self._branches[id(schema)] = schema, self._find(schema)
                return self._branches[id(schema)][1]
            members = as_list(schema.get("allOf"))
            if ref := ref_of(schema):
                node = self._resolver.target(ref)
            elif len(members) == 1 and "properties" not in schema and not self._is_named(schema):
                node = members[0]
            else:
                break
        return []

    def as_union(self, node: Any) -> Schema | None:
        """Return a schema as an `anyOf` of its subtypes, or `None` if it has none."""
        if not (branches := self.branches(node)):
            return None
        schema = self._resolver.merged(node)
        if id(schema) not in self._unions:
            # A subtype in a `oneOf` need not repeat the fields that stand beside it.
            is_listed = not schema.keys().isdisjoint(ALTERNATIVES)
            kept = (*_KEPT_IN_UNION, "properties", "required") if is_listed else _KEPT_IN_UNION
            own = {key: schema[key] for key in kept if key in schema}
            self._unions[id(schema)] = schema, {**own, "anyOf": branches}
        return self._unions[id(schema)][1]

    def _find(self, parent: Schema) -> list[Any]:
        stated = parent["discriminator"]
        field = as_name(as_mapping(stated).get("propertyName", stated))
        mapping = as_mapping(as_mapping(stated).get("mapping"))
        values: dict[str, list[str]] = {}
        for value, target in mapping.items():
            values.setdefault(self._ref_to(as_name(target)), []).append(as_name(value))
        listed = next((as_list(parent[key]) for key in ALTERNATIVES if key in parent), [])
        unmapped = [ref_of(each) for each in listed] or self._children.get(id(parent), [])
        self._resolver.report.spend(len(mapping) + len(unmapped))
        mapped = {id(self._resolver.target(ref)) for ref in values}
        for ref in filter(None, unmapped):
            if id(self._resolver.target(ref)) not in mapped:
                values[ref] = self._implied_values(ref, field)
        inherited = [] if listed else [parent]
        tagged = [
            {"allOf": [_tag(field, names), {"$ref": ref}, *inherited]}
            for ref, names in values.items()
        ]
        inline = [each for each in listed if ref_of(each) is None]
        return [*tagged, *inline] if field and tagged else []

    def _implied_values(self, ref: str, field: str) -> list[Any]:
        """Return the values of a subtype that no mapping names: its own, or else its name."""
        subtype = self._resolver.merged({"$ref": ref})
        own = self._resolver.merged(as_mapping(subtype.get("properties")).get(field))
        choices = as_list(own.get("const", own.get("enum")))
        name = as_name(as_mapping(self._resolver.target(ref)).get("x-discriminator-value"))
        name = name or ref.rpartition("/")[2]
        return choices if choices and name not in choices else [name]

    def _ref_to(self, target: str) -> str:
        return self._prefix + target if target in self._named else target

    def _is_named(self, schema: Schema) -> bool:
        return id(schema) in self._named_ids

    @cached_property
    def _named_ids(self) -> set[int]:
        return set(map(id, self._named.values()))

    @cached_property
    def _children(self) -> dict[int, list[str]]:
        """The `$ref`s of the named schemas that extend another, by the id of that other."""
        children: dict[int, list[str]] = {}
        for name, schema in self._named.items():
            for ref in filter(None, map(ref_of, as_list(as_mapping(schema).get("allOf")))):
                parent = self._resolver.target(ref)
                children.setdefault(id(parent), []).append(f"{self._prefix}{name}")
        return children


def _tag(field: str, values: list[Any]) -> Schema:
    return {"properties": {field: {"enum": values}}, "required": [field]}
