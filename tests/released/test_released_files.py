"""Files that release 0.1.0 stored must always open whole. Never change those under `files/`.

`write_files.py` shows how most were written. These tests use only the public API.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from graphify_integrations import FeedbackStore, ToolGraph, evaluate, show

FILES = Path(__file__).parent / "files"
SOURCES = [Path(__file__).parent / "sources" / name for name in ("shop.yaml", "desk.json")]
STORED = json.loads((FILES / "collection.json").read_bytes())


def names(graph, request):
    return [row.tool.name for row in graph.retrieve_with_scores(request)]


def edges(graph):
    return {(e.source, e.target, e.kind) for _, _, e in graph.network.edges(data="edge")}


def json_lines(name):
    return [json.loads(line) for line in (FILES / name).read_text().splitlines()]


@pytest.fixture(scope="module", params=["as released", "saved again"])
def path(request, tmp_path_factory):
    if request.param == "as released":
        return FILES / "collection.json"
    copy = tmp_path_factory.mktemp("released") / "collection.json"
    ToolGraph.load(FILES / "collection.json").save(copy)
    return copy


@pytest.fixture(scope="module")
def graph(path):
    return ToolGraph.load(path)


@pytest.fixture(scope="module")
def rebuilt():
    """The same catalog, built today from its sources and the released overlay."""
    return ToolGraph.from_url(SOURCES, overlay=FILES / "overlay.yaml")


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.delenv("GRAPHIFY_FEEDBACK_KEY", raising=False)
    with closing(sqlite3.connect(tmp_path / "feedback.db")) as connection:
        connection.executescript((FILES / "store.sql").read_text())
    with FeedbackStore(tmp_path / "feedback.db", create=False) as opened:
        yield opened


def test_a_collection_keeps_everything_about_its_tools(graph):
    for tool, stored in zip(graph.tools.values(), STORED["tools"], strict=True):
        found = tool.model_dump(mode="json", exclude_defaults=True, include=set(stored))
        assert found == stored
    assert graph.hidden == {"purgeOrder"}
    assert graph.notices == ()


def test_a_collection_keeps_its_edges(graph):
    assert edges(graph) >= {
        ("getOrder", "get_voucher", "manual"),
        ("listMembers", "listOrders", "curated"),
        ("open_session", "search_tickets", "declared"),
    }
    assert graph.network.has_edge("listOrders", "cancelOrder")  # derived from their contracts


@pytest.mark.parametrize(
    ("request_text", "wanted"),
    [
        ("cancel order 7", "cancelOrder"),
        ("grumble meter", "desk/tally v2"),  # an alias stated at the source
        ("warehouse count", "getStock"),  # the overlay's alias
        ("how full are the shelves", "getStock"),  # its example
        ("punters", "listMembers"),  # its vocabulary
        ("gripe", "search_tickets"),  # the vocabulary option
    ],
)
def test_a_collection_ranks(graph, request_text, wanted):
    assert names(graph, request_text)[0] == wanted


@pytest.mark.parametrize(("signal", "weight"), [("seed", 1.25), ("module_match", 0.5)])
def test_a_collection_keeps_its_weights(graph, path, signal, weight):
    unweighted = ToolGraph.load(path, weights={signal: 1})
    saved, plain = (
        each.retrieve_with_scores("cancel order 7")[0].score_breakdown[signal]
        for each in (graph, unweighted)
    )
    assert plain > 0
    assert saved == pytest.approx(weight * plain, abs=1e-3)


def test_a_hidden_tool_stays_hidden_when_a_source_brings_it_back(path):
    joined = ToolGraph.from_url([path, SOURCES[0]])
    assert not [name for name in joined.tools if "purge" in name]


@pytest.fixture(params=["collection", "store", "store over the collection"])
def taught(request, graph, rebuilt):
    if request.param == "collection":
        return graph
    base = rebuilt if request.param == "store" else graph
    return base.with_learning(request.getfixturevalue("store"))


@pytest.mark.parametrize(
    ("request_text", "tool", "suggestion"),
    [
        ("got a wismo, 5513", "getDelivery", "p-4cf9a803a15d"),
        ("배달조회쫌 wismo", "getDelivery", "p-4cf9a803a15d"),
        ("zorblat order 9", "cancelOrder", "p-3756d4e69467"),  # slang for a destructive tool
        ("a snorkel party", "search_tickets", "p-e9b75301b2c2"),  # matched by its stems
    ],
)
def test_a_promoted_preference_still_acts(taught, request_text, tool, suggestion):
    first = taught.retrieve_with_scores(request_text)[0]
    assert (first.tool.name, first.suggestions) == (tool, (suggestion,))
    assert first.score_breakdown["learning"] > 0


def test_a_promoted_edge_still_acts(taught, rebuilt):
    request = "get the delivery of order 7"
    rows = {row.tool.name: row for row in taught.retrieve_with_scores(request)}
    assert rows["open_session"].expanded_from == "getDelivery"
    assert rows["open_session"].suggestions == ("e-076fc6c0633f",)
    assert "open_session" not in names(rebuilt, request)


def test_what_was_not_promoted_does_nothing(taught):
    assert names(taught, "flimflam") == names(taught, "blorp") == []


def test_a_store_keeps_its_suggestions(store):
    released = json_lines("suggestions.jsonl")
    found = [each.to_dict() for each in store.suggestions()]
    assert [{key: each[key] for key in released[0]} for each in found] == released


def test_a_store_goes_on_counting_promoting_and_revoking(store, rebuilt):
    store.record(rebuilt, "quibble", "getStock")
    assert store.suggestion("p-993f2f99d4c9").successes == 2
    store.promote("p-993f2f99d4c9", "p-9819e0459376")
    store.revoke("p-4cf9a803a15d")
    taught = rebuilt.with_learning(store)
    assert names(taught, "quibble")[0] == "getStock"
    assert names(taught, "flimflam")[0] == "get_voucher"
    assert names(taught, "wismo") == []


def test_an_overlay_applies_whole(rebuilt):
    stock = rebuilt.tools["getStock"]
    assert (stock.summary, stock.resource) == ("Get the units on hand", "inventory")
    assert stock.metadata.aliases == ("warehouse count",)
    assert stock.metadata.examples == ("how full are the shelves",)
    assert ("listMembers", "listOrders", "curated") in edges(rebuilt)
    assert rebuilt.hidden == {"purgeOrder"}
    assert names(rebuilt, "punters")[0] == "listMembers"


def test_applying_its_own_overlay_again_changes_nothing(graph, path):
    again = ToolGraph.load(path, overlay=FILES / "overlay.yaml")
    assert (dict(again.tools), edges(again)) == (dict(graph.tools), edges(graph))


def test_a_corrected_action_changes_the_derived_shape(path):
    graph = ToolGraph.load(path, overlay={"tools": {"get_voucher": {"action": "create"}}})
    assert graph.tools["get_voucher"].shape == "mutation"


def test_a_corrected_resource_changes_the_derived_contract_and_edges(graph, path):
    corrected = ToolGraph.load(path, overlay={"tools": {"get_profile": {"resource": "member"}}})
    assert [each.entity for each in corrected.tools["get_profile"].contract.consumes] == ["member"]
    assert corrected.network.has_edge("listMembers", "get_profile")
    assert not graph.network.has_edge("listMembers", "get_profile")


def test_a_correction_keeps_what_was_stated_and_what_the_response_schema_gave(graph, path):
    changes = {
        "desk/tally v2": {"summary": "Get a widget"},
        "getStock": {"summary": "Get a widget"},
        "listOrders": {"aliases": ["ledger"]},
    }
    corrected = ToolGraph.load(path, overlay={"tools": changes}).tools
    assert corrected["desk/tally v2"].metadata == graph.tools["desk/tally v2"].metadata
    assert corrected["getStock"].resource == "inventory"
    assert corrected["listOrders"].contract == graph.tools["listOrders"].contract
    assert corrected["listOrders"].shape == "list"


def test_a_baseline_still_gates(graph, path):
    options = {"requests": FILES / "requests.jsonl", "baseline": FILES / "baseline.json"}
    run = evaluate(graph, **options)
    assert (run.compared, run.regressions) == (4, ())
    rival = {"tools": {"getOrder": {"aliases": ["cancel order"], "action": "action"}}}
    rival["tools"]["cancelOrder"] = {"deprecated": True, "action": "read"}
    falls = evaluate(ToolGraph.load(path, overlay=rival), **options).regressions
    assert {(each.tool, each.rank_before, each.overtaken_by) for each in falls} == {
        ("cancelOrder", 1, "getOrder")
    }


def test_trace_records_are_drawn_whole():
    records = json_lines("traces.jsonl")
    assert [record["event"] for record in records] == ["selection", "call"] * 2
    report = show(FILES / "traces.jsonl")
    for drawn in (str(report), report.to_html()):
        assert "getOrder, which succeeded; the evidence disagrees" in drawn
        assert "expanded from getDelivery" in drawn
        for record in records:
            assert record["selection_id"] in drawn
            for row in record["results"]:
                assert row["name"] in drawn
                assert f"{row['score']:.2f}" in drawn


def test_the_smallest_collections_keep_their_promotions():
    graph = ToolGraph.load(FILES / "parcel-collection.json")
    assert names(graph, "wismo for 1042") == ["track_parcel", "list_orders"]
    destructive = ToolGraph.load(FILES / "order-collection.json")
    assert names(destructive, "zorblat it") == ["cancel_order"]
    assert names(destructive, "zorblat 9") == []  # here the word is a noun, not a command
