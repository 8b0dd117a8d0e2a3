"""An agent and a gateway whose only server is down at the start."""

import asyncio
import json

import pytest
import scripted_llama_index as llama
from gateway_clients import call, search, served
from langchain.agents import create_agent
from llama_index.core.agent.workflow import FunctionAgent
from scripted_langchain import Model, calls, said
from server_configs import config, eventually, text_of

from graphify_core.mcp import following
from graphify_integrations import ToolCatalog
from graphify_integrations.cli import main
from graphify_integrations.langchain import ToolSelectorMiddleware
from graphify_integrations.llama_index import GraphifyObjectRetriever


@pytest.fixture
def down(piped, monkeypatch):
    monkeypatch.setattr(following, "LAST_RETRY_SECONDS", 0.5)
    (marker := piped.folder / "down").touch()
    return marker


@pytest.fixture
def catalog(piped, down):
    with pytest.warns(UserWarning, match="'a' is left out"):
        made = ToolCatalog(mcp=config(a=piped.entry), overlay={"hidden": ["a_wipe"]})
    with made:
        yield made


async def test_agents_get_the_tools_later(catalog, down):
    middleware, retriever = [ToolSelectorMiddleware(catalog)], GraphifyObjectRetriever(catalog)
    model, (llm, _) = Model(replies=[]), llama.scripted()
    agent = create_agent(model, middleware=middleware)
    await agent.ainvoke(said("work"))
    await FunctionAgent(llm=llm, tool_retriever=retriever).run("work")
    down.unlink()
    await asyncio.to_thread(eventually, lambda: catalog.graph.tools)
    model.replies.append(calls("a_work"))
    assert "pid" in (await agent.ainvoke(said("work")))["messages"][2].text
    assert "a_work" in model.bound[-1]
    llm, _ = llama.scripted(llama.calls("a_work"))
    response = await FunctionAgent(llm=llm, tool_retriever=retriever).run("work")
    assert "pid" in llama.outputs(response)[0]


async def test_a_gateway_says_why_and_then_recovers(catalog, down):
    async with served(catalog) as client:
        result = await client.call_tool("search_tools", {"query": "work"})
        assert result.is_error and "'a' is left out" in text_of(result)
        down.unlink()
        await asyncio.to_thread(eventually, lambda: catalog.graph.tools)
        assert await search(client, "work") == ["a_work"]
        assert not (await call(client, "a_work")).is_error


def test_a_command_that_cannot_wait_fails(piped, down, capsys):
    (file := piped.folder / "mcp.json").write_text(json.dumps(config(a=piped.entry), default=str))
    assert main(["search", "work", "--mcp", str(file)]) != 0
    error = capsys.readouterr().err
    assert "No MCP server can be used" in error and "'a' is left out" in error
