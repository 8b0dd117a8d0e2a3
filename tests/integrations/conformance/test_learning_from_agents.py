"""Callbacks feed a store, and running agents take up what is promoted."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from threading import Event

import pytest
import scripted_llama_index as llama
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from llama_index.core.agent.workflow import FunctionAgent
from scripted_langchain import Chat, Model, calls, make_tool, said, shop_tools
from shop import SHOP

from graphify_integrations import (
    ArgumentError,
    FeedbackStore,
    ToolCatalog,
    ToolGraph,
    langchain,
    llama_index,
)

# LlamaIndex's own warnings, about its use of pydantic.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture
def store(tmp_path):
    with FeedbackStore(tmp_path / "feedback.db") as opened:
        yield opened


def chat(store, tools, *replies, **options):
    made = Chat(tools, *replies, **options)
    made.config["callbacks"].append(langchain.ToolSelectorCallback(store=store))
    return made


def learned(store):
    assert store.flush()
    found = store.suggestions(kind="preference")
    return {s.tool: (s.successes, s.failures, s.corrections) for s in found}


def ways(store):
    """Return how many turns went each way, by the tool before them and their steps."""
    assert store.flush()
    store.promote(*(each.id for each in store.suggestions(kind="workflow")))
    found = (each.workflow for each in store.promotions().promotions if each.workflow)
    return {(each.after, *each.steps): each.count for each in found}


@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
def test_corrections_become_a_fix_that_a_running_agent_takes_up(store, how):
    graph = ToolGraph.from_tools([{"name": n, "description": d} for n, d in SHOP.items()])
    current = store.follow(graph, every=0.01)
    running = chat(store, shop_tools(), graph=current, how=how)
    for number in (7, 8):
        replies = (calls("search_tools", query="track parcel"), calls("track_parcel"))
        chat(store, shop_tools(), *replies, how=how).say(f"wismo {number}")
    assert learned(store) == {"track_parcel": (2, 0, 2)}
    running.say("wismo 9")
    assert "track_parcel" not in running.model.bound[-1]
    stale, (suggestion,) = current(), store.suggestions(kind="preference")
    store.promote(suggestion.id)
    deadline = time.monotonic() + 30
    while current() is stale and time.monotonic() < deadline:
        time.sleep(0.01)
    running.say("wismo 10")
    assert "track_parcel" in running.model.bound[-1]
    assert running.records[-1]["results"][0]["suggestion_ids"] == [suggestion.id]


CLUSTER = {
    "get_logs": "Get the application's logs, to see why it is crashing.",
    "get_events": "Get the application's events, to see why it is crashing.",
    "pods_log": "Print a pod's output.",
    "get_quota": "Get the storage quota.",
    "restart_pod": "Restart a pod.",
    **SHOP,
}
CRASHING = "why is the application crashing? zorblat"


async def crashing(store, adapter, *steps, **options):
    """Ask twice why an app crashes. A step names the tools to call, or `?` and a query."""
    for _ in range(2):
        made = llama.calls if adapter is llama_index else calls
        replies = [
            made("search_tools", query=step[1:]) if step[0] == "?" else made(*step.split())
            for step in steps
        ]
        if adapter is llama_index:
            tools = [llama.make_tool(name, text) for name, text in CLUSTER.items()]
            callback = llama_index.ToolSelectorCallback(store=store)
            retriever = llama_index.GraphifyObjectRetriever.from_tools(
                tools, callback=callback, search_tools=True, **options
            )
            llm, _ = llama.scripted(*replies)
            await FunctionAgent(llm=llm, tool_retriever=retriever).run(CRASHING)
        else:
            tools = [make_tool(name, text) for name, text in CLUSTER.items()]
            chat(store, tools, *replies, **options).say(CRASHING)
    return learned(store)


@pytest.mark.slow
@pytest.mark.parametrize("adapter", [langchain, llama_index])
@pytest.mark.parametrize(
    "tries", [["get_logs"], ["get_logs", "get_events"], ["get_logs get_events"]]
)
async def test_only_the_correction_of_a_wrong_try_is_promotable(store, adapter, tries):
    found = await crashing(store, adapter, *tries, "?pod output", "pods_log")
    assert (found["get_logs"], found["pods_log"]) == ((0, 2, 0), (2, 0, 2))
    assert [s.tool for s in store.suggestions("promotable", kind="preference")] == ["pods_log"]
    if tries == ["get_logs"]:
        assert ways(store) == {(None, "pods_log"): 2}


def test_a_wrong_try_may_repeat_the_last_call_of_the_turn_before(store):
    tools = [make_tool(name, text) for name, text in CLUSTER.items()]
    search = calls("search_tools", query="pod output")
    replies = (calls("get_logs"), "none", calls("get_logs"), search, calls("pods_log"))
    thread = chat(store, tools, *replies)
    for _ in range(2):
        thread.say(CRASHING)
    assert {tool: counts[:2] for tool, counts in learned(store).items()} == {
        "get_logs": (1, 1),
        "pods_log": (1, 0),
    }
    assert ways(store) == {(None, "get_logs"): 1, ("get_logs", "pods_log"): 1}


def test_a_wrong_try_through_the_runnable(store):
    tools = [make_tool(name, text) for name, text in CLUSTER.items()]
    replies = [calls("get_logs"), calls("search_tools", query="pod output"), calls("pods_log")]
    selector = langchain.ToolSelectorRunnable(Model(replies=replies), tools, search_tools=True)
    config = {"callbacks": [langchain.ToolSelectorCallback(store=store)]}
    messages = [HumanMessage(CRASHING)]
    while (reply := selector.invoke(messages, config)).tool_calls:
        [call] = reply.tool_calls
        tool = next(each for each in selector.tools if each.name == call["name"])
        messages += [reply, tool.invoke(call, config)]
    assert learned(store) == {"get_logs": (0, 1, 0), "pods_log": (1, 0, 1)}


async def test_a_wrong_try_may_have_been_searched_for_too(store):
    found = await crashing(store, langchain, "?pod output", "pods_log", "?logs", "get_logs")
    assert found == {"pods_log": (0, 2, 0), "get_logs": (2, 0, 0)}


@pytest.mark.parametrize(
    ("steps", "options"),
    [
        (["get_logs", "?restart pod", "restart_pod"], {}),
        (["get_logs", "get_events"], {}),
        (["?storage quota", "get_quota", "?pod output", "pods_log"], {}),
        (["get_logs", "?pod output", "pods_log"], {"edges": [("get_logs", "pods_log")]}),
    ],
    ids=["a change", "no search", "two searches", "an edge"],
)
async def test_a_step_on_the_way_is_no_wrong_try(store, steps, options):
    found = await crashing(store, langchain, *steps, **options)
    first, then = (step for step in steps if step[0] != "?")
    assert {tool: counts[:2] for tool, counts in found.items()} == {first: (2, 0), then: (2, 0)}
    assert ways(store) == {(None, first, then): 2}


def test_sequences_and_failures_count_and_repeats_and_refusals_do_not(store, tmp_path):
    tools = [*shop_tools()[1:], make_tool("cancel_order", "Cancel an order.", lambda **_: 1 / 0)]
    order = ("list_orders", "list_orders", "zip_folder", "made_up", "get_order", "cancel_order")
    replies = [calls(name, text="sekritargument") for name in order]
    with pytest.raises(ZeroDivisionError):
        chat(store, tools, *replies, allow=lambda t: "order" in t.name).say("cancel sekrit order")
    assert learned(store) == {
        "list_orders": (1, 0, 0),
        "get_order": (1, 0, 0),
        "cancel_order": (0, 1, 0),
    }
    assert ways(store) == {(None, "list_orders", "get_order"): 1}
    assert b"sekrit" not in (tmp_path / "feedback.db").read_bytes()


@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
def test_the_calls_of_one_reply_are_steps_in_the_order_of_asking(store, how):
    last_ended = Event()
    slow = make_tool("get_order", "Get one order.", lambda: str(last_ended.wait(30)))
    tools = [slow, *(each for each in shop_tools() if each.name != "get_order")]
    replies = (calls("list_orders"), calls("get_order", "track_parcel"), calls("list_orders"))
    thread = chat(store, [], *replies, given=ToolCatalog(tools, store=store), how=how)

    def sink(record):
        if record.get("call", {}).get("tool") == "track_parcel":
            last_ended.set()

    thread.config["callbacks"].append(langchain.ToolSelectorCallback(sink))
    assert "True" in thread.say("list orders, get the order, track its parcel")
    assert ways(store) == {(None, "list_orders", "get_order", "track_parcel", "list_orders"): 1}


def test_a_turn_that_another_replica_resumes_counts_once(store, tmp_path):
    saver = InMemorySaver()

    def replica(*replies):
        opened = FeedbackStore(tmp_path / "feedback.db")
        approval = HumanInTheLoopMiddleware({"cancel_order": True})
        catalog = ToolCatalog(shop_tools(), store=opened)
        return opened, chat(opened, [], *replies, given=catalog, saver=saver, before=[approval])

    first, thread = replica(calls("list_orders"), calls("get_order", "cancel_order"))
    thread.say("cancel my last order")
    assert first.flush()
    assert ways(store) == {(None, "list_orders"): 1}
    second, thread = replica(calls("add_note"))
    thread.agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), thread.config)
    assert second.flush()
    assert ways(store) == {(None, "list_orders", "get_order", "cancel_order", "add_note"): 1}


def test_threads_that_say_the_same_at_once_are_counted_apart(store):
    def reply(messages, listed):
        steps = ["list_orders", "get_order", "list_orders", "get_order"][len(messages) // 2 :]
        return calls(steps[0]) if steps else AIMessage("done")

    thread = chat(store, [], given=ToolCatalog(shop_tools(), store=store))
    thread.model.replies = reply
    configs = [thread.config | {"configurable": {"thread_id": str(n)}} for n in range(6)]
    thread.agent.batch([said("list my orders")] * 6, configs)
    assert ways(store) == {(None, "list_orders", "get_order", "list_orders", "get_order"): 6}


@pytest.mark.parametrize("reply", ["1042", "yes please"])
def test_a_reply_without_words_teaches_the_turn_before_it(store, reply):
    thread = chat(store, shop_tools(), AIMessage("Which one?"), calls("track_parcel"))
    thread.say("track my wismo parcel")
    assert thread.say(reply) == ["ran track_parcel"]
    assert store.flush()
    assert [set(each.words) for each in store.suggestions()] == [{"track", "parcel"}] * 2


def test_only_words_that_the_catalog_lacks_start_a_preference(store):
    chat(store, shop_tools(), calls("track_parcel")).say("track the parcel")
    assert learned(store) == {}
    chat(store, shop_tools(), calls("track_parcel")).say("wismo parcel")
    assert learned(store) == {"track_parcel": (1, 0, 0)}
    assert set(store.suggestions(kind="workflow")[0].words) == {"track", "parcel"}


async def test_llama_index_feeds_a_store(store):
    callback = llama_index.ToolSelectorCallback(store=store)
    retriever = llama_index.GraphifyObjectRetriever.from_tools(
        llama.make_tools(), k=3, callback=callback
    )
    llm, _ = llama.scripted(*map(llama.calls, ("list_orders", "cancel_order", "add_note")))
    await FunctionAgent(llm=llm, tool_retriever=retriever).run("cancel my order, zorblat")
    assert learned(store) == {
        "list_orders": (1, 0, 0),
        "cancel_order": (1, 0, 0),
        "add_note": (1, 0, 1),
    }
    assert ways(store) == {(None, "list_orders", "cancel_order", "add_note"): 1}


def test_an_agent_does_not_wait_for_a_locked_database(store, tmp_path):
    with closing(sqlite3.connect(tmp_path / "feedback.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert chat(store, shop_tools(), calls("add_note")).say("add a note") == ["ran add_note"]
        assert not store.flush(0)
    assert ways(store) == {(None, "add_note"): 1}


def test_nor_fail_with_a_missing_one(tmp_path, caplog):
    store = FeedbackStore(tmp_path / "absent" / "feedback.db", lazy=True)
    assert chat(store, shop_tools(), calls("add_note")).say("add sekrit note") == ["ran add_note"]
    assert not store.flush()
    assert "is lost" in caplog.text
    assert "sekrit" not in caplog.text


@pytest.mark.slow
def test_the_queue_is_flushed_at_exit(store, tmp_path):
    script = """
from graphify_core.feedback.store import Call, FeedbackStore, ToolGraph
graph, store = ToolGraph.from_tools([{"name": "add_note"}]), FeedbackStore()
for _ in range(150):
    store._queue.put(Call(graph, "add a note", "add_note", True, False))
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert learned(store) == {"add_note": (150, 0, 0)}


@pytest.mark.parametrize("adapter", [langchain, llama_index])
def test_a_path_is_no_store(adapter):
    with pytest.raises(ArgumentError, match="FeedbackStore"):
        adapter.ToolSelectorCallback(store="feedback.db")
