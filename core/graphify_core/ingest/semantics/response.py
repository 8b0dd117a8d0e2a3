"""The content of a response, without an envelope such as paging fields."""

from functools import lru_cache
from typing import Any, NamedTuple

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import words
from graphify_core.model.tool import Shape

Schema = dict[str, Any]

_DEEPEST_ENVELOPE = 3
_MOST_FIELDS_BESIDE_PAYLOAD = 2
_MOST_FIELDS_OF_COUNT = 2


class Payload(NamedTuple):
    """The content of a response.

    Attributes:
        shape: Whether it is one entity, a list or a count.
        item: The schema of one entity.
        whole: The schema around the content, when that may itself be the entity and not an
            envelope: `{kind, metadata, rules: [...]}` is either a list of rules or one role.
    """

    shape: Shape
    item: Schema
    whole: Schema | None = None


def properties(schema: object) -> dict[str, Schema]:
    """Return a schema's properties, each as a dict. Do not change the result: it is not a copy."""
    found = schema.get("properties") if isinstance(schema, dict) else None
    if not isinstance(found, dict):
        return {}
    for name, part in found.items():
        if not (isinstance(name, str) and isinstance(part, dict)):
            return {str(key): each if isinstance(each, dict) else {} for key, each in found.items()}
    return found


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
    content = {name: type_of(part) for name, part in fields.items() if not _is_envelope(name, part)}
    if not content:
        return Payload("count" if _is_count(fields) else "single", schema)
    inner = _nested_payload(schema, fields, content, depth) if depth < _DEEPEST_ENVELOPE else None
    return inner or Payload("single", schema)


def _nested_payload(
    schema: Schema, fields: dict[str, Schema], content: dict[str, str], depth: int
) -> Payload | None:
    """Return what the one field that holds the content holds, or `None` if no field does.

    `content` has the type of each field that is not part of an envelope.
    """
    nested = [name for name, kind in content.items() if kind in ("array", "object")]
    if not nested:
        return None
    usual = _usual_payload_field(fields, nested, len(content))
    is_only_arrays = set(content.values()) == {"array"}
    if not (usual or len(content) == 1 or is_only_arrays):
        return None
    inner = unwrap(fields[usual or nested[0]], depth + 1)
    if inner.shape == "unknown":
        return None
    if usual:
        return inner
    return Payload(inner.shape, inner.item, None if any(map(_is_paging, fields)) else schema)


def _usual_payload_field(fields: dict[str, Schema], nested: list[str], content_size: int) -> str:
    """Return a field with a name such as `data`, unless the object around it is an entity."""
    has_name = content_size > 1 and not grammar.NAME_FIELDS.isdisjoint(fields)
    if has_name or content_size > 1 + _MOST_FIELDS_BESIDE_PAYLOAD:
        return ""
    return next((name for name in nested if name.lower() in grammar.PAYLOAD_FIELDS), "")


def _is_count(fields: dict[str, Schema]) -> bool:
    has_total = any(not grammar.TOTAL_WORDS.isdisjoint(words(name)) for name in fields)
    return has_total and len(fields) <= _MOST_FIELDS_OF_COUNT


def _is_envelope(name: str, schema: Schema) -> bool:
    if not _has_envelope_name(name):
        return False
    return not (name in grammar.PAYLOAD_FIELDS and type_of(schema) == "array")


def _is_paging(name: str) -> bool:
    return _has_envelope_name(name) and not grammar.PAGING_WORDS.isdisjoint(words(name))


@lru_cache(1 << 14)
def _has_envelope_name(name: str) -> bool:
    return grammar.ENVELOPE_WORDS.issuperset(words(name))
