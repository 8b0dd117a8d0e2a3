"""Tools that reach a LlamaIndex agent without its retriever."""

import pytest
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent
from scripted_llama_index import calls, make_tool, make_tools, scripted

from graphify_integrations.llama_index import GraphifyObjectRetriever

# LlamaIndex's own warnings, about its use of pydantic.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


async def test_a_guarded_tool_refuses_in_the_agent_that_is_handed_off_to():
    retriever = GraphifyObjectRetriever(make_tools(), allow=["get_order"])
    handoff = calls("handoff", to_agent="clerk", reason="cancel it")
    llm, _ = scripted(handoff, calls("cancel_order"), calls("get_order"))
    desk = FunctionAgent(name="desk", description="Desk", llm=llm, tool_retriever=retriever)
    clerk = FunctionAgent(name="clerk", description="Clerk", llm=llm, tools=retriever.guarded_tools)
    response = await AgentWorkflow([desk, clerk], root_agent="desk").run("cancel order 7")
    _, refused, ran = (each.tool_output for each in response.tool_calls)
    assert refused.is_error
    assert ran.content == "ran get_order"


async def test_the_agents_own_tools_are_named_once():
    retriever = GraphifyObjectRetriever(make_tools(), allow=["get_order"])
    agent = FunctionAgent(llm=scripted()[0], tools=[make_tool("wipe")], tool_retriever=retriever)
    with pytest.warns(UserWarning, match="allow does not govern 'wipe'") as caught:
        await agent.run("get order 7"), await agent.run("get order 8")
    assert [each.category for each in caught].count(UserWarning) == 1


async def test_the_agents_own_tools_are_named_when_there_are_tenants():
    retriever = GraphifyObjectRetriever(lambda ctx: make_tools())
    agent = FunctionAgent(llm=scripted()[0], tools=[make_tool("wipe")], tool_retriever=retriever)
    with pytest.warns(UserWarning, match="Every tenant can run 'wipe'"):
        await agent.run("get order 7")


@pytest.mark.parametrize("part", ["fn", "async_fn", "real_fn"])
def test_a_guarded_tools_function_refuses_too(part):
    retriever = GraphifyObjectRetriever(make_tools(), allow=["get_order"])
    tools = {tool.metadata.name: tool for tool in retriever.guarded_tools}
    with pytest.raises(PermissionError):
        getattr(tools["cancel_order"], part)()
    assert tools["get_order"].fn() == "ran get_order"
