"""`trace_to_langsmith`: what it posts to a stand-in is read back as the conversation."""

import asyncio
from contextlib import nullcontext

import pytest
from langsmith import trace, tracing_context
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent, ReActAgent
from llama_index.core.memory import Memory
from llama_index.core.workflow import Context
from llama_index_instrumentation import get_dispatcher
from scripted_llama_index import calls, make_tool, make_tools, scripted
from test_recordings import (
    REQUESTS,
    STEPS,
    TOOLS,
    only_run,
    project,
    requests,
    roots,
    steps,
    trace_llama_index,
)
from test_whole_traces import totals

from graphify_core.evaluation.runs import read_runs
from graphify_integrations import ToolGraph, evaluate_runs, learn_workflows
from graphify_integrations.llama_index import GraphifyObjectRetriever, trace_to_langsmith

# LlamaIndex's own warnings, about its use of pydantic.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning")]


@pytest.fixture(autouse=True)
def _traced(monkeypatch):
    monkeypatch.setattr(get_dispatcher(), "span_handlers", list(get_dispatcher().span_handlers))
    trace_to_langsmith()
    trace_to_langsmith()


def agent_for(*replies, tools=None, **options):
    retriever = GraphifyObjectRetriever(tools or make_tools())
    return FunctionAgent(llm=scripted(*replies)[0], tool_retriever=retriever, **options)


def ask(agent, *args, **kwargs):
    async def run():
        return await agent.run(*args, **kwargs)

    return asyncio.run(run())


@pytest.mark.parametrize(
    "how",
    [{}, {"loading": "dispatch"}, {"kind": ReActAgent}, {"wraps": True}, {"returns": "output"}],
    ids=str,
)
def test_a_thread_replays_as_it_ran(langsmith, how):
    trace_llama_index(langsmith, **{"wraps": False, "returns": None, **how})
    run = only_run(project(langsmith))
    assert (requests(run), steps(run)) == (REQUESTS, STEPS)
    options = {"max_tools": None, "search_tools": True, "loading": how.get("loading", "bind")}
    replay = evaluate_runs(ToolGraph.from_tools(TOOLS), [run], **options)
    assert replay.to_dict()["as_traced"] == {"count": len(STEPS), "of": len(STEPS)}
    assert [miss.tool for miss in replay.misses] == ["zip_folder"]
    assert [totals(root)["misses"] for root in reversed(roots(langsmith))] == [1, 0]
    ours = langsmith.runs("select_tools", "tool_call_verdict")
    assert not any(REQUESTS[0].encode() in each["raw"] for each in ours)


def test_runs_at_the_same_time_are_kept_apart(langsmith):
    async def talk(name, workflow):
        agent = workflow(agent_for(calls(name), "done", calls("add_note")))
        memory, context = Memory.from_defaults(name), Context(agent)
        for text in (name, "note it"):
            await agent.run(text, ctx=context, memory=memory)

    async def both():
        await asyncio.gather(
            talk("get_order", lambda agent: agent),
            talk("cancel_order", lambda agent: AgentWorkflow([agent])),
        )

    with langsmith.tracing():
        asyncio.run(both())
    assert {run.id: steps(run) for run in read_runs(project(langsmith))} == {
        name: [[name], [], ["add_note"], []] for name in ("get_order", "cancel_order")
    }


def test_a_call_that_raised_is_not_learned(langsmith, tmp_path):
    def broken():
        raise ValueError("no such order")

    tools = [make_tool("get_order", run=broken), make_tool("cancel_order")]
    with langsmith.tracing():
        ask(agent_for(calls("get_order"), calls("cancel_order"), tools=tools), "cancel order 7")
    learn_workflows(ToolGraph.from_tools(TOOLS), project(langsmith), path := tmp_path / "w.yaml")
    assert "steps: [cancel_order]" in path.read_text()


@pytest.mark.parametrize("around", [nullcontext, lambda: trace("request")])
def test_a_run_that_fails_keeps_its_calls(langsmith, around):
    agent, waiting = agent_for(), [calls("get_order")]
    agent.llm.reply = lambda *_: waiting.pop()
    with langsmith.tracing(), pytest.raises(IndexError), around():
        ask(agent, "get order 7")
    [root] = roots(langsmith)
    assert "IndexError" in root["error"]
    assert steps(only_run(project(langsmith))) == [["get_order"]]


def test_nothing_is_posted_while_tracing_is_off(langsmith):
    with tracing_context(enabled=False, client=langsmith.client):
        assert str(ask(agent_for(calls("get_order")), "get order 7")) == "done"
    assert langsmith.runs() == []
