"""One `httpx.Request` from an operation and its checked arguments."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

import httpx

from graphify_core.executor.body import write_body
from graphify_core.executor.paths import fill_path
from graphify_core.executor.refusal import RefusedError
from graphify_core.executor.styles import (
    ArgumentValues,
    as_content,
    escape,
    escape_for,
    expand,
    pairs,
    wire_name,
)
from graphify_core.model.operation import FORM, Argument, Operation, bare_type, is_client_header

Client = httpx.Client | httpx.AsyncClient

# Several web frameworks take this query parameter for the request's method.
_METHOD_OVERRIDE = "_method"
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e]*")
_COOKIE_VALUE = re.compile(r"[!#-:<-\[\]-~]*")


def is_set_by(client: Client, location: str, name: str) -> bool:
    """Tell whether a header, query parameter or cookie is one that only the client may set."""
    if location == "header":
        return is_client_header(name) or name in client.headers
    if location == "cookie":
        return any(cookie.name == name for cookie in client.cookies.jar)
    return location == "query" and name.lower() in map(str.lower, client.params)


def build_request(
    client: Client,
    base_url: httpx.URL,
    operation: Operation,
    given: ArgumentValues,
    others: Iterable[Operation],
) -> httpx.Request:
    """Return the request, under a base URL and with the client's headers, query and cookies.

    Raises:
        RefusedError: A value would change the route, or set what only the client may set.
    """
    path, fixed_query = fill_path(operation, given, others)
    body = write_body(operation, given)
    headers = _headers(client, given)
    if body.content_type:
        headers["Content-Type"] = body.content_type
    if operation.accept and client.headers.get("Accept", "*/*") == "*/*":
        headers["Accept"] = operation.accept
    if client.headers.get("Accept-Encoding") != "identity":
        headers["Accept-Encoding"] = "gzip"  # the reply is unpacked here, within a size limit
    base = base_url.raw_path.partition(b"?")[0].rstrip(b"/")
    url = base_url.copy_with(raw_path=base + path.encode())
    request = client.build_request(
        operation.method, url, headers=headers, content=body.content, files=body.parts
    )
    # The query is set afterwards, because httpx would write it again in its own style.
    own = [*_named(client, operation, given, "query"), *_whole_query(client, given)]
    query = "&".join(filter(None, [fixed_query, *own, str(client.params)]))
    target = f"{path}?{query}" if query else path
    request.url = base_url.copy_with(raw_path=base + target.encode())
    if cookies := _named(client, operation, given, "cookie"):
        request.headers["Cookie"] = "; ".join([*request.headers.get_list("Cookie"), *cookies])
    return request


def _headers(client: Client, given: ArgumentValues) -> dict[str, str]:
    headers = {}
    for argument, value in given:
        if argument.location == "header":
            name, text = wire_name(argument), expand(argument, value, str)
            if is_set_by(client, "header", name):
                raise RefusedError(f"{argument.name} is set by the client. Leave it out.")
            if not _HEADER_VALUE.fullmatch(text):
                raise RefusedError(f"{argument.name} must be one line of ASCII text.")
            headers[name] = text.strip()
    return headers


def _named(client: Client, operation: Operation, given: ArgumentValues, location: str) -> list[str]:
    """Write the `name=value` pairs of the query or the cookies.

    An object's keys become names too, so they are refused if they name another parameter.
    """
    declared = {wire_name(each) for each in operation.arguments if each.location == location}
    written = []
    for argument, value in given:
        if argument.location != location:
            continue
        is_verbatim = argument.style == "cookie" and location == "cookie"
        for key, text in pairs(argument, value, str if is_verbatim else escape_for(argument)):
            name = unquote(key)
            is_taken = name != wire_name(argument) and name in declared
            is_override = name.lower() == _METHOD_OVERRIDE and name not in declared
            if is_taken or is_override or is_set_by(client, location, name):
                raise RefusedError(f"{argument.name} cannot set {name!r}.")
            if is_verbatim and ("=" in key or not _COOKIE_VALUE.fullmatch(key + text)):
                raise RefusedError(f"{argument.name} holds a character that a cookie cannot.")
            written.append(f"{key}={text}")
    return written


def _whole_query(client: Client, given: ArgumentValues) -> list[str]:
    """Write OpenAPI 3.2's `querystring`: one value that is the whole query."""
    for argument, value in given:
        if argument.location == "querystring":
            if bare_type(argument.content_type) == FORM and isinstance(value, dict):
                fields = [(Argument(key, "query"), item) for key, item in value.items()]
                return _named(client, Operation(), fields, "query")
            return [escape(as_content(value, argument.content_type))]
    return []
