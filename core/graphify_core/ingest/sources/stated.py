"""Metadata that a user states about a tool, which wins over anything derived."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from typing import Any, get_args

from graphify_core.ingest.sources.values import as_flag, as_name, plain_text
from graphify_core.model.collection import Statements
from graphify_core.model.errors import ArgumentError, did_you_mean
from graphify_core.model.tool import (
    GENERATED_KEYS,
    Action,
    ApiContract,
    ContractField,
    Shape,
    Tool,
    ToolMetadata,
)

_GROUPS = ("ai_metadata", "openapi", "api_contract")
_SYNONYMS = {"path_module": "module", "one_line_summary": "summary"}


def _text(value: Any) -> str:
    if not as_name(value):
        raise ValueError("must be a non-empty string.")
    return as_name(value)


def _items(value: Any) -> list[Any]:
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=str)
    return list(value) if isinstance(value, (list, tuple)) else [value]


def _texts(value: Any) -> tuple[str, ...]:
    names = [as_name(item) for item in _items(value)]
    if not all(names):
        raise ValueError("must be a list of non-empty strings.")
    return tuple(dict.fromkeys(names))


def _one_of(choices: tuple[str, ...]) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        word = as_name(getattr(value, "value", value)).lower()
        if word not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}.{did_you_mean(word, choices)}")
        return word

    return read


def _flag(value: Any) -> bool:
    if not (as_flag(value) or str(value).lower() in ("false", "no", "off")):
        raise ValueError("must be true or false.")
    return as_flag(value)


def _field(item: Any, required: bool) -> ContractField:
    given = asdict(item) if isinstance(item, ContractField) else item
    given = given if isinstance(given, Mapping) else {"field_name": item}
    name = as_name(given.get("field_name", given.get("name")))
    if not name:
        raise ValueError("must be a list of field names, or of objects with a field_name.")
    kind = as_name(given.get("field_type", given.get("type")))
    is_required = as_flag(given.get("required", required))
    return ContractField(name, kind, is_required, as_name(given.get("entity")))


_READERS: dict[str, Callable[[Any], Any]] = {
    "canonical_action": _one_of(get_args(Action)),
    "primary_resource": _text,
    "result_shape": _one_of(get_args(Shape)),
    "module": _text,
    "consumes": lambda value: tuple(_field(item, True) for item in _items(value)),
    "produces": lambda value: tuple(_field(item, False) for item in _items(value)),
    "aliases": _texts,
    "keywords": _texts,
    "examples": _texts,
    "generated": _texts,
    "depends_on": _texts,
    "summary": lambda value: plain_text(_text(value)),
    "deprecated": _flag,
}


def with_metadata(tool: Tool, stated: Mapping[str, Any]) -> Tool:
    """Return a tool with stated metadata applied. The keys may be flat or nested.

    Raises:
        ArgumentError: A key or a value is unknown.
    """

    def refuse(problem: str) -> None:
        raise ArgumentError(f"The metadata of {tool.name!r}: {problem}")

    if isinstance(stated, ToolMetadata):
        stated = stated.model_dump(exclude={"openapi"}, exclude_defaults=True)
    if not isinstance(stated, Mapping):
        refuse("give a mapping, such as {'canonical_action': 'delete'}.")
    return apply_metadata(tool, stated, on_bad_value=refuse, on_unknown_key=refuse)


def as_statements(given: Mapping[str, Any] | None) -> Statements:
    """Copy stated metadata as JSON data, so that it can be saved and applied to later tools."""

    def plain(value: Any) -> Any:
        if isinstance(value, ToolMetadata):
            value = value.model_dump(exclude={"openapi"}, exclude_defaults=True)
        if isinstance(value, Mapping):
            return {str(key): plain(item) for key, item in value.items()}
        if isinstance(value, (list, tuple, set, frozenset)):
            return list(map(plain, _items(value)))
        return asdict(value) if isinstance(value, ContractField) else getattr(value, "value", value)

    return {name: plain(stated) for name, stated in (given or {}).items()}


def apply_metadata(
    tool: Tool,
    stated: Mapping[str, Any],
    *,
    on_bad_value: Callable[[str], None],
    on_unknown_key: Callable[[str], None] | None = None,
) -> Tool:
    """Return a tool with the known keys of some metadata applied. Other keys are dropped."""
    values: dict[str, Any] = {}
    for key, value in _flatten(stated):
        if key not in _READERS:
            if on_unknown_key:
                on_unknown_key(_unknown(key))
        elif value is not None:
            try:
                values[key] = _READERS[key](value)
            except ValueError as error:
                on_bad_value(f"{key} {error}")
    return _updated(tool, values) if values else tool


def known_keys(stated: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of a tool's own metadata that state something, without the user's other keys."""
    return {key: value for key, value in _flatten(stated) if key in _READERS}


def emptied_keys(stated: Mapping[str, Any]) -> set[str]:
    """Return the keys that some metadata sets to an empty list."""
    return {key for key, value in _flatten(stated) if not _items(value)}


def _unknown(key: str) -> str:
    if key in _GROUPS:
        return f"{key} must be a mapping."
    hint = did_you_mean(key, [*_READERS, *_SYNONYMS, *_GROUPS])
    return f"{key!r} is not a known key." + (hint or f" The keys are {', '.join(_READERS)}.")


def _flatten(stated: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the nested keys first, so that a flat key overrides a nested one."""
    flat = {_spelling(key): value for key, value in stated.items()}
    for group in _GROUPS:
        if isinstance(flat.get(group) or {}, Mapping):
            yield from ((_spelling(k), v) for k, v in (flat.pop(group, None) or {}).items())
    yield from flat.items()


def _spelling(key: Any) -> str:
    word = str(key).strip().lower().replace("-", "_")
    return _SYNONYMS.get(word, word)


def _updated(tool: Tool, values: dict[str, Any]) -> Tool:
    def only(*keys: str) -> dict[str, Any]:
        return {key: values[key] for key in keys if key in values}

    old = tool.metadata
    changes = only("module", "aliases")
    if texts := only(*GENERATED_KEYS, "generated"):
        changes |= _replaced_texts(old, texts)
    if semantics := only("canonical_action", "primary_resource", "result_shape"):
        changes["ai_metadata"] = old.ai_metadata.model_copy(update=semantics)
    if contract := only("consumes", "produces"):
        changes["api_contract"] = (old.api_contract or ApiContract()).model_copy(update=contract)
    metadata = old.model_copy(update=changes)
    return tool.model_copy(
        update=only("depends_on", "summary", "deprecated") | {"metadata": metadata}
    )


def _replaced_texts(old: ToolMetadata, texts: Mapping[str, tuple[str, ...]]) -> dict[str, Any]:
    """Replace keywords or examples. A generated text that the user also states becomes theirs."""
    stated = {text for key in GENERATED_KEYS for text in texts.get(key, ())}
    adopted = stated.intersection(old.generated)
    lists = {
        key: texts.get(key, tuple(text for text in getattr(old, key) if text not in adopted))
        for key in GENERATED_KEYS
    }
    marked = set(texts.get("generated", set(old.generated) - adopted))
    return lists | {"generated": tuple(t for each in lists.values() for t in each if t in marked)}
