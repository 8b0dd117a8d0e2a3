"""Deriving whatever the user left unstated about a tool."""

from dataclasses import replace

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import is_plural
from graphify_core.ingest.semantics import contract
from graphify_core.ingest.semantics.action import base_action, other_actions, result_shape
from graphify_core.ingest.semantics.id_forms import id_forms
from graphify_core.ingest.semantics.resource import (
    module,
    naming_words,
    path_module,
    primary_resource,
)
from graphify_core.ingest.semantics.response import Payload, unwrap
from graphify_core.ingest.semantics.wording import Wording
from graphify_core.model.facts import Facts
from graphify_core.model.tool import Action, ContractField, Shape, Tool


def derive(tool: Tool, wording: Wording) -> Facts:
    """Return a tool's facts: those that are stated, and the rest derived from its wording."""
    metadata, payload = tool.metadata, unwrap(tool.output_schema)
    action, shape = _action_and_shape(tool, wording, payload)
    resource = metadata.ai_metadata.primary_resource
    if resource is None:
        resource = primary_resource(wording)
    if shape == "single" and payload.shape == "list" and payload.whole:
        payload = Payload("single", payload.whole)
    stated = metadata.api_contract
    consumes = _with_entities(stated.consumes, resource) if stated else ()
    consumes = consumes or contract.consumes(tool, wording, resource)
    produces = _with_entities(stated.produces, resource) if stated else ()
    operation = metadata.openapi
    return Facts(
        name=tool.name,
        safe_name=tool.safe_name,
        action=action,
        resource=resource,
        shape=shape,
        module=module(tool, wording) if metadata.module is None else metadata.module,
        consumes=consumes,
        produces=produces or contract.produces(payload, action, resource),
        many=_handles_many(shape, wording),
        ids_taken=_ids_taken(consumes),
        deprecated=tool.deprecated,
        depends_on=tool.depends_on,
        path=operation.path if operation else None,
        path_module=(operation.path_module or path_module(wording)) if operation else "",
        server=tool.server,
        prefix="" if operation else _prefix(wording),
        id_forms=id_forms(tool, resource),
        other_actions=() if metadata.ai_metadata.canonical_action else other_actions(tool, action),
        has_examples=bool(metadata.keywords or metadata.examples),
    )


def _prefix(wording: Wording) -> str:
    first = wording.name[0] if len(wording.name) > 1 else ""
    is_ordinary = first in grammar.VERBS or first in grammar.MODIFIERS or is_plural(first)
    return "" if is_ordinary or first in grammar.STOP_WORDS else first


def _action_and_shape(tool: Tool, wording: Wording, payload: Payload) -> tuple[Action, Shape]:
    stated = tool.metadata.ai_metadata
    action = stated.canonical_action or base_action(tool, wording)
    shape = stated.result_shape or result_shape(action, wording, payload)
    reads_many = action in ("read", "unknown") and shape in ("list", "count")
    return ("search" if reads_many and not stated.canonical_action else action), shape


def _ids_taken(consumes: tuple[ContractField, ...]) -> int:
    ids = [field for field in consumes if field.required and contract.is_opaque(field.field_name)]
    return min([2 if field.field_type == "array" else 1 for field in ids]) if ids else 0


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
