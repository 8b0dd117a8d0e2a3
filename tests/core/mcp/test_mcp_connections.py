"""From a config to a graph and to calls, with real servers."""

import asyncio
import json
import logging
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from server_configs import (
    TIME,
    TOKEN,
    config,
    desk_entry,
    eventually,
    plain,
    python,
    running_desk,
    text_of,
)

from graphify_integrations import ArgumentError, SourceError, ToolGraph
from graphify_integrations.mcp import MCPServers

SECRET = "s3cr3t-4f9a1c77"


def pid_of(servers, server="a"):
    return servers.call(f"{server}_get_process").structured_content["pid"]


@pytest.mark.slow
def test_real_servers_over_every_transport(desk_port):
    old = desk_entry(desk_port, "/sse", type="sse")
    with MCPServers(config(time=TIME, desk=desk_entry(desk_port), old=old)) as servers:
        graph = servers.graph
        assert "+09:00" in text_of(
            servers.call("time_get_current_time", {"timezone": "Asia/Seoul"})
        )
        for name in ("desk_find_ticket", "old_find_ticket"):
            assert servers.call(name, {"title": "x"}).structured_content["ticket_id"] == "T-1"
        failed = servers.call("desk_delete_ticket", {"ticket_id": "T-1"})
    assert failed.is_error and "still open" in text_of(failed)
    assert graph.notices == ()
    assert {t.annotations["server"] for t in graph.tools.values()} == {"time", "desk", "old"}
    assert graph.search("what time is it in Seoul?").hits[0].tool.name == "time_get_current_time"
    assert graph.tools["desk_delete_ticket"].annotations["destructiveHint"] is True
    find = graph.tools["desk_find_ticket"]
    assert find.annotations["originalName"] == "find_ticket"
    assert "ticket_id" in [field.field_name for field in find.contract.produces]


def test_names_and_facts_do_not_depend_on_other_servers():
    own = plain("b_lookup", "a_lookup", "a_echo", "browser_click")
    alone = ToolGraph.from_mcp(config(a=own))
    joined = ToolGraph.from_mcp(config(a_b=plain("lookup"), a=own, c=plain("a_echo")))
    assert {name: joined.tools[name] for name in alone.tools} == dict(alone.tools)
    assert {"a_b_lookup", "a_lookup", "a_echo", "a_a_echo"} < alone.tools.keys()
    assert joined.tools["a-b_lookup"].annotations["server"] == "a_b"
    shop = ToolGraph.from_mcp(config(shop=own))
    assert shop.tools["shop_browser_click"].resource == "browser"


@pytest.mark.parametrize("last", [{}, {"LAST_CURSOR": ""}, {"LAST_CURSOR": "2"}])
def test_every_page_is_read(last):
    assert len(ToolGraph.from_mcp(config(a=plain("x", "y", **last))).tools) == 9


@pytest.mark.slow
def test_a_failed_server_is_reported_and_the_rest_work(desk_port):
    dies = f"import sys; sys.exit('bad key {SECRET}')"
    servers = config(
        good=plain(),
        absent={"command": "no-such-command-here"},
        dies=python(dies, API_KEY=SECRET),
        hangs=python("import sys; sys.stdin.read()"),
        locked=desk_entry(desk_port, headers={}),
        astray=desk_entry(desk_port, "/elsewhere"),
        unset=plain(KEY="${env:GRAPHIFY_NOT_SET}"),
        off={"command": "no-such-command-here", "disabled": True},
    )
    overlay = {"tools": {"dies_anything": {"aliases": ["x"]}}}
    before = psutil.Process().children()
    with pytest.warns(UserWarning, match="is left out") as warned:
        graph = ToolGraph.from_mcp(servers, timeout=4, overlay=overlay)
    assert psutil.Process().children() == before
    assert {tool.annotations["server"] for tool in graph.tools.values()} == {"good"}
    reasons = {notice.message.split("'")[1]: notice.message for notice in graph.notices}
    assert len(warned) == len(reasons) == 6
    assert "'no-such-command-here' was not found" in reasons["absent"]
    assert "bad key ***" in reasons["dies"]
    assert "in 4 seconds" in reasons["hangs"]
    assert "HTTP 401" in reasons["locked"]
    assert "HTTP 404" in reasons["astray"]
    assert "Set the environment variable GRAPHIFY_NOT_SET" in reasons["unset"]


def test_servers_start_in_parallel(tmp_path):
    """Each server waits until the other has started."""

    def meeting(own, other):
        script = plain()["args"][1]
        return python(
            f"import os, runpy, time; open({str(tmp_path / own)!r}, 'w')\n"
            f"while not os.path.exists({str(tmp_path / other)!r}): time.sleep(0.01)\n"
            f"runpy.run_path({script!r}, run_name='__main__')"
        )

    graph = ToolGraph.from_mcp(config(a=meeting("a", "b"), b=meeting("b", "a")))
    assert {"a_echo", "b_echo"} < graph.tools.keys()


def test_it_is_an_error_if_no_server_works():
    with pytest.raises(SourceError, match=r"No MCP server can be used.\n.*'a' is left out"):
        ToolGraph.from_mcp(config(a={"command": "no-such-command-here"}))


def test_a_bad_option_leaves_no_process():
    before = psutil.Process().children()
    with pytest.raises(ArgumentError, match="Did you mean 'a_echo'"):
        MCPServers(config(a=plain()), overlay={"hidden": ["a_ecko"]})
    with pytest.raises(ArgumentError, match="timeout must be a positive number"):
        MCPServers(config(a=plain()), timeout=0)
    assert psutil.Process().children() == before


def test_no_secret_reaches_a_graph_or_a_log(desk_port, tmp_path, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    servers = config(
        a=plain(f"use_{SECRET}", API_KEY=SECRET, NOTE=f"Region eu-west, key {SECRET}"),
        desk=desk_entry(desk_port, f"/mcp?key={SECRET}"),
        old=desk_entry(desk_port, f"/sse?key={SECRET}"),
        lost=desk_entry(desk_port, f"/{SECRET}/sse"),
    )
    with pytest.warns(UserWarning, match="'lost'"), MCPServers(servers) as opened:
        assert not opened.call("desk_find_ticket", {"title": "x"}).is_error
        assert '"tool": "use_***"' in text_of(opened.call("a_use_***"))
        with pytest.raises(SourceError, match="'lost'") as refusal:
            opened.graph.save(tmp_path / "saved.json")
        assert SECRET not in str(refusal.value)
        ToolGraph(opened.graph.pipeline).save(tmp_path / "saved.json")
    saved = (tmp_path / "saved.json").read_text()
    assert "Region eu-west, key ***" in saved and "HTTP Request" in caplog.text
    for text in (saved, caplog.text, *capfd.readouterr(), repr(opened), str(opened.graph.notices)):
        assert SECRET not in text and TOKEN not in text


def test_a_server_gets_its_own_environment_only(tmp_path, monkeypatch):
    monkeypatch.setenv("WANTED", "yes")
    monkeypatch.setenv("UNWANTED", "no")
    (file := tmp_path / ".vscode" / "mcp.json").parent.mkdir()
    file.write_text(json.dumps({"servers": {"a": plain(GIVEN="${env:WANTED}")}}))
    with MCPServers(file) as servers:
        process = servers.call("a_get_process").structured_content
    assert process["env"]["GIVEN"] == "yes" and "UNWANTED" not in process["env"]
    assert process["cwd"] == str(tmp_path.resolve())


def test_tools_that_the_config_or_an_overlay_turns_off_cannot_be_called():
    entries = config(
        a=plain() | {"disabledTools": ["crash", "refuze"]}, b=plain() | {"tools": ["echo"]}
    )
    with MCPServers(entries, overlay={"hidden": ["a_sleep"]}) as servers:
        for name in ("a_crash", "a_sleep", "b_crash", "crash"):
            assert text_of(servers.call(name)) == f"No tool named {name!r} is available."
        assert not servers.call("b_echo").is_error
    [notice] = servers.graph.notices
    assert "turns off 'refuze'" in notice.message and "Did you mean 'refuse'?" in notice.message


def test_a_changed_list_changes_the_graph():
    overlay = {"hidden": ["a_delete_*", "b_send_invoice"], "vocabulary": {"dun": "invoice"}}
    entries = config(a=plain("delete_x"), b=plain("send_invoice"))
    with MCPServers(entries, overlay=overlay) as servers:
        first = servers.graph
        servers.call("a_swap_tool", {"add": "send_invoice", "remove": "sleep"})
        servers.call("a_swap_tool", {"add": "delete_all"})
        servers.call("a_swap_tool", {"add": "last"})
        eventually(lambda: "a_last" in servers.graph.tools)
        assert servers.graph.tools.keys() ^ first.tools.keys() == {
            "a_send_invoice",
            "a_sleep",
            "a_last",
        }
        assert servers.graph.search("dun them").hits[0].tool.name == "a_send_invoice"
        assert not servers.call("a_send_invoice").is_error


@pytest.mark.slow
def test_an_http_server_changes_its_list_and_restarts():
    with running_desk() as port:
        servers = MCPServers(config(desk=desk_entry(port)))
        servers.call("desk_enable_billing")
        eventually(lambda: "desk_send_invoice" in servers.graph.tools)
    with servers:
        assert "The server 'desk' failed" in text_of(servers.call("desk_send_invoice"))
        with running_desk(port):
            assert not servers.call("desk_find_ticket", {"title": "x"}).is_error
            assert "desk_send_invoice" not in servers.graph.tools


def test_a_server_that_crashed_is_started_again():
    with MCPServers(config(a=plain(), b=plain())) as servers:
        first, other = pid_of(servers), pid_of(servers, "b")
        crashed = servers.call("a_crash")
        assert crashed.is_error and "may or may not have run" in text_of(crashed)
        with ThreadPoolExecutor(4) as threads:
            [second] = set(threads.map(lambda _: pid_of(servers), range(4)))
        assert second != first and pid_of(servers, "b") == other
    assert not any(map(psutil.pid_exists, (first, second, other)))
    assert "the connection is closed" in text_of(servers.call("a_echo"))


@pytest.mark.slow
async def test_a_slow_call_times_out_or_is_cancelled():
    with MCPServers(config(a=plain(), b=plain()), call_timeout=0.5) as servers:
        assert "no answer in 0.5 seconds" in text_of(await servers.acall("a_sleep", {"seconds": 1}))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(servers.acall("b_sleep", {"seconds": 0.1}), 0.01)
        assert "error 4711: No." in text_of(await servers.acall("b_refuse"))


def test_closing_ends_a_call_in_progress():
    with ThreadPoolExecutor(1) as threads:
        with MCPServers(config(a=plain())) as servers:
            pid, waiting = pid_of(servers), threads.submit(servers.call, "a_sleep", {"seconds": 60})
            eventually(waiting.running)
        assert waiting.result(20).is_error and not psutil.pid_exists(pid)


@pytest.mark.slow
def test_a_program_that_forgets_to_close_leaves_no_process():
    program = (
        "from graphify_integrations.mcp import MCPServers\n"
        f"servers = MCPServers({config(a=plain(LINGER='60'))!r})\n"
        "print(servers.call('a_get_process').structured_content['pid'])"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert not psutil.pid_exists(int(done.stdout)) and done.stderr == b""


def test_included_tools_share_the_graph_and_keep_their_names(commerce):
    def a_echo(text: str) -> str:
        """Shout."""

    older = ToolGraph.from_mcp(config(a=plain("retired")), overlay={"hidden": ["a_take_*"]})
    servers = config(a=plain("take_video"))
    overlay = {"edges": [["a_sleep", "cancelOrder"]]}
    with MCPServers(servers, include=[commerce, older, a_echo], overlay=overlay) as opened:
        assert opened.call("a_echo").is_error and opened.call("cancelOrder").is_error
    graph = opened.graph
    assert (
        graph.tools["a_echo"].description == "Shout."
        and not {"a_retired", "a_take_video"} & graph.tools.keys()
    )
    assert graph.tools["cancelOrder"] == commerce.tools["cancelOrder"]
    assert graph.network.has_edge("a_sleep", "cancelOrder")
    assert "'a_echo' is left out" in graph.notices[0].message


def test_without_the_extra_only_connecting_fails():
    program = (
        "import sys; sys.modules['mcp'] = None\n"
        "from graphify_integrations import MissingExtraError, ToolGraph\n"
        "from graphify_integrations.cli import main\n"
        "try: ToolGraph.from_mcp('mcp.json')\n"
        "except MissingExtraError as error: print(error, file=sys.stderr)\n"
        "assert main(['serve', '--mcp', 'x']) == main(['search', 'a', '--mcp', 'x']) == 2"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert done.stderr.count(b"Install the 'mcp' extra") == 3


def test_a_server_that_exits_on_a_request_before_initialize_is_used():
    graph = ToolGraph.from_mcp(config(a=plain(STRICT="1")))
    assert "a_echo" in graph.tools
    assert not graph.notices


def test_an_emptied_config_beside_another_is_only_a_notice():
    graph = ToolGraph.from_mcp([config(), config(a=plain())])
    assert "a_echo" in graph.tools
    assert [notice.message for notice in graph.notices] == ["it lists no server"]


def test_a_command_line_may_use_a_folder_with_a_space(tmp_path):
    (folder := tmp_path / "My Project").mkdir()
    shutil.copy(plain()["args"][1], folder / "server.py")
    line = f"{shlex.quote(sys.executable)} ${{workspaceFolder}}/server.py"
    (folder / "mcp.json").write_text(json.dumps(config(a={"command": line})))
    assert "a_echo" in ToolGraph.from_mcp(folder / "mcp.json").tools
