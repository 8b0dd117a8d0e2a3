"""One described operation, run against a mock transport."""

import json

import httpx

from graphify_core.executor import runners_for
from graphify_core.ingest.sources import catalog_from_tools
from graphify_integrations import ToolGraph

BASE = "https://api.test/v1"


def parameter(name, place, schema=None, **fields):
    return {"name": name, "in": place, "schema": schema or {}, **fields}


def body(media_type, schema, *, required=False, **fields):
    content = {media_type: {"schema": schema, **fields}}
    return {"requestBody": {"required": required, "content": content}}


def graph_of(paths, **top):
    spec = {"paths": paths, **(top if "swagger" in top else {"openapi": "3.2.0", **top})}
    return ToolGraph.from_tools(catalog_from_tools(spec).tools)


class Api:
    """The operation is named `op`; `sent` holds the requests that reached the server."""

    def __init__(self, path="/a", *parameters, answer=None, paths=(), top=(), client=(), **fields):
        operation = {"operationId": "op", "parameters": list(parameters), **fields}
        self.graph = graph_of({path: {"post": operation}, **dict(paths)}, **dict(top))
        self.sent, self.answer = [], answer or (lambda _: httpx.Response(200, text="ok"))
        self.settings = {"base_url": BASE, "transport": httpx.MockTransport(self.handle)}
        self.settings.update(client)
        self.options = {}
        self.client = httpx.Client(**self.settings)

    def handle(self, request):
        self.sent.append(request)
        return self.answer(request)

    def using(self, **options):
        """Give every later runner these options of `openapi_tools`."""
        self.options = options
        return self

    def runner(self, client=None, **options):
        runners = runners_for(self.graph, client or self.client, **self.options | options)
        return next(runner for runner in runners if runner.tool.name == "op")

    def request(self, /, **arguments):
        result = self.runner().run(arguments)
        assert not result.is_error, result.text
        return self.sent[-1]

    def json(self, /, **arguments):
        return json.loads(self.request(**arguments).content)

    def fields(self):
        return self.runner().parameters["properties"]

    def target(self, /, **arguments):
        return self.request(**arguments).url.raw_path.decode().removeprefix("/v1")

    def refusal(self, /, **arguments):
        before = len(self.sent)
        result = self.runner().run(arguments)
        assert (result.is_error, len(self.sent)) == (True, before)
        return result.text
