"""Deriving whatever the user left unstated about a tool."""

from dataclasses import replace

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import is_plural
from graphify_core.ingest.semantics import contract
from graphify_core.ingest.semantics.action import base_action, result_shape
from graphify_core.ingest.semantics.resource import (
    module,
    naming_words,
    path_module,
    primary_resource,
)
from graphify_core.ingest.semantics.response import Payload, unwrap
from graphify_core.ingest.semantics.wording import Wording
from graphify_core.model.facts import Facts
from graphify_core.model.tool import ContractField, Shape, Tool


def derive(tool: Tool, wording: Wording) -> Facts:
    """Return a tool's facts: those that are stated, and the rest derived from its wording."""
    metadata, stated = tool.metadata, tool.metadata.ai_metadata
    payload = unwrap(tool.output_schema)
    action = stated.canonical_action or base_action(tool, wording)
    shape = stated.result_shape or result_shape(action, wording, payload)
    if not stated.canonical_action and action in ("read", "unknown") and shape in ("list", "count"):
        action = "search"
    resource = stated.primary_resource
    if resource is None:
        resource = primary_resource(wording)
    if shape == "single" and payload.shape == "list" and payload.whole:
        payload = Payload("single", payload.whole)
    consumes = produces = None
    if fields := metadata.api_contract:
        consumes = _with_entities(fields.consumes, resource)
        produces = _with_entities(fields.produces, resource)
    operation = metadata.openapi
    return Facts(
        name=tool.name,
        safe_name=tool.safe_name,
        action=action,
        resource=resource,
        shape=shape,
        module=module(tool, wording) if metadata.module is None else metadata.module,
        consumes=consumes or contract.consumes(tool, wording, resource),
        produces=produces or contract.produces(payload, action, resource),
        many=_handles_many(shape, wording),
        deprecated=tool.deprecated,
        depends_on=tool.depends_on,
        path=operation.path if operation else None,
        path_module=(operation.path_module or path_module(wording)) if operation else "",
    )


def _with_entities(fields: tuple[ContractField, ...], owner: str) -> tuple[ContractField, ...]:
    """Fill in what each stated id field identifies, unless that was stated too."""
    return tuple(
        replace(field, entity=field.entity or contract.entity_of(field.field_name, owner))
        for field in fields
    )


def _handles_many(shape: Shape, wording: Wording) -> bool:
    if shape != "mutation":
        return shape in ("list", "count")
    if not grammar.BULK_WORDS.isdisjoint(wording.name):
        return True
    titles = [wording.headline[:4]]
    # A name made from a path is plural whatever the tool does, so then only the summary counts.
    if wording.name[:1] != (wording.method.lower(),):
        titles.append(wording.name)
    return any(is_plural(word) for title in titles for word in naming_words(title)[1:][-1:])
