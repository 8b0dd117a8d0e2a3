"""A request that names a product, or links to it, gets that product's tools."""

import pytest

from graphify_integrations import ArgumentError, ToolGraph


def tool(server, name, description):
    return {"name": name, "description": description, "annotations": {"server": server}}


TOOLS = [
    *(
        tool("helpdesk", f"{verb}_ticket", f"{verb.title()} a ticket.")
        for verb in ("close", "create", "get", "update", "reopen", "assign")
    ),
    tool("trellis-mcp", "archive_card", "Archive a card."),
    tool("trellis-mcp", "list_boards", "List the boards."),
    tool("mail", "send_email", "Send an email."),
    tool("time", "get_time", "Get the current time."),
    tool("calendar", "create_event", "Create an event at a time."),
]
SERVERS = {
    "Trellis-MCP": {
        "aliases": "green wall",
        "hosts": ["https://tr.acme.test/"],
        "id_patterns": ["TR[0-9]+"],
    }
}
GRAPH = ToolGraph.from_tools(TOOLS, overlay={"servers": SERVERS})


@pytest.mark.parametrize(
    "query",
    [
        "close the ticket in Trellis",
        "trellis: close the ticket",
        "close the ticket on the green wall",
        "close ticket TR1042",
        "close https://eu.tr.acme.test/c/1042",
    ],
)
def test_the_named_server_goes_first_even_in_another_products_words(query, tmp_path):
    GRAPH.save(tmp_path / "saved.json")
    for graph in (GRAPH, ToolGraph.load(tmp_path / "saved.json"), GRAPH.with_tools(TOOLS[:1])):
        result = graph.search(query)
        first = result.hits[0]
        assert first.tool.name == "archive_card"
        assert first.to_dict()["semantic_evidence"]["server"] == "trellis-mcp"
        assert sum(first.score_breakdown.values()) == pytest.approx(first.score)
        assert result.verdict.selected_target in (None, "archive_card")


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("send an email about Trellis", "send_email"),
        ("close the ticket, not in Trellis", "close_ticket"),
        ("create an event at that time", "create_event"),
    ],
)
def test_a_mere_mention_names_no_server(query, first):
    assert GRAPH.search(query).hits[0].tool.name == first


def test_another_servers_tool_is_no_confident_answer_when_the_named_one_is_denied():
    allowed = [each["name"] for each in TOOLS if each["annotations"]["server"] == "helpdesk"]
    result = GRAPH.search("close the ticket in Trellis", allow=allowed)
    assert result.hits[0].tool.name == "close_ticket"
    assert result.verdict.selected_target is None
    assert "other_server" in result.verdict.reason_codes


def test_an_overlay_takes_globs_and_applies_them_to_later_tools():
    overlay = {"tools": {"*_card": {"keywords": ["sticky"]}}, "hidden": ["*_ticket"]}
    graph = ToolGraph.from_tools(TOOLS, overlay=overlay)
    graph = graph.with_tools([tool("a", "move_card", "Move."), tool("a", "merge_ticket", "Merge.")])
    assert not [name for name in graph.tools if "ticket" in name]
    assert {hit.tool.name for hit in graph.search("sticky").hits} == {"archive_card", "move_card"}


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        ({"servers": {"helpdsk": {}}}, "helpdesk"),
        ({"servers": {"mail": {"alias": "post"}}}, "aliases"),
        ({"servers": {"mail": {"id_patterns": "("}}}, "not a regular expression"),
        ({"hidden": ["*_tikcet"]}, "not one of the tools"),
    ],
)
def test_a_mistake_is_named(overlay, message):
    with pytest.raises(ArgumentError, match=message):
        ToolGraph.from_tools(TOOLS, overlay=overlay)


def test_a_servers_ids_may_be_plain_numbers():
    graph = ToolGraph.from_tools(TOOLS, overlay={"servers": {"mail": {"id_patterns": "[0-9]{6}"}}})
    assert graph.search("123456?").hits[0].tool.server == "mail"
