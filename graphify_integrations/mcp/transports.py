"""Running the gateway on standard input and output, or over HTTP."""

import asyncio
import hmac
import ipaddress
import socket
from typing import Any

import uvicorn
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from graphify_core.model.errors import ArgumentError

TOKEN_VARIABLE = "GRAPHIFY_TOKEN"

_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")
_SHUTDOWN_SECONDS = 1


def serve_stdio(server: Server[Any]) -> None:
    """Serve one client until it closes standard input."""

    async def run() -> None:
        async with stdio_server() as (read, write):
            await server.run(read, write, server.create_initialization_options())

    asyncio.run(run())


def listen(host: str, port: int, token: str) -> socket.socket:
    """Return a listening socket.

    Raises:
        ArgumentError: The address is in use, or is not loopback and there is no token.
    """
    if not (token or _is_loopback(host)):
        raise ArgumentError(
            f"{host!r} is not a loopback address, so other machines could run your tools. "
            f"Set the environment variable {TOKEN_VARIABLE} to a secret that clients must send."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise ArgumentError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


def url_of(listener: socket.socket) -> str:
    """Return the URL that clients connect to."""
    address, port = listener.getsockname()[:2]
    return f"http://{_url_host(address)}:{port}/mcp"


def serve_http(server: Server[Any], listener: socket.socket, token: str) -> None:
    """Serve streamable HTTP until the process is told to stop."""
    config = uvicorn.Config(
        http_app(server, listener.getsockname()[0], token),
        log_level="warning",
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    uvicorn.Server(config).run([listener])


def http_app(server: Server[Any], address: str, token: str) -> ASGIApp:
    """Return the application for an address, with its checks of `Origin`, `Host` and the token."""
    is_local = _is_loopback(address)
    local = (*_LOOPBACK_HOSTS, _url_host(address)) if is_local else _LOOPBACK_HOSTS
    hosts = [host + port for host in local for port in ("", ":*")]
    security = TransportSecuritySettings(
        allowed_hosts=hosts,
        allowed_origins=[f"{scheme}://{host}" for scheme in ("http", "https") for host in hosts],
        # Elsewhere the machine's names are unknown, and the token keeps strangers out.
        validate_host=is_local and not token,
    )
    app: ASGIApp = server.streamable_http_app(stateless_http=True, transport_security=security)
    return _requiring(token, app) if token else app


def _requiring(token: str, app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app
        if scope["type"] != "lifespan":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            is_right = hmac.compare_digest(given.strip().encode("latin-1"), token.encode())
            if not (is_right and scheme.lower() == "bearer"):
                challenge = {"WWW-Authenticate": "Bearer"}
                answer = PlainTextResponse("A bearer token is needed.", 401, challenge)
        await answer(scope, receive, send)

    return guarded


def _url_host(address: str) -> str:
    return f"[{address}]" if ":" in address else address


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
