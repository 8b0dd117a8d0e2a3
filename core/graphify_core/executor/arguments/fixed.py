"""Values that the application sets, at any depth of a tool's arguments."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from graphify_core.executor.arguments.alternatives import alternatives, best_match
from graphify_core.executor.refusal import RefusedError
from graphify_core.executor.styles import to_text, wire_name
from graphify_core.ingest.sources.values import as_list, as_mapping
from graphify_core.model.operation import Argument

_SUBSCHEMAS = ("items", "additionalProperties")


def key_of(name: str) -> str:
    """Return the form in which names are compared. Many servers ignore case, and a final `[]`."""
    return name.casefold().removesuffix("[]")


def fixed_key(argument: Argument, keys: Collection[str]) -> str | None:
    """Return the key that fixes an argument, by its own name or its name in the request."""
    names = (key_of(argument.name), key_of(wire_name(argument)))
    return next((name for name in names if name in keys), None)


def _is_plain(field: Any) -> bool:
    """Tell whether a field can be fixed. An object of the same name is another thing."""
    return not any(option.get("type") == "object" for option in alternatives(field))


def field_names(schema: Any) -> Iterator[str]:
    """Yield the names of the fields inside a schema that can be fixed."""
    node = as_mapping(schema)
    properties = as_mapping(node.get("properties"))
    yield from (name for name, field in properties.items() if _is_plain(field))
    below = [node[key] for key in _SUBSCHEMAS if key in node]
    for child in (*properties.values(), *as_list(node.get("anyOf")), *below):
        yield from field_names(child)


def without_fixed(schema: Any, keys: Collection[str]) -> Any:
    """Return a schema without the fixed fields inside it."""
    if not (keys and isinstance(schema, Mapping)):
        return schema
    shown = {**schema, **{k: without_fixed(schema[k], keys) for k in _SUBSCHEMAS if k in schema}}
    if "anyOf" in schema:
        shown["anyOf"] = [without_fixed(branch, keys) for branch in schema["anyOf"]]
    if properties := as_mapping(schema.get("properties")):
        shown["properties"] = kept = {
            name: without_fixed(field, keys)
            for name, field in properties.items()
            if not (key_of(name) in keys and _is_plain(field))
        }
        shown["required"] = [name for name in schema.get("required", ()) if name in kept]
        if not kept:
            shown.setdefault("additionalProperties", False)
    return shown


def with_fixed(value: Any, schema: Any, fixed: Mapping[str, Any]) -> Any:
    """Return a model's value with the fixed fields set in each object that declares them.

    Raises:
        RefusedError: The model gave a fixed field another value, even where none is declared.
    """
    if not (fixed and isinstance(value, dict | list)):
        return value
    options = alternatives(schema)
    option = best_match(options, value)
    if isinstance(value, list):
        return [with_fixed(item, option.get("items"), fixed) for item in value]
    properties = as_mapping(option.get("properties"))
    found = {}
    for name, item in value.items():
        if _is_plain(properties.get(name)):
            check_unchanged(name, item, fixed)
        field = properties.get(name, option.get("additionalProperties"))
        found[name] = with_fixed(item, field, fixed)
    for name, field in properties.items():
        if key_of(name) in fixed and _is_plain(field):
            found[name] = value_for(name, key_of(name), fixed)
    return found


def check_unchanged(name: str, value: Any, fixed: Mapping[str, Any]) -> None:
    """Refuse a model's value for a fixed name, unless it is the application's own."""
    key = key_of(name.partition("[")[0])
    if key in fixed and not is_same(value, fixed[key]):
        raise RefusedError(f"{name[:64]} is set by the application. Leave it out.")


def is_same(value: Any, fixed: Any) -> bool:
    """Tell whether a model has only repeated a fixed value."""
    return fixed is not None and not isinstance(fixed, bytes) and to_text(value) == to_text(fixed)


def value_for(name: str, key: str, fixed: Mapping[str, Any]) -> Any:
    """Return a fixed value. Without it, a call could reach every tenant's data."""
    if fixed[key] is None or fixed[key] == "":
        raise RefusedError(f"the application has no value for {name}.")
    return fixed[key]
