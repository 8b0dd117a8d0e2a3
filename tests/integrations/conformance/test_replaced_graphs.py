"""No adapter keeps an index alive for long after the catalog's graph was replaced."""

import time
import weakref

import pytest
from server_configs import plain
from wirings import ONE_OF_EACH, Script, functions, user

from graphify_integrations import ToolCatalog, ToolGraph
from graphify_integrations.mcp import MCPServers

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),  # LlamaIndex's, about pydantic
    pytest.mark.parametrize("adapter", ONE_OF_EACH),
    pytest.mark.parametrize("loading", ["bind", "dispatch"]),
]

DISK = plain("extra_0")
CHANGES = 40  # more than any cache of graphs holds


def test_a_graph_functions_earlier_graphs_are_freed(adapter, loading, no_collector):
    tools = functions([], {"get_order": "Get an order.", "get_member": "Get a member."})
    graph = ToolGraph.from_tools(tools)
    catalog = ToolCatalog(tools, graph=lambda: graph)
    script, indexes, messages = Script(), [], []
    agent = adapter(catalog, script, loading=loading)
    for number in range(CHANGES):
        graph = ToolGraph.from_tools(tools)
        messages = agent.run([*messages[-6:], user(f"get order {number}")])
        indexes.append(weakref.ref(graph.pipeline.index))
    assert "get_order" in script.ever_offered()
    assert [each() for each in indexes[:5]] == [None] * 5


def test_a_servers_earlier_listings_are_freed(adapter, loading, no_collector):
    with MCPServers({"mcpServers": {"disk": DISK}}) as servers:
        catalog = ToolCatalog(mcp=servers)
        script, indexes, messages = Script(), [], []
        agent = adapter(catalog, script, loading=loading)
        for number in range(1, CHANGES + 1):
            name, deadline = f"extra_{number}", time.monotonic() + 20
            servers.call("disk_swap_tool", {"add": name, "remove": f"extra_{number - 1}"})
            while not catalog.view().find(f"disk_{name}"):
                assert time.monotonic() < deadline
                time.sleep(0.002)
            messages = agent.run([*messages[-6:], user(f"disk_{name}")])
            assert f"disk_{name}" in script.offered[-1]
            indexes += (weakref.ref(each.graph.pipeline.index) for each in (catalog, servers))
        assert [each() for each in indexes[:10]] == [None] * 10
