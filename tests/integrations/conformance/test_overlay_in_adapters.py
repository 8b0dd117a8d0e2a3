"""An overlay reaches every adapter, and a hidden tool is not passed through as an unknown one."""

import pytest
import scripted_llama_index
from scripted_langchain import Chat, calls, make_tool

from graphify_integrations import ArgumentError, ToolGraph
from graphify_integrations.langchain import GraphifyRetriever
from graphify_integrations.llama_index import GraphifyObjectRetriever

CATALOG = {"get_stock": "Get the stock.", "list_orders": "List orders.", "wipe.all": "Erase all."}
OVERLAY = {"tools": {"get_stock": {"aliases": ["zorblat"]}}, "hidden": ["wipe.all"]}


def langchain_tools():
    return [make_tool(*each) for each in CATALOG.items()]


@pytest.mark.parametrize("prebuilt", [False, True])
def test_the_middleware_neither_binds_nor_runs_a_hidden_tool(prebuilt):
    graph = ToolGraph.from_tools([{"name": name} for name in CATALOG], overlay=OVERLAY)
    options = {"given": None, "graph": graph} if prebuilt else {"overlay": OVERLAY}
    chat = Chat(langchain_tools(), calls("wipe.all"), search_tools=False, **options)
    assert chat.say("zorblat, and then wipe.all") != ["ran wipe.all"]
    assert chat.model.bound == [["get_stock"]] * 2


def test_the_retrievers_leave_a_hidden_tool_out():
    retriever = GraphifyRetriever.from_tools(langchain_tools(), overlay=OVERLAY)
    assert [each.metadata["name"] for each in retriever.invoke("zorblat wipe.all")] == ["get_stock"]
    tools = scripted_llama_index.make_tools(CATALOG)
    found = GraphifyObjectRetriever.from_tools(tools, overlay=OVERLAY).retrieve("zorblat wipe.all")
    assert [tool.metadata.name for tool in found] == ["get_stock"]


def test_a_name_must_exist_at_the_start_but_its_tool_may_leave():
    tools = scripted_llama_index.make_tools(CATALOG)
    with pytest.raises(ArgumentError, match="get_stock"):
        GraphifyObjectRetriever.from_tools(tools[1:], overlay=OVERLAY)
    retriever = GraphifyObjectRetriever.from_tools(tools, overlay=OVERLAY)
    del tools[0]
    assert list(retriever.graph.tools) == ["list_orders"]
