"""Credentials in a server's address or an argument's default stay out of the tools."""

import copy

import pytest
from pydantic import BaseModel

from graphify_core.graph import ToolGraph
from graphify_core.ingest.sources import catalog_from_tools
from graphify_core.model.tool import Tool

LONG_KEY = "s3cret0123456789abcdefgh"


def saved(graph, tmp_path):
    graph.save(tmp_path / "collection.json")
    return (tmp_path / "collection.json").read_text() + repr(graph.notices)


@pytest.mark.parametrize(
    "address",
    [
        "https://me:s3cret@mcp.example.com/mcp",
        "https://s3cret@mcp.example.com/sse",
        "https://me:p@s3cret@mcp.example.com",
        "https://me:s3cret/x@mcp.example.com",
        "https://mcp.example.com/mcp?key=s3cret",
        "https://mcp.example.com/mcp?other=s3cret#s3cret",
        "wss://mcp.example.com/s/s3cret/mcp",
        "mcp.example.com/mcp?apiKey=s3cret",
        "me:s3cret@mcp.example.com",
        "npx mcp-remote https://mcp.example.com/s3cret",
        f"mcp.example.com/{LONG_KEY}/mcp",
        f"https://{LONG_KEY}.example.com/mcp",
        "npx shop-mcp --api-key s3cret --verbose",
        "npx shop-mcp --token=s3cret",
        "API_KEY=s3cret shop-mcp",
        "docker run -e API_KEY=s3cret shop-mcp",
        "docker run --env=API_KEY=s3cret shop-mcp",
    ],
)
@pytest.mark.parametrize("form", ["key", "annotation", "group", "tool"])
def test_a_key_in_a_server_s_address_is_not_kept(tmp_path, address, form):
    entry = {
        "key": {"name": "lookup", "server": address},
        "annotation": {"name": "lookup", "annotations": {"server": address}},
        "group": {"name": address, "tools": [{"name": "lookup"}]},
        "tool": Tool(name="lookup", annotations={"server": address}),
    }[form]
    graph = ToolGraph.from_tools([entry, {"name": "lookup", "server": "hr"}])
    assert len(graph.tools) == 2
    assert "s3cret" not in saved(graph, tmp_path)


def names_on(*servers):
    entries = [{"name": "find", "server": server} for server in servers]
    return [tool.name for tool in catalog_from_tools(entries).tools]


def test_a_server_is_named_after_its_host_and_other_names_stay():
    assert names_on("https://me:pw@hr.example/v1/mcp?api_key=1", "io.github.acme/depot") == [
        "hr_example_find",
        "io_github_acme_depot_find",
    ]


def test_servers_on_one_host_stay_apart():
    ends = ("/hr/mcp", "/depot/mcp", "/mcp?project=a", "/mcp?project=b", ":81/mcp", "/mcp")
    assert len(set(names_on(*(f"https://gateway.example{end}" for end in ends)))) == len(ends)


def test_a_key_in_a_source_s_path_is_no_prefix(serve):
    pages = {f"/{LONG_KEY}{n}/tools": [{"name": "find", "description": n}] for n in "ab"}
    url = serve(pages).url
    names = list(ToolGraph.from_url([url + path for path in pages]).tools)
    assert len(names) == 2
    assert "s3cret" not in repr(names)


class Login(BaseModel):
    user: str = "ada"
    password: str = "s3cret"


def test_a_function_s_key_is_not_saved(tmp_path):
    def forecast(login: list[Login], city: str = "Oslo", api_key: str = "sk-s3cret"):
        """Get the forecast."""

    graph = ToolGraph.from_tools([forecast])
    properties = graph.tools["forecast"].parameters["properties"]
    assert properties["api_key"] == {"type": "string"}
    assert properties["city"]["default"] == "Oslo"
    assert properties["login"]["items"]["properties"]["user"]["default"] == "ada"
    assert "'api_key' looks like a credential" in graph.notices[1].message
    assert "s3cret" not in saved(graph, tmp_path)


@pytest.mark.parametrize(
    ("name", "default", "is_kept"),
    [
        ("apiKey", "s3cret", False),
        ("X-Auth-Token", "s3cret", False),
        ("default", "sk-s3cret", False),
        ("openai_key", "0a1b2c3d-0a1b-0a1b", False),
        ("webhook", f"https://hooks.example/{LONG_KEY}", False),
        ("database", "postgresql://me:s3cret@host/name", False),
        ("connection", "Server=host;Password=s3cret", False),
        ("headers", {"Authorization": "s3cret"}, False),
        ("auth", ["me", "s3cret"], False),
        ("credentials", {"value": "s3cret"}, False),
        ("api_key", "", True),
        ("max_tokens", 100, True),
        ("sort_key", "created_at", True),
        ("auth_type", "basic", True),
        ("author", "me", True),
        ("model", "text-embedding-3-small-20240125", True),
        ("base_url", "https://api.example.com:8443/v1?format=json", True),
        ("headers", {"Accept": "text/html"}, True),
    ],
)
def test_which_defaults_are_credentials(name, default, is_kept):
    schema = {"type": "object", "properties": {name: {"anyOf": [{"default": default}]}}}
    before = copy.deepcopy(schema)
    for entry in ({"name": "a", "inputSchema": schema}, Tool(name="a", parameters=schema)):
        catalog = catalog_from_tools([entry])
        [branch] = catalog.tools[0].parameters["properties"][name]["anyOf"]
        assert branch == ({"default": default} if is_kept else {})
        assert bool(catalog.notices) != is_kept
    assert schema == before


def test_an_example_goes_with_a_secret_default():
    schema = {"properties": {"api_key": {"default": "s3cret", "examples": ["s3cret"]}}}
    [tool] = catalog_from_tools([{"name": "a", "inputSchema": schema}]).tools
    assert tool.parameters["properties"] == {"api_key": {}}
