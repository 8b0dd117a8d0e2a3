"""A served catalog: reads and writes, approval, earlier calls and records."""

import asyncio
import json
from types import SimpleNamespace

import httpx
import pytest
from gateway_clients import MODES, User, call, found, read, search, served
from mcp import MCPError, types
from server_configs import text_of
from starlette.requests import Request

from graphify_core.session.messages import ToolCall
from graphify_core.session.options import checked_options
from graphify_core.session.selector import ToolSelector
from graphify_integrations import ArgumentError, ToolCatalog, ToolGraph, learn_workflows
from graphify_integrations.mcp import serve
from graphify_integrations.mcp.history import Histories
from graphify_integrations.mcp.records import Records

STATED = {"get_note": {"canonical_action": "read"}, "add_note": {"canonical_action": "create"}}


@pytest.fixture
def ran():
    return []


@pytest.fixture
def tools(ran):
    def get_note(title: str) -> str:
        """Get a note."""
        return "half a pair: \ud800" if title == "broken" else f"the note {title}"

    async def add_note(title: str) -> None:
        """Add a note."""
        ran.append(title)

    def get_and_tidy() -> None:
        """Get a note."""
        ran.append("tidied")

    def sign_in() -> None:
        """Authenticate."""

    return [get_note, add_note, get_and_tidy, sign_in]


async def test_the_read_tool_runs_only_what_is_known_to_read(tools, ran):
    async with served(ToolCatalog(tools, metadata=STATED)) as client:
        own = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert own["call_read_tool"].read_only_hint and own["call_tool"].destructive_hint
        assert {
            name: (tool["run_with"], *tool["annotations"].values())
            for name, tool in (await found(client, "note")).items()
        } == {
            "get_note": ("call_read_tool", True, False),
            "add_note": ("call_tool", False, False),
            "get_and_tidy": ("call_tool", False, True),
        }
        assert text_of(await read(client, "get_note", title="a")) == "the note a"
        for name in ("add_note", "get_and_tidy", "call_tool"):
            assert (await read(client, name, title="a")).is_error
        assert ran == []
        assert not (await call(client, "add_note", title="a")).is_error and ran == ["a"]


async def test_operations_are_told_apart_by_their_method(commerce_path):
    sent = []

    def answer(request):
        sent.append(request.method)
        return httpx.Response(404 if request.url.path.endswith("8") else 200, json={"id": 7})

    http = httpx.Client(base_url="http://127.0.0.1:1", transport=httpx.MockTransport(answer))
    async with served(ToolCatalog(apis={commerce_path: http})) as client:
        assert json.loads(text_of(await read(client, "getOrder", orderId="7"))) == {"id": 7}
        assert (await read(client, "getOrder", orderId="8")).is_error
        assert (await read(client, "cancelOrder", orderId="7")).is_error
    assert sent == ["GET", "GET"]


async def test_either_frameworks_tools_run_and_cannot_be_given_hidden_arguments(tools):
    from langchain_core.tools import tool
    from llama_index.core.tools import FunctionTool

    def whoami(user: str) -> str:
        """Name the user."""
        return user

    bound = FunctionTool.from_defaults(whoami, partial_params={"user": "ann"})
    async with served(ToolCatalog([tool(tools[0]), bound])) as client:
        assert text_of(await call(client, "get_note", title="a")) == "the note a"
        assert (await call(client, "get_note")).is_error
        assert text_of(await call(client, "whoami", user="root")) == "ann"


@pytest.mark.parametrize("mode", MODES)
async def test_an_approved_call_runs_once_and_no_other_runs(tools, ran, mode):
    catalog, user = ToolCatalog(tools, metadata=STATED, approve="writes"), User()
    async with served(catalog, mode, elicitation_callback=user) as client:
        await read(client, "get_note", title="a")
        await asyncio.gather(*(call(client, "add_note", title=each) for each in "ab\u202e"))
    assert sorted(ran) == [*"ab\u202e"] and len(user.asked) == 3
    assert any("add_note" in q.message and r'"\u202e"' in q.message for q in user.asked)
    for user, why in [(User("decline"), "not agree"), (User("cancel"), "not agree"), (None, "ask")]:
        async with served(catalog, mode, elicitation_callback=user) as client:
            refused = await call(client, "add_note", title="c")
            assert refused.is_error and why in text_of(refused)
    assert len(ran) == 3


async def test_an_approval_is_good_for_one_call_with_its_own_arguments(tools, ran):
    yes = {"question": types.ElicitResult(action="accept")}
    async with served(ToolCatalog(tools, approve="writes"), elicitation_callback=User()) as client:

        async def add(title, state=None, answers=yes):
            given = {"name": "add_note", "arguments": {"title": title}}
            more = {"request_state": state, "input_responses": answers}
            return await client.session.call_tool(
                "call_tool", given, allow_input_required=True, **more
            )

        state = (await add("a")).request_state  # an answer to no question counts for nothing
        for title, given in [("b", state), ("a", "made up")]:
            with pytest.raises(MCPError, match="requestState"):
                await add(title, given)
        assert ran == []
        both = await asyncio.gather(add("a", state), add("a", state), return_exceptions=True)
        assert sum(isinstance(each, MCPError) for each in both) == 1
        assert (await add("c", (await add("c")).request_state, None)).is_error
    assert ran == ["a"]


async def test_a_tool_that_is_denied_while_the_user_thinks_does_not_run(tools, ran):
    allowed = {"add_note", "get_note"}

    async def slow(_context, _params):
        allowed.remove("add_note")
        return types.ElicitResult(action="accept")

    catalog = ToolCatalog(tools, allow=allowed, approve="writes")
    async with served(catalog, elicitation_callback=slow) as client:
        assert (await call(client, "add_note", title="a")).is_error and ran == []


@pytest.mark.parametrize(
    "text", [r'{"title": "\ud800"}', '{"title": NaN}', '{"title": ' + "[" * 500, '"{}"', "{"]
)
async def test_arguments_that_cannot_be_sent_on_fail_only_their_call(tools, ran, text):
    async with served(ToolCatalog(tools)) as client:
        refused = await client.call_tool("call_tool", {"name": "add_note", "arguments": text})
        assert "Nothing was run" in text_of(refused) and ran == []
        assert text_of(await call(client, "get_note", title="broken")) == "half a pair: ?"
        assert (await call(client, "get_note")).is_error


async def test_records_are_learned_from_and_hold_no_text_of_the_users(tools, tmp_path):
    log, learned = tmp_path / "log.jsonl", tmp_path / "workflows.json"
    with log.open("w") as file:
        for _ in range(6):
            async with served(ToolCatalog(tools), records=Records(file, keep_text=False)) as client:
                assert "sign_in" not in await search(client, "add a note for Zelda, 'get it'")
                await call(client, "sign_in")
                await call(client, "get_note")  # it fails
                await call(client, "add_note", title="Zelda")
    assert "zelda" not in log.read_text().lower()
    learn_workflows(ToolCatalog(tools), log, learned)
    steps = ["sign_in", "add_note"]
    assert json.loads(learned.read_text())["workflows"] == [
        {"request": "add note", "steps": steps, "count": 6}
    ]
    async with served(ToolCatalog(tools, overlay=learned)) as client:
        assert set(steps) <= set(await search(client, "add a note"))


def test_the_calls_of_clients_that_cannot_be_told_apart_rank_nothing():
    request = Request({"type": "http", "headers": [], "query_string": b""})
    history = Histories().of(SimpleNamespace(request=request))
    tools = [{"name": f"{server}_create_issue", "server": server} for server in "ab"]
    selector = ToolSelector(ToolCatalog(tools), checked_options())
    history.note_call(ToolCall("b_create_issue", {}))
    selection = history.rank(selector, selector.view(), "create an issue", None)
    assert selection.request.history == () and history.id == ""


@pytest.mark.parametrize(
    ("catalog", "message"),
    [
        (lambda: [len], "Only a ToolCatalog"),
        (lambda: ToolCatalog(graph=ToolGraph.from_tools([{"name": "a"}])), "Only a ToolCatalog"),
        (lambda: ToolCatalog([{"name": "a"}]), "only a definition"),
        (lambda: ToolCatalog(lambda tenant: []), "context="),
    ],
)
def test_what_cannot_be_run_is_not_served(catalog, message):
    with pytest.raises(ArgumentError, match=message):
        serve(catalog())
