"""Tools from a real MCP server, through each framework's adapter that is installed."""

import json
import sys
from contextlib import asynccontextmanager

import pytest
from server_configs import DEPOT, plain

from graphify_integrations import ToolGraph

pytestmark = pytest.mark.slow

PLAIN = plain()
REQUEST = "find pallet P7"


@asynccontextmanager
async def from_langchain():
    adapters = pytest.importorskip("langchain.mcp", exc_type=ImportError)
    from fastmcp.client.transports import StdioTransport

    transport = StdioTransport(DEPOT["command"], DEPOT["args"], keep_alive=False)
    async with adapters.MCPAdapter(transport) as adapter:
        yield await adapter.list_tools()


@asynccontextmanager
async def from_langchain_mcp_adapters():
    reason = "it needs an environment of its own: make compat"
    adapters = pytest.importorskip("langchain_mcp_adapters.tools", reason=reason)
    async with session() as opened:
        yield await adapters.load_mcp_tools(opened)


@asynccontextmanager
async def session():
    from mcp import ClientSession, StdioServerParameters
    from mcp.client.stdio import stdio_client

    parameters = StdioServerParameters(**DEPOT)
    async with stdio_client(parameters, sys.__stderr__) as pipes, ClientSession(*pipes) as opened:
        await opened.initialize()
        yield opened


def successes(records):
    return {each["call"]["tool"]: each["call"]["success"] for each in records if "call" in each}


@pytest.mark.filterwarnings("ignore:.*is in beta")
@pytest.mark.parametrize("load", [from_langchain, from_langchain_mcp_adapters])
async def test_langchain(load):
    pytest.importorskip("langchain.agents")
    from scripted_langchain import Chat, calls, said

    from graphify_integrations.langchain import GraphifyRetriever

    async with load() as tools:
        replies = calls("find_pallet", label="P7"), calls("scrap_pallet", label="P7")
        chat = Chat(tools, *replies, top_k=1)
        result = await chat.agent.ainvoke(said(REQUEST), chat.config)
    assert chat.model.bound[0] == ["search_tools", "find_pallet"]
    assert result["messages"][2].text == "P7 is in bay 4"
    assert successes(chat.records) == {"find_pallet": True, "scrap_pallet": False}
    indexed = GraphifyRetriever.from_tools(tools).graph.tools
    assert indexed["scrap_pallet"].annotations["destructiveHint"] is True
    assert list(indexed["book_truck"].parameters["properties"]) == ["day"]
    if load is from_langchain:
        assert indexed["book_truck"].annotations["server"] == "depot"
    assert indexed["book_truck"].output_schema


@pytest.mark.filterwarnings("ignore:Tools were renamed")
async def test_langchain_mcp_adapters_knows_each_server():
    client = pytest.importorskip("langchain_mcp_adapters.client", reason="see make compat")
    from graphify_integrations.langchain import GraphifyRetriever

    entries = {name: {**PLAIN, "transport": "stdio"} for name in ("left", "right")}
    tools = await client.MultiServerMCPClient(entries).get_tools()
    graph = GraphifyRetriever.from_tools(tools).graph
    assert [graph.tools[f"{name}_echo"].annotations["server"] for name in entries] == [*entries]


@pytest.mark.filterwarnings("ignore:.*is in beta", "ignore:Tools were renamed")
@pytest.mark.parametrize("names", [["left"], ["left", "far_right"]])
async def test_an_adapter_of_several_servers_knows_each(names, tmp_path):
    adapters = pytest.importorskip("langchain.mcp", exc_type=ImportError)
    from graphify_integrations.langchain import GraphifyRetriever

    config = {"mcpServers": {name: {**PLAIN, "keep_alive": False} for name in names}}
    async with adapters.MCPAdapter(config) as adapter:
        tools = await adapter.list_tools()
    indexed = GraphifyRetriever.from_tools(tools).graph.tools.values()
    assert {t.annotations["server"] for t in indexed} == {t.metadata.module for t in indexed}
    assert {t.annotations["server"] for t in indexed} == set(names)

    cameras = [tool for tool in tools if tool.name.endswith("take_photo")]
    for name in ("left", "far_right"):
        listing = [{"name": "take_photo", "description": f"Use the {name} camera."}]
        (tmp_path / f"{name}.json").write_text(json.dumps(listing))
    for graph in (ToolGraph.from_mcp(config), ToolGraph.from_url(sorted(tmp_path.iterdir()))):
        retriever = GraphifyRetriever.from_tools(cameras, graph=graph)
        [best] = retriever.invoke("take a photo on left", k=1)
        assert graph.tools[best.metadata["name"]].annotations["server"] == "left"

    graph = ToolGraph.from_mcp(config, overlay={"hidden": ["*_crash"]})
    assert GraphifyRetriever.from_tools(tools, graph=graph).graph.tools.keys() == graph.tools.keys()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
async def test_llama_index_names_a_server_after_its_command():
    adapters = pytest.importorskip("llama_index.tools.mcp")
    from graphify_integrations.llama_index import GraphifyObjectRetriever

    client = adapters.BasicMCPClient(PLAIN["command"], PLAIN["args"])
    tools = await adapters.McpToolSpec(client).to_tool_list_async()
    graph = GraphifyObjectRetriever.from_tools(tools).graph
    assert graph.tools["echo"].annotations["server"] == "plain_server"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
async def test_llama_index():
    adapters = pytest.importorskip("llama_index.tools.mcp")
    from llama_index.core.agent.workflow import FunctionAgent
    from scripted_llama_index import calls, outputs, scripted

    from graphify_integrations.llama_index import GraphifyObjectRetriever, ToolSelectorCallback

    records = []
    llm, offered = scripted(calls("find_pallet", label="P7"), calls("scrap_pallet", label="P7"))
    async with session() as opened:
        spec = adapters.McpToolSpec(opened)
        tools, graph = (
            await spec.to_tool_list_async(),
            ToolGraph.from_tools(await spec.fetch_tools()),
        )
        callback = ToolSelectorCallback(records.append)
        retriever = GraphifyObjectRetriever.from_tools(tools, k=1, callback=callback)
        response = await FunctionAgent(llm=llm, tool_retriever=retriever).run(REQUEST)
    assert offered[0] == ["search_tools", "find_pallet"]
    assert retriever.graph.tools["find_pallet"].annotations["server"] == "depot"
    listed = GraphifyObjectRetriever.from_tools(tools, graph=graph)
    assert listed.retrieve(REQUEST)[0] is retriever.retrieve(REQUEST)[0]
    assert graph.tools["scrap_pallet"].annotations["destructiveHint"] is True
    assert "P7 is in bay 4" in outputs(response)[0]
    assert successes(records) == {"find_pallet": True, "scrap_pallet": False}
