"""A schema as a flat list of alternatives, each with one type."""

from collections.abc import Mapping
from typing import Any

from graphify_core.ingest.sources.keywords import types_of
from graphify_core.ingest.sources.values import as_list, as_mapping

Schema = Mapping[str, Any]

_JSON_TYPES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
    type(None): "null",
}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "format")
_KEYWORDS = {
    "string": ("format", "pattern", "minLength", "maxLength"),
    "integer": _BOUNDS,
    "number": _BOUNDS,
    "array": ("items", "minItems", "maxItems", "uniqueItems"),
    "object": ("properties", "required", "additionalProperties"),
}
# The keywords that describe a whole value, and are not handed down to its alternatives.
_ANNOTATIONS = ("description", "default", "examples", "deprecated")
# A wrong field counts for more than a missing one, which may have a default or be fixed.
_WRONG = 10


def json_type(value: Any) -> str:
    """Return the JSON Schema type of a value."""
    return _JSON_TYPES.get(type(value), "")


def alternatives(schema: Any) -> list[Schema]:
    """Return what a schema allows, without type lists, `const` or `anyOf`.

    Null is an alternative of its own. One without a `type` allows any value.
    """
    own = {key: value for key, value in as_mapping(schema).items() if key not in _ANNOTATIONS}
    if "const" in own:
        own["enum"] = [own.pop("const")]
    branches = [as_mapping(each) for each in as_list(own.pop("anyOf", None))]
    if branches and own.get("properties"):
        return _by_type(_as_one_object(own, branches))
    # Copying a nested schema into every branch could multiply its size at each level.
    if not branches or own.get("items") or as_mapping(own.get("additionalProperties")):
        return _by_type(own)
    found: list[Schema] = []
    for branch in branches:
        described = {key: branch[key] for key in ("description", "examples") if key in branch}
        for option in alternatives({**own, **branch}):
            found.append(option if option.get("type") == "null" else {**described, **option})
    if "null" in types_of(own):
        found.append({"type": "null"})
    return [option for at, option in enumerate(found) if option not in found[:at]]


def _by_type(schema: Schema) -> list[Schema]:
    choices = as_list(schema.get("enum"))
    kinds = types_of(schema) or list(dict.fromkeys(map(json_type, choices)))
    found: list[Schema] = []
    for kind in kinds:
        option = {"type": kind} | {k: schema[k] for k in _KEYWORDS.get(kind, ()) if k in schema}
        if kind != "null" and (own := [each for each in choices if has_type(each, kind)]):
            option["enum"] = own
        found.append(option)
    return found or [{}]


def _as_one_object(own: Schema, branches: list[Schema]) -> Schema:
    """Join an object's fields with those of its branches. Converters keep only one of the two."""
    options = [option for branch in branches for option in alternatives(branch)]
    variants = [option for option in options if option.get("type") != "null"]
    forms: dict[str, list[Any]] = {}
    for variant in variants:
        for name, field in as_mapping(variant.get("properties")).items():
            forms.setdefault(name, []).append(field)
    properties = dict(own["properties"])
    for name, found in forms.items():
        if name not in properties or len(found) == len(variants):
            either = {"anyOf": found} if found[1:] else found[0]
            properties[name] = {**as_mapping(properties.get(name)), **either}
    required = [
        name
        for name in properties
        if name in own.get("required", ())
        or (variants and all(name in each.get("required", ()) for each in variants))
    ]
    kinds = types_of(own) if variants == options else ["object", "null"]
    return {**own, "type": kinds, "properties": properties, "required": required}


def without_null(schema: Any) -> Any:
    """Return a schema that does not allow null."""
    options = alternatives(schema)
    others = [option for option in options if option.get("type") != "null"]
    if others in (options, []):
        return schema
    return {key: schema[key] for key in _ANNOTATIONS if key in schema} | {"anyOf": others}


def has_type(value: Any, kind: str) -> bool:
    """Tell whether a value is of a JSON Schema type."""
    actual = json_type(value)
    if kind == "integer" and actual == "number":
        return bool(value.is_integer())
    return actual == kind or (kind, actual) == ("number", "integer")


def is_free_form(option: Schema) -> bool:
    """Tell whether an alternative is an object that lists no field, but may have some."""
    is_closed = option.get("additionalProperties") is False
    return option.get("type") == "object" and not option.get("properties") and not is_closed


def allows(option: Schema, value: Any) -> bool:
    """Tell whether a value has an alternative's type, and is among its choices."""
    is_choice = "enum" not in option or value in option["enum"]
    return "type" not in option or (has_type(value, option["type"]) and is_choice)


def best_match(options: list[Schema], value: Any) -> Schema:
    """Return the alternative that a value was written for, or an empty schema."""
    fitting = [option for option in options if allows(option, value)]
    if isinstance(value, dict | list) and fitting[1:]:
        return min(fitting, key=lambda option: _mismatches(option, value))
    return fitting[0] if fitting else {}


def _mismatches(option: Schema, value: Any) -> int:
    """Count the fields, at any depth, that an alternative does not list or allow, or misses."""
    if isinstance(value, list):
        return sum(_fewest_mismatches(option.get("items"), item) for item in value)
    properties = as_mapping(option.get("properties"))
    if not (isinstance(value, dict) and properties):
        return 0
    missing = sum(name not in value for name in option.get("required", ()))
    return missing + sum(
        _fewest_mismatches(properties[name], field) if name in properties else _WRONG
        for name, field in value.items()
    )


def _fewest_mismatches(schema: Any, value: Any) -> int:
    if value is None:
        return 0
    counts = (_mismatches(each, value) for each in alternatives(schema) if allows(each, value))
    return min(counts, default=_WRONG)
