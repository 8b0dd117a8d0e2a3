"""A suite's catalog as MCP tool dicts, for the peers that read nothing else."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from benchmarks.peers import Json
from graphify_core.ingest.sources import catalog_from_document, read_document
from graphify_core.ingest.sources.references import LoadReport, Resolver
from graphify_core.model.tool import Tool


@lru_cache(maxsize=1)
def tool_dicts(catalog: Path) -> tuple[list[Json], bool]:
    """Return a catalog's tools, and whether a peer may read the file itself as OpenAPI.

    It may not if an operation has no id, since it would make up names that match no label.
    """
    if catalog.name == "tools.json":
        data = json.loads(catalog.read_bytes())
        if isinstance(data, list) and all("inputSchema" in tool for tool in data):
            return [{"description": "", **tool} for tool in data], False
    document = read_document(catalog)
    tools = catalog_from_document(document).tools
    if not any(tool.metadata.openapi for tool in tools):
        return [_tool(tool.name, tool.description, tool.parameters) for tool in tools], False
    resolver = Resolver(document, LoadReport(document))
    paths = document.data["paths"]
    has_ids = all(
        resolver.mapping(paths[route.path])[route.method.lower()].get("operationId")
        for tool in tools
        if (route := tool.metadata.openapi)
    )
    return [_operation(tool, paths, resolver) for tool in tools], has_ids


def _tool(name: str, description: str, schema: Json) -> Json:
    return {"name": name, "description": description, "inputSchema": schema}


def _operation(tool: Tool, paths: Json, resolver: Resolver) -> Json:
    """Keep an operation's id, texts, method, path, parameters and top-level body fields.

    The texts are the file's own, since our loader shortens some and that would cost the peers.
    """
    route = tool.metadata.openapi
    assert route is not None
    item = resolver.mapping(paths[route.path])
    operation = resolver.mapping(item[route.method.lower()])
    texts = (operation.get("summary"), operation.get("description"), route.method, route.path)
    properties = {
        name: {"description": str(field.get("description", ""))}
        for name, field in _fields(item, operation, resolver)
    }
    schema = {"type": "object", "properties": properties}
    return _tool(tool.name, " ".join(filter(None, texts)), schema)


def _fields(
    item: Mapping[str, Any], operation: Mapping[str, Any], resolver: Resolver
) -> Iterator[tuple[str, Mapping[str, Any]]]:
    bodies = list(resolver.mapping(operation.get("requestBody")).get("content", {}).values())[:1]
    for given in (*item.get("parameters", ()), *operation.get("parameters", ())):
        parameter = resolver.mapping(given)
        if parameter.get("in") == "body":
            bodies.append(parameter)
        elif "name" in parameter:
            yield parameter["name"], parameter
    for body in bodies:
        for name, field in resolver.mapping(body.get("schema")).get("properties", {}).items():
            yield name, resolver.mapping(field)
