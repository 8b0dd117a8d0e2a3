"""A client sees the reference servers alike through the gateway and directly.

MCP_REFERENCE_SERVERS names a folder in which npm has installed server-everything and
server-filesystem.
"""

import os
import re
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from gateway_clients import MODES, Roots, User, found, served
from mcp import Client, StdioServerParameters
from server_configs import GIT, config, text_of

from graphify_integrations import ToolCatalog

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def entries(tmp_path_factory):
    folder = Path(os.environ.get("MCP_REFERENCE_SERVERS", ""), "node_modules/@modelcontextprotocol")
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("REQUIRE_MCP_REFERENCE") else pytest.skip
        stop("The reference servers are absent: put npm's prefix in MCP_REFERENCE_SERVERS")

    def node(name, *arguments):
        return {"command": "node", "args": [str(folder / name / "dist/index.js"), *arguments]}

    files = node("server-filesystem", str(tmp_path_factory.mktemp("empty")))
    return {"all": node("server-everything"), "files": files, "git": GIT}


@pytest.fixture(scope="module")
def catalog(entries):
    with ToolCatalog(mcp=config(**entries)) as catalog:
        yield catalog


@pytest.fixture(params=MODES)
def connected(request, entries, catalog, repository):
    @asynccontextmanager
    async def connect(server):
        options = {
            "elicitation_callback": User(name="Ann"),
            "list_roots_callback": Roots(Path(repository).as_uri()),
        }
        async with (
            Client(StdioServerParameters(**entries[server]), **options) as direct,
            served(catalog, request.param, **options) as gateway,
        ):
            yield direct, gateway

    return connect


def seen(result):
    """Leave out the envelope of a protocol version, and the time of day."""
    text = result.model_dump_json(exclude={"meta", "result_type", "ttl_ms", "cache_scope"})
    return re.sub(r"\d+:\d\d:\d\d\W*[AP]M", "", text)


async def compare_call(direct, gateway, server, name, **arguments):
    full = f"{server}_{name.removeprefix(f'{server}_')}"
    definition = (await found(gateway, full, server=server))[full]
    [tool] = [each for each in (await direct.list_tools()).tools if each.name == name]
    stated = tool.annotations.model_dump(by_alias=True, exclude_none=True)
    assert stated.items() <= definition["annotations"].items()
    assert (definition["run_with"] == "call_read_tool") == stated["readOnlyHint"]
    given = {"name": full, "arguments": arguments}
    result = await gateway.call_tool(definition["run_with"], given)
    assert not result.is_error and seen(result) == seen(await direct.call_tool(name, arguments))
    return result


async def test_everything(connected):
    async with connected("all") as (direct, gateway):
        assert direct.instructions.strip() in gateway.instructions
        for method in ("list_resources", "list_resource_templates", "list_prompts"):
            mine, theirs = [seen(await getattr(each, method)()) for each in (gateway, direct)]
            assert mine.replace('"all_', '"') == theirs
        prompt = await gateway.get_prompt("all_args-prompt", {"city": "Oslo"})
        assert seen(prompt) == seen(await direct.get_prompt("args-prompt", {"city": "Oslo"}))
        for name in ("get-tiny-image", "get-resource-reference", "get-roots-list"):
            await compare_call(direct, gateway, "all", name)
        answer = await compare_call(direct, gateway, "all", "trigger-elicitation-request")
        assert "Ann" in text_of(answer)
        uri = (await compare_call(direct, gateway, "all", "get-resource-links")).content[2].uri
        assert seen(await gateway.read_resource(uri)) == seen(await direct.read_resource(uri))


async def test_the_filesystem_follows_the_clients_roots(connected, repository):
    async with connected("files") as (direct, gateway):
        path = f"{repository}/notes.txt"
        result = await compare_call(direct, gateway, "files", "read_text_file", path=path)
        assert text_of(result) == "hello"
        write = {"name": "files_write_file", "arguments": {"path": path, "content": ""}}
        assert (await gateway.call_tool("call_read_tool", write)).is_error
        assert Path(path).read_text() == "hello"


async def test_git(connected, repository):
    async with connected("git") as (direct, gateway):
        await compare_call(direct, gateway, "git", "git_status", repo_path=repository)
        assert (await found(gateway, "git_reset"))["git_reset"]["annotations"]["destructiveHint"]
