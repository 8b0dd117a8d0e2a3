"""A graph's operations, ready to be sent through the user's own client."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from contextlib import aclosing, closing
from typing import Any, Self

import httpx

from graphify_core.executor.checks import RefusedError, checked
from graphify_core.executor.reply import Reply, Result, failure
from graphify_core.executor.request import Client, build_request, is_set_by
from graphify_core.executor.styles import wire_name
from graphify_core.graph import ToolGraph
from graphify_core.ingest.sources.download import origin
from graphify_core.ingest.sources.values import shorten
from graphify_core.model import limits
from graphify_core.model.errors import ArgumentError
from graphify_core.model.operation import Operation
from graphify_core.model.tool import Tool
from graphify_core.search.request import positive

# The methods that HTTP defines as safe. The derived action is too uncertain for this.
_READS = ("GET", "HEAD", "OPTIONS", "QUERY")
# OpenAI's limit, which LlamaIndex enforces.
_DESCRIPTION_CHARS = 1024
_FAILURES = (RefusedError, httpx.HTTPError, httpx.StreamError, httpx.InvalidURL, UnicodeError)


class Runner:
    """Runs one operation. An error by the model or the server is returned, not raised.

    Attributes:
        tool: The graph's tool.
        description: The text that a model is given.
    """

    def __init__(
        self, tool: Tool, client: Client, others: Sequence[Operation], max_chars: int
    ) -> None:
        self.tool = tool
        self._operation = operation = tool.metadata.openapi or Operation()
        self._client = client
        self._others = others
        self._max_chars = max_chars
        text = tool.to_function()["description"] or f"{operation.method} {operation.path}"
        self.description = shorten(text, _DESCRIPTION_CHARS)
        self._offered = [
            argument
            for argument in operation.arguments
            if argument.name in tool.parameters.get("properties", ())
            and not is_set_by(client, argument.location, wire_name(argument))
        ]
        self._schema = _narrowed(tool.parameters, [each.name for each in self._offered])

    @property
    def parameters(self) -> dict[str, Any]:
        """The schema for a model, without the arguments that the client sets.

        It is a copy, because frameworks edit the schemas that they are given.
        """
        return dict(json.loads(json.dumps(self._schema)))

    def run(self, arguments: Mapping[str, Any]) -> Result:
        """Send the request and read the response.

        Raises:
            ArgumentError: The client is async.
        """
        client = self._client
        if not isinstance(client, httpx.Client):
            raise ArgumentError(
                f"{self.tool.safe_name} has an httpx.AsyncClient, so it must be awaited. "
                "An httpx.Client serves both sync and async calls."
            )
        try:
            request, own = self._request(arguments)
            response = client.send(request, stream=True, follow_redirects=False)
            for _ in range(limits.MAX_REDIRECTS):
                if (redirect := self._redirect(response)) is None:
                    break
                response.close()
                response = client.send(redirect, stream=True, follow_redirects=False)
            with closing(response):
                reply = self._reply(response, own)
                with reply.reading():
                    for piece in response.iter_text():
                        if not reply.take(piece):
                            break
        except _FAILURES as error:
            return failure(error)
        return reply.result(self._hint(response))

    async def arun(self, arguments: Mapping[str, Any]) -> Result:
        """The async form of `run`. A sync client is run in a worker thread."""
        client = self._client
        if isinstance(client, httpx.Client):
            return await asyncio.to_thread(self.run, arguments)
        try:
            request, own = self._request(arguments)
            response = await client.send(request, stream=True, follow_redirects=False)
            for _ in range(limits.MAX_REDIRECTS):
                if (redirect := self._redirect(response)) is None:
                    break
                await response.aclose()
                response = await client.send(redirect, stream=True, follow_redirects=False)
            async with aclosing(response):
                reply = self._reply(response, own)
                with reply.reading():
                    async for piece in response.aiter_text():
                        if not reply.take(piece):
                            break
        except _FAILURES as error:
            return failure(error)
        return reply.result(self._hint(response))

    def _request(self, arguments: Mapping[str, Any]) -> tuple[httpx.Request, list[str]]:
        """Return the request, and the names in it that the model, not the client, fills in."""
        given = checked(self._operation, self._schema, arguments)
        try:
            request = build_request(self._client, self._operation, given, self._others)
        except httpx.InvalidURL:
            raise RefusedError("the arguments make the URL too long.") from None
        own = [wire_name(each) for each in self._offered if each.location in ("header", "cookie")]
        return request, own + [key for key in request.url.params if key not in self._client.params]

    def _redirect(self, response: httpx.Response) -> httpx.Request | None:
        """Return a same-origin redirect to follow. httpx would send an API key to any host."""
        redirect = response.next_request if self._client.follow_redirects else None
        return (
            redirect if redirect and origin(redirect.url) == origin(self._client.base_url) else None
        )

    def _reply(self, response: httpx.Response, own: list[str]) -> Reply:
        return Reply(response, own, self._max_chars, self._client.timeout.read)

    def _hint(self, response: httpx.Response) -> str:
        base_path = self._operation.base_path
        is_bare = self._client.base_url.path == "/"
        if base_path and is_bare and response.status_code == httpx.codes.NOT_FOUND:
            return f"The client's base_url has no path, but the API is described under {base_path}."
        return ""

    def __deepcopy__(self, memo: object) -> Self:
        return self  # frameworks copy their tools, and a client cannot be copied


def _narrowed(schema: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    narrowed = {"type": "object", "properties": {key: schema["properties"][key] for key in names}}
    required = [name for name in schema.get("required", ()) if name in names]
    return narrowed | {"required": required} if required else narrowed


def runners_for(
    graph: ToolGraph, client: Client, *, read_only: bool, api: str | None, max_chars: int
) -> list[Runner]:
    """Return a runner for each operation of one API, in name order.

    Raises:
        ArgumentError: An argument is wrong, or the graph has no operations, or those of several
            APIs and `api` does not choose.
    """
    if not isinstance(graph, ToolGraph):
        raise ArgumentError(
            f"Expected a ToolGraph, not {type(graph).__name__}. Make one with ToolGraph.from_url."
        )
    if not isinstance(client, httpx.Client | httpx.AsyncClient):
        kind = f"{type(client).__module__}.{type(client).__name__}"
        raise ArgumentError(f"client must be an httpx.Client or httpx.AsyncClient, not {kind}.")
    if not client.base_url.is_absolute_url:
        raise ArgumentError(
            "The client has no base URL. Make it with base_url='https://host/path-of-the-api'."
        )
    if not isinstance(read_only, bool):
        raise ArgumentError(f"read_only must be True or False, not {read_only!r}.")
    positive("max_chars", max_chars)
    found = _operations_of(graph, api)
    others = [operation for _, operation in found]
    return [
        Runner(tool, client, others, max_chars)
        for tool, operation in found
        if not read_only or operation.method in _READS
    ]


def _operations_of(graph: ToolGraph, api: str | None) -> list[tuple[Tool, Operation]]:
    found = [
        (tool, operation)
        for tool in graph.tools.values()
        if (operation := tool.metadata.openapi) and operation.method
    ]
    if graph.tools and not found:
        raise ArgumentError("The graph has no OpenAPI operations. Build it from a description.")
    titles = sorted({operation.api for _, operation in found})
    is_ambiguous = api is None and len(titles) > 1
    if is_ambiguous or (api is not None and api not in titles):
        raise ArgumentError(
            "One client serves one API. Choose it with api=, from those in the graph: "
            f"{', '.join(map(repr, titles))}."
        )
    return [(tool, operation) for tool, operation in found if api in (None, operation.api)]
