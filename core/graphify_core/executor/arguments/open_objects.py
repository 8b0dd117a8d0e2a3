"""Objects that list some fields and allow others, which neither Gemini nor strict mode can say."""

from typing import Any

from graphify_core.executor.arguments.alternatives import Schema
from graphify_core.ingest.sources.keywords import is_open
from graphify_core.ingest.sources.values import as_mapping

# The field that holds, as an object, the fields that are not listed.
EXTRA_FIELDS = "additional_properties"


def extra_fields(option: Schema) -> dict[str, Any]:
    """Return the schema of `EXTRA_FIELDS` for an open object."""
    return {
        "type": "object",
        "description": "Any further fields.",
        "additionalProperties": option.get("additionalProperties", True),
    }


def fields_of(option: Schema) -> dict[str, Any]:
    """Return an object's listed fields, with `EXTRA_FIELDS` if it allows others too."""
    fields = dict(as_mapping(option.get("properties")))
    if fields and is_open(option):
        fields.setdefault(EXTRA_FIELDS, extra_fields(option))
    return fields
