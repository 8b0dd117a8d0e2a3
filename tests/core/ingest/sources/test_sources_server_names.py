"""A tool's server, from its file or from its client's command."""

import json

import pytest

from graphify_core.ingest.sources.server_names import server_of_command
from graphify_integrations import ToolGraph


def servers_of(folder, files, *others):
    for name, tools in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps({"tools": tools}))
    graph = ToolGraph.from_url([*(folder / name for name in files), *others])
    return {name: tool.annotations.get("server") for name, tool in graph.tools.items()}


@pytest.mark.filterwarnings("ignore:Tools were renamed")
def test_one_file_for_each_server(tmp_path, commerce_path):
    files = {
        "slack.json": [{"name": "post"}, {"name": "ping"}],
        "hr/tools.json": [{"name": "lookup", "description": "A person"}, {"name": "ping"}],
        "depot/tools.json": [{"name": "lookup"}, {"name": "own", "server": "yard"}],
    }
    found = servers_of(tmp_path, files, commerce_path)
    assert {name: server for name, server in found.items() if server} == {
        "post": "slack",
        "ping": "hr",
        "hr_lookup": "hr",
        "depot_lookup": "depot",
        "own": "yard",
    }


def test_a_lone_file_is_no_server(tmp_path, commerce_path):
    files = {"tools.json": [{"name": "post"}]}
    assert servers_of(tmp_path, files) == {"post": None}
    assert servers_of(tmp_path, files, commerce_path)["post"] is None


def test_a_file_that_extends_a_collection_is_a_server(tmp_path):
    ToolGraph.from_tools([{"name": "ping", "server": "hr"}]).save(saved := tmp_path / "all.json")
    found = servers_of(tmp_path, {"slack.json": [{"name": "post"}]}, saved)
    assert found == {"ping": "hr", "post": "slack"}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("uvx mcp-server-git --repository /src", "mcp-server-git"),
        ("npx -y @modelcontextprotocol/server-slack@1.2", "server-slack"),
        ("npx @playwright/mcp@latest", "playwright"),
        ("node /opt/weather/dist/index.js", "weather"),
        (
            "docker run -i --rm -e MCP_KEY=mcp1 ghcr.io/github/github-mcp-server:v1",
            "github-mcp-server",
        ),
        ("docker run -i --rm mcp/fetch", "fetch"),
        ("/usr/bin/desk --token mcp-secret", "desk"),
        ("npx mcp-remote https://me:pw@mcp.example.com/mcp?key=1", "mcp.example.com"),
    ],
)
def test_a_command_names_its_server(command, name):
    assert server_of_command(command.split()) == name
