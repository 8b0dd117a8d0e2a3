"""The HTTP side of a tool that came from an OpenAPI operation."""

from dataclasses import dataclass
from typing import Literal

from graphify_core.model import Model

Location = Literal["path", "query", "querystring", "header", "cookie", "body", "whole_body"]


@dataclass(frozen=True, slots=True)
class Argument:
    """Where one property of `Tool.parameters` goes in the HTTP request.

    Attributes:
        name: The property that the model fills in; unique within the tool.
        location: `body` is one field of the body; `whole_body` is the body itself.
        wire_name: The name in the request, when it differs from `name`.
        style: The OpenAPI serialisation style, when it is not the location's default.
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
    """

    method: str = ""
    path: str = ""
    path_module: str = ""
    arguments: tuple[Argument, ...] = ()
    content_type: str = ""
    body_required: bool = False
    base_path: str = ""
