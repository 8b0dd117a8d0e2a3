import threading
from typing import Annotated

import pytest
from langchain_core.runnables import ConfigurableField
from langchain_core.tools import InjectedToolCallId, Tool, tool
from langchain_tests.integration_tests import RetrieversIntegrationTests
from scripted_langchain import make_tool, shop_tools

from graphify_core.model.limits import MAX_REQUEST_CHARS
from graphify_integrations import ArgumentError, ToolGraph
from graphify_integrations.langchain import GraphifyRetriever


class TestTheStandardSuite(RetrieversIntegrationTests):
    @property
    def retriever_constructor(self):
        return GraphifyRetriever

    @property
    def retriever_constructor_params(self):
        names = ["get_order", "list_orders", "cancel_order", "count_orders", "zip_folder"]
        return {"graph": ToolGraph.from_tools([{"name": name} for name in names]), "k": 2}

    @property
    def retriever_query_example(self):
        return "orders"


def names(documents):
    return [document.metadata["name"] for document in documents]


async def test_order_and_evidence_are_the_graphs(commerce):
    retriever = GraphifyRetriever(graph=commerce)
    query = "find refund-ready orders"
    documents = retriever.invoke(query, k=3)
    assert documents == await retriever.ainvoke(query, k=3)
    assert names(documents) == [row.tool.name for row in commerce.retrieve_with_scores(query, 3)]
    first = documents[0].metadata
    assert (first["name"], first["rank"], first["selected"]) == ("getRefundableOrderList", 1, True)
    assert first["semantic_evidence"]["action_match"]
    assert sum(first["score_breakdown"].values()) == pytest.approx(first["score"])


def test_the_original_tools_come_back():
    tools = shop_tools()
    retriever = GraphifyRetriever.from_tools(iter(tools), k=1)
    assert retriever.tools_for(retriever.invoke("cancel order 7"))[0] is tools[0]


def test_every_kind_of_tool_is_read():
    @tool
    def ship_box(box_id: str, call: Annotated[str, InjectedToolCallId]):
        """Ship a box."""

    def weigh_box(box_id: str):
        """Weigh a box."""

    dangling = make_tool("open_box")
    dangling.args_schema = {"properties": {"lid": {"$ref": "#/$defs/Gone"}}}
    legacy = Tool(name="seal_box", description="Seal a box.", func=str)
    graph = GraphifyRetriever.from_tools([ship_box, weigh_box, dangling, legacy]).graph
    arguments = {name: list(each.parameters["properties"]) for name, each in graph.tools.items()}
    assert arguments == {
        "open_box": ["lid"],
        "seal_box": [],
        "ship_box": ["box_id"],
        "weigh_box": ["box_id"],
    }


def test_stated_metadata_and_options_reach_the_graph():
    tools = [make_tool("op1", metadata={"canonical_action": "delete"}), make_tool("op2")]
    retriever = GraphifyRetriever.from_tools(
        tools, metadata={"op2": {"aliases": ["water plants"]}}, vocabulary={"drench": "water"}
    )
    assert retriever.graph.tools["op1"].action == "delete"
    assert names(retriever.invoke("drench")) == ["op2"]


def test_a_prebuilt_graph_takes_tools_by_name_or_safe_name():
    graph = ToolGraph.from_tools([{"name": "stock/move v2"}, {"name": "stock/count"}])
    tools = [make_tool("stock_move_v2"), make_tool("stock/count")]
    retriever = GraphifyRetriever(graph=graph, tools=tools, k=1)
    assert retriever.tools_for(retriever.invoke("move stock"))[0] is tools[0]
    [counter] = retriever.tools_for(retriever.invoke("count stock"))
    assert (counter.name, counter.invoke({})) == ("stock_count", "ran stock/count")


def test_only_tools_that_were_given_are_returned(commerce):
    retriever = GraphifyRetriever(graph=commerce, tools=[make_tool("listOrders")])
    assert names(retriever.invoke("cancel the order")) in ([], ["listOrders"])
    assert names(retriever.invoke("list orders")) == ["listOrders"]


async def test_a_graph_function_is_asked_each_time_and_off_the_event_loop():
    graphs = [ToolGraph.from_tools([{"name": "print_label"}])]
    threads = []
    retriever = GraphifyRetriever(graph=lambda: threads.append(threading.get_ident()) or graphs[-1])
    graphs.append(ToolGraph.from_tools([{"name": "print_badge"}]))
    assert names(await retriever.ainvoke("print")) == ["print_badge"]
    assert threads[-1] != threading.get_ident()


def test_a_calls_allow_only_narrows():
    retriever = GraphifyRetriever.from_tools(shop_tools(), allow=["get_order", "list_orders"])
    assert names(retriever.invoke("orders", allow=["cancel_order", "get_order"])) == ["get_order"]


def test_a_long_request_is_shortened_and_says_so():
    retriever = GraphifyRetriever.from_tools(shop_tools())
    first = retriever.invoke("x1 " * MAX_REQUEST_CHARS + "\nzip the folder")[0].metadata
    assert (first["name"], first["notes"]) == ("zip_folder", ["request_shortened"])


def test_k_is_configurable():
    retriever = GraphifyRetriever.from_tools(shop_tools(), k=1)
    configurable = retriever.configurable_fields(k=ConfigurableField(id="k"))
    assert len(configurable.invoke("orders", {"configurable": {"k": 2}})) == 2


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda g: GraphifyRetriever(), "from_tools"),
        (lambda g: GraphifyRetriever(graph=g, top_k=3), "Did you mean 'k'"),
        (lambda g: GraphifyRetriever(graph=g, k=0), "k must be"),
        (lambda g: GraphifyRetriever(graph="api.json"), "must be a ToolGraph"),
        (lambda g: GraphifyRetriever(graph=g).invoke("x", histroy=[]), "'history'"),
        (lambda g: GraphifyRetriever(graph=g).invoke({"input": "x"}), "must be a string"),
        (lambda g: GraphifyRetriever(graph=g, tools=shop_tools()), "holds none"),
        (lambda g: GraphifyRetriever.from_tools(make_tool("one")), "in a list"),
        (lambda g: GraphifyRetriever.from_tools(g), "as graph="),
        (lambda g: GraphifyRetriever.from_tools([3]), "not int"),
        (lambda g: GraphifyRetriever.from_tools([{"type": "web_search"}]), "provider"),
        (lambda g: GraphifyRetriever.from_tools(shop_tools(), edgs=[]), "'edges'"),
        (lambda g: GraphifyRetriever.from_tools(shop_tools(), metadata={"x": {}}), "'x'"),
        (lambda g: GraphifyRetriever.from_tools([], graph=g, weights={"seed": 2}), "already built"),
        (lambda g: (r := GraphifyRetriever(graph=g)).tools_for(r.invoke("orders")), "tools="),
    ],
)
def test_mistakes_name_their_fix(commerce, build, message):
    with pytest.raises(ArgumentError, match=message):
        build(commerce)
