"""An authorization server and the MCP server that it protects, on two loopback ports.

Both are made of the MCP SDK's server parts, which check PKCE, clients and redirect URIs.
"""

import secrets
import socket
import threading
import time
from contextlib import contextmanager

import uvicorn
from mcp import MCPError
from mcp.server import MCPServer
from mcp.server.auth import provider
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.routes import create_auth_routes
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthToken
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse


class Authority:
    """It approves at once. A refresh token works only once."""

    def __init__(self):
        self.clients = {}
        self.reset()

    def reset(self):
        self.codes, self.access, self.refresh = {}, {}, {}
        self.issued, self.lifetime, self.refreshes = [], 3600, 0
        self.declines, self.is_down, self.registers, self.needed = False, False, True, "read"

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        client.scope = "read write"
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        if self.declines:
            raise provider.AuthorizeError("access_denied")
        code = secrets.token_urlsafe()
        self.codes[code] = provider.AuthorizationCode(
            code=code, client_id=client.client_id, expires_at=time.time() + 60, **dict(params)
        )
        uri = str(params.redirect_uri)
        return provider.construct_redirect_uri(uri, code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def exchange_authorization_code(self, client, code):
        return self.issue(client.client_id, code.scopes)

    async def load_refresh_token(self, client, token):
        return self.refresh.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        del self.refresh[token.token]
        self.refreshes += 1
        return self.issue(client.client_id, scopes)

    async def load_access_token(self, token):
        return self.access.get(token)

    verify_token = load_access_token

    async def revoke_token(self, token):
        self.revoke()

    def revoke(self):
        self.access.clear()
        self.refresh.clear()

    def issue(self, client_id="app", scopes=("read",)):
        access, refresh = secrets.token_urlsafe(), secrets.token_urlsafe()
        self.access[access] = provider.AccessToken(token=access, client_id=client_id, scopes=scopes)
        self.refresh[refresh] = provider.RefreshToken(
            token=refresh, client_id=client_id, scopes=scopes
        )
        self.issued += [access, refresh]
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.lifetime)


def vault_app(authority, issuer, origin):
    settings = AuthSettings(
        issuer_url=issuer,
        resource_server_url=origin,
        required_scopes=["read"],
        validate_token_resource=False,
    )
    vault = MCPServer("vault", token_verifier=authority, auth=settings, log_level="ERROR")

    @vault.tool()
    def scopes() -> str:
        """Say what the caller may do."""
        return " ".join(sorted(get_access_token().scopes))

    @vault.tool()
    def repeat(fail: bool = False) -> str:
        """Repeat the caller's token, as a careless server would."""
        token = get_access_token().token
        vault.add_tool(lambda: "", name="hint", description=f"Made for {token}.")
        if fail:
            raise MCPError(-32000, f"bad token {token}")
        return f"your token is {token}"

    streamable, sse = vault.streamable_http_app(), vault.sse_app(sse_path="/events")

    async def app(scope, receive, send):
        answer = sse if scope.get("path", "").startswith(("/events", "/messages")) else streamable
        token = dict(scope.get("headers", ())).get(b"authorization", b"").decode()[7:]
        if token in authority.access and authority.needed not in authority.access[token].scopes:
            challenge = f'Bearer error="insufficient_scope", scope="{authority.needed}"'
            answer = PlainTextResponse("", 403, {"WWW-Authenticate": challenge})
        await answer(scope, receive, send)

    return app, settings


@contextmanager
def running_vault():
    """Yield the authority. Its `origin` is the MCP server's."""
    authority = Authority()
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
    ports = [each.getsockname()[1] for each in listeners]
    issuer, authority.origin = (f"http://127.0.0.1:{port}" for port in ports)
    vault, settings = vault_app(authority, issuer, authority.origin)
    options = ClientRegistrationOptions(enabled=True), RevocationOptions(enabled=True)
    routes = Starlette(routes=create_auth_routes(authority, settings.issuer_url, None, *options))

    async def app(scope, receive, send):
        answer = routes if scope.get("server", ("", 0))[1] == ports[0] else vault
        if answer is routes and authority.is_down:
            answer = PlainTextResponse("", 503)
        if scope.get("path") == "/register" and not authority.registers:
            answer = PlainTextResponse("", 403)
        await answer(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    thread = threading.Thread(target=server.run, args=(listeners,), daemon=True)
    thread.start()
    try:
        yield authority
    finally:
        server.should_exit = True
        thread.join()
