"""LlamaIndex's real Anthropic and OpenAI clients, against the loopback stand-in."""

import json

import pytest
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent, ReActAgent
from llama_index.core.memory import ChatMemoryBuffer, Memory
from llama_index.core.workflow import Context
from llama_index.llms.anthropic import Anthropic
from llama_index.llms.openai import OpenAI, OpenAIResponses
from scripted_llama_index import acts, make_tool, make_tools, outputs
from stand_in_provider import StandInProvider, call

from graphify_integrations.llama_index import GraphifyObjectRetriever

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Skipping serial")

CLAUDE = "claude-opus-5-5"
# The second turn needs a new tool, whose result names another. The third has to search.
TURNS = {
    "cancel order 7": [call("cancel_order")],
    "now read the runbook": [call("get_runbook"), call("zip_folder")],
    "wismo": [call("search_tools", query="track parcel"), call("track_parcel")],
}


def client(provider, api="anthropic"):
    settings = {"api_key": "stand-in", "max_retries": 0}
    if api == "anthropic":
        return Anthropic(CLAUDE, base_url=provider.url, **settings)
    kind = OpenAI if api == "chat" else OpenAIResponses
    return kind("gpt-4.1", api_base=f"{provider.url}/v1", **settings)


def catalog():
    return [*make_tools(), make_tool("get_runbook", "Get a runbook.", lambda: "Call zip_folder.")]


def agent_of(llm, tools=None, streaming=True, **options):
    retriever = GraphifyObjectRetriever(tools or catalog(), search_tools=True, **options)
    return FunctionAgent(llm=llm, tool_retriever=retriever, streaming=streaming)


def scripted_provider():
    return StandInProvider(*(reply for calls in TURNS.values() for reply in (*calls, "Done.")))


def new_memory():
    return Memory.from_defaults(tokenizer_fn=str.split)


async def converse(agent_for_turn, **kept):
    """Run the turns, and return the names of the tools that ran."""
    responses = [await agent_for_turn().run(text, **kept) for text in TURNS]
    results = [each.tool_output for response in responses for each in response.tool_calls]
    assert not any(result.is_error for result in results)
    return [result.tool_name for result in results]


EXPECTED = [each.name for calls in TURNS.values() for each in calls]


@pytest.mark.parametrize("streaming", [True, False])
@pytest.mark.parametrize(
    ("api", "loading"), [("anthropic", "auto"), ("chat", "dispatch"), ("responses", "dispatch")]
)
async def test_with_dispatch_every_request_extends_the_last(api, loading, streaming):
    with scripted_provider() as provider:
        agent = agent_of(client(provider, api), streaming=streaming, loading=loading)
        assert await converse(lambda: agent, memory=new_memory()) == EXPECTED
    assert provider.only_extended()
    assert provider.requests[0].tools[:3] == ["search_tools", "call_tool", "cancel_order"]
    assert json.dumps(provider.requests[-1].messages).count('\\"track_parcel\\", \\"desc') == 1


@pytest.mark.parametrize("streaming", [True, False])
@pytest.mark.parametrize("api", ["chat", "responses"])
async def test_openai_gets_the_tools_themselves_by_default(api, streaming):
    with scripted_provider() as provider:
        agent = agent_of(client(provider, api), streaming=streaming)
        assert await converse(lambda: agent, memory=new_memory()) == EXPECTED
    assert not any("call_tool" in request.tools for request in provider.requests)


async def test_claude_refuses_a_list_that_changes():
    with scripted_provider() as provider:
        agent = agent_of(client(provider), loading="bind")
        with pytest.raises(Exception, match="bound to a different conversation"):
            await converse(lambda: agent, memory=new_memory())


@pytest.mark.parametrize("kind", [Memory, ChatMemoryBuffer])
async def test_a_memory_alone_holds_the_list_when_the_process_and_the_catalog_change(kind):
    descriptions = iter(["Cancel an order.", "Cancel one order.", "Call an order off."])

    def restarted():
        return agent_of(llm, [make_tool("cancel_order", next(descriptions)), *catalog()[1:]])

    with scripted_provider() as provider:
        llm, memory = client(provider), kind.from_defaults(tokenizer_fn=str.split)
        assert await converse(restarted, memory=memory) == EXPECTED
    assert provider.only_extended()
    assert json.dumps(provider.requests[-1].messages).count('\\"zip_folder\\", \\"desc') == 1


async def test_a_workflow_with_a_state_and_a_saved_context():
    with scripted_provider() as provider:
        flow = AgentWorkflow([agent_of(client(provider))], initial_state={"plan": "gold"})
        ctx, memory = Context(flow), ChatMemoryBuffer.from_defaults(tokenizer_fn=str.split)
        for text in TURNS:
            await flow.run(text, ctx=ctx, memory=memory)
            ctx = Context.from_dict(flow, json.loads(json.dumps(ctx.to_dict())))
    assert provider.only_extended()
    assert not provider.replies


async def test_a_context_alone_keeps_the_list():
    with scripted_provider() as provider:
        agent = agent_of(client(provider))
        assert await converse(lambda: agent, ctx=Context(agent)) == EXPECTED
    assert len({json.dumps(request.body["tools"]) for request in provider.requests}) == 1


async def test_a_turn_that_the_provider_fails_can_be_asked_again():
    with StandInProvider(call("cancel_order"), "Done.", 500, call("zip_folder")) as provider:
        agent, memory = agent_of(client(provider)), new_memory()
        await agent.run("cancel order 7", memory=memory)
        with pytest.raises(Exception, match="scripted failure"):
            await agent.run("zip the folder", memory=memory)
        assert outputs(await agent.run("zip the folder", memory=memory)) == ["ran zip_folder"]


async def test_a_react_agent_needs_no_fixed_list_on_claude():
    answer = "Thought: I can answer.\nAnswer: done"
    replies = acts("cancel_order"), answer, acts("zip_folder"), answer
    with StandInProvider(*replies, thinking=False) as provider:
        agent = ReActAgent(llm=client(provider), tool_retriever=GraphifyObjectRetriever(catalog()))
        memory = new_memory()
        await agent.run("cancel order 7", memory=memory)
        assert outputs(await agent.run("zip the folder", memory=memory)) == ["ran zip_folder"]
    assert "Tool Name: zip_folder" in str(provider.requests[-1].body["system"])
