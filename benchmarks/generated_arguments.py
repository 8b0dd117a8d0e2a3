"""Random arguments that fit the schema which a model is shown, and nothing else."""

import json
import math
import random
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import hypothesis
from hypothesis import errors, strategies

FILE_NAME = "report.bin"

_FORMATS = {
    "date-time": "2024-05-06T07:08:09Z",
    "date": "2024-05-06",
    "time": "07:08:09Z",
    "duration": "P1D",
    "email": "ada@example.com",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
    "uri": "https://example.com/a?b=c",
    "url": "https://example.com/a?b=c",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "hostname": "example.com",
    "byte": "aGVsbG8=",
}
# Characters that a URL, a form and JSON must each escape.
_AWKWARD = ' &="+%'
# The few sentences in which a schema says what no portable keyword can.
_ONE_OF = re.compile(r"One of: ([-\d., ]*\d|true|false)")
_FORMAT = re.compile(r"Format: ([\w-]+)")
_PATTERN = re.compile(r"Pattern: (\S+)")
_AS_TEXT = re.compile(r"A JSON (object|array), written as text(?:\. Its schema: (.*))?")


class ArgumentGenerator:
    """Fills in one tool's schema.

    Args:
        seed: Decides every choice.
        everything: Fill in every optional field. Otherwise each is left out, or is null.

    Attributes:
        texts: The free texts that were made up, each of which must be found in the request.
    """

    def __init__(self, seed: str, *, everything: bool) -> None:
        self._random = random.Random(seed)
        self._everything = everything
        self.texts: list[str] = []

    def value(self, schema: Mapping[str, Any], description: str = "") -> Any:
        """Return a value for a schema."""
        description += schema.get("description", "")
        if "anyOf" in schema:
            return self._either(schema["anyOf"], description)
        if "enum" in schema:
            return self._random.choice(schema["enum"])
        if listed := schema.get("type") != "string" and _ONE_OF.search(description):
            return self._random.choice(json.loads(f"[{listed[1]}]"))
        if "const" in schema:
            return schema["const"]
        kind = schema.get("type", "string")
        kind = kind if isinstance(kind, str) else kind[0]
        if kind == "object":
            return self._object(schema)
        if kind == "array":
            count = min(max(schema.get("minItems", 0), 1), schema.get("maxItems", math.inf))
            return [self.value(schema["items"]) for _ in range(count)]
        if kind in ("integer", "number"):
            return self._number(schema)
        return self._random.random() < 0.5 if kind == "boolean" else self._text(schema, description)

    def _either(self, branches: list[Any], description: str) -> Any:
        choices = [each for each in branches if each.get("type") != "null"]
        if not choices or (len(choices) < len(branches) and not self._everything):
            return None
        choice = self._random.choice(choices)
        if "object as JSON text" in choice.get("description", ""):
            objects = [each for each in choices if each["type"] == "object"]
            return json.dumps(self.value(next(e for e in objects if not e.get("properties"))))
        return self.value(choice, description)

    def _object(self, schema: Mapping[str, Any]) -> dict[str, Any]:
        fields, required = schema.get("properties", {}), schema.get("required", ())
        wanted = [name for name in fields if self._everything or name in required]
        values = {name: self.value(fields[name]) for name in wanted}
        if not fields and (extra := schema.get("additionalProperties")):
            values["unlisted"] = self.value({} if extra is True else extra)
        return values

    def _number(self, schema: Mapping[str, Any]) -> float:
        low = schema.get("minimum", schema.get("exclusiveMinimum", 0) + 1)
        high = schema.get("maximum", schema.get("exclusiveMaximum", math.inf) - 1)
        low, step = min(low, high), schema.get("multipleOf", 1)
        steps = range(math.ceil(low / step), math.floor(min(high, low + 99 * step) / step) + 1)
        return self._random.choice(steps) * step if steps else low

    def _text(self, schema: Mapping[str, Any], description: str) -> str:
        if "name of a file that the user has supplied" in description:
            return FILE_NAME
        if as_text := _AS_TEXT.search(description):
            inner = json.loads(as_text[2] or "{}")
            return json.dumps(self.value({"type": as_text[1], "items": {}, **inner}))
        if pattern := schema.get("pattern") or _said(_PATTERN, description):
            return _matching(pattern, schema.get("minLength", 1), schema.get("maxLength", 999))
        if known := _FORMATS.get(schema.get("format") or _said(_FORMAT, description)):
            return known
        text = f"v{self._random.randrange(10**6)}{self._random.choice(_AWKWARD)}z"
        text = text.ljust(schema.get("minLength", 0), "z")[: schema.get("maxLength")]
        self.texts.append(text)
        return text


def _said(sentence: re.Pattern[str], description: str) -> str:
    found = sentence.search(description)
    return found[1] if found else ""


@cache
def _matching(pattern: str, least: int, most: int) -> str:
    printable = strategies.characters(min_codepoint=0x20, max_codepoint=0x7E)
    try:
        return hypothesis.find(
            strategies.from_regex(pattern, alphabet=printable),
            lambda text: max(least, 1) <= len(text) <= most and text.isprintable(),
            settings=hypothesis.settings(database=None, max_examples=2000),
            random=random.Random(0),
        )
    except (errors.NoSuchExample, errors.Unsatisfiable):
        return "no text fits the pattern"
