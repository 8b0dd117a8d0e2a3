"""Which of a server's tools are offered, under which names, and for how long."""

import random

import pytest
from server_configs import config, eventually, state_of

from graphify_core.ingest.sources.names import preferred_safe_name
from graphify_core.mcp import following
from graphify_core.mcp.naming import Names
from graphify_integrations import ToolCatalog
from graphify_integrations.mcp import MCPServers


def named(names, *tools):
    return names.of({tool: tool.strip() for tool in tools})


@pytest.mark.parametrize(
    ("old", "new"),
    [("git_reset", "reset"), ("reset", "git_reset"), ("git_reset", "git_reset "), ("a.b", "a_b")],
)
def test_a_newcomer_takes_neither_a_name_nor_a_permission(piped, old, new):
    piped.lists(old, "work")
    with MCPServers(config(git=piped.entry)) as servers:
        [name] = {tool.safe_name for tool in servers.graph.tools.values()} - {"git_work"}
        catalog = ToolCatalog(mcp=servers, allow=[name])
        piped.lists(new, old, "work")
        servers.call("git_work", {"notify": True})
        eventually(lambda: len(servers.graph.tools) == 3)
        assert catalog.view().permitted(servers.graph.tools) == [name]
        assert state_of(servers.call(name))["tool"] == old
        piped.lists(new, "work")
        servers.call("git_work", {"notify": True})
        eventually(lambda: len(servers.graph.tools) == 2)
        assert catalog.view().permitted(servers.graph.tools) == []


def test_after_a_restart_the_name_goes_to_the_tool_that_is_named_like_the_rest():
    both = ("reset", "git_reset")
    assert named(Names("git"), *both, "git_log") == {
        "git_log": "git_log",
        "git_reset": "git_reset",
        "reset": "git__reset",
    }
    assert named(Names("git"), *both, "log") == {
        "log": "git_log",
        "reset": "git_reset",
        "git_reset": "git_git_reset",
    }


def test_no_sequence_of_listings_moves_a_name():
    chance = random.Random(0)
    pool = [a + b for a in ("", "_", " ", "g_", "g__", "g_g_") for b in ("x", "x.y", "x_y")]
    for _ in range(200):
        names, owners, given = Names("g"), {}, {}
        for _ in range(4):
            earlier = {preferred_safe_name(name) for name in owners}
            for tool, name in named(names, *chance.sample(pool, 5)).items():
                assert tool in given or preferred_safe_name(name) not in earlier
                assert owners.setdefault(name, tool) == tool and name.startswith("g_")
                assert given.setdefault(tool, name) == name


def test_tools_that_a_model_must_not_or_cannot_call_are_left_out(piped):
    shown_to = {"app": ["app"], "nobody": [], "both": ["model", "app"], "unstated": None}
    piped.lists(
        *({"name": name, "_meta": {"ui": {"visibility": to}}} for name, to in shown_to.items()),
        *({"name": need, "execution": {"taskSupport": need}} for need in ("required", "optional")),
    )
    with MCPServers(config(a=piped.entry)) as servers:
        assert list(servers.graph.tools) == ["a_both", "a_optional", "a_unstated"]
        assert servers.call("a_app").is_error
    [notice] = servers.graph.notices
    assert "'required' can only be run as a task" in notice.message


@pytest.mark.slow
@pytest.mark.parametrize("ttl", [0, 50])
def test_a_listing_that_has_expired_is_read_again(faulty, ttl, monkeypatch):
    monkeypatch.setattr(following, "_SHORTEST_TTL_SECONDS", 0.01)
    faulty.write("settings", {"ttl": ttl})
    with ToolCatalog(mcp=config(a=faulty.entry)) as catalog:
        faulty.lists("rest")
        eventually(lambda: list(catalog.graph.tools) == ["a_rest"])
