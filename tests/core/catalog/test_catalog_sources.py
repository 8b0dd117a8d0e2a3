"""A catalog of MCP servers and APIs, beside the user's own tools."""

import json
import os
import subprocess
import sys
import time

import httpx
import pytest
from server_configs import plain

from graphify_core.catalog.sources import ServerTool
from graphify_integrations import ArgumentError, SourceError, ToolCatalog, ToolGraph
from graphify_integrations.mcp import MCPServers

DOWN = {"mcpServers": {"down": {"command": sys.executable, "args": ["-S", "-c", "pass"]}}}

pytestmark = pytest.mark.filterwarnings("ignore:Tools were renamed")


def disk(*tools):
    return {"mcpServers": {"disk": plain(*tools)}}


def api(folder, name, *operations):
    paths = {f"/{each}": {"get": {"operationId": each, "summary": each}} for each in operations}
    path = folder / f"{name}.json"
    path.write_text(json.dumps({"openapi": "3.1.0", "info": {"title": "FastAPI"}, "paths": paths}))
    return path


def client(host):
    transport = httpx.MockTransport(lambda request: httpx.Response(200, text=str(request.url)))
    return httpx.Client(base_url=f"http://{host}.localhost", transport=transport)


def call(catalog, name, **arguments):
    item = catalog.view().snapshot.entry(name).given
    return item.servers.call(item.tool.name, arguments)


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def status():
    """Say how things stand."""


def test_one_overlay_covers_functions_servers_and_apis(commerce_path):
    words = {"status": "zorblat", "disk_echo": "quuxle", "getOrder": "frobnic"}
    overlay = {
        "tools": {name: {"keywords": [word]} for name, word in words.items()},
        "hidden": ["disk_status", "deleteMember"],
    }
    with ToolCatalog(
        [status],
        mcp=disk("status"),
        apis={commerce_path: client("shop")},
        overlay=overlay,
        metadata={"disk_sleep": {"aliases": ["snooze"]}},
        edges=[("status", "getOrder")],
    ) as catalog:
        snapshot = catalog.view().snapshot
        assert snapshot is catalog.first
        for name, word in {**words, "disk_sleep": "snooze"}.items():
            assert catalog.graph.search(word).hits[0].tool.name == name
        assert catalog.graph.network.has_edge("status", "getOrder")
        assert snapshot.entries.keys() == catalog.graph.tools.keys()
        assert snapshot.entries.keys().isdisjoint(overlay["hidden"])
        assert snapshot.entry("getOrder").given.tool.metadata.keywords == ("frobnic",)
        assert catalog.other_names("disk_echo") == {"echo"}
        pid = call(catalog, "disk_get_process").structured_content["pid"]
    assert not is_running(pid)


def test_operations_rank_as_in_their_own_graph(commerce, commerce_path):
    graph = ToolCatalog(apis={commerce_path: client("shop")}).graph
    for request in ("cancel order 7", "where is the parcel of a member?"):
        assert graph.search(request).to_dict() == commerce.search(request).to_dict()


@pytest.mark.parametrize("as_key", [str, ToolGraph.from_url])
@pytest.mark.parametrize("has_graph", [False, True])
def test_each_operation_goes_to_its_own_client(tmp_path, as_key, has_graph):
    hosts = {"hr": "list_staff", "billing": "list_bills"}
    apis = {as_key(api(tmp_path, name, "health", own)): client(name) for name, own in hosts.items()}
    graph = ToolGraph.from_tools([status]) if has_graph else None
    catalog = ToolCatalog([status], apis=apis, graph=graph)
    entries = [
        each for each in catalog.view().snapshot.entries.values() if each.given is not status
    ]
    assert all(entry.tool.name == entry.given.tool.name for entry in entries)
    urls = {entry.given.run({}).text.split("//")[1] for entry in entries}
    assert urls == {
        f"{name}.localhost/{path}" for name, own in hosts.items() for path in ("health", own)
    }


def test_a_servers_change_is_followed():
    overlay = {"tools": {"disk_send_*": {"keywords": ["zorblat"]}}}
    with ToolCatalog([status], mcp=disk("send_mail"), overlay=overlay) as catalog:
        assert (catalog.can_change, catalog.is_function) == (True, False)
        call(catalog, "disk_swap_tool", add="send_fax", remove="send_mail")
        until(lambda: catalog.view().find("disk_send_fax"))
        assert not catalog.view().find("disk_send_mail")
        assert catalog.graph.search("zorblat").hits[0].tool.name == "disk_send_fax"
        assert catalog.view().find("status")
        assert not call(catalog, "disk_send_fax").is_error


def test_a_server_cannot_take_the_name_of_a_callers_tool_or_of_an_operation(tmp_path):
    own = {"name": "disk_echo", "description": "Mine."}
    apis = {api(tmp_path, "shop", "disk_sleep"): client("shop")}
    with ToolCatalog(lambda given: given, mcp=disk(), apis=apis) as catalog:
        with pytest.warns(UserWarning, match="'disk_echo' is left out"):
            entry = catalog.view([own]).snapshot.entry("disk_echo")
        assert (entry.given, entry.tool.description, entry.tool.server) == (own, "Mine.", "")
        others = catalog.view([]).snapshot
        assert isinstance(others.entry("disk_echo").given, ServerTool)
        assert others.find("disk_echo").server == "disk"
        assert others.entry("disk_sleep").given.tool.metadata.openapi


def test_open_servers_keep_their_overlay_and_stay_open():
    with MCPServers(disk(), overlay={"hidden": ["disk_crash"]}) as servers:
        with ToolCatalog(mcp=servers, allow=["disk_e*", "disk_crash"]) as catalog:
            assert catalog.view().permitted(["disk_echo", "disk_crash", "disk_sleep"]) == [
                "disk_echo"
            ]
        assert not servers.call("disk_echo").is_error


@pytest.mark.parametrize(
    "options",
    [
        {"overlay": {"hidden": ["disk_ecko"]}},
        {"metadata": {"disk_ecko": {"aliases": ["x"]}}},
        {"edges": [("disk_ecko", "status")]},
    ],
)
def test_a_mistyped_name_is_an_error_and_stops_the_servers(monkeypatch, options):
    pids, close = [], MCPServers.close

    def noting_close(servers):
        pids.append(servers.call("disk_get_process").structured_content["pid"])
        close(servers)

    monkeypatch.setattr(MCPServers, "close", noting_close)
    with pytest.raises(ArgumentError, match="Did you mean 'disk_echo'"):
        ToolCatalog([status], mcp=disk(), **options)
    assert list(map(is_running, pids)) == [False]


@pytest.mark.parametrize("entry", [{"command": "no-such-command-here"}, {"url": "${NO_SUCH_URL}"}])
def test_wrong_settings_are_an_error_without_other_tools(entry):
    with pytest.raises(SourceError, match="No MCP server can be used"):
        ToolCatalog(mcp={"mcpServers": {"wrong": entry}})


def test_a_failed_server_leaves_the_other_tools():
    with pytest.warns(UserWarning, match="'down' is left out"):
        catalog = ToolCatalog([status], mcp=DOWN, overlay={"hidden": ["down_reset"]})
    with catalog:
        assert list(catalog.graph.tools) == ["status"]
        assert "'down' is left out" in str(catalog.graph.notices[0])


@pytest.mark.parametrize(
    ("apis", "message"),
    [
        (["shop.yaml"], "must be a mapping"),
        ({"shop.yaml": "http://localhost"}, "client"),
        ({ToolGraph.from_tools([status]): client("shop")}, "operations of one API"),
    ],
)
def test_wrong_apis_are_refused(apis, message):
    with pytest.raises(ArgumentError, match=message):
        ToolCatalog(apis=apis)


@pytest.mark.slow
def test_no_sdk_or_framework_is_imported_without_need():
    code = (
        "import sys; from graphify_integrations import ToolCatalog; ToolCatalog([{'name': 'a'}]);"
        "assert not {'mcp', 'langchain_core', 'llama_index'} & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
