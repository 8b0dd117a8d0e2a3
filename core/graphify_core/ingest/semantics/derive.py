"""Fill in whatever the user left unstated about a tool."""

from dataclasses import replace

from graphify_core.ingest.semantics import contract, resource
from graphify_core.ingest.semantics.action import base_action, result_shape
from graphify_core.ingest.semantics.response import Payload, unwrap
from graphify_core.ingest.semantics.wording import Wording
from graphify_core.model.tool import AiMetadata, ApiContract, ContractField, Tool


def derive(tool: Tool, wording: Wording) -> Tool:
    """Return the tool with action, resource, shape, module and contract all set."""
    metadata, stated = tool.metadata, tool.metadata.ai_metadata
    payload = unwrap(tool.output_schema)
    action = stated.canonical_action or base_action(tool, wording)
    shape = stated.result_shape or result_shape(action, wording, payload)
    if not stated.canonical_action and action in ("read", "unknown") and shape in ("list", "count"):
        action = "search"
    thing = stated.primary_resource
    thing = resource.primary_resource(wording) if thing is None else thing

    if shape == "single" and payload.shape == "list" and payload.whole:
        payload = Payload("single", payload.whole)
    known = metadata.api_contract or _NO_CONTRACT
    fields = ApiContract.model_construct(
        consumes=_identified(known.consumes, thing) or contract.consumes(tool, wording, thing),
        produces=_identified(known.produces, thing) or contract.produces(payload, action, thing),
    )
    operation = metadata.openapi
    if operation and not operation.path_module:
        operation = operation.model_copy(update={"path_module": resource.path_module(wording)})
    filled = {
        "ai_metadata": AiMetadata(
            canonical_action=action, primary_resource=thing, result_shape=shape
        ),
        "module": resource.module(tool, wording) if metadata.module is None else metadata.module,
        "api_contract": fields,
        "openapi": operation,
    }
    return tool.model_copy(
        update={"metadata": metadata.model_copy(update=filled), "output_schema": None}
    )


_NO_CONTRACT = ApiContract()


def _identified(fields: tuple[ContractField, ...], owner: str) -> tuple[ContractField, ...]:
    return tuple(
        field
        if field.entity
        else replace(field, entity=contract.entity_of(field.field_name, owner))
        for field in fields
    )
