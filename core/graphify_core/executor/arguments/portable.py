"""The default schema for a model, in the part of JSON Schema that every provider takes.

Gemini sets the limits. It refuses type lists, `""` in an enum, and enums that are not of strings.
langchain-google-genai's converter also keeps only one type of a union that allows null or is an
array's items, and turns an object without properties into a string, unless it is in an `anyOf`.
"""

from typing import Any

from graphify_core.executor.arguments.alternatives import Schema, alternatives, is_free_form
from graphify_core.executor.arguments.notes import choices_note, described, notes_of
from graphify_core.executor.arguments.open_objects import fields_of
from graphify_core.ingest.sources.values import as_mapping

_NULL = {"type": "null"}
# Gemini can write only `{}` for an object without properties.
_AS_TEXT = {"type": "string", "description": "The object as JSON text, which can hold any key."}


def portable_schema(parameters: Schema) -> dict[str, Any]:
    """Return the schema of a tool's arguments."""
    properties = {name: _value(each) for name, each in parameters["properties"].items()}
    return {**parameters, "properties": properties}


def _value(source: Any, *, is_field: bool = True) -> dict[str, Any]:
    schema = as_mapping(source)
    options = alternatives(schema)
    notes = notes_of(schema)
    kept = {key: schema[key] for key in ("default", "deprecated") if key in schema}
    is_nullable = _NULL in options
    options, allows_empty = _without_empty_choice([each for each in options if each != _NULL])
    if not options or not all("type" in option for option in options):
        return described(kept, *notes)
    if allows_empty:
        notes.append('May be ""')
    branches = _joined([_option(option) for option in options])
    if any(map(is_free_form, options)) and not any(map(_is_any_text, options)):
        branches.append(dict(_AS_TEXT))
    # Inside an `anyOf`, even one with a single branch, the converter keeps a union of items.
    is_union = len(branches) > 1 or "anyOf" in branches[0].get("items", {})
    if is_nullable and is_field and not is_union:
        return described({"anyOf": [branches[0], dict(_NULL)], **kept}, *notes)
    if is_nullable:
        notes.append("May be null")
    if is_union:
        # Vertex AI refuses a description beside `anyOf`.
        return {"anyOf": [described(branches[0], *notes), *branches[1:]], **kept}
    return described({**branches[0], **kept}, *notes)


def _option(option: Schema) -> dict[str, Any]:
    shown = {key: value for key, value in option.items() if key not in ("description", "examples")}
    notes = notes_of(option)
    if option["type"] == "array":
        shown["items"] = _value(option.get("items"), is_field=False)
    if option["type"] == "object":
        properties = fields_of(option)
        shown.pop("required", None)
        if properties:
            shown["properties"] = {name: _value(each) for name, each in properties.items()}
        if required := [name for name in option.get("required", ()) if name in properties]:
            shown["required"] = required
        if as_mapping(extra := option.get("additionalProperties")):
            # Beside listed fields, the schema of the others is written only once.
            shown["additionalProperties"] = True if properties else _value(extra)
        if not properties and extra is False:
            return described({"type": "string", "enum": ["{}"]}, *notes)
    if "enum" in option and option["type"] != "string":
        choices = shown.pop("enum")
        notes.append(choices_note(choices))
        if option["type"] in ("integer", "number"):
            shown |= {"minimum": min(choices), "maximum": max(choices)}
    return described(shown, *notes)


def _is_any_text(option: Schema) -> bool:
    return option["type"] == "string" and "enum" not in option


def _without_empty_choice(options: list[Schema]) -> tuple[list[Schema], bool]:
    """Take `""` out of each enum, and say whether it is then no longer allowed."""
    if not any("" in option.get("enum", ()) for option in options):
        return options, False
    kept: list[Schema] = []
    for option in options:
        if "enum" not in option:
            kept.append(option)
        elif choices := [each for each in option["enum"] if each != ""]:
            kept.append({**option, "enum": choices})
    return kept or [{"type": "string", "maxLength": 0}], True


def _joined(branches: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Drop repeated branches, and join those that are only an enum."""
    enums = [each for each in branches if each.keys() == {"type", "enum"}]
    choices = list(dict.fromkeys(choice for each in enums for choice in each["enum"]))
    joined = [{**each, "enum": choices} if each in enums else each for each in branches]
    return [each for at, each in enumerate(joined) if each not in joined[:at]]
