"""Servers that hang, flood or are down, over stdio and HTTP."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import psutil
import pytest
from server_configs import config, eventually, plain, python, state_of, text_of

from graphify_core.mcp import following, process, stdio, streams, transport
from graphify_core.mcp.connection import ServerUnavailableError
from graphify_integrations import ToolCatalog, ToolGraph
from graphify_integrations.mcp import MCPServers

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(following, "FIRST_RETRY_SECONDS", 0.05)
    monkeypatch.setattr(process, "_GRACE_SECONDS", 0.2)
    monkeypatch.setattr(stdio, "_ENDLESS_BYTES", 8 << 20)
    for module in (stdio, streams, transport):
        monkeypatch.setattr(module, "MAX_MESSAGE_BYTES", 2 << 20)


def held_call(servers):
    call = servers.forward("a_work", {"hold": True})
    eventually(lambda: state_of(servers.call("a_work"))["held"])
    return call


def reply(text, *, id_last=False):
    result = f'"result": {{"content": [{{"type": "text", "text": "{text}"}}]}}'
    fields = ['"jsonrpc": "2.0", "id": ID', result]
    return "{" + ", ".join(reversed(fields) if id_last else fields) + "}"


def test_the_pauses_between_attempts_double_up_to_a_minute():
    pauses = list(islice(following.back_off(), 20))
    assert pauses[:3] == [0.05, 0.1, 0.2] and pauses[-1] == 60


def test_a_server_that_stops_reading_is_replaced(faulty):
    with MCPServers(config(a=faulty.entry, b=plain()), call_timeout=1) as servers:
        first = state_of(servers.call("a_work", {"set": {"is_hung": True}}))["session"]
        stuck = [servers.forward("a_work", {"text": "x" * 300_000}) for _ in range(8)]
        assert not servers.call("b_echo").is_error
        assert all("no answer in 1 seconds" in text_of(call.result(20)) for call in stuck)
        eventually(lambda: not servers.call("a_work").is_error)
        assert state_of(servers.call("a_work"))["session"] != first


def test_one_call_that_hangs_does_not_cost_the_session(faulty):
    with MCPServers(config(a=faulty.entry), call_timeout=1) as servers:
        first = state_of(servers.call("a_work"))["session"]
        assert "no answer" in text_of(servers.call("a_work", {"hold": True}))
        assert state_of(servers.call("a_work"))["session"] == first


def test_a_call_ends_while_its_server_is_starting_again(tmp_path):
    script, flag = plain()["args"][1], str(tmp_path / "started")
    once = python(
        f"import os, runpy, sys\nif os.path.exists({flag!r}): sys.stdin.read()\n"
        f"open({flag!r}, 'w'); runpy.run_path({script!r}, run_name='__main__')"
    )
    with MCPServers(config(a=once), timeout=600, call_timeout=0.5) as servers:
        servers.call("a_crash")
        assert "Nothing ran" in text_of(servers.forward("a_echo", {}).result(20))


@pytest.mark.parametrize("fault", ["hangs_listing", "storms"])
def test_calls_do_not_wait_for_a_faulty_listing(faulty, fault):
    with MCPServers(config(a=faulty.entry), timeout=600) as servers:
        servers.forward("a_work", {"set": {fault: True}, "notify": True}).result(20)
        with ThreadPoolExecutor(1) as thread:  # waiting for each listing would not end in time
            calls = thread.map(servers.call, ["a_work"] * 70, [{"notify": 1}] * 70, timeout=20)
            assert not any(call.is_error for call in calls)


def test_a_listing_that_failed_is_tried_again(faulty):
    with MCPServers(config(a=faulty.entry)) as servers:
        faulty.lists({"name": 7})
        servers.call("a_work", {"notify": True})
        assert list(servers.graph.tools) == ["a_work"]
        faulty.lists("work", "rest")
        eventually(lambda: "a_rest" in servers.graph.tools)


def test_a_server_that_was_down_joins_a_catalog_under_its_rules(faulty):
    faulty.lists("work", "wipe", "purge", "rest")
    (down := faulty.folder / "down").touch()
    overlay = {"hidden": ["a_wipe"], "tools": {"a_work": {"aliases": ["toil"]}}}
    overlay["edges"] = [["b_echo", "a_rest"]]
    allow = {"*": True, "a_purge": False}
    with pytest.warns(UserWarning, match="'a' is left out"):
        catalog = ToolCatalog(mcp=config(a=faulty.entry, b=plain()), overlay=overlay, allow=allow)
    with catalog:
        assert len(catalog.graph.notices) == 1
        down.unlink()
        eventually(lambda: "a_work" in catalog.graph.tools)
        names = ["a_work", "a_wipe", "a_purge", "a_rest"]
        assert catalog.view().permitted(names) == ["a_work", "a_rest"]
        assert catalog.graph.search("toil").hits[0].tool.name == "a_work"
        assert catalog.graph.network.has_edge("b_echo", "a_rest")
        assert catalog.graph.notices == ()


def test_a_server_that_was_down_replaces_its_saved_listing(piped):
    piped.lists("work", "wipe", "old")
    saved = ToolGraph.from_mcp(config(a=piped.entry))
    piped.lists("work", "wipe")
    (down := piped.folder / "down").touch()
    with pytest.warns(UserWarning, match="'a' is left out"):
        servers = MCPServers(config(a=piped.entry), include=saved, overlay={"hidden": ["a_wipe"]})
    with servers:
        down.unlink()
        eventually(lambda: not servers.call("a_work").is_error)
        assert list(servers.graph.tools) == ["a_work"]


def test_a_crashed_server_returns_unasked_with_its_subscriptions(piped):
    with MCPServers(config(a=piped.entry)) as servers:
        heard = []
        servers.listen(lambda server, message: heard.append((server, message.method)))
        servers.subscribe("a", "file:///notes").result(20)
        piped.lists("work", "rest")
        psutil.Process(state_of(servers.call("a_work"))["pid"]).kill()
        eventually(lambda: "a_rest" in servers.graph.tools)
        eventually(lambda: state_of(servers.call("a_work"))["subscribed"] == ["file:///notes"])
        assert heard == [("a", "notifications/resources/list_changed")]


def test_a_bad_argument_fails_only_its_call(faulty):
    (circle := []).append(circle)
    with MCPServers(config(a=faulty.entry)) as servers:
        slow = held_call(servers)
        for value in ("\ud83d", {"\ud83d": 1}, float("nan"), object(), b"\xff", circle):
            assert "not valid JSON" in text_of(servers.call("a_work", {"x": value}))
        with pytest.raises(ServerUnavailableError, match="not valid MCP"):
            servers.send("a", lambda client: client.get_prompt("p", {"x": "\ud83d"})).result(20)
        servers.call("a_work", {"release": True})
        assert state_of(slow.result(20))["tool"] == "work"


def test_a_bad_reply_fails_only_its_call(faulty):
    too_large = [{"raw": reply("PAD", id_last=last), "size": 3 << 20} for last in (False, True)]
    too_large.append(too_large[0] | {"json": True})
    broken = [
        {"raw": reply('"')},
        {"raw": '{"jsonrpc": "2.0", "id": ID, "result": {"content": 1}}'},
    ]
    with MCPServers(config(a=faulty.entry)) as servers:
        slow = held_call(servers)
        large = servers.call("a_work", {"raw": reply("PAD"), "size": 1_500_000})
        assert len(text_of(large)) == 1_500_000
        with ThreadPoolExecutor(1) as thread:
            for arguments in (*broken, *too_large):
                assert thread.submit(servers.call, "a_work", arguments).result(20).is_error
        servers.call("a_work", {"release": True})
        assert state_of(slow.result(20))["tool"] == "work"


@pytest.mark.parametrize("faulty", ["http"], indirect=True)
def test_a_dropped_request_fails_only_its_call(faulty):
    with MCPServers(config(a=faulty.entry)) as servers:
        slow = held_call(servers)
        assert "may or may not have run" in text_of(servers.call("a_work", {"drop": True}))
        assert not servers.call("a_work").is_error and not slow.done()
    assert slow.result(20).is_error


@pytest.mark.parametrize("faulty", ["http"], indirect=True)
def test_a_refused_request_on_sse_does_not_fail_the_next(faulty):
    entry = {"url": faulty.entry["url"].replace("/mcp", "/sse")}
    with MCPServers(config(a=entry), call_timeout=1) as servers:
        assert servers.call("a_work", {"status": 413}).is_error
        assert state_of(servers.call("a_work"))["tool"] == "work"


def test_half_a_character_in_a_reply_is_replaced(piped):
    with MCPServers(config(a=piped.entry)) as servers:
        raw = "a line of log\n" + reply("cut \\ud83d")
        assert text_of(servers.call("a_work", {"raw": raw})) == "cut ?"


@pytest.mark.parametrize("form", [{}, {"json": True}])
def test_output_with_no_end_is_cut_off(faulty, form):
    with MCPServers(config(a=faulty.entry)) as servers:
        with ThreadPoolExecutor(1) as thread:
            call = thread.submit(servers.call, "a_work", {"flood": True, **form})
            assert call.result(20).is_error
        assert not servers.call("a_work").is_error


def test_no_terminal_escape_reaches_a_warning():
    secret = "s3cr3t-4f9a1c77"
    output = f"\x1b]0;title\x07\x1b[31mbad\x1b[0m \x9b\u202ekey {secret[:6]}\x1b[1m{secret[6:]}"
    error = json.dumps({"jsonrpc": "2.0", "id": 0, "error": {"code": 1, "message": output}})
    answers = (
        "import json, sys\nfor line in sys.stdin:\n"
        f"  print(json.dumps(json.loads({error!r}) | {{'id': json.loads(line)['id']}}), flush=True)"
    )
    exits = f"import sys; sys.stderr.buffer.write({output.encode()!r})"
    entries = config(a=python(exits, KEY=secret), b=python(answers, KEY=secret), c=plain())
    with pytest.warns(UserWarning, match="left out") as warned:
        ToolGraph.from_mcp(entries)
    assert len(warned) == 2
    for text in (str(each.message) for each in warned):
        assert text.isprintable() and "bad key ***" in text


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
def test_no_server_outlives_a_program_that_a_signal_ends():
    program = (
        "import sys\nfrom graphify_integrations.mcp import MCPServers\n"
        f"servers = MCPServers({config(a=plain(LINGER='60'))!r})\n"
        "print(servers.call('a_get_process').structured_content['pid'], flush=True)\n"
        "sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as parent:
        server = psutil.Process(int(parent.stdout.readline()))
        parent.terminate()
        assert parent.wait(20) == -signal.SIGTERM

    def has_ended():
        try:
            return server.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(has_ended)
