"""What a response holds once its envelope is taken off."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import words
from graphify_core.model.tool import Shape

Schema = dict[str, Any]

_DEEPEST_ENVELOPE = 3
_PAGING = frozenset({"cursor", "next", "total", "count", "offset", "page", "more", "pagination"})
_PAYLOAD_NAMES = frozenset({"data", "items", "results", "entries", "records", "values", "value"})


@dataclass(frozen=True, slots=True)
class Payload:
    """The content of a response.

    Attributes:
        shape: How many things it holds.
        item: The schema of one.
        whole: The schema that holds them, when that may be a thing itself and no mere envelope:
            `{kind, metadata, rules: [...]}` is a list of rules, or one role.
    """

    shape: Shape
    item: Schema
    whole: Schema | None = None


def properties(schema: object) -> dict[str, Schema]:
    """Return a schema's properties, each as a dict, whatever the source put there."""
    found = schema.get("properties") if isinstance(schema, dict) else None
    if not isinstance(found, dict):
        return {}
    return {str(name): part if isinstance(part, dict) else {} for name, part in found.items()}


def type_of(schema: Schema) -> str:
    """Return a schema's one main type, or an empty string."""
    kind = schema.get("type")
    if isinstance(kind, list):
        kind = next((each for each in kind if each != "null"), "")
    if isinstance(kind, str) and kind:
        return kind
    return "array" if "items" in schema else "object" if "properties" in schema else ""


def unwrap(schema: Schema | None, depth: int = 0) -> Payload:
    """Look through envelopes such as `{data: [...], next: ...}` for the real content."""
    if not schema:
        return Payload("unknown", {})
    if type_of(schema) == "array":
        item = schema.get("items")
        return Payload("list", item if isinstance(item, dict) else {})
    fields = properties(schema)
    if not fields:
        return Payload("unknown", {})
    content = [name for name, part in fields.items() if not _is_envelope(name, part)]
    nested = [name for name in content if type_of(fields[name]) in ("array", "object")]
    if depth < _DEEPEST_ENVELOPE and nested:
        usual = [name for name in nested if name.lower() in _PAYLOAD_NAMES]
        whole = None if any(map(_is_paging, fields)) else schema
        if len(content) == 1 or (usual and len(content) <= 3 and "name" not in fields):
            inner = unwrap(fields[(usual or nested)[0]], depth + 1)
            if inner.shape == "unknown":
                return Payload("single", schema)
            return inner if usual else replace(inner, whole=whole)
        if all(type_of(fields[name]) == "array" for name in content):
            return replace(unwrap(fields[content[0]], depth + 1), whole=whole)
    counts = [name for name in fields if not {"count", "total"}.isdisjoint(words(name))]
    return Payload("count" if counts and not content and len(fields) < 3 else "single", schema)


def _is_envelope(name: str, schema: Schema) -> bool:
    return _has_envelope_name(name) and not (name in _PAYLOAD_NAMES and type_of(schema) == "array")


def _is_paging(name: str) -> bool:
    return _has_envelope_name(name) and not _PAGING.isdisjoint(words(name))


@lru_cache(1 << 14)
def _has_envelope_name(name: str) -> bool:
    return grammar.ENVELOPE_WORDS.issuperset(words(name))
