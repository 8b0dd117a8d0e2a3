"""What LangChain's two MCP adapters know of a tool, but leave out of its metadata.

Both keep the server's listing and their client only in the closure of the tool's coroutine. If a
later version does not, the tool is described by its metadata alone.
"""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

from langchain_core.tools import BaseTool

from graphify_core.ingest.sources.server_names import listed_fields, server_of_session
from graphify_core.ingest.sources.values import as_mapping

_ADAPTERS = ("langchain.mcp.", "langchain_mcp_adapters.")
_ROUTER = "MCPRouter"  # what FastMCP calls itself when it joins several servers


def mcp_fields(tool: BaseTool, mcp: Mapping[str, Any]) -> dict[str, Any]:
    """Return a tool's `server`, `nameAtServer` and `outputSchema`, given its `mcp` metadata."""
    listed = as_mapping(mcp.get("tool"))
    stated = as_mapping(mcp.get("server")).get("name", mcp.get("server"))
    fields = {"server": stated, "outputSchema": listed.get("outputSchema")}
    held = _closure(tool)
    own_name = getattr(held.get("tool"), "name", listed.get("name", tool.name))
    fields |= listed_fields(held.get("tool"))
    client = held.get("client")
    config = getattr(getattr(client, "transport", None), "config", None)
    configured = list(as_mapping(getattr(config, "mcpServers", None)))
    if len(configured) == 1:
        fields["server"] = configured[0]
    elif joined := configured or list(as_mapping(getattr(client, "clients", None))):
        fields["server"], own_name = _split(own_name, joined)
    elif stated == _ROUTER and "_" in own_name:
        fields["server"], _, own_name = own_name.partition("_")
    elif not stated:
        fields["server"] = held.get("server_name") or server_of_session(held.get("session"))
    return fields | {"nameAtServer": own_name}


def _closure(tool: BaseTool) -> dict[str, Any]:
    coroutine = getattr(tool, "coroutine", None)
    if not (inspect.isfunction(coroutine) and coroutine.__module__.startswith(_ADAPTERS)):
        return {}
    return dict(inspect.getclosurevars(coroutine).nonlocals)


def _split(name: str, servers: Iterable[str]) -> tuple[str, str]:
    """Split `server_tool`, where either part may hold underscores."""
    server = max((each for each in servers if name.startswith(f"{each}_")), key=len, default="")
    return server, name.removeprefix(f"{server}_")
