"""The fields of a request body, over all the variants that it may take."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from graphify_core.ingest.sources.references import ALTERNATIVES, Resolver, Schema
from graphify_core.ingest.sources.schemas import is_read_only, required_of
from graphify_core.ingest.sources.subtypes import Subtypes
from graphify_core.ingest.sources.values import as_list, as_mapping


class BodyFields(NamedTuple):
    """A body as one flat object, since providers refuse a union at the top of a schema.

    Attributes:
        schemas: The unresolved schema of each field that a client may send.
        required: The fields that every variant requires.
        variants: The merged schema of the body, and then of each variant.
    """

    schemas: dict[str, Any]
    required: set[str]
    variants: list[Schema]


def body_fields(node: Any, resolver: Resolver, subtypes: Subtypes) -> BodyFields:
    """Return a body's own fields, and those of its `oneOf` branches or its subtypes."""
    base = resolver.merged(node)
    variants = list(_variants(node, resolver, subtypes))
    shared = as_mapping(base.get("properties"))
    forms: dict[str, list[Any]] = {name: [] for name in shared}
    for variant in variants:
        properties = as_mapping(variant.get("properties"))
        resolver.report.spend(len(properties) + len(shared))
        for name, schema in properties.items():
            forms.setdefault(name, []).append(schema)
    resolver.report.spend(len(forms) * (1 + len(variants)))
    required = set(required_of(base, forms))
    if variants:
        required |= set.intersection(*(set(required_of(each, forms)) for each in variants))
    schemas = {}
    for name, found in forms.items():
        # A variant that does not narrow a shared field allows all that the body does.
        is_narrowed = name not in shared or (found and len(found) == len(variants))
        schema = _either(found, shared.get(name), resolver) if is_narrowed else shared[name]
        if name != "" and not is_read_only(resolver, schema):
            schemas[str(name)] = schema
    return BodyFields(schemas, required, [base, *variants])


def _variants(node: Any, resolver: Resolver, subtypes: Subtypes) -> Iterator[Schema]:
    """Yield the merged branches of a schema. A nested union holds all its branches' fields."""
    schema = resolver.merged(node)
    listed = [each for key in ALTERNATIVES for each in as_list(schema.get(key))]
    for branch in subtypes.branches(node) or listed:
        own = resolver.merged(branch)
        if own.get("type") != "null":
            fields = resolver.merged(branch, alternatives=True).get("properties", {})
            yield own if own.keys().isdisjoint(ALTERNATIVES) else {**own, "properties": fields}


def _either(forms: list[Any], shared: Any, resolver: Resolver) -> Any:
    """Return a schema that allows each form that the variants give a field."""
    distinct = list({id(resolver.merged(form)): form for form in forms}.values())
    merged = [resolver.merged(form) for form in distinct]
    choices = [as_list(each.get("enum", each.get("const"))) for each in merged]
    inherited = [] if shared is None else [shared]
    if len(distinct) == 1:
        return {"allOf": [*distinct, *inherited]}
    if all(choices):
        values = {repr(value): value for each in choices for value in each}
        plain = {key: value for key, value in merged[0].items() if key not in ("const", "default")}
        return {"allOf": [{**plain, "enum": list(values.values())}, *inherited]}
    return {"allOf": [{"anyOf": distinct}, *inherited]}
