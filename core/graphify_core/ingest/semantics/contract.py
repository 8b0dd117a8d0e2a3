"""The fields that a tool consumes and produces, and the things that they identify."""

from functools import lru_cache
from itertools import islice

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import singular, words
from graphify_core.ingest.semantics.response import Payload, properties, type_of
from graphify_core.ingest.semantics.wording import Wording
from graphify_core.model.tool import Action, ContractField, Tool

# Endings of a field whose value people seldom know by heart, so that it is looked up.
_OPAQUE = frozenset({"id", "ids", "uuid", "guid", "identifier", "number", "index", "sha", "arn"})
_MOST_PRODUCED = 40

_field = lru_cache(1 << 16)(ContractField)  # large catalogs repeat the same few fields


@lru_cache(1 << 16)
def is_opaque(field_name: str) -> bool:
    """Say whether a field holds an id, which another tool may have to supply."""
    return not _OPAQUE.isdisjoint(words(field_name)[-1:])


@lru_cache(1 << 16)
def entity_of(field_name: str, owner: str) -> str:
    """Return what an id field identifies; a bare `id` identifies its `owner`."""
    if not is_opaque(field_name):
        return ""
    return "_".join(map(singular, words(field_name)[:-1])) or owner


def consumes(tool: Tool, wording: Wording, resource: str) -> tuple[ContractField, ...]:
    """Return a tool's arguments as contract fields."""
    required = tool.parameters.get("required")
    required = required if isinstance(required, list) else []
    in_path = _path_entities(tool, wording)
    return tuple(
        _field(
            name, type_of(part), name in required, in_path.get(name) or entity_of(name, resource)
        )
        for name, part in properties(tool.parameters).items()
    )


def _path_entities(tool: Tool, wording: Wording) -> dict[str, str]:
    if not tool.metadata.openapi:
        return {}
    names = {
        argument.wire_name or argument.name: argument.name
        for argument in tool.metadata.openapi.arguments
        if argument.location == "path"
    }
    entities = {}
    collection = ""
    for step in wording.path:
        collection = "_".join(map(singular, step.words)) or collection
        if step.parameter:
            own = [word for word in words(step.parameter) if word not in grammar.IDENTIFIER_WORDS]
            entity = "_".join(map(singular, own)) or collection
            entities[names.get(step.parameter, step.parameter)] = entity
    return entities


def returned_fields(tool: Tool) -> tuple[ContractField, ...]:
    """Return what a tool is known to produce, without the stand-in for a missing schema."""
    stand_in = _field(tool.resource, "", False, tool.resource)
    return () if tool.contract.produces == (stand_in,) else tool.contract.produces


def produces(payload: Payload, action: Action, resource: str) -> tuple[ContractField, ...]:
    """Return the fields of a tool's result; with no schema, the result is its resource."""
    fields = properties(payload.item)
    if not fields:
        returns = resource and action in ("search", "read", "create")
        return (_field(resource, "", False, resource),) if returns else ()
    title = payload.item.get("title")
    owner = resource or ("_".join(words(title)) if isinstance(title, str) else "")
    ids_first = sorted(fields, key=lambda name: not is_opaque(name))
    return tuple(
        _field(name, type_of(fields[name]), False, entity_of(name, owner))
        for name in islice(ids_first, _MOST_PRODUCED)
    )
