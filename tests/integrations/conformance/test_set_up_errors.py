"""A mistake in the set-up raises an error that says what to do."""

import asyncio

import pytest
import scripted_llama_index
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    ToolRetryMiddleware,
)
from llama_index.core.agent.workflow import FunctionAgent
from scripted_langchain import Model, calls, make_tool, said, shop_tools
from server_configs import plain

from graphify_integrations import ArgumentError, GraphifyError, ToolCatalog, ToolSession, why_not
from graphify_integrations.langchain import (
    GraphifyRetriever,
    ToolSelectorMiddleware,
    ToolSelectorRunnable,
    agent_setup,
)
from graphify_integrations.llama_index import GraphifyObjectRetriever
from graphify_integrations.mcp import MCPServers

DISK = {"mcpServers": {"disk": plain()}}

pytestmark = pytest.mark.filterwarnings("ignore:Tools were renamed")


def test_a_misplaced_option_is_told_where_it_goes():
    catalog = ToolCatalog(shop_tools())
    with pytest.raises(ArgumentError, match="k= on a retriever"):
        GraphifyRetriever.from_tools(catalog, top_k=3)
    with pytest.raises(ArgumentError, match=r"'max_tools' .* Give it to the adapter"):
        ToolCatalog(shop_tools(), max_tools=3)
    with pytest.raises(ArgumentError, match=r"'mcp' .* Give it to ToolCatalog"):
        ToolSelectorMiddleware(catalog, mcp=DISK)


@pytest.mark.parametrize("make", [make_tool, scripted_llama_index.make_tool])
def test_a_session_selects_a_frameworks_tools_from_a_catalog_and_runs_none(make):
    tools = [make("ping", "Check the line.")]
    with pytest.raises(ArgumentError, match=r"ToolCatalog\(tools\)"):
        ToolSession(tools)
    session = ToolSession(ToolCatalog(tools))
    with pytest.raises(ArgumentError, match="Run it yourself"):
        session.run(session.route("ping"))


def test_nothing_runs_on_a_catalog_whose_servers_have_stopped():
    with ToolCatalog(mcp=DISK) as catalog:
        agent = create_agent(Model(), middleware=[ToolSelectorMiddleware(catalog)])
        runnable, session = ToolSelectorRunnable(Model(), catalog), ToolSession(catalog)
        retriever = GraphifyObjectRetriever.from_tools(catalog)
        route = session.route("disk_echo")

    async def run_llama_index():
        llm, _ = scripted_llama_index.scripted()
        await FunctionAgent(llm=llm, tool_retriever=retriever).run("echo")

    for use in (
        lambda: agent.invoke(said("echo")),
        lambda: asyncio.run(agent.ainvoke(said("echo"))),
        lambda: runnable.invoke("echo"),
        lambda: asyncio.run(run_llama_index()),
        lambda: session.run(route),
    ):
        with pytest.raises(ArgumentError, match="ToolCatalog is closed"):
            use()
    assert "disk_echo" in catalog.graph.tools
    assert why_not(catalog, "take a photo", "disk_echo")


def test_a_catalog_that_started_no_server_outlives_its_block():
    with MCPServers(DISK) as servers:
        with ToolCatalog(mcp=servers) as catalog:
            session = ToolSession(catalog)
        assert session.run(session.route("disk_echo")) == '{"tool": "echo"}'


def test_an_agent_is_not_built_if_its_arguments_cannot_be_read(monkeypatch):
    monkeypatch.setattr(agent_setup, "_CREATE_AGENT", ("langchain.agents.factory", "renamed"))
    with pytest.raises(GraphifyError, match="this version of LangChain"):
        create_agent(Model(), middleware=[ToolSelectorMiddleware(shop_tools())])


def test_an_agent_is_not_built_if_another_middlewares_rules_cannot_be_read():
    retry = ToolRetryMiddleware()
    del retry._tool_filter
    with pytest.raises(GraphifyError, match="this version of LangChain"):
        create_agent(Model(), middleware=[retry, ToolSelectorMiddleware(shop_tools())])


class Wrapper(AgentMiddleware):
    def __init__(self, inner):
        self.inner, self.tools = inner, inner.tools

    def wrap_model_call(self, request, handler):
        return self.inner.wrap_model_call(request, handler)

    def wrap_tool_call(self, request, handler):
        return self.inner.wrap_tool_call(request, handler)


def test_a_middleware_hidden_in_another_does_not_skip_the_approval_of_a_renamed_tool():
    ran = []
    tools = [make_tool("orders/cancel", "Cancel an order.", lambda: ran.append(1))]
    approval = HumanInTheLoopMiddleware({"orders/cancel": True})
    middleware = [approval, Wrapper(ToolSelectorMiddleware(tools))]
    agent = create_agent(Model(replies=[calls("orders_cancel")]), middleware=middleware)
    with pytest.raises(ArgumentError, match="List it in middleware="):
        agent.invoke(said("cancel the order"))
    assert not ran


@pytest.mark.parametrize("instead", [[], [ToolSelectorMiddleware(lambda: [])]])
def test_a_helper_left_in_a_list_gives_another_agent_no_tools(instead):
    selector = ToolSelectorMiddleware(shop_tools, allow=[])
    middleware = [ToolRetryMiddleware(), selector]
    create_agent(Model(), middleware=middleware)
    create_agent(Model(), middleware=middleware)
    with pytest.raises(ArgumentError, match="Make a new list"):
        create_agent(Model(), middleware=[*middleware[:-1], *instead])


def test_a_second_selector_is_refused():
    class Another(ToolSelectorMiddleware):
        pass

    middleware = [ToolSelectorMiddleware(shop_tools()), Another([make_tool("ping")])]
    with pytest.raises(ArgumentError, match="takes one ToolSelectorMiddleware"):
        create_agent(Model(), middleware=middleware)
