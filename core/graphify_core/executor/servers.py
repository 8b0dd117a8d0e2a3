"""Which client an operation is sent through, and under which base URL."""

from collections.abc import Mapping
from typing import NamedTuple

import httpx

from graphify_core.executor.request import Client
from graphify_core.ingest.sources.download import origin
from graphify_core.model.operation import Operation


class Destination(NamedTuple):
    """A client, and a base URL on that client's own origin."""

    client: Client
    base_url: httpx.URL


def destination_of(
    operation: Operation, client: Client, clients: Mapping[str, Client]
) -> Destination | None:
    """Return where to send an operation, or `None` if its server has no client.

    A description never chooses the origin, so it cannot send a client's credentials elsewhere.
    """
    if not operation.servers:
        return Destination(client, client.base_url)
    if operation.servers[0].startswith("/"):
        return _under(client, _beside(_path(client), operation.base_path, operation.servers[0]))
    for server in operation.servers:
        for prefix in sorted(clients, key=len, reverse=True):
            if (rest := _after(server, prefix.rstrip("/"))) is not None:
                own = _path(clients[prefix])
                return _under(clients[prefix], own if own.endswith(rest) else own + rest)
    for server in operation.servers:
        try:
            url = httpx.URL(server)
        except httpx.InvalidURL:
            continue
        if origin(url) == origin(client.base_url):
            return _under(client, url.path)
    return None


def _beside(base: str, described: str, own: str) -> str:
    """Return the path of an operation's server, keeping any prefix that a proxy adds to the API."""
    if (rest := _after(own, described)) is not None:
        return base + rest
    return base.removesuffix(described) + own if base.endswith(described) else own


def _after(url: str, prefix: str) -> str | None:
    """Return what follows a prefix of whole segments, or `None` if the URL does not have it."""
    return url[len(prefix) :] if f"{url}/".startswith(f"{prefix}/") else None


def _path(client: Client) -> str:
    return client.base_url.raw_path.decode().partition("?")[0].rstrip("/")


def _under(client: Client, path: str) -> Destination:
    return Destination(client, client.base_url.copy_with(path=path or "/"))
