"""The Runnable, the retriever for LangChain's tool search, and the callback with each."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ToolSearchMiddleware
from langchain_core.messages import AIMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import ToolException, tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime, tools_condition
from pydantic import BaseModel, Field
from scripted_langchain import Chat, Model, calls, make_tool, said, shop_tools

import graphify_integrations.langchain as adapter
from graphify_integrations import ArgumentError
from graphify_integrations.langchain import (
    GraphifyRetriever,
    ToolSearchRetriever,
    ToolSelectorCallback,
    ToolSelectorMiddleware,
    ToolSelectorRunnable,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*is in beta")


@pytest.fixture
def records():
    return []


@pytest.fixture
def config(records):
    return {"callbacks": [ToolSelectorCallback(records.append)]}


def outcomes(records):
    """Return each call as the selection's first tool, the tool called, and its success."""
    ended = (record for record in records if record["event"] == "call")
    return [(r["results"][0]["name"], r["call"]["tool"], r["call"]["success"]) for r in ended]


def graph_of(node, tools):
    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": [node(state["messages"])]})
    builder.add_node("tools", ToolNode(tools))
    builder.add_edge(START, "model").add_edge("tools", "model")
    return builder.add_conditional_edges("model", tools_condition).compile()


def test_the_public_names():
    assert [getattr(adapter, name).__name__ for name in adapter.__all__] == [
        "GraphifyRetriever",
        "ToolSearchRetriever",
        "ToolSelectorCallback",
        "ToolSelectorMiddleware",
        "ToolSelectorRunnable",
        "mcp_tools",
        "openapi_tools",
    ]


async def test_the_runnable_binds_however_it_is_called():
    model = Model()
    selector = ToolSelectorRunnable(model, [*shop_tools(), {"type": "web_search"}], top_k=1)
    assert selector.invoke("zip the folder").content == "done"
    await selector.ainvoke([("user", "zip the folder")])
    assert [chunk.content for chunk in selector.stream("zip the folder")][:2] == ["do", "ne"]
    assert [chunk.content async for chunk in selector.astream("zip the folder")][:2] == ["do", "ne"]
    (ChatPromptTemplate([("user", "zip the {x}")]) | selector).invoke({"x": "folder"})
    assert model.bound == [["web_search", "search_tools", "zip_folder"]] * 5
    with pytest.raises(ArgumentError, match=r"state\['messages'\]"):
        selector.invoke(said("zip the folder"))


def test_the_runnable_grows_forces_and_allows():
    model = Model()

    def allow(tool, config):
        return tool.name != config["configurable"].get("denied")

    selector = ToolSelectorRunnable(model, shop_tools(), top_k=1, allow=allow, search_tools=False)
    turns = [("user", "zip the folder"), AIMessage("done"), ("user", "add a note")]
    selector.bind(tool_choice="move_file").invoke(turns)
    selector.invoke(turns, {"configurable": {"denied": "zip_folder"}})
    selector.invoke("hello", tool_choice="auto")
    assert model.bound == [["zip_folder", "add_note", "move_file"], ["add_note"], []]
    assert model.choices == ["move_file", None, None]


async def test_the_runnable_in_a_hand_built_graph(config, records):
    selector = ToolSelectorRunnable(
        Model(replies=[calls("add_note"), "a", calls("zip_folder")]), shop_tools()
    )
    graph = graph_of(selector.invoke, selector.tools)
    assert graph.invoke(said("add a note"), config)["messages"][2].content == "ran add_note"
    await graph.ainvoke(said("move the file"), config)
    assert outcomes(records) == [("add_note", "add_note", True), ("move_file", "zip_folder", True)]
    assert [record["call"]["agrees"] for record in records if "call" in record] == [True, False]


def test_the_runnable_with_calls_run_by_hand_and_out_of_order(config, records):
    tools = {tool.name: tool for tool in shop_tools()}
    model = Model(replies=[calls("add_note"), calls("zip_folder")])
    selector = ToolSelectorRunnable(model, list(tools.values()))
    replies = [selector.invoke(text, config) for text in ("add a note", "zip the folder")]
    for reply in replies:
        tools[reply.tool_calls[0]["name"]].invoke(reply.tool_calls[0], config)
    assert outcomes(records) == [("add_note", "add_note", True), ("zip_folder", "zip_folder", True)]


async def test_the_callback_follows_the_retriever(config, records):
    def refuse():
        raise ToolException

    tools = [
        make_tool("add_note", run=refuse, handle_tool_error=True),
        make_tool("zip_folder", run=refuse),
        make_tool("move_file"),
    ]
    retriever = GraphifyRetriever.from_tools(tools, k=1)
    [note] = retriever.tools_for(retriever.invoke("add a note", config))
    note.invoke(calls("add_note").tool_calls[0], config)
    [zipper] = retriever.tools_for(await retriever.ainvoke("zip the folder", config))
    with pytest.raises(ToolException):
        await zipper.ainvoke({}, config)
    tools[2].invoke({}, config)
    chosen = retriever.tools_for(retriever.invoke("move the file", config))
    create_agent(Model(replies=[calls("move_file")]), chosen).invoke(said("move it"), config)
    assert outcomes(records) == [
        ("add_note", "add_note", False),
        ("zip_folder", "zip_folder", False),
        ("move_file", "move_file", True),
    ]


def test_one_callback_keeps_runs_apart_whose_call_ids_are_alike(config, records):
    tools, together = shop_tools(), Barrier(2)
    retriever = GraphifyRetriever.from_tools(tools, k=3)

    def node(messages):
        if len(messages) > 1:
            return AIMessage("done")
        first = retriever.invoke(messages[0].content)[0].metadata["name"]
        together.wait(30)
        return AIMessage("", tool_calls=[{"name": first, "args": {}, "id": "call_0"}])

    graph = graph_of(node, tools)
    with ThreadPoolExecutor(2) as pool:
        list(
            pool.map(lambda text: graph.invoke(said(text), config), ["list orders", "cancel order"])
        )
    assert sorted(outcomes(records)) == [
        (name, name, True) for name in ("cancel_order", "list_orders")
    ]


def test_a_call_is_recorded_once_when_a_retriever_came_first():
    tools = shop_tools()
    chat = Chat(tools, calls("add_note"))
    GraphifyRetriever.from_tools(tools).invoke("add a note", chat.config)
    chat.say("add a note")
    assert len(outcomes(chat.records)) == 1


@pytest.mark.parametrize("loading", ["bind", "dispatch"])
async def test_langchains_tool_search_uses_the_ranker(loading, config, records):
    tools = shop_tools()
    run = calls("cancel_order") if loading == "bind" else calls("call_tool", name="cancel_order")
    script = [calls("tool_search", query="call off an order"), run, "done"]
    retriever = ToolSearchRetriever(k=1)
    search = ToolSearchMiddleware(retriever=retriever, searchable_tools=tools, loading=loading)
    model = Model(replies=script * 2)
    agent = create_agent(model, tools, middleware=[search])
    assert agent.invoke(said("hi"), config)["messages"][-2].content == "ran cancel_order"
    assert (await agent.ainvoke(said("hi"), config))["messages"][-2].content == "ran cancel_order"
    assert outcomes(records) == [("cancel_order", "cancel_order", True)] * 2
    assert records[0]["trigger"] == "search"


def test_each_catalog_of_a_tool_search_is_indexed_once():
    stages = []
    retriever = ToolSearchRetriever(progress=stages.append, edges=[("get_order", "cancel_order")])
    assert retriever.retrieve("zip folder", shop_tools())[0].tool.name == "zip_folder"
    retriever.retrieve("add note", shop_tools())
    assert sum(stage.startswith("Indexing") for stage in stages) == 1
    assert retriever.retrieve("zip folder", shop_tools()[:1]) == []
    assert retriever.retrieve("zip folder", []) == []


@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
@pytest.mark.parametrize("role", ["admin", "guest"])
async def test_the_runnables_tools_enforce_allow(how, role, config, records):
    @tool
    def add_note(text: str, runtime: ToolRuntime) -> str:
        """Add a note."""
        return f"{text} after {len(runtime.state['messages'])}"

    selector = ToolSelectorRunnable(
        Model(replies=[calls("add_note", text="noted")]),
        [add_note, make_tool("get_note")],
        allow=lambda tool, config: tool.action == "read" or config["configurable"]["is_admin"],
    )
    config["configurable"] = {"is_admin": role == "admin"}
    result = getattr(graph_of(selector.invoke, selector.tools), how)(said("add a note"), config)
    reply = (await result if how == "ainvoke" else result)["messages"][2]
    assert (reply.status, reply.content.partition(" The nearest")[0]) == {
        "admin": ("success", "noted after 2"),
        "guest": ("error", "No tool named 'add_note' is available."),
    }[role]
    assert [success for *_, success in outcomes(records)] == [role == "admin"]
    assert len({record["selection_id"] for record in records}) == 1


def test_a_search_takes_no_allow_that_it_could_not_enforce():
    with pytest.raises(ArgumentError, match="ToolSelectorMiddleware"):
        ToolSearchRetriever(allow=["add_note"])


SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}}


@pytest.mark.parametrize(
    "form",
    [
        lambda name: {"type": "function", "function": {"name": name, "parameters": SCHEMA}},
        lambda name: {"name": name, "input_schema": SCHEMA},
        lambda name: {"name": name, "inputSchema": SCHEMA},
    ],
)
def test_function_schemas_are_selected_and_a_providers_tools_pass(form):
    model, tools = Model(), [form("add note"), form("zip_folder")]
    selector = ToolSelectorRunnable(model, [*tools, {"type": "web_search"}], search_tools=False)
    selector.invoke("add a note")
    retriever = GraphifyRetriever(tools=tools)
    (found,) = retriever.tools_for(retriever.invoke("add a note"))
    assert model.schemas == [[{"type": "web_search"}, convert_to_openai_tool(found)]]
    assert model.bound[0][1].startswith("add_note")
    assert model.schemas[0][1]["function"]["parameters"] == SCHEMA
    assert [each.name for each in selector.tools] == ["unavailable_tool"]


def test_a_schema_class_is_bound_as_it_is():
    class GetWeather(BaseModel):
        city: str = Field(description="Such as Oslo")

    model = Model()
    ToolSelectorRunnable(model, [GetWeather, make_tool("add_note")]).invoke("weather in Rome")
    assert model.schemas[0][1:] == [convert_to_openai_tool(GetWeather)]


@pytest.mark.parametrize("also_in_config", [False, True])
async def test_a_callback_on_the_model_or_the_retriever_hears_once(also_in_config, config, records):
    tools, own = shop_tools(), dict(config)
    config = config if also_in_config else None
    model = Model(replies=[calls("search_tools", query="add note"), calls("add_note")], **own)
    agent = create_agent(model, tools, middleware=[ToolSelectorMiddleware(tools)])
    await agent.ainvoke(said("zip the folder"), config)
    assert outcomes(records) == [("zip_folder", "add_note", True)]
    ToolSelectorRunnable(Model().with_config(own), tools).invoke("move the file", config)
    GraphifyRetriever.from_tools(tools, **own).invoke("track a parcel", config)
    firsts = [each["results"][0]["name"] for each in records if each["event"] == "selection"]
    assert firsts == ["zip_folder", "add_note", "zip_folder", "move_file", "track_parcel"]


def test_a_mistyped_always_include_is_refused_at_set_up():
    with pytest.raises(ArgumentError, match="Did you mean 'add_note'"):
        Chat(shop_tools(), always_include=["search_tools", "zip_folder", "ad_note"])
    with pytest.raises(ArgumentError, match="Did you mean 'add_note'"):
        ToolSelectorRunnable(Model(), shop_tools(), always_include=["ad_note"])


def test_a_retrievers_allow_may_be_an_iterator():
    retriever = GraphifyRetriever(tools=shop_tools(), allow=iter(["get_order"]))
    assert [[each.id for each in retriever.invoke("order")] for _ in "12"] == [["get_order"]] * 2


WITHOUT = """
import sys
for name in ("langchain", "langgraph", "llama_index"):
    sys.modules[name] = None
import graphify_integrations.langchain as adapter
print(adapter.ToolSelectorRunnable.__name__)
other = "graphify_integrations.llama_index"
for load in (lambda: adapter.ToolSelectorMiddleware, lambda: __import__(other)):
    try:
        load()
    except ImportError as error:
        print(error)
"""


@pytest.mark.slow
def test_langchain_core_alone_is_enough_and_a_missing_extra_is_named():
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT], capture_output=True, text=True, check=True
    )
    works, langchain, llama_index = done.stdout.splitlines()
    assert works == "ToolSelectorRunnable"
    assert "[langchain]" in langchain
    assert "[llamaindex]" in llama_index
