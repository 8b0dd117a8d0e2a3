"""Requests as people send them: long, pasted, linked, and with ids that tell."""

import json
from pathlib import Path

import pytest

from graphify_core.search.learning.restraint import is_destructive
from graphify_integrations import ToolGraph, retrieve_graphify


def tool(server, name, description, required=(), gives=(), **arguments):
    fields = {key: {"type": "string"} for key in required} | arguments
    described = {
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": fields, "required": list(required)},
        "annotations": {"server": server} if server else {},
    }
    if gives:
        item = {"type": "object", "properties": {key: {"type": "string"} for key in gives}}
        described["outputSchema"] = {"type": "array", "items": item}
    return described


KEY = {"type": "string", "pattern": "^[A-Z][A-Z0-9]+-[0-9]+$"}
TOOLS = [
    tool("jira", "create_ticket", "Create a Jira bug or task.", ["summary"]),
    tool("jira", "get_ticket", "Get a ticket.", ["ticket_key"], ticket_key=KEY),
    tool("github", "issue_read", "Get an issue of a repository.", ["repo", "issue_number"]),
    tool("github", "list_issues", "List the issues of a repository.", ["repo"]),
    tool("github", "star_repository", "Star a repository.", ["repo"]),
    tool("github", "create_branch", "Create a branch.", ["repo", "branch"]),
    tool("github", "update_branch", "Update a branch with the latest changes.", ["branch"]),
    tool("github", "create_pull_request", "Create a pull request from a branch.", ["repo"]),
    tool("github", "delete_file", "Delete a file.", ["path"]),
    tool("github", "get_label", "Get a label.", ["name"]),
    tool(
        "github",
        "label_write",
        "Write operations on labels.",
        ["method"],
        method={"enum": ["create", "update", "delete"]},
    ),
    tool("gitlab", "get_issue", "Get an issue.", ["issue_id"]),
    tool("git", "git_status", "Show the working tree status."),
    tool("git", "git_commit", "Record changes to the repository.", ["message"]),
    tool("web", "fetch", "Fetch a URL and return its content.", ["url"]),
    tool("db", "run_query", "Run an SQL query on a database connection.", ["sql"]),
    tool("chat", "post_message", "Post a message to a channel.", ["channel", "text"]),
    tool("chat", "list_channels", "List the channels."),
]
GRAPH = ToolGraph.from_tools(TOOLS)

TRACEBACK = """Traceback (most recent call last):
  File "/app/db/query.py", line 12, in run_query
    connection.execute(sql)  # delete file on commit
DatabaseError: the database connection ran the SQL query twice"""
LETTER = (
    "Our database connection has been slow all week, and each SQL query takes a minute. The "
    "working tree status looked fine to us.\nThe database team says that the query planner is to "
    "blame, and that the connection pool on that database is too small for such a query."
)


def names(query, graph=GRAPH, top_k=5):
    return [hit.tool.name for hit in graph.search(query, top_k).hits]


def scores(query):
    return [(hit.tool.name, hit.score) for hit in GRAPH.search(query).hits]


@pytest.mark.parametrize("paste", [TRACEBACK, LETTER, TRACEBACK * 5000, LETTER * 4000], ids=len)
@pytest.mark.parametrize(
    "layout",
    [
        "{ask}:\n{paste}",
        "{ask}\n\n{paste}",
        "{paste}\n\n{ask}",
        "{paste}\n{ask}",
        "{ask}\n```\n{paste}\n```",
        "<context>\n{paste}\n</context>\n{ask}",
        "<context>{paste}</context><user_query>{ask}</user_query>",
    ],
)
@pytest.mark.parametrize("ask", ["file a jira bug for this", "star the repo"])
def test_pasted_text_changes_nothing(ask, layout, paste):
    assert scores(layout.format(ask=ask, paste=paste)) == scores(ask)


def test_a_list_of_steps_is_no_paste():
    steps = "1. create a branch\n2. commit my changes\n3. open a pull request\n4. tell #ops"
    wanted = {"create_branch", "git_commit", "create_pull_request", "post_message"}
    for lead in ("Do the following:", "Work on this repository:", "Steps"):
        assert wanted <= set(names(f"{lead}\n{steps}", top_k=6))


def test_a_paste_is_read_when_the_instruction_says_nothing():
    assert names(f"Can you help with this?\n\n{LETTER}")[0] == "run_query"


LIGATURE = pytest.param("\ufdfa", marks=pytest.mark.slow)  # 18 characters once normalized


@pytest.mark.parametrize(
    "filler", ["not ", "\u8ba2\u5355", LIGATURE, "<a>", "```", "a/", "x-1 ", " ", "\n", '"']
)
def test_a_million_characters_are_ranked(filler):
    assert "star_repository" in names(f"star the repo. {filler * (1_000_000 // len(filler))}")


def test_each_clause_keeps_its_tool():
    assert "git_commit" in names("create a branch, commit my changes and open a pull request")[:3]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("what is https://github.com/acme/web/issues/42 about?", "issue_read"),
        ("https://gitlab.acme.test/web/-/issues/42", "get_issue"),
        ("what is https://blog.example.org/issues/42 about?", "fetch"),
        ("post https://github.com/acme/web/issues/42 to the ops channel", "post_message"),
        ("PAY-1432 status?", "get_ticket"),
        ("tell #ops", "post_message"),
    ],
)
def test_a_value_points_to_its_tool(query, first):
    assert names(query)[0] == first


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"pattern": "PAY-[0-9]+"}, "PAY-1432"),
        ({"examples": ["PAY-1"]}, "PAY-1432"),
        ({"example": "pay_9s6XKzkN"}, "pay_1Nv0FGQ9"),
        ({"description": "Its key, such as INC0012345."}, "INC0000007"),
        ({"format": "uuid"}, "0b8f1c52-7d3e-4a61-9c55-2f6e8a1d4b70"),
    ],
)
def test_the_form_of_an_id_comes_from_the_schema(schema, value):
    others = [each for each in TOOLS if each["name"] != "get_ticket"]
    lookup = tool("", "get_payment", "Get a payment.", ["ref"], ref={"type": "string", **schema})
    assert names(f"{value} status?", ToolGraph.from_tools([*others, lookup]))[0] == "get_payment"


@pytest.mark.parametrize("pattern", ["(", "(?=A)A-1", "^((A+)+)+$", "(a{999}){999}{999}", ".*"])
def test_a_useless_or_hostile_pattern_is_ignored(pattern):
    odd = tool("", "get_odd", "Get an oddity.", ["ref"], ref={"pattern": pattern})
    found = names(f"{'A' * 60}-x status?", ToolGraph.from_tools([*TOOLS, odd]))
    assert found[0] == "git_status"


def test_a_tool_with_several_actions():
    result = GRAPH.search("delete the label")
    assert (result.verdict.selected_target, result.verdict.ambiguous) == ("label_write", False)
    assert is_destructive(GRAPH.tools["label_write"])
    assert names("show the label")[0] == "get_label"


@pytest.mark.parametrize(
    "typed",
    [
        "don\u02bct delete the label, list the is\u00adsues",
        "don\u2018t delete the la\u200bbel, list the issues",
        "\ufeffdon\u00b4t delete the label, li\u2060st the issues",
    ],
)
def test_typed_variants_read_as_clean_text(typed):
    clean = "don't delete the label, list the issues"
    assert retrieve_graphify(GRAPH, typed) == retrieve_graphify(GRAPH, clean)


def producers(graph, query):
    return [(hit.tool.name, hit.expanded_from) for hit in graph.search(query).hits if hit.edges]


@pytest.mark.parametrize(
    "key", ["parcel_gid", "parcelSid", "parcel_key", "tracking_code", "session_token", "waybill"]
)
def test_an_id_by_another_name_has_a_producer(key):
    graph = ToolGraph.from_tools(
        [
            tool("", "find_parcels", "Find parcels.", gives=[key, "recipient_note"]),
            tool("", "reroute_parcel", "Send a parcel elsewhere.", [key]),
            tool("", "create_parcel", "Create a parcel.", ["recipient_note"]),
        ]
    )
    assert [(a, b) for a, b, _ in graph.network.edges] == [("find_parcels", "reroute_parcel")]
    assert [name for name, _ in producers(graph, "reroute the parcel")] == ["find_parcels"]
    assert producers(graph, "reroute parcel 7731") == []


@pytest.mark.parametrize("parameter", ["Sid", "call_gid", "call"])
def test_a_path_id_by_another_name_has_a_producer(parameter, tmp_path):
    given = [{"name": parameter, "in": "path", "required": True, "schema": {"type": "string"}}]
    path = f"/Calls/{{{parameter}}}.json"
    paths = {
        "/Calls.json": {"get": {"operationId": "ListCall"}},
        path: {"delete": {"operationId": "DeleteCall", "parameters": given}},
    }
    spec = tmp_path / "spec.json"
    spec.write_text(json.dumps({"openapi": "3.0.0", "info": {}, "paths": paths}))
    graph = ToolGraph.from_url(spec)
    assert [name for name, _ in producers(graph, "delete the last call")] == ["ListCall"]
    assert producers(graph, "delete call CA7731") == []


SYSLOG = "Mar 03 10:11:12 db1 postgres: failed to run query on the database connection\n" * 3
EMAIL = "Hi,\nPlease delete the file. Then create a branch. Also run the query.\nBest,\nAna"


@pytest.mark.parametrize(
    "text",
    [
        f"Hi!\n\nfile a jira bug for this:\n{TRACEBACK}\n\nThanks!",
        f"{SYSLOG}file a jira bug for this",
        f"file a jira bug for this\n{SYSLOG}",
        f"file a jira bug for this:\n{EMAIL}",
        f"{EMAIL}\n\nfile a jira bug for this",
    ],
)
def test_everyday_pastes(text):
    assert scores(text) == scores("file a jira bug for this")


@pytest.mark.parametrize(
    "text",
    [
        "Please handle this repo:\n    create a branch\n    star the repository",
        "Fix the repo:\n- [ ] create a branch\n- [ ] star the repository",
        "List the issues.\nTODO: create a branch\nALSO: star the repository",
        "<user_message>create a branch</user_message>\nStar the repository.",
        "<b>create a branch</b> and star the repository",
        f"Create a branch for this:\n{TRACEBACK}\n\nThen star the repository.",
    ],
)
def test_no_instruction_is_taken_for_a_paste(text):
    assert {"create_branch", "star_repository"} <= set(names(text))


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("read https://chat.example.org/About", "fetch"),
        ("what does https://github.com/pricing say", "fetch"),
        ("read https://gitlab.com/docs/concepts/", "fetch"),
        ("open https://gitlab.com/acme/web", "get_issue"),
        ("https://acme.example.net/browse/PAY-12", "get_ticket"),
        ("PAY\u20111432 status?", "get_ticket"),
        ("star WEB-1432", "star_repository"),
        ("star the jira repository", "star_repository"),
    ],
)
def test_a_value_or_a_name_does_not_overrule_plain_words(query, first):
    assert names(query)[0] == first


def test_a_clause_keeps_its_tool_among_many_servers():
    path = Path(__file__).parents[4] / "shared/suites/mixed_servers/tools.json"
    if not path.exists():
        pytest.skip("needs the shared suites")
    query = "create a branch, commit my changes and open a pull request"
    assert "git_commit" in names(query, ToolGraph.from_url(path))


def test_two_verbs_on_one_thing_get_two_tools(commerce):
    assert "createRefund" in names("cancel order 7 and refund it", commerce, 3)


def test_each_key_of_a_tool_has_its_producer():
    graph = ToolGraph.from_tools(
        [
            tool("", "find_parcels", "Find parcels.", gives=["tracking_code"]),
            tool("", "list_depots", "List depots.", gives=["depot_gid"]),
            tool("", "create_session", "Log in.", gives=["session_token"]),
            tool(
                "", "reroute_parcel", "", ["org_id", "tracking_code", "depot_gid", "session_token"]
            ),
        ]
    )
    sources = set(graph.network.predecessors("reroute_parcel"))
    assert sources == {"find_parcels", "list_depots", "create_session"}
