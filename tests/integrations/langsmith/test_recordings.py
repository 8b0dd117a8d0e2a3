"""Real agents are traced to a stand-in for LangSmith, and what they posted is read back."""

import asyncio
import json
import random
from datetime import UTC, datetime, timedelta

import openai
import pytest
import scripted_llama_index as llama
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, SummarizationMiddleware
from langchain_core.load import dumpd
from langgraph.types import Command
from langsmith import Client, traceable
from langsmith.utils import get_env_var
from langsmith.wrappers import wrap_openai
from llama_index.core.agent.workflow import FunctionAgent, ReActAgent
from llama_index.core.memory import ChatMemoryBuffer, Memory
from llama_index.llms.openai import OpenAI
from real_clients import client
from scripted_langchain import Chat, Model, calls, said, shop_tools
from shop import SHOP
from stand_in_langsmith import KEY, PROJECT
from stand_in_provider import StandInProvider, call

from graphify_core.evaluation.runs import Skipped, read_runs
from graphify_core.session.messages import unwrap_dispatch
from graphify_integrations import (
    ArgumentError,
    LangSmithProject,
    SourceError,
    ToolGraph,
    evaluate_runs,
    langsmith_project,
)
from graphify_integrations.cli import main
from graphify_integrations.langchain import ToolSelectorMiddleware
from graphify_integrations.llama_index import GraphifyObjectRetriever

pytestmark = pytest.mark.slow

TOOLS = [{"name": name, "description": text} for name, text in SHOP.items()]
REQUESTS = ["get order 7", "cancel it"]
STEPS = [["search_tools"], ["zip_folder"], [], ["cancel_order"], []]


def steps(run):
    return [[unwrap_dispatch(each).name for each in reply.calls] for reply in run.replies]


def requests(run):
    return [each.text.partition("\n")[0] for each in run.messages if each.role == "user"]


def project(langsmith, *since, **options):
    return LangSmithProject(PROJECT, *since, client=langsmith.client, **options)


def roots(langsmith):
    return [run for run in langsmith.export() if not run.get("parent_run_id")]


def only_run(source):
    [run] = read_runs(source, skipped=(skipped := Skipped()))
    assert not skipped
    return run


def trace_langchain(langsmith, *, before=(), **options):
    """Trace two turns with a search, and a resume after an approval."""
    replies = calls("search_tools", query="zip"), calls("zip_folder"), "done", calls("cancel_order")
    approval = HumanInTheLoopMiddleware({"cancel_order": True})
    chat = Chat(shop_tools(), *replies, before=before, after=[approval], **options)
    with langsmith.tracing():
        for text in REQUESTS:
            chat.say(text)
        chat.agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), chat.config)
    return chat


def trace_llama_index(langsmith, kind=FunctionAgent, *, wraps=True, returns="output", **options):
    """Trace the same two turns, with a real client. Return the memory and the requests."""
    replies = call("search_tools", query="zip"), call("zip_folder"), "done", call("cancel_order")
    if kind is ReActAgent:
        answer = "Thought: I can answer.\nAnswer: done"
        replies = [answer if r == "done" else llama.acts(r.name, **r.arguments) for r in replies]
        replies.append(answer)
    memory, thread = Memory.from_defaults(), options.pop("thread", {"thread_id": "1"})

    async def talk(url):
        inner = openai.AsyncOpenAI(base_url=url, api_key=KEY)
        inner = wrap_openai(inner) if wraps else inner
        llm = OpenAI("gpt-4o", api_key=KEY, api_base=url, async_openai_client=inner)
        agent = kind(llm=llm, tool_retriever=GraphifyObjectRetriever(llama.make_tools(), **options))

        async def ask(user_msg):
            output = await agent.run(user_msg, memory=memory)
            return output if returns == "output" else {"messages": await memory.aget_all()}

        for text in REQUESTS:
            await (traceable(ask, metadata=thread) if returns else ask)(text)
        await inner.close()

    with langsmith.tracing(), StandInProvider(*replies) as provider:
        asyncio.run(talk(f"{provider.url}/v1"))
    return memory, provider.requests


@pytest.mark.parametrize("how", ["invoke", "astream"])
def test_a_thread_is_one_run_however_it_is_given(langsmith, tmp_path, how):
    chat = trace_langchain(langsmith, how=how)
    langsmith.largest_page = 2
    run = only_run(project(langsmith))
    assert (run.id, requests(run), steps(run)) == ("1", REQUESTS, STEPS)
    assert [list(reply.offered) for reply in run.replies] == chat.model.bound
    assert [each.found for each in run.messages if each.found] == [("zip_folder",)]

    twice = langsmith.export() * 2
    random.Random(0).shuffle(twice)
    (path := tmp_path / "export.jsonl").write_text("\n".join(map(json.dumps, twice)))
    assert only_run(path) == run
    spans = {span["id"]: span | {"child_runs": []} for span in langsmith.export()}
    for span in spans.values():
        spans.get(span.get("parent_run_id"), {"child_runs": []})["child_runs"].append(span)
    assert only_run([spans[root["id"]] for root in roots(langsmith)]) == run

    state = chat.agent.get_state(chat.config)
    history = list(chat.agent.get_state_history(chat.config))
    (saved := tmp_path / "state.json").write_text(json.dumps(state, default=dumpd))
    for source in (roots(langsmith), state, [state], history, {"values": state.values}, saved):
        assert (requests(other := only_run(source)), steps(other)) == (REQUESTS, STEPS)


def test_a_summary_neither_splits_a_thread_nor_is_a_step(langsmith):
    summarise = SummarizationMiddleware(Model(), trigger=("messages", 5), keep=("messages", 2))
    trace_langchain(langsmith, before=[summarise])
    assert any("summarization" in str(span["extra"]) for span in langsmith.runs("Model"))
    run = only_run(project(langsmith))
    assert (requests(run), steps(run)) == (REQUESTS, STEPS)


@pytest.mark.parametrize("api", ["anthropic", "chat", "responses", "converse"])
def test_the_calls_of_real_clients_are_read(langsmith, api):
    with langsmith.tracing(), StandInProvider(call("get_order"), "Paid.") as provider:
        selector = ToolSelectorMiddleware(shop_tools())
        create_agent(client(api, provider), [], middleware=[selector]).invoke(said("get order 7"))
    run = only_run(project(langsmith))
    assert steps(run) == [["get_order"], []]
    assert [set(reply.offered) for reply in run.replies] == [
        set(request.offered) for request in provider.requests
    ]
    loading = {"anthropic": "append", "responses": "append", "converse": "dispatch"}.get(
        api, "bind"
    )
    options = {"loading": loading, "max_tools": None, "search_tools": True}
    replay = evaluate_runs(ToolGraph.from_tools(TOOLS), [run], **options)
    assert replay.to_dict()["as_traced"] == {"count": 2, "of": 2}


def test_a_subagent_has_its_own_run(langsmith):
    create_deep_agent = pytest.importorskip("deepagents").create_deep_agent
    task = calls("task", description="get order 7", subagent_type="general-purpose")
    model = Model(replies=[task, calls("get_order"), "done", calls("add_note")])
    agent = create_deep_agent(model, middleware=[ToolSelectorMiddleware(shop_tools())])
    with langsmith.tracing():
        agent.invoke(said("see to it"), {"configurable": {"thread_id": "1"}})
    assert [(requests(run), steps(run)) for run in read_runs(project(langsmith))] == [
        (["see to it"], [["task"], ["add_note"], []]),
        (["get order 7"], [["get_order"], []]),
    ]


def test_a_turn_that_failed_keeps_its_calls(langsmith):
    waiting = [calls("get_order")]
    chat = Chat(shop_tools())
    chat.model.replies = lambda *_: waiting.pop()
    with langsmith.tracing(), pytest.raises(IndexError):
        chat.say("get order 7")
    assert steps(only_run(project(langsmith))) == [["get_order"]]


def test_a_period_counts_only_the_calls_made_in_it(langsmith):
    trace_langchain(langsmith)
    later = project(langsmith)
    later.since = datetime.fromisoformat(roots(langsmith)[1]["start_time"])
    run = only_run(later)
    assert (requests(run), steps(run)) == (REQUESTS, STEPS[3:])
    assert [c.name for each in run.without_history() for c in each.calls] == ["cancel_order"]


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"thread": {}},
        {"returns": None},
        {"loading": "dispatch"},
        {"kind": ReActAgent},
        {"kind": ReActAgent, "loading": "dispatch"},
        {"wraps": False},
        {"wraps": False, "returns": "memory"},
        {"wraps": False, "returns": "memory", "thread": {}, "kind": ReActAgent},
    ],
    ids=str,
)
def test_a_llama_index_thread_is_one_run(langsmith, how):
    trace_llama_index(langsmith, **how)
    run = only_run(project(langsmith))
    assert (requests(run), steps(run)) == (REQUESTS, STEPS)
    assert run.replies[0].calls[0].arguments == {"query": "zip"}
    assert all(bool(reply.offered) == how.get("wraps", True) for reply in run.replies)


@pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent])
def test_llama_index_memories_are_read_as_objects_and_json(langsmith, tmp_path, kind):
    memory, _ = trace_llama_index(langsmith, kind, wraps=False, returns=None)
    messages = memory.get_all()
    dumped = [json.loads(each.model_dump_json()) for each in messages]
    buffer = ChatMemoryBuffer.from_defaults(messages)
    (path := tmp_path / "store.json").write_text(json.dumps({"store": {"u": dumped}}))
    for source in (memory, [memory], buffer, buffer.chat_store, messages, [dumped], path):
        assert (requests(run := only_run(source)), steps(run)) == (REQUESTS, STEPS)
    with pytest.raises(SourceError, match="must show the conversation"):
        read_runs(project(langsmith))


@pytest.mark.parametrize("trace", [trace_langchain, trace_llama_index])
def test_every_command_reads_a_project(langsmith, trace, tmp_path, monkeypatch, capsys):
    trace(langsmith)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LANGSMITH_ENDPOINT", langsmith.url)
    monkeypatch.setenv("LANGSMITH_API_KEY", KEY)
    monkeypatch.setattr("langsmith.utils.get_env_var", get_env_var.__wrapped__)
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    (tmp_path / "export.json").write_text(json.dumps(langsmith.export()))

    def typed(line):
        status, (out, err) = main([*line.split(), "--json"]), capsys.readouterr()
        assert status in (0, 1), err
        return json.loads(out)

    both = f"-s tools.json --langsmith {PROJECT} --since 1h"
    [miss] = typed(f"eval {both}")["misses"]
    assert (miss["run"], miss["tool"]) == ("1", "zip_folder")
    assert "zip_folder" in str(typed(miss["command"].removeprefix("graphify-tools")))
    assert typed(f"doctor {both}")["skipped"]["count"] == 0
    assert typed(f"learn runs {both} -o learned.yaml")["workflows"] == 2
    shown = typed(f"show --langsmith {PROJECT} --last 50")
    assert shown == typed("show export.json --last 50")
    assert [each["call"]["tool"] for each in shown if "call" in each][-1] == "cancel_order"


def test_queries_are_bounded_filtered_and_outlast_a_rate_limit(langsmith, monkeypatch):
    monkeypatch.setattr(langsmith_project, "_PAUSES", (0,))
    trace_langchain(langsmith)
    langsmith.largest_page, langsmith.failures = 3, [None, 429, 429, 429, 503]
    graph = ToolGraph.from_tools(TOOLS)

    async def inside_a_loop():
        return evaluate_runs(graph, project(langsmith, "30d", filter="name:LangGraph"))

    assert len(asyncio.run(inside_a_loop()).runs["1"]) == len(STEPS)
    [(first, _)] = {(q["min_start_time"], q["max_start_time"]) for q in langsmith.queries}
    assert (datetime.now(UTC) - datetime.fromisoformat(first)).days == 30
    with pytest.raises(SourceError, match="no run in the LangSmith project"):
        read_runs(project(langsmith, filter="tags:other"))


@pytest.mark.parametrize(
    ("name", "key", "failures", "cause"),
    [
        ("other", KEY, [], "no project of that name"),
        (PROJECT, "wrong", [], "key was refused"),
        (PROJECT, KEY, [429] * 3, "rate limit"),
        (PROJECT, KEY, [404], "too old"),
        (PROJECT, KEY, [500] * 3, "answered 500"),
    ],
)
def test_a_failure_names_its_cause(langsmith, monkeypatch, name, key, failures, cause):
    monkeypatch.setattr(langsmith_project, "_PAUSES", ())
    langsmith.failures = list(failures)
    reader = Client(langsmith.url, api_key=key, auto_batch_tracing=False)
    with pytest.raises(SourceError, match=cause):
        read_runs(LangSmithProject(name, client=reader))


@pytest.mark.parametrize("since", ["7", "0d", "402d", "999999w", "2999-01-01", timedelta(-1), 7])
def test_a_bad_period_is_refused(since):
    with pytest.raises(ArgumentError, match="since must be"):
        LangSmithProject(PROJECT, since)
