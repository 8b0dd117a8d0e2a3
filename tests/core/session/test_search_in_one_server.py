"""The model's search can be limited to one server."""

import pytest

from graphify_integrations import ToolGraph, ToolSession

GRAPH = ToolGraph.from_tools(
    [
        {"name": "create_issue", "server": "GitHub"},
        {"name": "open_issue", "server": "help desk"},
        {"name": "create_issue_locally"},
    ],
    overlay={"servers": {"help desk": {"aliases": ["support"]}}},
)


def arguments_of(session):
    return session.functions()[0]["parameters"]["properties"]


@pytest.mark.parametrize("server", ["help desk", "Help-Desk", "support"])
def test_only_that_servers_tools_are_found(server):
    reply = ToolSession(GRAPH).route("search_tools", {"query": "create issue", "server": server})
    assert "open_issue" in reply.reply and "create_issue" not in reply.reply


@pytest.mark.parametrize("server", [None, "", " "])
def test_no_server_means_all(server):
    assert len(ToolSession(GRAPH).search("create issue", server=server).tools) == 3


def test_a_denied_server_looks_like_an_unknown_one():
    session = ToolSession(GRAPH, allow=["open_issue"])
    for server in ("github", "gitlab"):
        reply = session.route("search_tools", {"query": "create issue", "server": server}).reply
        assert reply.startswith(f"No tool of the server {server!r} matches.")
    assert list(arguments_of(session)) == ["query"]


def test_the_argument_names_the_servers():
    assert arguments_of(ToolSession(GRAPH))["server"]["description"].endswith("github, help-desk.")


def test_a_record_holds_each_rows_server():
    rows = ToolSession(GRAPH).search("create issue").record()["results"]
    assert {row["name"]: row["semantic_evidence"].get("server") for row in rows} == {
        "create_issue": "GitHub",
        "open_issue": "help desk",
        "create_issue_locally": None,
    }


@pytest.mark.parametrize(
    "key",
    ["trellis-mcp", "TrellisMCP", "acme-team-trellis", "io.github.acme/trellis", "com.trellis/mcp"],
)
def test_a_product_is_found_in_a_longer_server_name(key):
    graph = ToolGraph.from_tools(
        [
            {"name": "archive_card", "description": "Close a card.", "server": key},
            {"name": "create_card", "server": key},
            {"name": "close_ticket", "server": "helpdesk"},
            {"name": "create_issue", "server": "github"},
        ]
    )
    assert graph.search("close the ticket in Trellis").hits[0].tool.name == "archive_card"
    assert graph.search("create a card in GitHub").hits[0].tool.name == "create_issue"
    found = ToolSession(graph).search("close", server="trellis").tools
    assert {tool.server for tool in found} == {key}


def test_one_word_of_a_name_that_describes_a_server_does_not_pick_it():
    graph = ToolGraph.from_tools(
        [
            {"name": "list_meters", "server": "Customer Energy Usage Analysis"},
            {"name": "get_price", "description": "Get the price of energy.", "server": "market"},
        ]
    )
    index = graph.pipeline.index
    assert index.scopes.named_by(index.parse("the price of energy").words) == []
    assert len(index.scopes.named_by(index.parse("the price in Market").words)) == 1
