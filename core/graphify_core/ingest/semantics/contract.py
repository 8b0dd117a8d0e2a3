"""The fields that a tool consumes and produces, and the entities that they identify."""

from functools import lru_cache

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import singular, words
from graphify_core.ingest.semantics.response import Payload, properties, type_of
from graphify_core.ingest.semantics.wording import Wording
from graphify_core.model.tool import Action, ContractField, Tool

_MOST_PRODUCED = 40
_READABLE = grammar.READABLE_WORDS.union(*grammar.VALUE_FIELDS.values()) - grammar.OPAQUE_ID_WORDS

_field = lru_cache(1 << 16)(ContractField)  # large catalogs repeat the same few fields


@lru_cache(1 << 16)
def is_opaque(field_name: str) -> bool:
    """Say whether a field holds an id, which another tool may have to supply."""
    return not grammar.OPAQUE_ID_WORDS.isdisjoint(words(field_name)[-1:])


@lru_cache(1 << 16)
def is_readable(field_name: str) -> bool:
    """Say whether a field holds what people know by heart, such as a name, a date or an address."""
    last = "".join(words(field_name)[-1:])
    return last in _READABLE or last.endswith("name")


def entity_of(field_name: str, owner: str) -> str:
    """Return the entity that an id field identifies; a bare `id` identifies its `owner`."""
    return (_entity_in_name(field_name) or owner) if is_opaque(field_name) else ""


@lru_cache(1 << 16)
def _entity_in_name(field_name: str) -> str:
    return "_".join(map(singular, words(field_name)[:-1]))


def consumes(tool: Tool, wording: Wording, resource: str) -> tuple[ContractField, ...]:
    """Return a tool's arguments as contract fields."""
    required = tool.parameters.get("required")
    required = required if isinstance(required, list) else []
    in_path = _path_entities(tool, wording) if wording.path else {}
    fields = []
    for name, part in properties(tool.parameters).items():
        entity = in_path.get(name) or entity_of(name, resource)
        fields.append(_field(name, type_of(part), name in required, entity))
    return tuple(fields)


def _path_entities(tool: Tool, wording: Wording) -> dict[str, str]:
    """Return the entity of each path argument: from its name, or else the collection before it."""
    if not tool.metadata.openapi:
        return {}
    names = {
        argument.wire_name or argument.name: argument.name
        for argument in tool.metadata.openapi.arguments
        if argument.location == "path"
    }
    entities = {}
    collection = ""
    for segment in wording.path:
        collection = "_".join(map(singular, segment.words)) or collection
        if segment.parameter:
            own = [
                word for word in words(segment.parameter) if word not in grammar.IDENTIFIER_WORDS
            ]
            entity = "_".join(map(singular, own)) or collection
            if entity.rpartition("_")[0] == collection and not is_readable(entity):
                entity = collection or entity  # `/tasks/{task_gid}`
            entities[names.get(segment.parameter, segment.parameter)] = entity
    return entities


def returned_fields(tool: Tool) -> tuple[ContractField, ...]:
    """Return what a tool is known to produce, without the placeholder for a missing schema."""
    placeholder = _field(tool.resource, "", False, tool.resource)
    return () if tool.contract.produces == (placeholder,) else tool.contract.produces


def produces(payload: Payload, action: Action, resource: str) -> tuple[ContractField, ...]:
    """Return the fields of a tool's result; with no schema, the result is its resource."""
    fields = properties(payload.item)
    if not fields:
        returns = resource and action in ("search", "read", "create")
        return (_field(resource, "", False, resource),) if returns else ()
    title = payload.item.get("title")
    owner = resource or ("_".join(words(title)) if isinstance(title, str) else "")
    ids_first = sorted(fields, key=is_opaque, reverse=True)[:_MOST_PRODUCED]
    return tuple(
        [_field(name, type_of(fields[name]), False, entity_of(name, owner)) for name in ids_first]
    )
