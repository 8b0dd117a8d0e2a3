"""Reading the tools of a version 1 collection.

That format stored derived metadata in the same fields as stated metadata, and dropped each tool's
output schema. Here a value counts as derived when deriving it again gives it back. Every other
value is kept as stated, so a tool has the same facts after the migration as before.
"""

from typing import Any

from graphify_core.ingest.semantics import derive
from graphify_core.ingest.semantics.contract import returned_fields
from graphify_core.ingest.semantics.wording import read_wording
from graphify_core.model.tool import Tool

# Each value that may have been derived: its group in the metadata, its key, and "not stated".
_DERIVABLE = (
    ("api_contract", "produces", ()),
    ("api_contract", "consumes", ()),
    ("ai_metadata", "primary_resource", None),
    ("ai_metadata", "result_shape", None),
    ("ai_metadata", "canonical_action", None),
    ("openapi", "path_module", ""),
    (None, "module", None),
)


def migrate_tool(tool: Tool) -> Tool:
    """Return a version 1 tool with its derived metadata cleared."""
    wording = read_wording(tool)
    facts = derive(tool, wording)
    stated = tool.model_copy(update={"output_schema": tool.output_schema or _outline(tool)})
    if derive(stated, wording) != facts:
        stated = tool
    for group, key, nothing in _DERIVABLE:
        changes: dict[str, Any] = {key: nothing}
        if group is not None:
            if (values := getattr(stated.metadata, group)) is None:
                continue
            changes = {group: values.model_copy(update=changes)}
        trial = stated.model_copy(update={"metadata": stated.metadata.model_copy(update=changes)})
        if derive(trial, wording) == facts:
            stated = trial
    return stated


def _outline(tool: Tool) -> dict[str, Any] | None:
    """Return an output schema that has the tool's fields and shape."""
    fields = {field.field_name: {"type": field.field_type} for field in returned_fields(tool)}
    item = {"properties": fields} if fields else None
    return {"type": "array", "items": item} if tool.shape == "list" else item
