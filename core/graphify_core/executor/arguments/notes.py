"""Keywords that a provider would refuse or drop, as sentences in a description."""

from typing import Any

from graphify_core.executor.arguments.alternatives import Schema
from graphify_core.executor.styles import to_json
from graphify_core.ingest.sources.values import as_list, shorten

_CHOICES_CHARS = 1_000


def described(schema: Schema, *sentences: str) -> dict[str, Any]:
    """Return a schema with some sentences put before its own description."""
    texts = [each for each in (*sentences, schema.get("description")) if each]
    ended = [text if text.endswith((".", "…", "!", "?")) else f"{text}." for text in texts[:-1]]
    description = " ".join([*ended, *texts[-1:]])
    return {**schema, "description": description} if description else dict(schema)


def notes_of(schema: Schema) -> list[str]:
    """Return a schema's description and its example."""
    examples = [f"Example: {to_json(each)}" for each in as_list(schema.get("examples"))[:1]]
    return [str(schema.get("description") or ""), *examples]


def choices_note(choices: list[Any]) -> str:
    """List the values of an enum."""
    return shorten(f"One of: {', '.join(map(to_json, choices))}", _CHOICES_CHARS)
