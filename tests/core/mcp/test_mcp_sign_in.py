"""Signing in, against an authorization server and a protected MCP server on loopback."""

import asyncio
import json
import logging
import os
import shlex
import socket
import subprocess
import sys
import threading
import time
import webbrowser

import httpx2
import pytest
from mcp.client.oauth import BearerAuth, BrowserAuth, InMemoryOAuthStore
from mcp.shared.auth import OAuthClientInformationFull
from server_configs import config, desk_entry, eventually, plain, text_of
from vault_server import running_vault

from graphify_integrations import ArgumentError, SourceError, ToolCatalog, ToolGraph
from graphify_integrations.cli import main
from graphify_integrations.mcp import MCPServers

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def running():
    with running_vault() as authority:
        yield authority


@pytest.fixture
def authority(running):
    running.reset()
    return running


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHIFY_AUTH_DIR", str(tmp_path / "auth"))
    return tmp_path / "auth"


def visit(address):
    """Do what a browser would, for a user who approves."""
    options = {"follow_redirects": True, "trust_env": False}
    threading.Thread(target=httpx2.get, args=(address,), kwargs=options, daemon=True).start()


@pytest.fixture(autouse=True)
def opened(monkeypatch):
    addresses = []
    monkeypatch.setattr(webbrowser, "open", lambda url: (addresses.append(url), visit(url)))
    return addresses


@pytest.fixture
def write(authority, tmp_path):
    def write(path="/mcp", others=None, **fields):
        file = tmp_path / "my mcp.json"
        entries = config(vault={"url": authority.origin + path, **fields}, **others or {})
        file.write_text(json.dumps(entries))
        return str(file)

    return write


def login(file, *more):
    return main(["login", "vault", "--mcp", file, "--timeout", "20", *more])


def run_advice(message):
    return main(shlex.split(message.partition("run: graphify-tools ")[2]))


def scopes(servers):
    return text_of(servers.call("vault_scopes"))


@pytest.mark.parametrize("path", ["/mcp", "/events"])
def test_a_program_names_the_command_that_signs_in(path, write, opened, folder):
    file = write(path)
    with pytest.warns(UserWarning, match="run: graphify-tools login vault --mcp"):
        servers = MCPServers(file)
    with servers:
        assert not opened and not folder.exists()
        assert run_advice(str(servers.graph.notices[0])) == 0
        eventually(lambda: servers.graph.tools)
        assert scopes(servers) == "read"
    assert len(opened) == 1


def test_an_sse_server_needs_no_type(write, authority):
    headers = {"Authorization": f"Bearer {authority.issue().access_token}"}
    with MCPServers(write("/events", headers=headers)) as servers:
        assert scopes(servers) == "read"


def test_without_a_browser_the_address_is_printed(write, opened, monkeypatch):
    def say(line):
        if "open http" in line:
            visit(line.split()[-1])

    monkeypatch.setattr("graphify_integrations.cli.login.say", say)
    assert login(write(), "--no-browser") == 0 and not opened


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
def test_only_the_user_can_read_the_tokens(write, folder):
    before = os.umask(0)
    try:
        assert login(write()) == 0
    finally:
        os.umask(before)
    assert [each.stat().st_mode & 0o777 for each in [folder, *folder.rglob("*")]] == [
        0o700,
        0o700,
        0o600,
    ]


def test_tokens_belong_to_a_url_and_not_to_a_name(write, authority):
    assert login(write()) == 0
    with pytest.raises(SourceError, match="HTTP 401"):
        ToolGraph.from_mcp(write("/mcp?tenant=other"))
    with MCPServers(config(renamed={"url": f"{authority.origin}/mcp"})) as servers:
        assert text_of(servers.call("renamed_scopes")) == "read"


def test_a_new_process_refreshes_an_expired_token(write, authority):
    authority.lifetime = 1
    file = write()
    assert login(file) == 0
    authority.lifetime = 3600
    authority.access.clear()
    code = (
        "import sys; from graphify_integrations.mcp import MCPServers\n"
        "print(MCPServers(sys.argv[1]).call('vault_scopes').content[0].text)"
    )
    done = subprocess.run([sys.executable, "-c", code, file], capture_output=True, check=True)
    with MCPServers(file) as servers:  # it saved the new tokens
        assert (done.stdout.strip(), scopes(servers), authority.refreshes) == (b"read", "read", 1)


def test_parallel_calls_of_two_clients_share_one_refresh(write, authority):
    file = write()
    assert login(file) == 0
    with MCPServers(file) as first, MCPServers(file) as second:
        authority.access.clear()
        calls = [each.forward("vault_scopes", {}) for each in (first, second) * 3]
        assert {text_of(call.result(20)) for call in calls} == {"read"}
    assert authority.refreshes == 1


@pytest.mark.parametrize("path", ["/mcp", "/events"])
def test_a_revoked_sign_in_is_mended_without_a_restart(path, write, authority, opened):
    file = write(path)
    assert login(file) == 0
    with MCPServers(file) as servers:
        authority.revoke()
        refusal = scopes(servers)
        assert "needs a sign-in" in refusal and len(opened) == 1
        assert run_advice(refusal) == 0
        assert scopes(servers) == "read"


def test_a_server_that_needed_a_sign_in_comes_back_by_itself(write):
    file = write(others={"other": plain()})
    with pytest.warns(UserWarning, match="graphify-tools login vault"):
        catalog = ToolCatalog(mcp=file)
    with catalog:
        assert "vault_scopes" not in catalog.graph.tools
        assert login(file) == 0
        deadline = time.monotonic() + 60
        while "vault_scopes" not in catalog.graph.tools:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        assert not [each for each in catalog.graph.notices if "login" in each.message]


def test_a_missing_scope_is_added_to_the_command(write, authority):
    file = write()
    assert login(file) == 0
    with MCPServers(file) as servers:
        authority.needed = "write"
        refusal = scopes(servers)
        assert refusal.endswith("--scope=write") and run_advice(refusal) == 0
        assert scopes(servers) == "read write"


def test_an_outage_of_the_authorization_server_keeps_the_sign_in(write, authority):
    file = write()
    assert login(file) == 0
    with MCPServers(file) as servers:
        access, authority.access, authority.is_down = authority.access, {}, True
        assert "HTTP 503" in (refusal := scopes(servers)) and "login" not in refusal
        authority.access = access
        assert scopes(servers) == "read"


def test_no_token_gets_out(write, authority, caplog, capsys, tmp_path):
    caplog.set_level(logging.DEBUG)
    file = write()
    assert login(file) == 0
    with MCPServers(file) as servers:
        authority.access.clear()
        said = [servers.call("vault_repeat", {"fail": each}) for each in (True, False)]
    graph = ToolGraph.from_mcp(file)
    graph.save(tmp_path / "tools.json")
    assert "bad token ***" in text_of(said[0]) and text_of(said[1]) == "your token is ***"
    assert graph.tools["vault_hint"].description == "Made for ***."
    ours = [each.getMessage() for each in caplog.records if "(run)" not in each.threadName]
    everything = str([said, ours, capsys.readouterr(), (tmp_path / "tools.json").read_text()])
    assert len(authority.issued) == 4 and ours
    assert not [token for token in authority.issued if token in everything]


def test_signing_out_deletes_the_tokens(write, folder, authority):
    file = write()
    assert login(file) == 0
    with MCPServers(file) as servers:
        assert login(file, "--logout") == 0 and not authority.refresh
        [store] = folder.glob("*/*.sqlite3")
        assert not [token for token in authority.issued if token.encode() in store.read_bytes()]
        assert "graphify-tools login" in scopes(servers)


def test_a_damaged_store_is_named_and_fails_no_other_server(write, folder, desk_port, capsys):
    file = write(others={"desk": desk_entry(desk_port)})
    assert login(file) == 0
    [store] = folder.glob("*/*")
    store.write_text("not a database " * 100)
    with pytest.warns(UserWarning, match="delete it and sign in again"):
        assert "desk_find_ticket" in ToolGraph.from_mcp(file).tools
    assert login(file) == 2 and str(store.parent) in capsys.readouterr().err


@pytest.mark.parametrize("key", ["oauth", "auth"])
def test_an_app_that_the_user_registered(key, write, authority, monkeypatch, capsys):
    authority.registers = False
    assert login(write()) == 2 and "'clientId'" in capsys.readouterr().err
    with socket.create_server(("127.0.0.1", 0)) as free:
        uri = f"http://localhost:{(port := free.getsockname()[1])}/callback"
    authority.clients["mine"] = OAuthClientInformationFull(
        client_id="mine",
        client_secret="s3cret",
        redirect_uris=[uri],
        scope="read write",
        token_endpoint_auth_method="client_secret_post",
    )
    monkeypatch.setenv("SECRET", "s3cret")
    given = {
        "oauth": {"clientId": "mine", "clientSecret": "$SECRET", "callbackPort": port},
        "auth": {"CLIENT_ID": "mine", "CLIENT_SECRET": "${env:SECRET}", "redirectUri": uri},
    }
    file = write(**{key: given[key] | {"scopes": ["read", "write"]}})
    assert login(file) == 0
    authority.access.clear()
    with MCPServers(file) as servers:
        assert scopes(servers) == "read write"


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("valut", {}, "Did you mean 'vault'?"),
        ("vault", {"command": "x"}, "it is a command"),
        ("vault", {"headers": {"authorization": "Bearer x"}}, "Remove those first"),
        ("vault", {"oauth": {"callbackPort": "many"}}, "wrong scope, port or redirect URI"),
        ("vault", {"oauth": {"clientId": "${UNSET_HERE}"}}, "UNSET_HERE"),
        ("vault", {}, "access_denied"),
    ],
)
def test_a_failed_login_says_why(name, fields, message, write, authority, capsys):
    authority.declines = True
    assert main(["login", name, "--mcp", write(**fields), "--timeout", "20"]) == 2
    assert message in capsys.readouterr().err


def test_a_token_in_the_config_is_not_replaced(write, authority):
    assert login(write()) == 0
    token = authority.issue(scopes=["read", "write"]).access_token
    with MCPServers(write(headers={"Authorization": f"Bearer {token}"})) as servers:
        assert scopes(servers) == "read write"


def test_an_applications_auth_replaces_the_users_sign_in(write, authority):
    file = write()
    assert login(file) == 0
    token = authority.issue(scopes=["read", "write"]).access_token
    with ToolCatalog(mcp=file, auth={"vault": BearerAuth(token)}) as catalog:
        assert "vault_scopes" in catalog.graph.tools
    del authority.access[token]
    with pytest.warns(UserWarning, match="The application must authorize"):
        ToolCatalog(mcp=file, auth={"vault": BearerAuth(token)}).close()


def test_an_auth_that_raises_fails_one_call_and_is_not_quoted(write, authority):
    tokens = [authority.issue().access_token]

    class Own(httpx2.Auth):
        def auth_flow(self, request):
            if len(tokens) > 1:
                raise RuntimeError(tokens.pop())
            request.headers["Authorization"] = f"Bearer {tokens[0]}"
            yield request

    with MCPServers(write(), auth={"vault": Own()}) as servers:
        assert text_of(servers.call("vault_repeat")) == "your token is ***"
        tokens += ["hunter2"] * 50
        assert scopes(servers).endswith("its auth raised RuntimeError.")
        del tokens[1:]
        assert scopes(servers) == "read"


def test_an_applications_store(write, authority, folder, opened):
    store, file = InMemoryOAuthStore(), write()
    with pytest.warns(UserWarning, match="The application must authorize"):
        ToolCatalog(mcp=file, auth=store).close()
    assert not opened
    asyncio.run(BrowserAuth("app", store=store).for_server(f"{authority.origin}/mcp").authorize())
    authority.access.clear()
    with ToolCatalog(mcp=file, auth=store) as catalog:
        assert "vault_scopes" in catalog.graph.tools
    assert authority.refreshes == 1 and not folder.exists()


@pytest.mark.parametrize(
    ("auth", "message"),
    [
        (BearerAuth("hunter2"), "a mapping from a server's name"),
        ({"valut": BearerAuth("hunter2")}, "Did you mean 'vault'"),
        ({"vault": "hunter2"}, "use mcp.client.oauth.BearerAuth"),
        ({"vault": None}, "not NoneType"),
    ],
)
def test_a_wrong_auth_is_refused(auth, message, write):
    with pytest.raises(ArgumentError, match=message) as raised:
        ToolCatalog(mcp=write(), auth=auth)
    assert "hunter2" not in str(raised.value)
