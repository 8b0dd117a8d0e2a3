"""Finite argument schemas from schemas that may be huge or refer to themselves."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from graphify_core.ingest.sources.document import Document
from graphify_core.ingest.sources.keywords import (
    constraints_of,
    example_of,
    is_nullable,
    is_open,
    is_usable_as_is,
    json_size,
    types_of,
)
from graphify_core.ingest.sources.references import ALTERNATIVES, LoadReport, Resolver, Schema
from graphify_core.ingest.sources.subtypes import Subtypes
from graphify_core.ingest.sources.values import as_flag, as_list, as_mapping, as_name, shorten

# Providers refuse schemas that are nested much deeper.
_MAX_DEPTH = 10
_NULL = {"type": "null"}


@dataclass(frozen=True, slots=True)
class SizeBudget:
    """The most characters that the parts of a tool's schema may take.

    Attributes:
        nested: For everything nested in the arguments. The arguments themselves are always listed.
        reserve: For the required fields of the objects that do not fit in `nested`.
        description: For the description of an argument.
        nested_description: For the description of a field inside one.
    """

    nested: int
    reserve: int
    description: int
    nested_description: int


# An API's schemas are written for code generators and can be huge, so they are cut down more
# than a tool's own schema, which is written for a model.
FOR_OPERATIONS = SizeBudget(nested=6_000, reserve=3_000, description=400, nested_description=120)
FOR_TOOLS = SizeBudget(nested=50_000, reserve=0, description=10_000, nested_description=10_000)


@dataclass(frozen=True, slots=True)
class _SchemaNode:
    """One schema's own keywords, with its subschemas as `(keyword, name, schema)`."""

    source: Schema
    own: dict[str, Any]
    size: int
    children: list[tuple[str, str, Any]]
    identity: int


_Children = list[tuple[str, str, _SchemaNode]]


class Inliner:
    """Inlines `$ref`s breadth first, until the size budget is spent.

    Beyond the budget an object keeps only its required fields, while a reserve lasts. After that,
    or when it is nested in itself, a schema keeps only its type and description.

    Args:
        resolver: Follows the `$ref`s.
        budget: How large the result may be.
        subtypes: The subtypes that an OpenAPI description's discriminators name.
    """

    def __init__(
        self, resolver: Resolver, budget: SizeBudget, subtypes: Subtypes | None = None
    ) -> None:
        self._subtypes = subtypes
        self._resolver = resolver
        self._budget = budget
        self._shapes: dict[tuple[int, int], _SchemaNode] = {}
        self._opened: dict[tuple[int, bool], tuple[_Children, int]] = {}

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
        left, reserve = self._budget.nested, self._budget.reserve
        while queue:
            shape, target, above = queue.popleft()
            children, size = self._open(shape, in_full=True)
            is_whole = size <= left
            if is_whole:
                left -= size
            else:
                children, size = self._open(shape, in_full=False)
                if not children or size > reserve:
                    continue
                reserve -= size
            self._resolver.report.spend(len(children))
            for keyword, name, child in children:
                _attach(target, keyword, name, start(child, above))
            _finish_object(target, shape.source, is_whole=is_whole)
        return written

    def _open(self, shape: _SchemaNode, *, in_full: bool) -> tuple[_Children, int]:
        """Return the subschemas and their size: all, or only those that a valid value needs."""
        if (id(shape), in_full) not in self._opened:
            self._resolver.report.spend(len(shape.children))
            fields = as_mapping(shape.source.get("properties"))
            needed = set(required_of(shape.source, fields))
            chars = self._budget.nested_description if in_full else 0
            children = [
                (keyword, name, self._shape(node, chars))
                for keyword, name, node in shape.children
                if keyword != "properties"
                or ((in_full or name in needed) and not is_read_only(self._resolver, node))
            ]
            size = sum(len(name) + child.size + 6 for _, name, child in children)
            self._opened[id(shape), in_full] = children, size
        return self._opened[id(shape), in_full]

    def _shape(self, node: Any, description_chars: int) -> _SchemaNode:
        source = self._resolver.merged(node)
        if self._subtypes and "discriminator" in source:
            source = self._subtypes.as_union(node) or source
        key = id(source), description_chars
        if key not in self._shapes:
            own = constraints_of(source)
            if "type" not in own and (unknown := as_name(source.get("type"))):
                self._resolver.report.note(f"the type {unknown[:40]!r} is not known; left out")
            if description_chars and (
                description := self._resolver.text(source.get("description"))
            ):
                own["description"] = shorten(description, description_chars)
            if _needs_example(source) and (example := example_of(source)):
                own["examples"] = example
            if "array" in types_of(source):
                # Providers refuse an array without `items`.
                item_types = types_of(self._resolver.merged(source.get("items")))
                own["items"] = {"type": item_types[0]} if len(item_types) == 1 else {}
            children = _children(source)
            size = json_size(own) or 0
            self._resolver.report.spend(len(children), size)
            identity = id(children[0][2]) if children else 0
            self._shapes[key] = _SchemaNode(source, own, size, children, identity)
        return self._shapes[key]


def _needs_example(schema: Schema) -> bool:
    """Tell whether an example could show a format that the type and the choices do not."""
    return "enum" not in schema and "boolean" not in types_of(schema)


def _children(schema: Schema) -> list[tuple[str, str, Any]]:
    properties = as_mapping(schema.get("properties"))
    children = [("properties", str(name), node) for name, node in properties.items()]
    # `oneOf` becomes `anyOf`: shortened branches overlap, and then no value would fit exactly one.
    branches = next((as_list(schema[key]) for key in ALTERNATIVES if key in schema), [])
    if branches and is_nullable(schema):
        branches.append(_NULL)
    children += [("anyOf", "", node) for node in branches]
    positional = schema.get("prefixItems") or schema.get("items")
    if isinstance(positional, list) and positional:
        return [*children, ("items", "", {"anyOf": positional})]
    keywords = ("items", "additionalProperties")
    return children + [(key, "", schema[key]) for key in keywords if as_mapping(schema.get(key))]


def _finish_object(target: dict[str, Any], source: Schema, *, is_whole: bool) -> None:
    """Say which of an object's listed fields are required, and whether it may have others."""
    if "properties" not in target:
        return
    if required := required_of(source, target["properties"]):
        target["required"] = required
    is_partial = not is_whole and len(target["properties"]) < len(source["properties"])
    if is_partial:
        target["additionalProperties"] = True
    elif source.get("additionalProperties") is False:
        target["additionalProperties"] = False
    elif is_open(source):
        target.setdefault("additionalProperties", True)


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
