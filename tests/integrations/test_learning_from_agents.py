"""Callbacks feed a store, and running agents take up what is promoted."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
import scripted_llama_index as llama
from langchain_core.messages import AIMessage
from llama_index.core.agent.workflow import FunctionAgent
from scripted_langchain import Chat, calls, make_tool, shop_tools
from shop import SHOP

from graphify_integrations import ArgumentError, FeedbackStore, ToolGraph, langchain, llama_index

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
    found = store.suggestions()
    return {(s.previous, s.tool): (s.successes, s.failures, s.corrections) for s in found}


@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
def test_corrections_become_a_fix_that_a_running_agent_takes_up(store, how):
    graph = ToolGraph.from_tools([{"name": n, "description": d} for n, d in SHOP.items()])
    current = store.follow(graph, every=0.01)
    running = chat(store, shop_tools(), graph=current, how=how)
    for number in (7, 8):
        replies = (calls("search_tools", query="track parcel"), calls("track_parcel"))
        chat(store, shop_tools(), *replies, how=how).say(f"wismo {number}")
    assert learned(store) == {(None, "track_parcel"): (2, 0, 2)}
    running.say("wismo 9")
    assert "track_parcel" not in running.model.bound[-1]
    stale, (suggestion,) = current(), store.suggestions()
    store.promote(suggestion.id)
    deadline = time.monotonic() + 30
    while current() is stale and time.monotonic() < deadline:
        time.sleep(0.01)
    running.say("wismo 10")
    assert "track_parcel" in running.model.bound[-1]
    assert running.records[-1]["results"][0]["suggestion_ids"] == [suggestion.id]


def test_sequences_and_failures_count_and_repeats_and_refusals_do_not(store, tmp_path):
    tools = [*shop_tools()[1:], make_tool("cancel_order", "Cancel an order.", lambda **_: 1 / 0)]
    order = ("list_orders", "list_orders", "zip_folder", "made_up", "get_order", "cancel_order")
    replies = [calls(name, text="sekritargument") for name in order]
    with pytest.raises(ZeroDivisionError):
        chat(store, tools, *replies, allow=lambda t: "order" in t.name).say("cancel sekrit order")
    assert learned(store) == {
        (None, "list_orders"): (1, 0, 0),
        (None, "get_order"): (1, 0, 0),
        (None, "cancel_order"): (0, 1, 0),
        ("list_orders", "get_order"): (1, 0, 0),
        ("get_order", "cancel_order"): (0, 1, 0),
    }
    assert b"sekrit" not in (tmp_path / "feedback.db").read_bytes()


@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
def test_calls_of_one_reply_do_not_follow_each_other(store, how):
    replies = (calls("list_orders"), calls("get_order", "track_parcel"))
    chat(store, shop_tools(), *replies, how=how).say("list orders, get the order, track its parcel")
    edges = {pair for pair in learned(store) if pair[0]}
    assert edges == {("list_orders", "get_order"), ("list_orders", "track_parcel")}


async def test_nor_do_they_in_llama_index(store):
    callback = llama_index.ToolSelectorCallback(store=store)
    retriever = llama_index.GraphifyObjectRetriever.from_tools(
        llama.make_tools(), callback=callback
    )
    llm, _ = llama.scripted(llama.calls("list_orders", "add_note"))
    await FunctionAgent(llm=llm, tool_retriever=retriever).run("list orders and add a note")
    assert learned(store).keys() == {(None, "list_orders"), (None, "add_note")}


@pytest.mark.parametrize("reply", ["1042", "yes please"])
def test_a_reply_without_words_teaches_the_turn_before_it(store, reply):
    thread = chat(store, shop_tools(), AIMessage("Which one?"), calls("track_parcel"))
    thread.say("track my parcel")
    assert thread.say(reply) == ["ran track_parcel"]
    assert store.flush()
    assert [set(each.words) for each in store.suggestions()] == [{"track", "parcel"}]


async def test_llama_index_feeds_a_store(store):
    callback = llama_index.ToolSelectorCallback(store=store)
    retriever = llama_index.GraphifyObjectRetriever.from_tools(
        llama.make_tools(), k=3, callback=callback
    )
    llm, _ = llama.scripted(*map(llama.calls, ("list_orders", "cancel_order", "add_note")))
    await FunctionAgent(llm=llm, tool_retriever=retriever).run("cancel my order")
    assert learned(store) == {
        (None, "list_orders"): (1, 0, 0),
        (None, "cancel_order"): (1, 0, 0),
        (None, "add_note"): (1, 0, 1),
        ("list_orders", "cancel_order"): (1, 0, 0),
    }


def test_an_agent_does_not_wait_for_a_locked_database(store, tmp_path):
    with closing(sqlite3.connect(tmp_path / "feedback.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert chat(store, shop_tools(), calls("add_note")).say("add a note") == ["ran add_note"]
        assert not store.flush(0)
    assert learned(store) == {(None, "add_note"): (1, 0, 0)}


def test_nor_fail_with_a_missing_one(tmp_path, caplog):
    store = FeedbackStore(tmp_path / "absent" / "feedback.db", lazy=True)
    assert chat(store, shop_tools(), calls("add_note")).say("add sekrit note") == ["ran add_note"]
    assert not store.flush()
    assert "is lost" in caplog.text
    assert "sekrit" not in caplog.text


def test_the_queue_is_flushed_at_exit(store, tmp_path):
    script = """
from graphify_core.feedback.store import Call, FeedbackStore, ToolGraph, enqueue
graph, store = ToolGraph.from_tools([{"name": "add_note"}]), FeedbackStore()
for _ in range(150):
    enqueue(store, Call(graph, "add a note", "add_note", True, False, None))
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert learned(store) == {(None, "add_note"): (150, 0, 0)}


@pytest.mark.parametrize("adapter", [langchain, llama_index])
def test_a_path_is_no_store(adapter):
    with pytest.raises(ArgumentError, match="FeedbackStore"):
        adapter.ToolSelectorCallback(store="feedback.db")
