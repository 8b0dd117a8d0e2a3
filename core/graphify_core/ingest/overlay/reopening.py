"""Clearing what was derived about a tool, so that a correction reaches what depends on it.

A saved collection does not mark which of its values were stated. A value counts as derived when
deriving it again gives it back.
"""

from typing import Any

from graphify_core.ingest.semantics import derive
from graphify_core.ingest.semantics.contract import returned_fields
from graphify_core.ingest.semantics.wording import read_wording
from graphify_core.model.tool import Tool

_DERIVED = (
    ("api_contract", "produces", ()),
    ("api_contract", "consumes", ()),
    ("ai_metadata", "primary_resource", None),
    ("ai_metadata", "result_shape", None),
    ("ai_metadata", "canonical_action", None),
)


def reopened(tool: Tool) -> Tool:
    """Return a tool of a graph as its source gave it, as nearly as can be told."""
    wording = read_wording(tool)
    if derive(tool, wording) != tool:
        return tool  # it is fresh from its source
    opened = tool.model_copy(update={"output_schema": _outline(tool)})
    for group, key, nothing in _DERIVED:
        cleared = getattr(opened.metadata, group).model_copy(update={key: nothing})
        metadata = opened.metadata.model_copy(update={group: cleared})
        trial = opened.model_copy(update={"metadata": metadata})
        if derive(trial, wording) == tool:
            opened = trial
    return opened


def _outline(tool: Tool) -> dict[str, Any] | None:
    """Return a response schema with the tool's fields and shape."""
    fields = {field.field_name: {"type": field.field_type} for field in returned_fields(tool)}
    item = {"properties": fields} if fields else None
    return {"type": "array", "items": item} if tool.shape == "list" else item
