"""Which tools `approve` asks about, and what a session does with them."""

import json
import warnings
from dataclasses import replace

import httpx
import pytest

from graphify_core.catalog.effects import effect_of
from graphify_integrations import ArgumentError, ToolCatalog, ToolGraph, ToolSession


def listed(name, server="disk", **hints):
    return {"name": name, "inputSchema": {}, "server": server, "annotations": hints}


def asked(catalog, context=None):
    session = ToolSession(catalog, context=context)
    names = catalog.view(context).snapshot.ids
    return {name for name in names if session.route(name).needs_approval}


@pytest.mark.parametrize(
    ("tool", "stated", "effect"),
    [
        ({"name": "get_order"}, None, "destructive"),
        ({"name": "get_and_purge"}, None, "destructive"),
        ({"name": "create_note"}, None, "destructive"),
        ({"name": "get_order"}, "read", "read"),
        ({"name": "get_order"}, "unknown", "destructive"),
        ({"name": "create_note"}, "create", "write"),
        ({"name": "tidy"}, "delete", "destructive"),
        (listed("get_file"), None, "destructive"),
        (listed("get_file", readOnlyHint=True), None, "read"),
        (listed("convert_time", readOnlyHint=True), None, "read"),
        (listed("get_file", readOnlyHint=True, destructiveHint=True), None, "destructive"),
        (listed("delete_file", readOnlyHint=True), None, "destructive"),
        (listed("create_file", readOnlyHint=True), None, "write"),
        (listed("get_file", destructiveHint=False), None, "write"),
        (listed("delete_file", destructiveHint=False), None, "destructive"),
        (listed("edit_file", destructiveHint=True), "update", "destructive"),
        (listed("get_file") | {"metadata": {"canonical_action": "read"}}, None, "destructive"),
    ],
)
@pytest.mark.filterwarnings("ignore:Some metadata")
def test_only_what_is_stated_is_known(tool, stated, effect):
    metadata = {tool["name"]: {"canonical_action": stated}} if stated else None
    [found] = ToolCatalog([tool], metadata=metadata).graph.tools.values()
    assert effect_of(found) == effect


def test_an_operation_is_known_by_its_method_or_an_overlay(tmp_path):
    names = {"get": "getNote", "post": "findNote", "put": "addNote", "delete": "readNote"}
    paths = {"/notes": {method: {"operationId": name} for method, name in names.items()}}
    api = tmp_path / "notes.json"
    api.write_text(json.dumps({"openapi": "3.1.0", "info": {"title": "n"}, "paths": paths}))
    with httpx.Client(base_url="http://127.0.0.1:1") as client:
        given = {"apis": {api: client}, "overlay": {"tools": {"addNote": {"action": "create"}}}}
        assert asked(ToolCatalog(**given, approve="writes")) == {"findNote", "addNote", "readNote"}
        assert asked(ToolCatalog(**given, approve="destructive")) == {"findNote", "readNote"}


@pytest.mark.parametrize(
    "approve",
    [
        "wipe",
        ["wi*"],
        iter(["*_wipe"]),
        ["destructive"],
        lambda tool: tool.name == "wipe",
        lambda tool: tool.name != "look",
    ],
)
def test_a_rule_holds_for_later_tools_and_through_a_rename(approve):
    tools = [listed("look", readOnlyHint=True), listed("wipe")]
    catalog = ToolCatalog(lambda: tools, approve=approve)
    with warnings.catch_warnings(action="ignore"):
        tools.append(listed("wipe", "cloud"))
        assert asked(catalog) == {"disk_wipe", "cloud_wipe"}


def test_tenants_are_judged_by_their_own_tools_and_context():
    tools = {"a": [listed("sync", readOnlyHint=True)], "b": [listed("sync")]}
    catalog = ToolCatalog(lambda tenant: tools[tenant], approve="writes")
    assert [asked(catalog, each) for each in "aba"] == [set(), {"sync"}, set()]
    catalog = ToolCatalog(tools["a"], approve=lambda tool, user: user != "admin")
    assert [asked(catalog, each) for each in ("admin", "guest")] == [set(), {"sync"}]


def test_a_tools_present_hints_win_over_those_in_an_older_graph():
    graph = ToolGraph.from_tools([listed("sync", readOnlyHint=True)])
    now = listed("sync", readOnlyHint=False)
    assert asked(ToolCatalog([now], graph=graph, approve="writes")) == {"sync"}


@pytest.mark.parametrize(
    "approve", ["write", "Writes", "all", "wipes", ["destructve"], True, "", {"a": 1}, [1]]
)
def test_a_rule_that_would_guard_nothing_is_refused(approve):
    with pytest.raises(ArgumentError, match="approve"):
        ToolCatalog([listed("wipe")], approve=approve)


async def test_a_session_runs_a_flagged_call_only_when_it_is_approved():
    ran = []

    def wipe(path: str):
        """Wipe a path."""
        ran.append(path)

    session = ToolSession(ToolCatalog([wipe], approve="writes"), loading="dispatch")
    route = session.route("call_tool", {"name": "wipe", "arguments": {"path": "a"}})
    assert route.needs_approval
    assert "approval" in session.run(route)
    assert "approval" in session.run(route, approved="no")
    assert "approval" in await session.arun(replace(route, needs_approval=False))
    assert ran == []
    session.run(route, approved=True)
    await session.arun(route, approved=True)
    assert ran == ["a", "a"]


@pytest.mark.parametrize(
    ("method", "guessed", "effect"),
    [
        ("", "read", "destructive"),
        ("post", "search", "destructive"),
        ("post", "action", "destructive"),
        ("get", "search", "read"),
        ("get", "delete", "destructive"),
    ],
)
def test_an_action_that_graph_tool_call_guessed_only_adds_caution(method, guessed, effect):
    metadata = {"ai_metadata": {"canonical_action": guessed}, "method": method, "path": "/a"}
    tools = {"get_stock": {"name": "get_stock", "metadata": metadata}}
    graph = ToolGraph.from_tools({"format_version": "1", "graph": {}, "tools": tools})
    assert effect_of(graph.tools["get_stock"]) == effect
