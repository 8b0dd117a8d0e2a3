"""Whole runs of each framework's agent, read back from what the LangSmith client posts."""

import asyncio
import json
from functools import partial

import pytest
import scripted_langchain
import scripted_llama_index
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.types import Command
from langsmith import trace
from llama_index.core.agent.workflow import FunctionAgent
from shop import MUSIC, SHOP

from graphify_integrations import FeedbackStore, ToolCatalog, langchain, llama_index

# LlamaIndex's own warnings, about its use of pydantic.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning")]

REQUEST = "cancel order 7 for sekritname"
# Each reply of the model's: a tool, and its arguments.
SCRIPT = [
    ("cancel_order", {}),
    ("search_tools", {"query": "get weather forecast sekritquery"}),
    ("get_weather", {}),
    ("get_weather", {}),
    ("zip_folder", {}),
    ("sekrit_invention", {}),
    ("move_file", {}),
]


def catalog(tools=SHOP | MUSIC, result="ok", **options):
    def function(name, description):
        def run():
            return result

        run.__name__, run.__doc__ = name, description
        return run

    return ToolCatalog([function(*each) for each in tools.items()], **options)


def langchain_model(script):
    replies = [scripted_langchain.calls(name, **arguments) for name, arguments in script]
    return scripted_langchain.Model(replies=replies)


def middleware(tools, script, *, is_async=False, **options):
    model = langchain_model(script)
    agent = create_agent(model, middleware=[langchain.ToolSelectorMiddleware(tools, **options)])
    said = scripted_langchain.said(REQUEST)
    asyncio.run(agent.ainvoke(said)) if is_async else agent.invoke(said)
    return model.bound


def runnable(tools, script, *, has_callback=True, **options):
    model = langchain_model(script)
    selector = langchain.ToolSelectorRunnable(model, tools, **options)
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [selector.invoke(state["messages"])]})
    graph.add_node("tools", selector.tool_node())
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    config = {"callbacks": [langchain.ToolSelectorCallback()] if has_callback else []}
    graph.compile().invoke(scripted_langchain.said(REQUEST), config)
    return model.bound


def function_agent(tools, script, **options):
    replies = [scripted_llama_index.calls(name, **arguments) for name, arguments in script]
    llm, offered = scripted_llama_index.scripted(*replies)
    retriever = llama_index.GraphifyObjectRetriever(tools, **options)

    async def run():
        with trace("agent"):
            await FunctionAgent(llm=llm, tool_retriever=retriever).run(REQUEST)

    asyncio.run(run())
    return offered


def traced(langsmith, agent, script=SCRIPT, **options):
    """Run an agent, and return the tool list of each model call."""
    tools = catalog(allow=lambda tool: tool.name != "move_file")
    with langsmith.tracing():
        return agent(tools, script, top_k=2, **options)


def metadata(run):
    return run["extra"]["metadata"]


def records(langsmith, name):
    return [metadata(run)["graphify"] for run in langsmith.runs(name)]


def totals(run):
    prefix = "graphify_run_"
    return {k.removeprefix(prefix): v for k, v in metadata(run).items() if k.startswith(prefix)}


TOTALS = {"searches": 1, "calls": 6, "made_up": 2, "misses": 2, "first_miss": "get_weather"}
AGENTS = [middleware, partial(middleware, is_async=True), runnable, function_agent]
every_agent = pytest.mark.parametrize("agent", AGENTS)


@every_agent
def test_a_trace_says_what_each_step_had_and_how_each_call_came(langsmith, agent):
    offered = traced(langsmith, agent)
    selections = [r for r in records(langsmith, "select_tools") if r["trigger"] == "request"]
    assert len(selections) < len(offered) == len(SCRIPT) + 1
    at_step = [[r for r in selections if r["step"] <= n][-1] for n in range(1, len(offered) + 1)]
    assert [sorted(r["tools"] + r["other_tools"]) for r in at_step] == list(map(sorted, offered))
    if agent is not function_agent:  # LlamaIndex makes no run of a model call
        models = [metadata(run) for run in langsmith.runs() if run["run_type"] == "llm"]
        assert [(m["graphify_step"], m["graphify_selection_id"]) for m in models] == [
            (step, record["selection_id"]) for step, record in enumerate(at_step, 1)
        ]

    calls = list(map(metadata, langsmith.runs("tool_call_verdict")))
    keys = ("step", "called_tool", "origin", "missed")
    assert [tuple(each.get(f"graphify_{key}") for key in keys) for each in calls] == [
        (1, "cancel_order", "offered", False),
        (3, "get_weather", "searched", True),
        (4, "get_weather", "searched", True),
        (5, "zip_folder", "guessed", True),
        (6, None, "made_up", False),
        (7, None, "made_up", False),
    ]
    assert all(each.get("graphify_agrees", True) for each in calls[:4])

    root = langsmith.runs()[0]
    assert (root.get("parent_run_id"), totals(root)) == (None, TOTALS)
    assert {r["catalog_version"] for r in selections} == {
        metadata(root)["graphify_catalog_version"]
    }
    ours = b"".join(run["raw"] for run in langsmith.runs("select_tools", "tool_call_verdict"))
    assert b"sekrit" not in ours
    assert b"move_file" not in ours

    for run in langsmith.runs("select_tools"):
        documents, record = run["outputs"]["documents"], metadata(run)["graphify"]
        assert sorted(each["metadata"]["name"] for each in documents) == sorted(record["tools"])
    first = langsmith.runs("select_tools")[0]["outputs"]["documents"][0]
    assert (first["page_content"], first["type"]) == ("cancel_order: Cancel an order.", "Document")


@pytest.mark.parametrize("agent", [middleware, runnable, function_agent])
def test_dispatch_records_the_tools_that_came_in_messages(langsmith, agent):
    script = [SCRIPT[1], ("call_tool", {"name": "get_weather", "arguments": "{}"})]
    traced(langsmith, agent, script, loading="dispatch")
    [call] = records(langsmith, "tool_call_verdict")
    assert {"cancel_order", "get_weather"} <= set(call["tools"])
    assert (call["other_tools"], call["call"]["origin"]) == (
        ["search_tools", "call_tool"],
        "searched",
    )


def test_the_runnable_counts_without_a_callback(langsmith):
    traced(langsmith, runnable, has_callback=False)
    assert totals(langsmith.runs()[0]) == TOTALS


def test_the_totals_are_in_the_one_update_of_a_run_around_the_agent(langsmith):
    with langsmith.tracing(), trace("request"):
        langsmith.client.flush()
        for _ in range(2):
            traced(langsmith, middleware, SCRIPT[:3])
    root = langsmith.runs()[0]
    assert totals(root) == TOTALS | {"searches": 2, "calls": 4, "made_up": 0, "misses": 1}
    assert [name for name, _ in langsmith.parts].count(f"patch.{root['id']}") == 1


def test_a_call_that_waits_for_approval_counts_once(langsmith):
    approval = HumanInTheLoopMiddleware({"get_weather": True})
    replies = langchain_model(SCRIPT[1:3]).replies
    chat = scripted_langchain.Chat(scripted_langchain.shop_tools(), *replies, before=[approval])
    with langsmith.tracing():
        chat.say(REQUEST)
        chat.agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), chat.config)
    roots = [totals(run) for run in langsmith.runs() if not run.get("parent_run_id")]
    assert [(each["searches"], each["misses"]) for each in roots] == [(1, 0), (0, 1)]


def test_a_retrievers_calls_are_counted_by_the_callback(langsmith):
    retriever = langchain.GraphifyRetriever.from_tools(scripted_langchain.shop_tools(), k=1)
    config = {"callbacks": [langchain.ToolSelectorCallback()]}
    with langsmith.tracing(), trace("request"):
        retriever.tools_for(retriever.invoke(REQUEST, config))[0].invoke({}, config)
    assert totals(langsmith.runs()[0]) == {"searches": 0, "calls": 1, "made_up": 0, "misses": 0}


@every_agent
def test_finding_a_tool_that_is_always_offered_is_no_miss(langsmith, agent):
    traced(langsmith, agent, SCRIPT[1:3], always_include=["get_weather"])
    assert totals(langsmith.runs()[0]) == {"searches": 1, "calls": 1, "made_up": 0, "misses": 0}


@every_agent
def test_a_result_that_reads_as_an_error_is_only_a_failure(langsmith, agent):
    with FeedbackStore(":memory:") as store, langsmith.tracing():
        agent(catalog(result="Error: no such order", store=store), SCRIPT[:1])
        assert store.flush()
        assert store.suggestions(kind="workflow") == []
    assert [r["call"]["success"] for r in records(langsmith, "tool_call_verdict")] == [False]


@pytest.mark.parametrize("agent", [middleware, function_agent])
def test_a_hundred_tools_add_only_their_names(langsmith, agent):
    tools = catalog({f"cancel_order_part_{n}": "Cancel an order. " * 50 for n in range(150)})
    with langsmith.tracing():
        agent(tools, [], max_tools=100)
    [run] = langsmith.runs("select_tools")
    assert len(metadata(run)["graphify"]["tools"]) == len(run["outputs"]["documents"]) == 100
    assert len(json.dumps(metadata(run)["graphify"])) < 7_000
    assert len(run["raw"]) < 32_000
