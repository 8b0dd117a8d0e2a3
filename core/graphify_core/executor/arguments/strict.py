"""A schema for OpenAI's strict mode: every value typed, every object closed, every field required.

An optional field allows null, which leaves it out. An object that can have any key is JSON text.
The rules and limits are those under "Supported schemas" in OpenAI's Structured Outputs guide.
"""

import re
from typing import Any

from graphify_core.executor.arguments.alternatives import Schema, alternatives, is_free_form
from graphify_core.executor.arguments.notes import choices_note, described, notes_of
from graphify_core.executor.arguments.open_objects import fields_of
from graphify_core.executor.styles import to_json
from graphify_core.ingest.sources.values import as_mapping

_MAX_LEVELS = 10
_MAX_CHOICES = 1_000
_MAX_ENUM_CHARS = 15_000
_FORMATS = (
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
)
_KEPT = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems"),
)
# Look-arounds, flags, back-references, Unicode classes and inner anchors, which grammars lack.
_COMPLEX_PATTERN = re.compile(r"\(\?[^:]|\\[1-9bBpPAZz]|[^\[(|:\\]\^")
_NULL = {"type": "null"}
_ANY: list[Schema] = [
    {"type": "string", "description": "Write an object or an array as JSON text."},
    {"type": "number"},
    {"type": "boolean"},
]


def strict_schema(parameters: Schema) -> dict[str, Any]:
    """Return the schema of a tool's arguments."""
    return _Writer().closed({**parameters, "additionalProperties": False}, level=1)


def _as_text(option: Schema) -> str:
    """Describe a value that is written as JSON text, with all that its schema says about it."""
    keywords = ("properties", "required", "additionalProperties", "items")
    inner = {key: option[key] for key in keywords if option.get(key) not in (None, True, {})}
    text = f"A JSON {option['type']}, written as text"
    return f"{text}. Its schema: {to_json(inner)}" if inner else text


class _Writer:
    """Writes one tool's schema, and counts its enum values."""

    def __init__(self) -> None:
        self._choices_left = _MAX_CHOICES

    def closed(self, option: Schema, level: int) -> dict[str, Any]:
        required = option.get("required", ())
        properties = {
            name: self._value(each, level + 1, is_optional=name not in required)
            for name, each in fields_of(option).items()
        }
        return {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }

    def _value(self, source: Any, level: int, *, is_optional: bool = False) -> dict[str, Any]:
        schema = as_mapping(source)
        options = alternatives(schema)
        if not all("type" in option for option in options):
            options = _ANY
        written = [self._option(option, level) for option in options]
        if is_optional:
            written.append(dict(_NULL))
        branches = [each for at, each in enumerate(written) if each not in written[:at]]
        notes = notes_of(schema)
        if schema.get("default") is not None:
            notes.append(f"Default: {to_json(schema['default'])}")
        if schema.get("deprecated"):
            notes.append("Deprecated")
        return described({"anyOf": branches} if branches[1:] else branches[0], *notes)

    def _option(self, option: Schema, level: int) -> dict[str, Any]:
        kind, notes = option["type"], notes_of(option)
        if is_free_form(option) or (kind in ("object", "array") and level >= _MAX_LEVELS):
            return described({"type": "string"}, *notes, _as_text(option))
        if kind == "object":
            return described(self.closed(option, level), *notes)
        shown = {"type": kind} | {key: option[key] for key in _KEPT if key in option}
        if kind == "array":
            shown["items"] = self._value(option.get("items"), level + 1)
        if kind == "string" and option.get("format") in _FORMATS:
            shown["format"] = option["format"]
        elif kind == "string" and "format" in option:
            notes.append(f"Format: {option['format']}")
        if "pattern" in option and _COMPLEX_PATTERN.search(option["pattern"]):
            notes.append(f"Pattern: {option['pattern']}")
        elif "pattern" in option:
            shown["pattern"] = option["pattern"]
        if "enum" in option and kind != "array" and self._takes(option["enum"]):
            shown["enum"] = list(option["enum"])
        elif "enum" in option:
            notes.append(choices_note(option["enum"]))
        return described(shown, *notes)

    def _takes(self, choices: list[Any]) -> bool:
        """Count an enum against the limits. One with a quote or a line break is refused too."""
        text = "".join(map(str, choices))
        if len(choices) > self._choices_left or len(text) > _MAX_ENUM_CHARS:
            return False
        if '"' in text or "\n" in text:
            return False
        self._choices_left -= len(choices)
        return True
