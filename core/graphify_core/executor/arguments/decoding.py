"""From what a model wrote to what the API's schema means."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from graphify_core.executor.arguments.alternatives import (
    Schema,
    allows,
    alternatives,
    best_match,
    has_type,
    is_free_form,
)
from graphify_core.executor.arguments.open_objects import EXTRA_FIELDS
from graphify_core.executor.refusal import RefusedError
from graphify_core.executor.styles import to_json, to_text
from graphify_core.ingest.sources.keywords import is_open
from graphify_core.ingest.sources.values import as_mapping


@dataclass(frozen=True, slots=True)
class Decoder:
    """Reads JSON text, drops the nulls that mean "left out", and fills in required defaults.

    Attributes:
        strict: Whether the model had a strict schema, in which null leaves an optional field out.
        is_merge_patch: Whether null removes a field, whatever the field's type.
    """

    strict: bool = False
    is_merge_patch: bool = False

    def value(self, value: Any, schema: Any, name: str) -> Any:
        """Return a value in the type that its schema asks for, where that is clear.

        Raises:
            RefusedError: The value is broken JSON text.
        """
        options = alternatives(schema)
        decoder = self
        if isinstance(value, str):
            value = self._parsed(value, options, name)
            decoder = replace(self, strict=False)  # no strict schema applied inside the text
        option = best_match(options, value)
        if isinstance(value, dict) and option:
            return decoder.fields(value, option)
        if isinstance(value, list) and option.get("items"):
            return [decoder.value(item, option["items"], name) for item in value]
        if option.get("type") == "integer":
            return int(value)  # Gemini writes 7 as 7.0
        is_text = {each.get("type") for each in options} - {"null"} == {"string"}
        return to_text(value) if is_text and has_type(value, "integer") else value

    def fields(self, values: Mapping[str, Any], option: Schema) -> dict[str, Any]:
        """Return the fields of an object."""
        properties, required = as_mapping(option.get("properties")), option.get("required", ())
        if is_open(option) and properties and EXTRA_FIELDS not in properties:
            values = self._with_extra_fields(values)
        found = {}
        for name, value in values.items():
            if name not in properties:
                found[name] = self.value(value, option.get("additionalProperties"), name)
            elif value is not None:
                found[name] = self.value(value, properties[name], name)
            elif (name in required or not self.strict) and self.takes_null(properties[name]):
                found[name] = None
        for name in required:
            if name not in found:
                found.update((name, value) for value in implied(properties.get(name)))
        return found

    def takes_null(self, schema: Any) -> bool:
        """Tell whether null is a value of a field. Models often write it to mean "left out"."""
        return self.is_merge_patch or any(allows(each, None) for each in alternatives(schema))

    def _with_extra_fields(self, values: Mapping[str, Any]) -> dict[str, Any]:
        listed = dict(values)
        return extra_values(listed.pop(EXTRA_FIELDS, None)) | listed

    def _parsed(self, text: str, options: list[Schema], name: str) -> Any:
        """Return the value that a text spells, if the schema wants that and not the text."""
        if any("type" not in option for option in options):
            parsed = _loads(text) if self.strict else None
            return parsed if isinstance(parsed, dict | list) else text
        if any(allows(option, text) for option in options):
            parsed = _loads(text) if any(map(is_free_form, options)) else None
            return parsed if isinstance(parsed, dict) else text
        parsed = _loads(text)
        if parsed is not None and any(has_type(parsed, option["type"]) for option in options):
            loses_digits = isinstance(parsed, float) and Decimal(repr(parsed)) != Decimal(text)
            return text if loses_digits else parsed
        if text.lstrip().startswith("{") and any(each["type"] == "object" for each in options):
            raise RefusedError(f"{name} is not valid JSON.")
        return text


def extra_values(given: Any) -> dict[str, Any]:
    """Return the fields in the value of `EXTRA_FIELDS`.

    Raises:
        RefusedError: The value is no object.
    """
    fields = _loads(given) if isinstance(given, str) else given
    if isinstance(fields, dict):
        return fields
    if given in (None, ""):
        return {}
    raise RefusedError(f"{EXTRA_FIELDS} must be a JSON object.")


def implied(schema: Any) -> list[Any]:
    """Return a list of a field's default or its only allowed value, or else an empty list."""
    if (default := as_mapping(schema).get("default")) is not None:
        return [default]
    options = alternatives(schema)
    choices = options[0].get("enum", []) if len(options) == 1 else []
    return list(choices) if len(choices) == 1 else []


def _loads(text: str) -> Any:
    """Parse JSON that can be sent again. Anything else gives `None`."""
    try:
        parsed = json.loads(text)
        to_json(parsed).encode()
    except (ValueError, RecursionError):
        return None
    return parsed
