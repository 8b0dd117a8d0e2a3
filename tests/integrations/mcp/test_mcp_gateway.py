"""`graphify-tools serve` with the SDK's own client, and `--mcp` in the other commands."""

import json
import os
import socket
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import httpx
import httpx2
import psutil
import pytest
from gateway_clients import Roots, User, call, library, search
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.server import Server
from server_configs import GIT, config, desk_entry, plain, text_of
from starlette.testclient import TestClient

from graphify_core.mcp.config import OPEN_CONFIGS
from graphify_core.session.messages import Message, ToolCall
from graphify_core.workflows.steps import steps_of
from graphify_integrations import ToolGraph
from graphify_integrations.cli import main
from graphify_integrations.mcp import MCPServers
from graphify_integrations.mcp.transports import http_app

SERVE = ["-m", "graphify_integrations", "serve", "--mcp", "mcp.json"]
# A client passes on little of its environment, and a checkout may be found through this.
ENV = {"PYTHONPATH": os.environ.get("PYTHONPATH", "")}

INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GRAPHIFY_TOKEN", raising=False)


def write_config(**servers):
    Path("mcp.json").write_text(json.dumps(config(**servers)))


def gateway(*options, mode="auto"):
    parameters = StdioServerParameters(command=sys.executable, args=[*SERVE, *options], env=ENV)
    return Client(stdio_client(parameters, sys.__stderr__), mode=mode)


@contextmanager
def over_http(*options, **env):
    command = [sys.executable, *SERVE, "--http", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=os.environ | env) as process:
        try:
            yield process.stderr.readline().decode().split()[-1]
        finally:
            process.terminate()


@pytest.mark.slow
async def test_a_client_finds_and_runs_the_tools_of_real_servers(desk_port, repository, capsys):
    write_config(
        git=GIT, cam=plain(), desk=desk_entry(desk_port), broken={"command": "no-such-one"}
    )
    Path("overlay.yaml").write_text("servers: {desk: {aliases: [helpline]}}\nhidden: [git_reset]")
    Path("allow.txt").write_text("cam_take_*\ndesk_*_ticket\n")
    allow = ["--allow", "git_*", "--allow-file", "allow.txt"]
    async with gateway(*allow, "--overlay", "overlay.yaml", "--records", "log.jsonl") as client:
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["search_tools", "call_read_tool", "call_tool"]
        assert "cam, desk, git." in tools[0].input_schema["properties"]["server"]["description"]

        assert (await search(client, "show the working tree status"))[0] == "git_status"
        assert "notes.txt" in text_of(await call(client, "git_status", repo_path=repository))
        assert await search(client, "get a photo", server="cam") == ["cam_take_photo"]
        assert (await search(client, "show or find it", server="Helpline"))[0] == "desk_find_ticket"
        for name in ("cam_get_process", "git_reset"):
            refused = await call(client, name, repo_path=repository)
            assert refused.is_error and f"No tool named {name!r}" in text_of(refused)
        with pytest.raises(MCPError, match="Run a tool with call_tool"):
            await client.call_tool("git_status", {"repo_path": repository})
        failed = await call(client, "desk_delete_ticket", ticket_id="T-1")
        assert failed.is_error and "still open" in text_of(failed)

    log = Path("log.jsonl").read_text()
    records = list(map(json.loads, log.splitlines()))
    assert [each["event"] for each in records[:2]] == ["selection", "call"]
    assert records[0]["selection_id"] == records[1]["selection_id"]
    assert records[0]["results"][0]["semantic_evidence"]["server"] == "git"
    assert [each["call"]["success"] for each in records if "call" in each] == [True, *[False] * 3]
    assert repository not in log and "show the working" not in log
    assert main(["show", "log.jsonl"]) == 0 and "git_status  on git" in capsys.readouterr().out


@pytest.mark.slow
async def test_results_and_errors_pass_whole_and_a_crash_is_survived():
    write_config(a=plain())
    async with gateway("--allow", "a_[!d]*", "--records", "log.jsonl", mode="legacy") as client:
        photo = await call(client, "a_take_photo")
        assert [block.type for block in photo.content] == ["text", "image"]
        assert photo.meta["lens"] == 35
        as_text = {"name": "a_echo", "arguments": '{"name": [1, null]}'}
        echoed = await client.call_tool("call_tool", as_text)
        assert echoed.structured_content == {"name": [1, None]}
        with pytest.raises(MCPError) as raised:
            await call(client, "a_refuse")
        assert (raised.value.code, raised.value.data) == (4711, {"why": "rules"})
        for tool, arguments in [
            ("call_tool", {}),
            ("call_tool", {"name": "a_echo", "arguments": [1]}),
            ("search_tools", {"query": 7}),
        ]:
            assert (await client.call_tool(tool, arguments)).is_error
        assert (await call(client, "a_crash")).is_error
        await call(client, "a_swap_tool", add="delete_invoice")
        await call(client, "a_swap_tool", add="send_invoice")
        assert "No tool named" in text_of(await call(client, "a_delete_invoice"))
        assert await search(client, "send an invoice") == ["a_send_invoice"]
        pid = (await call(client, "a_get_process")).structured_content["pid"]
    assert not psutil.pid_exists(pid)


@pytest.mark.slow
async def test_http_with_a_token_serves_only_those_who_send_it(desk_port):
    steps = []

    async def note(*step):
        steps.append(step)

    write_config(a=plain(), desk=desk_entry(desk_port))
    with over_http(GRAPHIFY_TOKEN="open-sesame") as url:
        assert url.startswith("http://127.0.0.1:")
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "open-sesame"}):
            assert httpx.post(url, json={}, headers=headers).status_code == 401
        async with (
            httpx2.AsyncClient(headers={"Authorization": "Bearer open-sesame"}) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            pid = (await call(client, "a_get_process")).structured_content["pid"]
            find = {"name": "desk_find_ticket", "arguments": {"title": "x"}}
            await client.call_tool("call_tool", find, None, note)
    assert steps == [(1, 2, "half way")]
    assert not psutil.pid_exists(pid)


@pytest.mark.parametrize(
    ("address", "token", "headers", "status"),
    [
        ("127.0.0.1", "", {}, 200),
        ("127.0.0.1", "", {"Origin": "http://localhost:6274"}, 200),
        ("127.0.0.1", "", {"Origin": "https://example.com"}, 403),
        ("127.0.0.1", "", {"Origin": "http://localhost.example.com"}, 403),
        ("127.0.0.1", "", {"Host": "example.com"}, 421),
        ("0.0.0.0", "key", {"Host": "example.com"}, 200),
        ("0.0.0.0", "key", {"Origin": "https://example.com"}, 403),
        ("0.0.0.0", "other", {}, 401),
    ],
)
def test_http_checks_the_origin_and_the_host(address, token, headers, status):
    """The application is called directly, so nothing listens on these addresses."""
    headers = {"Authorization": "Bearer key", **headers}
    with TestClient(http_app(Server("empty"), address, token), "http://127.0.0.1:8000") as client:
        assert client.post("/mcp", json=INITIALIZE, headers=headers).status_code == status


@pytest.mark.slow
def test_every_malformed_line_gets_one_reply():
    write_config(a=plain())
    surrogate = '{"jsonrpc": "2.0", "id": 8, "method": "ping", "params": {"a": "\\ud800"}}'
    refused = ["{not json", "[]", "7", '{"id": 3}', '{"id": 4, "method": 5}', surrogate]
    unanswered = ["", '{"method": "notifications/x"}', '{"id": 9, "result": 1}']
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *SERVE], **pipes) as process:
        process.stdin.write("\n".join([*refused, *unanswered, json.dumps(INITIALIZE), ""]))
        process.stdin.flush()
        *errors, last = (json.loads(process.stdout.readline()) for _ in range(len(refused) + 1))
        assert process.communicate()[0] == "" and process.returncode == 0
    assert Counter((each["id"], each["error"]["code"]) for each in errors) == Counter(
        [(None, -32700), *[(None, -32600)] * 3, (4, -32600), (8, -32700)]
    )
    assert last["result"]["serverInfo"]["name"] == "graphify-tools"


@pytest.mark.slow
async def test_a_python_file_is_served_from_the_command_line(capsys):
    Path("app.py").write_text(
        "from graphify_integrations import ToolCatalog\n"
        "def count_words(text: str):\n"
        "    print('counting')\n"
        "    return len(text.split())\n"
        "print('starting')\n"
        "mine = ToolCatalog([count_words], approve='writes')\n"
    )
    command = [*SERVE[:3], "--catalog", "app.py:mine"]
    parameters = StdioServerParameters(command=sys.executable, args=command, env=ENV)
    transport = stdio_client(parameters, sys.__stderr__)
    async with Client(transport, elicitation_callback=(user := User())) as client:
        assert text_of(await call(client, "count_words", text="a b")) == "2"
    assert len(user.asked) == 1
    for program, message in [("app.py", "no ToolCatalog named"), ("no.py", "no Python file")]:
        assert main(["serve", "--catalog", program]) == 2 and message in capsys.readouterr().err


@pytest.mark.slow
async def test_http_clients_have_their_own_history_and_questions_and_give_no_roots():
    write_config(a=plain("create_issue", "list_issues"), b=plain("create_issue"), lib=library())
    with over_http("--approve", "lib_stamp") as url:
        for mode, end in [("legacy", ""), ("auto", ""), ("auto", "?client=")]:
            ann, bob = User(name="Ann"), User(action="decline")
            options = {"mode": mode, "list_roots_callback": Roots("file:///")}
            async with (
                Client(url + (end and f"{end}ann"), elicitation_callback=ann, **options) as first,
                Client(url + (end and f"{end}bob"), elicitation_callback=bob, **options) as second,
            ):
                await call(first, "a_list_issues")
                await call(second, "b_echo")
                assert (await search(first, "create an issue"))[0] == "a_create_issue"
                assert (await search(second, "create an issue"))[0] == "b_create_issue"
                assert "Ann" in text_of(await call(first, "lib_ask_name"))
                assert (await call(second, "lib_stamp")).is_error
                assert text_of(await call(first, "lib_show_roots")) == "[]"
            assert len(ann.asked) == len(bob.asked) == 1
        async with Client(f"{url}?client=bob") as again:
            assert (await search(again, "create an issue"))[0] == "b_create_issue"


@pytest.mark.slow
def test_a_signal_stops_the_servers_too():
    write_config(a=plain(LINGER="60"))
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, *SERVE], **pipes) as process:
        assert b"Serving 7 tools" in process.stderr.readline()
        [child] = psutil.Process(process.pid).children()
        process.terminate()
        process.wait(30)
    assert not child.is_running()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--http --host 0.0.0.0", "GRAPHIFY_TOKEN"),
        ("--port 9", "--port needs --http"),
        ("--records mcp.json", "also an input"),
        ("--call-timeout -1", "positive number"),
        ("--allow-file absent.txt", "Cannot read absent.txt"),
        ("--allow a_* --allow !a_crash", "cannot exclude 'a_crash'"),
        ("--source mcp.json", "No such option"),
        ("--keep-text", "needs --records"),
        ("--catalog app.py", "--mcp cannot be given with --catalog"),
    ],
)
def test_bad_options_are_refused_before_anything_starts(options, message, capsys, monkeypatch):
    monkeypatch.delattr(socket, "create_server")
    write_config(a={"command": "touch", "args": ["started"]})
    assert main(["serve", "--mcp", "mcp.json", *options.split()]) == 2
    assert message in capsys.readouterr().err and not Path("started").exists()


def test_a_gateway_in_its_own_config_does_not_start_itself_again(monkeypatch, capsys):
    write_config(a=plain())
    with MCPServers("mcp.json") as servers:
        given = servers.call("a_get_process").structured_content["env"]
    monkeypatch.setenv(OPEN_CONFIGS, given[OPEN_CONFIGS])
    assert main(SERVE[2:]) == 2 and "lists the gateway that reads it" in capsys.readouterr().err


def test_other_commands_take_mcp_beside_sources(commerce_path, capsys):
    write_config(cam=plain(), **{f"s{n}": {"command": "no-such-one"} for n in range(6)})
    assert main(["search", "take a photo", "--mcp", "mcp.json"]) == 0
    assert capsys.readouterr().err.count("is left out") == 6
    write_config(cam=plain())
    assert main(["build", "--mcp", "mcp.json", "-s", str(commerce_path), "-o", "all.json"]) == 0
    assert {"cam_echo", "cancelOrder"} < ToolGraph.load("all.json").tools.keys()
    assert main(["build", "--mcp", "mcp.json", "-o", "mcp.json"]) == 2
    assert main(["search", "take a photo", "--mcp", "mcp.json", "--html", "page.html"]) == 0
    assert "cam_take_photo  on cam" in capsys.readouterr().out
    assert ">on cam<" in Path("page.html").read_text()
    assert main(["search", "take a photo"]) == 2 and "--mcp" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["mcp.json", "mcp.jsonc"])
@pytest.mark.parametrize(
    "text", ['{"mcpServers": %s}', '{"servers": %s}', '\ufeff// mine\n{"mcp": {"servers": %s},}']
)
def test_a_config_given_as_a_source_starts_nothing(name, text, capsys):
    Path(name).write_text(text % json.dumps({"a": {"command": "touch", "args": ["started"]}}))
    assert main(["search", "anything", "--source", name]) == 2
    assert "--mcp" in capsys.readouterr().err and not Path("started").exists()


@pytest.mark.slow
@pytest.mark.parametrize("option", [("--mcp", "mcp.json"), ("--catalog", "app.py")])
def test_the_command_starts_each_server_once(option):
    server = plain()
    server["args"] = [
        "-S",
        "-c",
        f"open('starts', 'a').write('.'); exec(open({server['args'][1]!r}).read())",
    ]
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"a": server}}))
    Path("app.py").write_text(
        "from graphify_integrations import ToolCatalog\ncatalog = ToolCatalog(mcp='mcp.json')\n"
    )
    subprocess.run([sys.executable, *SERVE[:3], *option], input="", check=True)
    assert Path("starts").read_text() == "."


@pytest.mark.parametrize(
    "name", ["call_read_tool", "mcp__tools__call_read_tool", "mcp__tools__call_tool"]
)
def test_a_clients_own_log_is_learned_from(name):
    graph = ToolGraph.from_tools([{"name": "git_status"}])
    made = ToolCall(name, {"name": "git_status", "arguments": {}})
    assert steps_of(graph, [Message("assistant", calls=(made,))], None) == ("git_status",)
