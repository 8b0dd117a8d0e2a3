"""Finite argument schemas from schemas that may be huge or refer to themselves."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from graphify_core.ingest.sources.document import Document
from graphify_core.ingest.sources.keywords import (
    constraints_of,
    is_usable_as_is,
    json_size,
    types_of,
)
from graphify_core.ingest.sources.references import ALTERNATIVES, LoadReport, Resolver, Schema
from graphify_core.ingest.sources.values import as_flag, as_list, as_mapping, as_name, shorten

# Providers refuse schemas that are nested much deeper.
_MAX_DEPTH = 10


@dataclass(frozen=True, slots=True)
class SizeBudget:
    """The most characters that the parts of a tool's schema may take.

    Attributes:
        nested: For everything nested in the arguments. The arguments themselves are always listed.
        description: For the description of an argument.
        nested_description: For the description of a field inside one.
    """

    nested: int
    description: int
    nested_description: int


# An API's schemas are written for code generators and can be huge, so they are cut down more
# than a tool's own schema, which is written for a model.
FOR_OPERATIONS = SizeBudget(nested=6_000, description=400, nested_description=120)
FOR_TOOLS = SizeBudget(nested=50_000, description=10_000, nested_description=10_000)


@dataclass(frozen=True, slots=True)
class _SchemaNode:
    """One schema's own keywords, with its subschemas as `(keyword, name, schema)`."""

    source: Schema
    own: dict[str, Any]
    size: int
    children: list[tuple[str, str, Any]]
    identity: int


class Inliner:
    """Inlines `$ref`s breadth first, until the size budget is spent.

    A schema beyond the budget, or nested in itself, keeps only its type and description.
    """

    def __init__(self, resolver: Resolver, budget: SizeBudget) -> None:
        self._resolver = resolver
        self._budget = budget
        self._shapes: dict[tuple[int, int], _SchemaNode] = {}
        self._opened: dict[int, tuple[list[tuple[str, str, _SchemaNode]], int]] = {}

    def object_of(self, fields: Mapping[str, Any], required: list[str]) -> dict[str, Any]:
        """Return the schema of an object with these fields."""
        properties = self.inline(fields)
        schema = {"type": "object", "properties": properties}
        return schema | {"required": required} if required else schema

    def inline(self, fields: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """Return each field's schema, free of `$ref`s."""
        shapes = {
            name: self._shape(node, self._budget.description) for name, node in fields.items()
        }
        self._resolver.report.spend(
            len(shapes), sum(len(name) + shape.size for name, shape in shapes.items())
        )
        queue: deque[tuple[_SchemaNode, dict[str, Any], tuple[int, ...]]] = deque()

        def start(shape: _SchemaNode, above: tuple[int, ...]) -> dict[str, Any]:
            if not shape.children or shape.identity in above or len(above) >= _MAX_DEPTH:
                return shape.own
            queue.append((shape, dict(shape.own), (*above, shape.identity)))
            return queue[-1][1]

        written = {name: start(shape, ()) for name, shape in shapes.items()}
        left = self._budget.nested
        while queue:
            shape, target, above = queue.popleft()
            children, size = self._open(shape)
            if size <= left:
                left -= size
                self._resolver.report.spend(len(children))
                for keyword, name, child in children:
                    _attach(target, keyword, name, start(child, above))
                if required := required_of(shape.source, target.get("properties", {})):
                    target["required"] = required
                if "properties" in target and shape.source.get("additionalProperties") is False:
                    target["additionalProperties"] = False
        return written

    def _open(self, shape: _SchemaNode) -> tuple[list[tuple[str, str, _SchemaNode]], int]:
        if id(shape) not in self._opened:
            self._resolver.report.spend(len(shape.children))
            children = [
                (keyword, name, self._shape(node, self._budget.nested_description))
                for keyword, name, node in shape.children
                if keyword != "properties" or not is_read_only(self._resolver, node)
            ]
            size = sum(len(name) + child.size + 6 for _, name, child in children)
            self._opened[id(shape)] = children, size
        return self._opened[id(shape)]

    def _shape(self, node: Any, description_chars: int) -> _SchemaNode:
        source = self._resolver.merged(node)
        key = id(source), description_chars
        if key not in self._shapes:
            own = constraints_of(source)
            if "type" not in own and (unknown := as_name(source.get("type"))):
                self._resolver.report.note(f"the type {unknown[:40]!r} is not known; left out")
            if description := self._resolver.text(source.get("description")):
                own["description"] = shorten(description, description_chars)
            if "array" in types_of(source):
                # Providers refuse an array without `items`.
                own["items"] = {}
            children = _children(source)
            size = json_size(own) or 0
            self._resolver.report.spend(len(children), size)
            identity = id(children[0][2]) if children else 0
            self._shapes[key] = _SchemaNode(source, own, size, children, identity)
        return self._shapes[key]


def _children(schema: Schema) -> list[tuple[str, str, Any]]:
    properties = as_mapping(schema.get("properties"))
    children = [("properties", str(name), node) for name, node in properties.items()]
    # `oneOf` becomes `anyOf`: shortened branches overlap, and then no value would fit exactly one.
    branches = next((as_list(schema[key]) for key in ALTERNATIVES if key in schema), [])
    children += [("anyOf", "", node) for node in branches]
    positional = schema.get("prefixItems") or schema.get("items")
    if isinstance(positional, list) and positional:
        return [*children, ("items", "", {"anyOf": positional})]
    keywords = ("items", "additionalProperties")
    return children + [(key, "", schema[key]) for key in keywords if as_mapping(schema.get(key))]


def _attach(target: dict[str, Any], keyword: str, name: str, child: dict[str, Any]) -> None:
    if keyword == "properties":
        target.setdefault(keyword, {})[name] = child
    elif keyword == "anyOf":
        target.setdefault(keyword, []).append(child)
    else:
        target[keyword] = child


def is_read_only(resolver: Resolver, node: Any) -> bool:
    """Tell whether only the server sets this field."""
    return as_flag(resolver.merged(node).get("readOnly"))


def required_of(schema: Schema, among: Mapping[str, Any]) -> list[str]:
    """Return the fields that a schema requires, by its list or by a flag on the field."""
    listed = {name for name in as_list(schema.get("required")) if isinstance(name, str)}
    properties = as_mapping(schema.get("properties"))
    return [
        name
        for name in among
        if name in listed or as_mapping(properties.get(name)).get("required") is True
    ]


def standalone(schema: Any, report: LoadReport) -> Resolver:
    """Return a resolver for a schema whose `$ref`s start from the schema itself."""
    return Resolver(Document(schema, report.location), report)


def tool_parameters(schema: Mapping[str, Any], report: LoadReport) -> dict[str, Any]:
    """Return a tool's argument schema: unchanged if it is usable, and otherwise inlined."""
    if is_usable_as_is(schema) and schema.get("type", "object") == "object":
        return {"type": "object", "properties": {}, **schema}
    # Generators copy all their definitions into every tool, even one that refers to none.
    own = {key: value for key, value in schema.items() if key not in ("$defs", "definitions")}
    if len(own) < len(schema) and is_usable_as_is(own) and own.get("type", "object") == "object":
        return tool_parameters(own, report)
    resolver = standalone(schema, report)
    properties = as_mapping(resolver.merged(schema, alternatives=True).get("properties"))
    fields = {str(name): node for name, node in properties.items()}
    required = required_of(resolver.merged(schema), fields)
    parameters = Inliner(resolver, FOR_TOOLS).object_of(fields, required)
    if not resolver.has_refs:
        report.note("the argument schema is not valid JSON Schema; repaired")
    return parameters
