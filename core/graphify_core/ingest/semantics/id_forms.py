"""The forms of the ids that a tool takes, from its arguments' patterns, formats and examples."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from pydantic_core import SchemaError, SchemaValidator, core_schema

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import singular, words
from graphify_core.ingest.semantics.response import properties
from graphify_core.model.facts import IdForm
from graphify_core.model.tool import Tool

Matcher = Callable[[str], bool]

_LONGEST_PATTERN = 200
_LONGEST_TEXT = 300
_MOST_FORMS = 8
_SAME_SHAPE = 0.6  # an example `ORD-12` says less about `PAY-7` than about `ORD-7`

_LINK = r"^(?i:https?://|www\.)"
_UUID = r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"
# An id with a prefix: `PROJ-123`, `INC0012345`, `cus_9s6XKzkN`, `i-0abc12de`.
_EXAMPLE = re.compile(
    r"""(?<![\w/.-])(?:(?P<capitals>[A-Z]{1,10})(?P<dash>-|_|(?=\d{4}))\d+
    |(?P<lower>[a-z]{1,6}[_-])(?=[A-Za-z]*\d)[A-Za-z\d]{6,})(?![\w/-])""",
    re.VERBOSE,
)
_INTRODUCTION = re.compile(r"e\.g|\beg\b|example|such as|\blike\b|format", re.IGNORECASE)
_FORM_KEYS = frozenset({"pattern", "format", "examples", "example"})
_HAS_DIGIT = re.compile(r"\d").search


def matcher(pattern: str) -> Matcher | None:
    """Compile a pattern, or return `None` if it is invalid or needs look-around.

    Patterns come from untrusted catalogs, so they run on pydantic's linear-time engine.
    """
    try:
        schema = core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
        return SchemaValidator(schema).isinstance_python
    except (SchemaError, UnicodeError):
        return None


def id_forms(tool: Tool, resource: str) -> tuple[IdForm, ...]:
    """Return the forms of a tool's arguments, each with the entity that it identifies."""
    found = [
        IdForm(pattern, _entity(name) or resource.rpartition("_")[2], certainty)
        for name, schema in properties(tool.parameters).items()
        if _is_id_field(name) or not _FORM_KEYS.isdisjoint(schema)
        for pattern, certainty in _patterns(name, schema)
    ]
    required = tool.parameters.get("required")
    if required in (["url"], ["urls"], ["uri"], ["link"]):  # it opens whatever link it is given
        found.append(IdForm(_LINK, "", 1.0))
    return tuple(dict.fromkeys(found))[:_MOST_FORMS] if found else ()


@lru_cache(maxsize=1 << 12)
def _is_id_field(name: str) -> bool:
    return not grammar.IDENTIFIER_WORDS.isdisjoint(map(singular, words(name)))


def _entity(field_name: str) -> str:
    nouns = [word for word in words(field_name) if singular(word) not in grammar.IDENTIFIER_WORDS]
    nouns = [word for word in nouns if word not in grammar.STOP_WORDS]
    return singular(nouns[-1]) if nouns else ""


def _patterns(name: str, schema: Mapping[str, Any]) -> Iterator[tuple[str, float]]:
    pattern, text = schema.get("pattern"), schema.get("description")
    if isinstance(pattern, str) and len(pattern) <= _LONGEST_PATTERN:
        yield f"^(?:{pattern})$" if pattern[:1] != "^" else pattern, 1.0
        return
    if schema.get("format") == "uuid":
        yield _UUID, _SAME_SHAPE
    examples = str(schema.get("examples") or schema.get("example") or "")[:_LONGEST_TEXT]
    text = text if isinstance(text, str) and _HAS_DIGIT(text) else ""
    # Other arguments quote ids too, as a query does; and "format ISO-8601" is no example.
    if (lead := _INTRODUCTION.search(text)) and _is_id_field(name):
        examples += " " + text[lead.end() : lead.end() + _LONGEST_TEXT]
    yield from patterns_like(examples)


def patterns_like(text: str) -> Iterator[tuple[str, float]]:
    """Yield patterns for the ids in a text, the narrowest first, each with its certainty."""
    for example in _EXAMPLE.finditer(text):
        if example["lower"]:
            yield rf"^{example['lower']}[A-Za-z0-9]*[0-9A-Z][A-Za-z0-9]*$", 1.0
        else:
            yield rf"^(?i:{example['capitals']}){example['dash']}[0-9]+$", 1.0
            yield rf"^[A-Z][A-Z0-9]*[A-Z]{example['dash']}[0-9]+$", _SAME_SHAPE
