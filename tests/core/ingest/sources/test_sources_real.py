import json
import re

import pytest

from graphify_core.ingest.sources import catalog_from_document, read_document
from graphify_integrations import ToolGraph

pytestmark = pytest.mark.slow

COUNTS = {
    "suites/gitea/openapi.json": 467,
    "suites/square/openapi.json": 316,
    "suites/docker/openapi.yaml": 108,
    "suites/box/openapi.json": 296,
    "catalogs/stripe.yaml": 454,
    "catalogs/kubernetes.json": 804,
    "catalogs/airflow.yaml": 110,
    "catalogs/keycloak.json": 287,
    "catalogs/mcp/kubernetes.json": 20,
    "catalogs/mcp/zscaler.json": 302,
    "catalogs/mcp/buildkite.json": 24,
    "catalogs/mcp/cloudflare.json": 21,
    "catalogs/graph-tool-call/collection.json": 7,
}


def load(path):
    return catalog_from_document(read_document(path))


@pytest.mark.parametrize(("name", "count"), COUNTS.items())
def test_a_real_catalog_loads_whole(shared, name, count):
    tools = load(shared / name).tools
    assert len({tool.name for tool in tools}) == len({tool.safe_name for tool in tools}) == count
    text = json.dumps([tool.parameters for tool in tools])
    assert len(text) < 5_000_000
    assert '"$ref": "' not in text
    for tool in tools:
        assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", tool.safe_name)
        assert "</p>" not in tool.description
        if http := tool.metadata.openapi:
            assert [argument.name for argument in http.arguments] == [
                *tool.parameters["properties"]
            ]


@pytest.mark.parametrize("name", ["catalogs/kubernetes.json", "catalogs/stripe.yaml"])
def test_the_largest_catalogs_save_in_under_10_mb(shared, tmp_path, name):
    ToolGraph.from_url(shared / name).save(tmp_path / "collection.json")
    assert (tmp_path / "collection.json").stat().st_size < 10_000_000


def test_every_suites_tool_list_loads_whole(shared):
    paths = sorted(shared.glob("suites/*/tools.json"))
    assert paths
    for path in paths:
        assert len(load(path).tools) == len(json.loads(path.read_bytes())), path.parent.name


def test_the_openapi_initiative_files_have_their_listed_counts(shared):
    found, listed = {}, {}
    for section in (shared / "catalogs/SOURCES.md").read_text().split("\n### ")[1:]:
        folder = section.partition("\n")[0]
        for name, count in re.findall(r"^\| (\S+) \| [^|]+ \| (\d+) \|$", section, re.M):
            listed[folder + name] = int(count)
            found[folder + name] = len(load(shared / "catalogs" / folder / name).tools)
    assert len(listed) > 100
    assert found == listed


def test_a_graph_tool_call_collection_has_the_arguments_of_its_spec(shared):
    def calls(name):
        tools = load(shared / "catalogs/graph-tool-call" / name).tools
        return {
            tool.name: (
                tool.parameters,
                tool.metadata.openapi.model_dump(exclude={"api", "source", "accept"}),
            )
            for tool in tools
        }

    assert calls("collection.json") == calls("openapi.json")
