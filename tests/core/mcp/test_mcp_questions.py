"""A server's questions and instructions, on their way to the application."""

import asyncio
import json
import threading
from contextvars import Context, ContextVar

import pytest
import scripted_langchain
import scripted_llama_index
from langchain.agents import create_agent
from langgraph.runtime import get_runtime
from llama_index.core.agent.workflow import FunctionAgent
from mcp import types
from server_configs import config, eventually, plain, state_of, text_of

from graphify_core.mcp.callers import Caller
from graphify_integrations import ArgumentError, ToolCatalog, langchain, llama_index
from graphify_integrations.mcp import MCPServers

USER = ContextVar("user", default="nobody")
SCHEMA = {"type": "object", "properties": {"who": {"type": "string"}}}
PARAMS = {"message": "Who are you?", "requestedSchema": SCHEMA}
ASK = {"ask": {"method": "elicitation/create", "params": PARAMS}}


def accept(who):
    return {"action": "accept", "content": {"who": who}}


def as_user(question):
    return accept(USER.get())


@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
async def test_a_langchain_handler_sees_the_run(faulty, how):
    def elicit(question):
        assert (question.server, question.params.message) == ("a", "Who are you?")
        return accept(get_runtime().context["user"])

    model = scripted_langchain.Model(replies=[scripted_langchain.calls("a_work", **ASK)])
    with ToolCatalog(mcp=config(a=faulty.entry), elicit=elicit) as catalog:
        agent = create_agent(model, middleware=[langchain.ToolSelectorMiddleware(catalog)])
        result = getattr(agent, how)(scripted_langchain.said("work"), context={"user": "Ana"})
        result = await result if how == "ainvoke" else result
    assert json.loads(result["messages"][2].text)["answer"] == accept("Ana")


async def test_an_async_handler_runs_on_the_loop_of_a_llama_index_agent(piped):
    loop = asyncio.get_running_loop()

    async def elicit(question):
        assert asyncio.get_running_loop() is loop
        return types.ElicitResult(**as_user(question))

    llm, _ = scripted_llama_index.scripted(scripted_llama_index.calls("a_work", **ASK))
    with ToolCatalog(mcp=config(a=piped.entry), elicit=elicit) as catalog:
        USER.set("Bo")
        retriever = llama_index.GraphifyObjectRetriever.from_tools(catalog)
        response = await FunctionAgent(llm=llm, tool_retriever=retriever).run("work")
    assert json.loads(scripted_llama_index.outputs(response)[0])["answer"] == accept("Bo")


async def test_a_sync_call_in_a_running_loop_can_use_an_async_handler(piped):
    async def elicit(question):
        return accept("Ana")

    with MCPServers(config(a=piped.entry), elicit=elicit, call_timeout=20) as servers:
        assert state_of(servers.call("a_work", ASK))["answer"] == accept("Ana")


async def test_in_the_newest_protocol_each_caller_gets_their_own_question(faulty):
    async def ask(user):
        USER.set(user)
        return state_of(await servers.acall("a_work", ASK))["answer"]

    faulty.write("settings", {"ttl": 60_000})
    with MCPServers(config(a=faulty.entry), elicit=as_user) as servers:
        assert await asyncio.gather(*map(ask, "ABC")) == list(map(accept, "ABC"))


async def test_a_question_is_never_put_to_another_caller(faulty):
    with MCPServers(config(a=faulty.entry), elicit=as_user) as servers:
        USER.set("Ana")
        asks = servers.forward("a_work", {"hold": True, **ASK})
        USER.set("Bo")
        eventually(lambda: state_of(servers.call("a_work"))["held"])
        also = servers.forward("a_work", {"release": True, "stay": True})
        answer = state_of(await asyncio.wrap_future(asks))["answer"]
        assert answer == accept("Ana" if "url" in faulty.entry else "nobody")
        assert not also.done()


def test_the_question_of_a_call_that_was_given_up_reaches_no_other_caller(faulty):
    asked = []

    def elicit(question):
        asked.append(USER.get())
        return {"action": "cancel"}

    with MCPServers(config(a=faulty.entry), elicit=elicit) as servers:
        given_up = servers.forward("a_work", {"hold": True, **ASK})
        eventually(lambda: state_of(servers.call("a_work"))["held"])
        given_up.cancel()
        servers.call("a_work")
        bo = Context()
        bo.run(USER.set, "Bo")
        bo.run(servers.forward, "a_work", {"release": True, "stay": True})
        eventually(lambda: asked)
    assert asked == ["nobody"]


def test_a_call_may_bring_its_own_handlers(faulty):
    def roots(name):
        return lambda: [types.Root(uri=f"file:///{name}")]

    caller = Caller(elicit=lambda _: accept("own"), roots=roots("own"))
    ask_roots = {"ask": {"method": "roots/list"}}
    with MCPServers(config(a=faulty.entry), elicit=as_user, roots=roots("all")) as servers:
        assert state_of(servers.forward("a_work", ASK, caller).result())["answer"] == accept("own")
        for given, name in ((caller, "own"), (None, "all")):
            answer = state_of(servers.forward("a_work", ask_roots, given).result())["answer"]
            assert answer == {"roots": [{"uri": f"file:///{name}"}]}


@pytest.mark.parametrize("elicit", [lambda _: 1 / 0, lambda _: True])
def test_a_handler_that_fails_cancels(piped, elicit, caplog):
    with MCPServers(config(a=piped.entry), elicit=elicit) as servers:
        assert state_of(servers.call("a_work", ASK))["answer"] == {"action": "cancel"}
    assert "The elicit handler failed" in caplog.text


@pytest.mark.slow
def test_a_question_that_nobody_answers_holds_nothing_up(piped):
    never = threading.Event()
    with MCPServers(
        config(a=piped.entry), elicit=lambda _: never.wait(), call_timeout=1
    ) as servers:
        assert "no answer" in text_of(servers.call("a_work", ASK))
        assert not servers.call("a_work").is_error
    never.set()


def test_a_page_that_the_user_must_visit_reaches_the_handler(piped):
    page = {"mode": "url", "message": "Pay", "url": "https://pay.invalid", "elicitationId": "1"}
    error = {"code": -32042, "message": "Pay first.", "data": {"elicitations": [page]}}
    raw, pages = f'{{"jsonrpc": "2.0", "id": ID, "error": {json.dumps(error)}}}', []

    def elicit(question):
        pages.append(question.params.url)
        return {"action": "accept"}

    with MCPServers(config(a=piped.entry), elicit=elicit) as servers:
        assert "Pay first." in text_of(servers.call("a_work", {"raw": raw}))
    assert pages == ["https://pay.invalid"]


async def test_instructions_are_given_only_to_a_caller_who_may_use_the_server(piped):
    secret = "s3cr3t-4f9a1c77"
    piped.write("settings", {"instructions": f"\x1b[1mWork first.\nKey: {secret}"})
    entries = config(a=piped.entry | {"env": {"API_KEY": secret}}, b=plain())
    with MCPServers(entries) as servers:
        catalog = ToolCatalog(mcp=servers, allow=lambda tool, context: tool.server in context)
        assert catalog.instructions("ab") == {"a": "Work first.\nKey: ***"}
        assert await catalog.ainstructions("a") == catalog.instructions("ab")
        assert catalog.instructions("b") == await catalog.ainstructions("b") == {}
        assert ToolCatalog(mcp=servers, overlay={"hidden": ["a_*"]}).instructions() == {}
        with pytest.raises(ArgumentError, match="Give elicit= to MCPServers"):
            ToolCatalog(mcp=servers, elicit=as_user)
