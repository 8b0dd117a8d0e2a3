"""The JSON Schema keywords that are passed on to a model, and what makes each valid."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from graphify_core.ingest.sources.references import ALTERNATIVES, Schema
from graphify_core.ingest.sources.values import as_flag, as_list, as_name

_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_TYPE_NAMES = {name: name for name in _TYPES} | {
    "str": "string",
    "file": "string",
    "int": "integer",
    "long": "integer",
    "float": "number",
    "double": "number",
    "bool": "boolean",
    "list": "array",
    "tuple": "array",
    "dict": "object",
}
# The keywords that hold schemas.
_HOLD_ONE = {
    "items",
    "additionalProperties",
    "propertyNames",
    "contains",
    "not",
    "if",
    "then",
    "else",
}
_HOLD_LISTED = {"allOf", "prefixItems", *ALTERNATIVES}
_HOLD_NAMED = {"properties", "patternProperties", "$defs", "definitions", "dependentSchemas"}
_SUBSCHEMAS: dict[str, Callable[[Any], Iterable[Any]]] = {
    **dict.fromkeys(_HOLD_ONE, lambda value: (value,)),
    **dict.fromkeys(_HOLD_LISTED, iter),
    **dict.fromkeys(_HOLD_NAMED, lambda value: value.values()),
}
# A larger schema is cut down by `Inliner`. These limits also stop at a dict that contains itself.
_MAX_AS_IS_DEPTH = 30
_MAX_AS_IS_NODES = 10_000
_MAX_EXAMPLE_CHARS = 80
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,20})(\.[0-9]{1,20})?")
_to_json = json.JSONEncoder(allow_nan=False, ensure_ascii=False).encode


def json_size(value: Any) -> int | None:
    """Return the length of a value as JSON, or `None` when it is not JSON data."""
    try:
        return len(_to_json(value).encode())
    except (TypeError, ValueError, RecursionError):
        return None


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and (value.isascii() or json_size(value) is not None)


def _is_data(value: Any) -> bool:
    if isinstance(value, str):
        return _is_text(value)
    return value is None or isinstance(value, bool) or json_size(value) is not None


def _are_texts(values: Iterable[Any]) -> bool:
    try:
        return _is_text("".join(values))
    except TypeError:
        return False


def _is_named(value: Any) -> bool:
    return isinstance(value, dict) and _are_texts(value)


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _is_count(value: Any) -> bool:
    return type(value) is int and value >= 0


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool)


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and _are_texts(value) and len(set(value)) == len(value)


def _is_type(value: Any) -> bool:
    return value in _TYPES or (_is_names(value) and bool(value) and set(value) <= set(_TYPES))


def _is_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value)


_CONSTRAINTS: dict[str, Callable[[Any], bool]] = {
    "enum": lambda value: _is_list(value) and _is_data(value),
    **dict.fromkeys(("const", "default"), _is_data),
    "multipleOf": lambda value: _is_number(value) and value > 0,
    **dict.fromkeys(("format", "pattern"), _is_text),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _is_number),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems"), _is_count),
    **dict.fromkeys(("uniqueItems", "deprecated"), _is_flag),
}
_CHECKS: dict[str, Callable[[Any], bool]] = {
    **_CONSTRAINTS,
    **dict.fromkeys(("description", "title"), _is_text),
    **dict.fromkeys(_HOLD_ONE, lambda _: True),
    **dict.fromkeys(_HOLD_LISTED, _is_list),
    **dict.fromkeys(_HOLD_NAMED, _is_named),
    **dict.fromkeys(("$ref", "$dynamicRef"), lambda _: False),
    **dict.fromkeys(("$schema", "$id", "$comment"), _is_text),
    **dict.fromkeys(("readOnly", "writeOnly"), _is_flag),
    "examples": lambda value: isinstance(value, list) and _is_data(value),
    "type": _is_type,
    "required": _is_names,
}


def is_keyword(key: str) -> bool:
    """Say whether a key is a JSON Schema keyword, and not the name of a field."""
    return key in _CHECKS


def types_of(schema: Schema) -> list[str]:
    """Return the JSON Schema types that a schema states or implies."""
    stated = schema.get("type")
    if stated in _TYPES:
        return [stated]
    names = (_TYPE_NAMES.get(as_name(name).lower()) for name in as_list(stated))
    implied = ["object"] if "properties" in schema else ["array"] if "items" in schema else []
    return list(dict.fromkeys(filter(None, names))) or implied


def is_nullable(schema: Schema) -> bool:
    """Tell whether a schema allows null in the way of OpenAPI 3.0, or of Swagger 2's extension."""
    return as_flag(schema.get("nullable")) or as_flag(schema.get("x-nullable"))


def is_open(schema: Schema) -> bool:
    """Tell whether a schema says that an object may have fields besides those that it lists."""
    extra = schema.get("additionalProperties")
    return extra is True or isinstance(extra, Mapping) or bool(schema.get("patternProperties"))


def example_of(schema: Schema) -> list[Any]:
    """Return a list of the schema's first short example, or an empty list."""
    listed = schema.get("examples")
    found = [schema.get("example"), schema.get("x-example")]
    found += listed[:3] if isinstance(listed, list) else ()
    return [each for each in found if _is_short(each)][:1]


def _is_short(example: Any) -> bool:
    """Check the structure first, because writing out a YAML alias can take long."""
    items = example.values() if isinstance(example, dict) else as_list(example)
    if not 0 < len(items) <= _MAX_EXAMPLE_CHARS or example == "":
        return False
    if any(isinstance(each, dict | list) or len(str(each)) > _MAX_EXAMPLE_CHARS for each in items):
        return False
    return 0 < (json_size(example) or 0) <= _MAX_EXAMPLE_CHARS


def constraints_of(schema: Schema) -> dict[str, Any]:
    """Return the type and the valid constraints of a schema, as JSON Schema 2020-12."""
    types = types_of(schema)
    if types and "null" not in types and is_nullable(schema):
        types.append("null")
    kept: dict[str, Any] = {"type": types if types[1:] else types[0]} if types else {}
    for key in filter(_CONSTRAINTS.__contains__, schema):
        value = schema[key]
        if not _CONSTRAINTS[key](value) and isinstance(value, str) and _NUMBER.fullmatch(value):
            value = json.loads(value)  # a bound in quotes
        if _CONSTRAINTS[key](value):
            kept[key] = value
    if "array" not in types:
        kept.pop("uniqueItems", None)
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if schema.get(exclusive) is True and bound in kept:
            kept[exclusive] = kept.pop(bound)
    if types == ["string"] and "enum" in kept:
        # Unquoted YAML gives numbers and booleans where the type says that strings are meant.
        kept["enum"] = [
            _to_json(item) if isinstance(item, (int, float)) else item for item in kept["enum"]
        ]
    return kept


def is_usable_as_is(schema: Any) -> bool:
    """Tell whether a schema can be given to a model as it is: valid, finite and without `$ref`."""
    level: list[Any] = [schema]
    left = _MAX_AS_IS_NODES
    for _ in range(_MAX_AS_IS_DEPTH):
        below: list[Any] = []
        if not _visit(level, below, left):
            return False
        if not below:
            return True
        level, left = below, left - len(below)
    return False


def _visit(level: list[Any], below: list[Any], most_below: int) -> bool:
    """Check the keywords of some schemas, and add the schemas inside them to `below`."""
    for node in level:
        if type(node) is not dict:
            if isinstance(node, bool):
                continue
            return False
        for key, value in node.items():
            # Most keywords are a simple type or a description, which are checked without a call.
            if key == "type" and value in _TYPES:
                continue
            if key == "description" and type(value) is str and value.isascii():
                continue
            if not ((key in _CHECKS or _is_text(key)) and _CHECKS.get(key, _is_data)(value)):
                return False
            if key in _SUBSCHEMAS:
                below += _SUBSCHEMAS[key](value)
        if len(below) > most_below:
            return False
    return True
