"""Choosing among the media types that an operation declares."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from graphify_core.ingest.sources.keywords import types_of
from graphify_core.ingest.sources.references import Resolver
from graphify_core.ingest.sources.values import as_names
from graphify_core.model.operation import (
    FORM,
    JSON,
    JSON_PATCH,
    MERGE_PATCH,
    MULTIPART,
    bare_type,
    is_json,
)

# One media type without wildcards, which can be written into a header.
_CONCRETE = re.compile(r"[\w.+-]{1,50}/[\w.+-]{1,100}( ?;[ -+\--~]{1,100})?", re.ASCII)
_MOST_ACCEPTED = 5


def preferred_type(media_types: Iterable[Any]) -> str:
    """Choose the media type that is easiest to write from a model's JSON."""
    return min(as_names(list(media_types)), key=_rank, default="")


def _rank(media_type: str) -> int:
    bare = bare_type(media_type)
    in_order = (
        bare == JSON,
        bare == MERGE_PATCH,
        is_json(bare) and bare != JSON_PATCH,
        bare == JSON_PATCH,
        bare == FORM,
        bare == MULTIPART,
        "*" in bare,
    )
    return in_order.index(True) if any(in_order) else len(in_order)


def body_type(content: Mapping[str, Any], resolver: Resolver) -> str:
    """Choose the media type of a request body.

    Swagger 2 gives all the types one schema. An array is then a JSON Patch, not a merge patch.
    """
    chosen = preferred_type(content)
    patches = [name for name in as_names(list(content)) if bare_type(name) == JSON_PATCH]
    if patches and bare_type(chosen) != JSON:
        schema = resolver.merged(resolver.mapping(content.get(chosen)).get("schema"))
        if "array" in types_of(schema):
            return patches[0]
    return chosen


def concrete_types(declared: Iterable[str]) -> list[str]:
    """Return the media types that can be named in a header."""
    return [name for name in dict.fromkeys(declared) if _CONCRETE.fullmatch(name)]


def accept_header(declared: Iterable[str]) -> str:
    """Return the `Accept` header for an operation's response types, asking for JSON if it can."""
    concrete = concrete_types(declared)
    chosen = preferred_type(concrete)
    if chosen.lower() == JSON:
        # Many descriptions declare JSON for every operation, even for a download.
        return f"{JSON}, */*;q=0.1"
    return chosen if is_json(chosen) else ", ".join(concrete[:_MOST_ACCEPTED])
