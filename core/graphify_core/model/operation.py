"""The HTTP side of a tool that came from an OpenAPI operation."""

import re
from dataclasses import dataclass
from typing import Literal

from graphify_core.model.base import Model

Location = Literal["path", "query", "querystring", "header", "cookie", "body", "whole_body"]

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"

_CLIENT_HEADER = re.compile(
    r"accept|content-(type|length)|transfer-encoding|connection|host|cookie|(x-)?token"
    r"|forwarded|x-forwarded-.*|x-(http-)?method(-override)?|x-(original|rewrite)-ur[il]"
    r"|(.*-)?(auth|authorization|authentication|secret|(api|auth|subscription)-?key"
    r"|(api|auth|access|private|security|session|bearer)-?token)"
)


def is_client_header(name: str) -> bool:
    """Tell whether a header carries credentials, framing or routing, which no model may set."""
    return _CLIENT_HEADER.fullmatch(name.lower().replace("_", "-")) is not None


def bare_type(media_type: str) -> str:
    """Return a media type in lower case, without its parameters."""
    return media_type.partition(";")[0].strip().lower()


@dataclass(frozen=True, slots=True)
class Argument:
    """Where one property of `Tool.parameters` goes in the HTTP request.

    Attributes:
        name: The property that the model fills in; unique within the tool.
        location: `body` is one field of the body; `whole_body` is the body itself.
        wire_name: The name in the request, when it differs from `name`.
        style: The OpenAPI serialisation style, when it is not the location's default.
            A form field has one whenever its `encoding` asks for a style.
            Swagger 2's `collectionFormat` is given in these terms; `tsv` is `tabDelimited`.
        explode: The OpenAPI `explode` flag, when it is not the style's default.
        allow_reserved: Whether reserved characters may go into a query unescaped.
        content_type: The media type to write the value in instead of a style: a parameter's
            `content`, or the `encoding` of a form field.
        is_file: Whether the value is the content of a file, or a list of such.
    """

    name: str
    location: Location
    wire_name: str = ""
    style: str = ""
    explode: bool | None = None
    allow_reserved: bool = False
    content_type: str = ""
    is_file: bool = False


class Operation(Model):
    """What `Tool.metadata.openapi` holds.

    Attributes:
        method: The HTTP method, in upper case.
        path: The path template as the description gives it.
        path_module: The area of the API that the path belongs to.
        arguments: One entry for each property of `Tool.parameters`.
        content_type: The media type of the request body, if there is one.
        body_required: Whether a body must be sent even when no argument goes into it.
        base_path: What the description puts between the host and `path`, such as `/api/v1`.
        api: The title of the description, which tells the APIs of one graph apart.
    """

    method: str = ""
    path: str = ""
    path_module: str = ""
    arguments: tuple[Argument, ...] = ()
    content_type: str = ""
    body_required: bool = False
    base_path: str = ""
    api: str = ""
