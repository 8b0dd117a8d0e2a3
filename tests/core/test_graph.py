"""The facade: `search` and its views, `with_tools`, and stated against derived metadata."""

import gc
import json
import weakref

import pytest

from graphify_core.index import index
from graphify_integrations import (
    ArgumentError,
    ToolGraph,
    retrieve_graphify,
    select_target_candidate,
)


def tool(name, description="", **more):
    return {"name": name, "description": description, **more}


def names(graph, query):
    return [hit.tool.name for hit in graph.search(query).hits]


def test_the_released_calls_are_views_of_search(commerce):
    options = {"history": ["listOrders"], "context": ["show order 7"]}
    result = commerce.search("list orders", 3, **options)
    assert retrieve_graphify(commerce, "list orders", 3, **options) == result.to_dict()
    assert (
        select_target_candidate(commerce, "list orders", 3, **options) == result.verdict.to_dict()
    )
    assert commerce.retrieve_with_scores("list orders", 3, **options) == list(result.hits)
    first = result.hits[0]
    assert first.history_demoted is first.to_dict()["score_breakdown"]["history_demoted"] is True
    assert sum(first.score_breakdown.values()) == pytest.approx(first.score)


@pytest.mark.parametrize("reopened", [False, True])
def test_with_tools_gives_the_graph_that_a_full_build_gives(commerce, tmp_path, reopened):
    changed = [tool("cancelOrder", "Void a purchase."), tool("listQuokkas", "쿼카 목록 조회")]
    gone = ["getStock", "listOrders"]
    commerce.save(tmp_path / "before.json")
    before = ToolGraph.load(tmp_path / "before.json") if reopened else commerce
    before.with_tools(changed, remove=gone).save(tmp_path / "changed.json")
    kept = [each for name, each in commerce.tools.items() if name not in (*gone, "cancelOrder")]
    ToolGraph.from_tools(kept + changed).save(tmp_path / "built.json")
    ours, built = (json.loads((tmp_path / f"{n}.json").read_text()) for n in ("changed", "built"))
    assert (ours["tools"], ours["index"]) == (built["tools"], built["index"])
    assert "getStock" in before.tools


def test_with_tools_analyses_only_what_changed(monkeypatch):
    graph = ToolGraph.from_tools([tool("list_cars"), tool("wash_car"), tool("sell_car")])
    analysed, read = [], index.read_wording
    monkeypatch.setattr(index, "read_wording", lambda t: analysed.append(t.name) or read(t))
    graph.with_tools([tool("wash_car"), tool("sell_car", "Sell it."), tool("buy_car")])
    assert analysed == ["buy_car", "sell_car"]


@pytest.mark.parametrize("reopened", [False, True])
def test_what_the_user_stated_reaches_a_tool_that_comes_back(tmp_path, reopened):
    tools = [tool("wash_car"), tool("open_gate"), tool("crush_car")]
    graph = ToolGraph.from_tools(
        tools,
        metadata={"wash_car": {"module": "yard"}},
        overlay={"tools": {"wash_car": {"aliases": {"valet"}}}, "hidden": ["crush_car"]},
        edges=[("open_gate", "wash_car")],
    ).with_tools(remove=["wash_car", "open_gate"])
    if reopened:
        graph.save(tmp_path / "graph.json")
        graph = ToolGraph.load(tmp_path / "graph.json")
    assert (list(graph.tools), graph.network.size()) == ([], 0)
    graph = graph.with_tools(tools)
    assert names(graph, "valet") == ["wash_car", "open_gate"]
    assert graph.tools["wash_car"].metadata.module == "yard"
    assert "crush_car" not in graph.tools


def test_a_tool_that_was_renamed_in_a_clash_is_replaced_by_its_own_name():
    graph = ToolGraph.from_tools([tool("find", "Old", server=s) for s in ("hr", "depot")])
    graph = graph.with_tools([tool("find", "New", server="hr")])
    assert {n: t.description for n, t in graph.tools.items()} == {
        "depot_find": "Old",
        "hr_find": "New",
    }


@pytest.mark.parametrize(
    ("remove", "message"), [(["getStok"], "getStock"), ([3], "tool names"), (3, "a list")]
)
def test_removing_an_unknown_tool_is_an_error(commerce, remove, message):
    with pytest.raises(ArgumentError, match=message):
        commerce.with_tools(remove=remove)


def test_a_copied_tool_is_derived_afresh_and_keeps_what_was_stated():
    graph = ToolGraph.from_tools([tool("get_order")], metadata={"get_order": {"module": "shop"}})
    original = graph.tools["get_order"]
    assert (original.metadata.ai_metadata.canonical_action, original.derived.module) == (
        "read",
        None,
    )
    copy = original.model_copy(update={"name": "delete_invoice"})
    found = graph.with_tools([copy]).tools["delete_invoice"]
    assert (found.action, found.resource, found.metadata.module) == ("delete", "invoice", "shop")


def test_a_derived_value_that_the_user_replaced_counts_as_stated():
    original = ToolGraph.from_tools([tool("get_order")]).tools["get_order"]
    semantics = original.metadata.ai_metadata.model_copy(update={"primary_resource": "sale"})
    metadata = original.metadata.model_copy(update={"ai_metadata": semantics})
    copy = original.model_copy(update={"name": "delete_order", "metadata": metadata})
    found = ToolGraph.from_tools([copy]).tools["delete_order"]
    assert (found.action, found.resource) == ("delete", "sale")


def test_the_garbage_collector_stays_on_during_a_build():
    states = []

    def tools():
        states.append(gc.isenabled())
        yield tool("ping")

    ToolGraph.from_tools(tools(), progress=lambda _: states.append(gc.isenabled()))
    assert states == [True, True]


@pytest.mark.slow
@pytest.mark.parametrize("reopened", [False, True])
def test_a_replaced_graph_is_freed_at_once(commerce_path, tmp_path, no_collector, reopened):
    def embed(texts):
        return [[len(text), text.count("e")] for text in texts]

    def searched(graph):
        for request in ("zap order ORD-12 and list the members", "주문 취소해줘"):
            assert graph.search(request, context=["show order 7"]).to_dict()["results"]
        assert repr(graph) and graph.tools["cancelOrder"] and graph.network
        return graph

    def first_graph():
        graph = ToolGraph.from_url(commerce_path, vocabulary={"zap": "cancel"}, embedding=embed)
        graph.save(tmp_path / "saved.json")
        return ToolGraph.load(tmp_path / "saved.json", embedding=embed) if reopened else graph

    graph = searched(first_graph())
    changed = graph.with_tools([tool("ping")])
    watched = [weakref.ref(each) for each in (graph, graph.pipeline, graph.pipeline.index)]
    while gc.collect():  # the garbage of earlier tests may take several passes
        pass
    del graph
    assert [reference() for reference in watched] == [None] * 3
    assert gc.collect() == 0, "some part of it was in a reference cycle"
    assert changed.search("ping").hits
