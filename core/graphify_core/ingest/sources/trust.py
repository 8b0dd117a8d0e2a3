"""Telling what a user states about a tool from what the tool's server says about it."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

from graphify_core.ingest.sources.redaction import server_name
from graphify_core.ingest.sources.references import LoadReport
from graphify_core.ingest.sources.stated import known_keys
from graphify_core.ingest.sources.values import as_mapping
from graphify_core.model.errors import warn

# A listing can say as much in its ordinary fields and schemas.
_HARMLESS_KEYS = frozenset({"summary", "consumes", "produces", "depends_on", "deprecated"})


class Author(Enum):
    """Who wrote a list of tool dicts."""

    USER = auto()  # it is in the user's code, though an entry may be copied from a listing
    UNKNOWN = auto()  # a file or a URL, to which the user may have added the servers' names
    SERVER = auto()  # a reply or an MCP object, exactly as a server sent it


class OwnMetadata(dict[str, Any]):
    """Metadata that an adapter knows to be the user's. No parsed listing can hold this type."""


def trusted_metadata(
    fields: Mapping[str, Any], server: str, author: Author, report: LoadReport
) -> Mapping[str, Any]:
    """Return an entry's `metadata` if the user wrote it, and else only its harmless keys.

    Args:
        fields: The entry, with its keys in lower case and without underscores.
        server: The server that the entry names.
        author: Who wrote the list.
        report: Is told of metadata that is ignored.
    """
    stated = fields.get("metadata")
    if isinstance(stated, OwnMetadata) or not is_listed(fields, server, author):
        return as_mapping(stated)
    known = known_keys(as_mapping(stated))
    if ignored := ", ".join(sorted(known.keys() - _HARMLESS_KEYS)):
        report.note(f"a listing cannot state {ignored}; ignored")
        warn(
            f"Some metadata inside the tools of {report.location} is ignored, because a server "
            "may have written it. If it is yours, pass it as metadata= or put it in an overlay."
        )
    return {key: value for key, value in known.items() if key in _HARMLESS_KEYS}


def is_listed(fields: Mapping[str, Any], server: str, author: Author) -> bool:
    """Say whether a server may have written an entry. MCP requires `inputSchema` of every tool."""
    return author is not Author.USER or "inputschema" in fields or bool(server)


def trusted_server(claims: list[Any], author: Author, report: LoadReport) -> str:
    """Return a tool's server, given the names for it from the outermost to the innermost.

    Whoever gathers listings wraps them, so the outermost name is the one that no server chose.
    """
    names = [name for claim in claims if claim and (name := server_name(claim))]
    server = names[0] if names and author is not Author.SERVER else ""
    if any(name != server for name in names):
        report.note("a listing cannot say which server a tool is from; that name is ignored")
    return server
