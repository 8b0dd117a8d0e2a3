"""What the gateway passes on besides tools, to clients of either protocol version."""

import asyncio
import json

import pytest
from gateway_clients import MODES, Roots, User, call, found, library, read, served
from mcp import MCPError, types
from server_configs import config, text_of

from graphify_integrations import ToolCatalog
from graphify_integrations.mcp import MCPServers

pytestmark = pytest.mark.parametrize("mode", MODES)


@pytest.fixture(scope="module")
def servers():
    entries = config(east=library("east"), west=library("west"), docs=library("docs", "toolless"))
    with MCPServers(entries) as servers:
        yield servers


@pytest.fixture(scope="module")
def catalog(servers):
    return ToolCatalog(mcp=servers)


async def content(client, uri):
    [only] = (await client.read_resource(uri)).contents
    assert only.uri == uri
    return only.text


async def test_each_uri_reaches_its_own_server(catalog, mode):
    async with served(catalog, mode, allow=["east_*", "west_*"]) as client:
        await read(client, "east_find_book")
        links = [each.uri for each in (await read(client, "west_find_book")).content]
        assert links == ["graphify://west/books://index", "loans://west/7", "http://localhost/book"]
        assert await content(client, "loans://west/7") == "west loans://west/7"
        listed = (await client.list_resources()).resources
        assert {each.uri: await content(client, each.uri) for each in listed} == {
            "books://index": "east books://index",
            "east://rules": "east east://rules",
            "graphify://west/books://index": "west books://index",
            "west://rules": "west west://rules",
        }
        templates = (await client.list_resource_templates()).resource_templates
        for server, each in zip(("east", "west"), templates, strict=True):
            uri = each.uri_template.format(isbn=1)
            assert await content(client, uri) == f"{server} books://isbn/1"
            ref = types.ResourceTemplateReference(uri=each.uri_template)
            values = (await client.complete(ref, {"name": "isbn", "value": ""})).completion.values
            assert {server, "books://isbn/{isbn}"} < set(values)
        assert await content(client, "west://unlisted") == "west west://unlisted"
        with pytest.raises(MCPError, match="Resource not found"):
            await client.read_resource("other://unlisted")
        with pytest.raises(MCPError, match="It is lost") as raised:
            await client.read_resource("books://isbn/lost")
        assert raised.value.code == (-32002 if mode == "legacy" else -32602)


async def test_prompts_instructions_and_hints_are_passed_on(catalog, mode):
    async with served(catalog, mode) as client:
        names = [each.name for each in (await client.list_prompts()).prompts]
        assert names == ["east_review", "west_review", "docs_review"]
        [message] = (await client.get_prompt("west_review", {"title": "Emma"})).messages
        assert json.loads(message.content.text) == ["west", "review", {"title": "Emma"}]
        assert all(f"quiet in the {name}." in client.instructions for name in ("east", "docs"))
        hints = (await found(client, "show roots"))["east_show_roots"]["annotations"]
        assert hints == {"readOnlyHint": True, "destructiveHint": False, "idempotentHint": True}


@pytest.mark.parametrize(
    "rule",
    [
        {"allow": ["west_*", "docs_*"]},
        {"allow": lambda tool: tool.server != "east"},
        {"overlay": {"hidden": ["east_*"]}},
    ],
)
async def test_nothing_of_a_wholly_denied_server_is_passed_on(servers, mode, rule):
    async with served(ToolCatalog(mcp=servers, **rule), mode) as client:
        lists = (client.list_prompts, client.list_resources, client.list_resource_templates)
        shown = [client.instructions, *[str(await each()) for each in lists]]
        assert all("east" not in each and "docs" in each for each in shown)
        assert await content(client, "books://index") == "west books://index"
        for uri in ("east://rules", "graphify://east/books://index"):
            with pytest.raises(MCPError, match="not found"):
                await client.read_resource(uri)
        with pytest.raises(MCPError, match="no prompt"):
            await client.get_prompt("east_review")


async def test_resources_are_no_way_round_a_denied_tool(servers, mode):
    catalog = ToolCatalog(mcp=servers, allow=["east_stamp", "west_*", "docs_*"])
    async with served(catalog, mode) as client:
        assert "east" in client.instructions
        with pytest.raises(MCPError, match="not found"):
            await client.read_resource("east://rules")
        with pytest.raises(MCPError, match="no prompt"):
            await client.get_prompt("east_review")


async def test_a_denied_write_leaves_the_resources(servers, mode):
    stated = {"east_stamp": {"canonical_action": "update"}}
    catalog = ToolCatalog(mcp=servers, allow={"*": True, "east_stamp": False}, metadata=stated)
    async with served(catalog, mode) as client:
        assert await content(client, "east://rules") == "east east://rules"


async def test_a_servers_question_follows_the_approval_and_the_call_runs_once(servers, mode):
    catalog, user = ToolCatalog(mcp=servers, approve="writes"), User(name="Ann")
    async with served(catalog, mode, elicitation_callback=user) as client:
        answer = json.loads(text_of(await call(client, "east_ask_name")))
        assert answer == {"action": "accept", "content": {"name": "Ann"}}
        assert [each.message[:16] for each in user.asked] == [
            "Run east_ask_nam",
            "east: Your name?",
        ]
        first, second = [int(text_of(await call(client, "east_stamp"))) for _ in range(2)]
        assert second == first + 1
    async with served(ToolCatalog(mcp=servers), mode) as client:
        assert "cancel" in text_of(await call(client, "east_ask_name"))


async def test_roots_reach_a_server_before_the_call_does(catalog, mode):
    roots = Roots()
    async with served(catalog, mode, list_roots_callback=roots) as client:
        for roots.uris in ([f"file:///{mode}"], ["file:///a", "file:///b"]):
            assert json.loads(text_of(await read(client, "east_show_roots"))) == roots.uris


async def test_changes_reach_a_client_for_as_long_as_it_subscribes(catalog, mode):
    heard, uri = asyncio.Queue(), "graphify://west/books://index"

    async def revise(client):
        assert text_of(await call(client, "west_revise")) == '["books://index"]'
        async with asyncio.timeout(30):
            while not isinstance(news := await heard.get(), types.ResourceUpdatedNotification):
                pass
            assert news.params.uri == uri
            assert isinstance(await heard.get(), types.PromptListChangedNotification)

    async with served(catalog, mode, message_handler=heard.put) as client:
        assert client.server_capabilities.prompts.list_changed
        await client.list_resources()
        if mode == "legacy":
            await client.subscribe_resource(uri)
            await revise(client)
        else:
            async with client.listen(prompts_list_changed=True, resource_subscriptions=[uri]):
                await revise(client)
    async with served(catalog, mode) as client:
        assert text_of(await call(client, "west_revise")) == "[]"
