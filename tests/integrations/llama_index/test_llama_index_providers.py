"""LlamaIndex's real Anthropic and OpenAI clients, against the loopback stand-in."""

import json
from itertools import groupby
from pathlib import Path

import pytest
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent, ReActAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import ChatMemoryBuffer, Memory
from llama_index.core.workflow import Context
from llama_index.llms.anthropic import Anthropic
from llama_index.llms.openai import OpenAI, OpenAIResponses
from scripted_llama_index import acts, make_tool, make_tools, outputs
from stand_in_provider import StandInProvider, call, guess

from graphify_integrations.llama_index import GraphifyObjectRetriever

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Skipping serial"),
]

every_memory = pytest.mark.parametrize("kind", [Memory, ChatMemoryBuffer])

CLAUDE = "claude-opus-5-5"
RELEASED = Path(__file__).parents[2] / "released" / "files" / "conversations"
# The second turn needs a new tool, whose result names another. The third has to search.
TURNS = {
    "cancel order 7": [call("cancel_order")],
    "now read the runbook": [call("get_runbook"), call("zip_folder")],
    "wismo": [call("search_tools", query="track parcel"), call("track_parcel")],
}


def client(provider, api="anthropic", model=CLAUDE):
    settings = {"api_key": "stand-in", "max_retries": 0}
    if api == "anthropic":
        return Anthropic(model, base_url=provider.url, **settings)
    kind = OpenAI if api == "chat" else OpenAIResponses
    return kind("gpt-4.1", api_base=f"{provider.url}/v1", **settings)


def catalog():
    return [*make_tools(), make_tool("get_runbook", "Get a runbook.", lambda: "Call zip_folder.")]


CHANGES = {
    "gone": lambda: catalog()[1:],
    "changed": lambda: [make_tool("cancel_order", "Call an order off."), *catalog()[1:]],
}


def agent_of(llm, tools=None, streaming=True, own=(), **options):
    retriever = GraphifyObjectRetriever(tools or catalog(), **options)
    return FunctionAgent(llm=llm, tools=list(own), tool_retriever=retriever, streaming=streaming)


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


def lists(provider):
    """Return the tool lists that were sent, without those that repeat the one before."""
    return [tools for tools, _ in groupby(request.body["tools"] for request in provider.requests)]


def notes(memory):
    records = (message.additional_kwargs.get("graphify", {}) for message in memory.get_all())
    return [record for record in records if "tools" in record]


def thinking_in(request):
    return json.dumps(request.messages).count('"signature"')


@every_memory
async def test_a_memory_alone_holds_the_list_when_the_process_changes(kind):
    with scripted_provider() as provider:
        llm, memory = client(provider), kind.from_defaults(tokenizer_fn=str.split)
        assert await converse(lambda: agent_of(llm), memory=memory) == EXPECTED
    assert provider.only_extended()
    assert json.dumps(provider.requests[-1].messages).count('\\"zip_folder\\", \\"desc') == 1
    [note] = notes(memory)
    assert "cancel_order" in str(note)
    assert "Cancel" not in str(note)


@pytest.mark.parametrize("change", CHANGES)
async def test_in_one_process_a_changed_catalog_leaves_the_list_alone(change):
    with scripted_provider() as provider:
        tools, memory = catalog(), new_memory()
        agent = agent_of(client(provider), tools)
        for text in TURNS:
            await agent.run(text, memory=memory)
            tools[:] = CHANGES[change]()
    assert provider.only_extended()
    assert not provider.replies


@every_memory
@pytest.mark.parametrize("change", [*CHANGES, "denied", "own tool denied"])
async def test_a_list_that_cannot_be_repeated_changes_once(kind, change):
    denied = {"denied": "cancel_order", "own tool denied": "wipe"}.get(change)
    with scripted_provider() as provider:
        llm, memory = client(provider), kind.from_defaults(tokenizer_fn=str.split)
        agent = agent_of(llm, own=[make_tool("wipe")])
        for text in TURNS:
            await agent.run(text, memory=memory)
            tools = CHANGES.get(change, catalog)()
            agent = agent_of(llm, tools, own=agent.tools, allow=lambda tool: tool.name != denied)
    assert (len(lists(provider)), len(notes(memory)), provider.replies) == (2, 2, [])
    assert denied not in provider.requests[-1].tools
    assert list(map(thinking_in, provider.requests)) == [0, 1, 0, 1, 2, 3, 4, 5]


async def test_a_tool_that_is_denied_in_mid_run_leaves_the_list():
    def withdraw(request):
        denied.add("cancel_order")
        return call("get_order")

    with StandInProvider(call("cancel_order"), withdraw, call("get_order")) as provider:
        denied = set()
        agent = agent_of(client(provider), k=3, allow=lambda tool: tool.name not in denied)
        await agent.run("get and cancel order 7", memory=new_memory())
    assert ["cancel_order" in each.tools for each in provider.requests] == [
        True,
        True,
        False,
        False,
    ]
    assert list(map(thinking_in, provider.requests)) == [0, 1, 0, 1]


def as_plain_text(messages):
    said = (each for each in messages if each.role in ("user", "assistant") and each.content)
    return [ChatMessage(each.content, role=each.role) for each in said]


def without_notes(messages):
    return [each for each in messages if "graphify" not in each.additional_kwargs]


@pytest.mark.parametrize("stored", [as_plain_text, without_notes])
async def test_a_history_that_a_client_has_simplified_is_accepted(stored):
    with scripted_provider() as provider:
        agent, history = agent_of(client(provider)), []
        for text in TURNS:
            memory = ChatMemoryBuffer.from_defaults(history, tokenizer_fn=str.split)
            await agent.run(text, memory=memory)
            history = stored(memory.get_all())
    assert (provider.replies, provider.refusals) == ([], [])


async def test_a_note_outlives_a_database_that_sorts_keys():
    with scripted_provider() as provider:
        history = []
        for text in TURNS:
            memory = ChatMemoryBuffer.from_defaults(history, tokenizer_fn=str.split)
            await agent_of(client(provider)).run(text, memory=memory)
            rows = (json.dumps(m.model_dump(mode="json"), sort_keys=True) for m in memory.get_all())
            history = list(map(ChatMessage.model_validate_json, rows))
    assert len(lists(provider)) == 1


async def test_a_handoff_and_a_handoff_back_are_accepted():
    there = call("handoff", to_agent="ops", reason="get the order")
    back = call("handoff", to_agent="desk", reason="cancel the order")
    with StandInProvider(there, call("get_order"), back, call("cancel_order")) as provider:
        llm, retriever = client(provider), GraphifyObjectRetriever(catalog())
        agents = [
            FunctionAgent(name=name, description=name, llm=llm, tool_retriever=retriever)
            for name in ("desk", "ops")
        ]
        flow = AgentWorkflow(agents, root_agent="desk")
        response = await flow.run("look at order 7", memory=new_memory())
    assert outputs(response)[1::2] == ["ran get_order", "ran cancel_order"]


@pytest.mark.parametrize("name", ["llama-index-memory", "llama-index-context"])
async def test_a_released_thread_with_dispatch_carries_on_where_auto_now_binds(name):
    stored = json.loads((RELEASED / f"{name}.json").read_bytes())["stored"]
    history = list(map(ChatMessage.model_validate, stored["memory"]))
    memory = ChatMemoryBuffer.from_defaults(history, token_limit=9999, tokenizer_fn=str.split)
    habit = guess("call_tool", name="cancel_order", arguments="{}")
    with StandInProvider(call("create_coupon"), habit) as provider:
        agent = agent_of(client(provider, model="claude-opus-5"), k=2)
        ctx = Context.from_dict(agent, stored["context"]) if "context" in stored else None
        response = await agent.run("yes", memory=memory, ctx=ctx)
    assert outputs(response) == ["ran create_coupon", "ran cancel_order"]
    assert "call_tool" not in provider.requests[0].tools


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
