"""The JSON Schema keywords that are passed on to a model, and what makes each valid."""

import json
import math
from collections.abc import Callable
from typing import Any

from graphify_core import limits
from graphify_core.sources.references import ALTERNATIVES, Schema
from graphify_core.sources.values import as_flag, as_list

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
_to_json = json.JSONEncoder(allow_nan=False, ensure_ascii=False).encode


def json_size(value: Any) -> int | None:
    """Return the length of a value as JSON, or `None` when it is not JSON data."""
    try:
        return len(_to_json(value).encode())
    except (TypeError, ValueError, RecursionError):
        return None


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _is_count(value: Any) -> bool:
    return type(value) is int and value >= 0


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool)


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_text, value)) and len(set(value)) == len(value)


def _is_type(value: Any) -> bool:
    return value in _TYPES or (_is_names(value) and bool(value) and set(value) <= set(_TYPES))


def _is_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value)


_CONSTRAINTS: dict[str, Callable[[Any], bool]] = {
    "enum": _is_list,
    "const": lambda _: True,
    "default": lambda _: True,
    "multipleOf": lambda value: _is_number(value) and value > 0,
    **dict.fromkeys(("format", "pattern"), _is_text),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _is_number),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems"), _is_count),
    **dict.fromkeys(("uniqueItems", "deprecated"), _is_flag),
}
_CHECKS: dict[str, Callable[[Any], bool]] = {
    **_CONSTRAINTS,
    **dict.fromkeys(("description", "title"), _is_text),
    **dict.fromkeys(("allOf", *ALTERNATIVES), _is_list),
    "type": _is_type,
    "required": _is_names,
    "properties": lambda value: isinstance(value, dict) and all(map(_is_text, value)),
}


def types_of(schema: Schema) -> list[str]:
    """Return the JSON Schema types that a schema states or implies."""
    stated = schema.get("type")
    if stated in _TYPES:
        return [stated]
    names = (_TYPE_NAMES.get(name.lower()) for name in as_list(stated) if isinstance(name, str))
    implied = ["object"] if "properties" in schema else ["array"] if "items" in schema else []
    return list(dict.fromkeys(filter(None, names))) or implied


def constraints_of(schema: Schema) -> dict[str, Any]:
    """Return the type and the valid constraints of a schema, in today's JSON Schema."""
    types = types_of(schema)
    if types and "null" not in types and as_flag(schema.get("nullable")):
        types.append("null")
    kept: dict[str, Any] = {"type": types if types[1:] else types[0]} if types else {}
    for key, value in schema.items():
        if key in _CONSTRAINTS and _CONSTRAINTS[key](value) and json_size(value):
            kept[key] = value
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if schema.get(exclusive) is True and bound in kept:
            kept[exclusive] = kept.pop(bound)
    if types == ["string"] and "enum" in kept:
        # Unquoted YAML gives numbers and booleans where the type says that strings are meant.
        kept["enum"] = [
            _to_json(item) if isinstance(item, (int, float)) else item for item in kept["enum"]
        ]
    return kept


def is_sound(schema: Any) -> bool:
    """Tell whether a schema can be given to a model as it is: valid, finite and without `$ref`."""
    if not isinstance(schema, dict) or json_size(schema) is None:
        return False
    level: list[Any] = [schema]
    for _ in range(limits.MAX_NESTING // 4):
        below: list[Any] = []
        for node in level:
            if not (isinstance(node, bool) or (isinstance(node, dict) and _visit(node, below))):
                return False
        if not below:
            return True
        level = below
    return False


_HOLD_ONE = ("items", "additionalProperties", "not", "if", "then", "else", "contains")
_HOLD_MANY = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_HOLDERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys((*_HOLD_ONE, "propertyNames"), lambda value: [value]),
    **dict.fromkeys(_HOLD_MANY, lambda value: value.values() if isinstance(value, dict) else [0]),
    **dict.fromkeys(("allOf", "prefixItems", *ALTERNATIVES), as_list),
}


def _visit(node: dict[str, Any], below: list[Any]) -> bool:
    """Check the keywords of one schema, and add the schemas inside it to `below`."""
    for key, value in node.items():
        if key in _CHECKS and not _CHECKS[key](value):
            return False
        if key in _HOLDERS:
            below += _HOLDERS[key](value)
    return "$ref" not in node
