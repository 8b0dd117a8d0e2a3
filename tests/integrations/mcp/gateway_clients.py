"""What the gateway's tests do as a client."""

import json
import sys

from mcp import Client, types
from server_configs import HERE, text_of

from graphify_integrations.mcp.gateway import Gateway
from graphify_integrations.mcp.serving import checked_selector

MODES = ["legacy", "auto"]  # protocol versions 2025-11-25 and 2026-07-28


def library(name="library", *options):
    script = str(HERE / "library_server.py")
    return {"command": sys.executable, "args": ["-S", script, name, *options]}


def served(catalog, mode="auto", *, allow=None, records=None, **options):
    """Return a client of a gateway in this process."""
    gateway = Gateway(checked_selector(catalog, allow=allow), records=records)
    return Client(gateway.server, mode=mode, cache=None, **options)


class User:
    """Gives every question the same answer."""

    def __init__(self, action="accept", **content):
        self.answer, self.asked = types.ElicitResult(action=action, content=content or None), []

    async def __call__(self, _context, params):
        self.asked.append(params)
        return self.answer


class Roots:
    def __init__(self, *uris):
        self.uris = uris

    async def __call__(self, _context):
        return types.ListRootsResult(roots=[types.Root(uri=uri) for uri in self.uris])


async def found(client, query, **more):
    lines = text_of(await client.call_tool("search_tools", {"query": query, **more})).splitlines()
    return {each["name"]: each for each in map(json.loads, lines[1:])}


async def search(client, query, **more):
    return list(await found(client, query, **more))


async def call(client, name, /, **arguments):
    return await client.call_tool("call_tool", {"name": name, "arguments": arguments})


async def read(client, name, /, **arguments):
    return await client.call_tool("call_read_tool", {"name": name, "arguments": arguments})
