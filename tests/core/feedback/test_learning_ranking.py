"""What a promotion does to a ranking, and what it never does."""

import json
import subprocess
import sys

import pytest
from teaching import DELIVERY, MISS, lifted, names, teach, with_edge

from graphify_core.search.stages.learning import MOST_POINTS
from graphify_integrations import (
    ArgumentError,
    FeedbackStore,
    LimitError,
    PromotionRefusedError,
    ToolGraph,
    doctor,
    retrieve_graphify,
)

REQUESTS = (MISS, "cancel order 7", "get the stock of product 3", "refund a payment", "ship it")


def evidence(graph):
    return [retrieve_graphify(graph, query, 10) for query in REQUESTS]


@pytest.fixture
def taught(memory, commerce):
    memory.promote(teach(memory, commerce))
    memory.promote(teach(memory, commerce, "quuxify", "listCoupons"))
    return commerce.with_learning(memory)


def test_a_preference_is_evidence_and_adds_up(taught, memory):
    response = retrieve_graphify(taught, MISS)
    row = response["results"][0]
    assert row["name"] == response["target_selector"]["selected_target"] == DELIVERY
    assert memory.suggestion(*row["suggestion_ids"]).tool == DELIVERY
    assert 0 < row["score_breakdown"]["learning"] <= MOST_POINTS
    assert sum(row["score_breakdown"].values()) == pytest.approx(row["score"])


def test_it_reaches_rewordings_and_other_values_only(memory, commerce):
    memory.promote(teach(memory, commerce, "wismo on the customer's order 1042"))
    graph = commerce.with_learning(memory)
    for query in ("WISMO 77", "can I have a wismo for order A-991 please", "another wismo ticket"):
        assert lifted(graph, query) == [DELIVERY]
    for query in ("list the coupons", "product 1042", "cancel order 1042", "create a customer"):
        assert graph.retrieve_with_scores(query) == commerce.retrieve_with_scores(query)


def test_many_preferences_share_a_budget(memory, commerce):
    for tool in ("getStock", "getCart", "getOrder", "getRefund"):
        memory.promote(teach(memory, commerce, "zorblat", tool))
    rows = commerce.with_learning(memory).retrieve_with_scores("zorblat", 10)
    assert sum(row.score_breakdown["learning"] for row in rows) == pytest.approx(2 * MOST_POINTS)


def test_allow_and_a_weight_of_zero_win(taught, memory, commerce_path):
    assert names(taught, MISS, allow=lambda tool: tool.name != DELIVERY) == []
    assert "listCoupons" not in names(taught, "get the stock of product 3", allow=["getStock"])
    off = ToolGraph.from_url(commerce_path, weights={"learning": 0})
    assert evidence(off.with_learning(memory)) == evidence(off)


@pytest.mark.parametrize("tool", ["deleteMember", "cancelOrder", "updateOrder"])
def test_a_read_request_lifts_nothing_that_changes_things(memory, commerce, tool):
    teach(memory, commerce, "show the zorblat frobnitz", tool)
    memory.promote(teach(memory, commerce, "zorblat frobnitz 3", tool))
    graph = commerce.with_learning(memory)
    for query in ("show the zorblat frobnitz", "list zorblats", "what is the zorblat frobnitz?"):
        assert lifted(graph, query) == []
    assert lifted(graph, "zorblat frobnitz 7") == [tool]


@pytest.mark.parametrize(
    ("taught", "tool", "same_order", "no_order"),
    [
        ("nuke my order 7", "cancelOrder", "can you nuke order 9", "nuked orders"),
        ("I don't want my order any more", "cancelOrder", "I don't want order 5", "my orders"),
        ("gdpr erasure for member 7", "deleteMember", "gdpr erasure, member 9", "member 7"),
        ("close member 7's account", "deleteMember", "close account 3", "member account"),
        ("gdpr wipe member 7", "deleteMember", "gdpr wipe member 9", "gdpr list members"),
        ("gdpr wipe member 7", "deleteMember", "gdpr member 9", "gdpr info for member 9"),
        ("gdpr wipe member 7", "deleteMember", "gdpr member 9", "gdpr export member 9"),
        ("fraud order 7", "cancelOrder", "fraud order 9", "fraud orders this week"),
        ("bob wants order 7 gone", "cancelOrder", "bob wants 9 gone", "bob wants order 9 status"),
        ("주문 7 날려줘", "cancelOrder", "주문 9 날려", "내 주문"),
    ],
)
def test_naming_a_thing_lifts_no_destructive_tool(
    memory, commerce, taught, tool, same_order, no_order
):
    memory.promote(teach(memory, commerce, taught, tool))
    graph = commerce.with_learning(memory)
    assert lifted(graph, same_order) == [tool]
    assert lifted(graph, no_order) == []


def test_a_verb_for_another_action_weakens_a_preference_unless_it_was_recorded(memory, commerce):
    def points(query):
        rows = commerce.with_learning(memory).retrieve_with_scores(query, 50)
        return next(row.score_breakdown["learning"] for row in rows if row.tool.name == "getCart")

    other, same = (f"{verb} the zorblat frobnitz for the quux" for verb in ("update", "show"))
    memory.promote(teach(memory, commerce, "zorblat frobnitz wibble wobble", "getCart"))
    assert points(other) < points(same) == MOST_POINTS
    memory.promote(teach(memory, commerce, "update the zorblat frobnitz wibble", "getCart"))
    assert points(other) == MOST_POINTS


def test_nor_what_it_rules_out(memory, commerce):
    memory.promote(teach(memory, commerce, "zorblat member 7", "deleteMember"))
    assert lifted(commerce.with_learning(memory), "zorblat member 7, but do not delete it") == []


def test_a_trace_edge_names_its_suggestion(commerce):
    query = "get the stock of product 3"
    assert "listCoupons" not in names(commerce, query)
    row = retrieve_graphify(with_edge(commerce, "listCoupons", "getStock"), query)["results"][1]
    (edge,) = row["edge_evidence"]
    assert (row["name"], row["expanded_from"], edge["kind"]) == ("listCoupons", "getStock", "trace")
    assert row["suggestion_ids"] == [edge["suggestion_id"]] == ["e-1"]


@pytest.mark.parametrize(
    ("previous", "tool"),
    [("deleteMember", "createMember"), ("cancelOrder", "createRefund"), ("createCart", "getCart")],
)
def test_no_edge_offers_a_destructive_tool_or_a_change_for_a_read(commerce, previous, tool):
    edges = with_edge(commerce, previous, tool).pipeline.edges.into(tool)
    assert "trace" not in {edge.kind for edge in edges}


def test_later_outcomes_wait_for_another_review(taught, memory, commerce):
    id_ = teach(memory, commerce, "wismo zorblat", times=9)
    assert lifted(commerce.with_learning(memory), "zorblat") == []
    memory.promote(id_)
    assert lifted(commerce.with_learning(memory), "zorblat") == [DELIVERY]


def test_a_rare_wording_is_not_drowned_by_a_common_one(memory, commerce):
    teach(memory, commerce, "show the order status", "getOrder", times=40)
    teach(memory, commerce, "zorblat order", "getOrder", times=2)
    assert [each.successes for each in memory.suggestions()] == [40, 2]


def test_failures_count_against_the_successes_that_would_reach_them(memory, commerce):
    teach(memory, commerce, "wismo 7", times=30, success=False)
    teach(memory, commerce, "wismo parcel late 8", times=2)
    assert [(each.successes, each.failures) for each in memory.suggestions()] == [(2, 30)]


def test_revoking_restores_exactly_and_learning_replaces(taught, memory, commerce):
    assert taught.pipeline.index is commerce.pipeline.index
    assert evidence(taught.with_learning(memory)) == evidence(taught) != evidence(commerce)
    assert taught.retrieve_with_scores("ship it") == commerce.retrieve_with_scores("ship it")
    memory.revoke(*(each.id for each in memory.suggestions()))
    assert evidence(taught.with_learning(memory)) == evidence(commerce)


def test_words_survive_a_changed_catalog(memory):
    old = ToolGraph.from_tools([{"name": "track_parcel"}, {"name": "get_zorblat"}])
    memory.promote(teach(memory, old, "wismo zorblat", "track_parcel"))
    new = ToolGraph.from_tools([{"name": "a_wismo_report"}, {"name": "track_parcel"}])
    assert lifted(new.with_learning(memory), "wismo zorblat") == ["track_parcel"]


def test_a_new_collection_that_holds_the_key_is_private(taught, tmp_path):
    taught.save(tmp_path / "tools.json")
    assert (tmp_path / "tools.json").stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_a_collection_ranks_the_same_without_sqlalchemy(taught, commerce, tmp_path):
    taught.save(path := tmp_path / "collection.json")
    script = f"""
import json, sys
sys.modules["sqlalchemy"] = None
from graphify_integrations import *
graph = ToolGraph.load({str(path)!r})
print(json.dumps([retrieve_graphify(graph, query, 10) for query in {REQUESTS!r}]))
try:
    FeedbackStore({str(tmp_path / "feedback.db")!r})
except MissingExtraError as error:
    sys.exit(str(error))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert json.loads(done.stdout) == evidence(taught)
    assert ".[learning]" in done.stderr
    emptied = ToolGraph.load(path).with_learning(FeedbackStore(":memory:"))
    assert evidence(emptied) == evidence(commerce)


def test_collections_from_two_stores_join(tmp_path):
    for tool, word in (("track_parcel", "wismo"), ("get_stock", "zorblat")):
        graph, store = ToolGraph.from_tools([{"name": tool}]), FeedbackStore(":memory:")
        store.promote(teach(store, graph, word, tool))
        graph.with_learning(store).save(tmp_path / f"{word}.json")
    joined = ToolGraph.from_url(sorted(tmp_path.iterdir()))
    assert lifted(joined, "wismo") + lifted(joined, "zorblat") == ["track_parcel", "get_stock"]


def test_doctor_fails_on_a_promotion_whose_tool_has_gone(taught, tmp_path):
    assert doctor(taught, REQUESTS).checks["learning_restraint"].passed
    taught.save(path := tmp_path / "collection.json")
    smaller = ToolGraph.load(path, overlay={"hidden": [DELIVERY, "listCoupons"]})
    check = doctor(smaller, REQUESTS).checks["learning_restraint"]
    assert not check.passed
    assert {each.name for each in check.offenders} == {DELIVERY, "listCoupons"}
    assert names(smaller, MISS) == []


def test_the_replay_refuses_what_ranks_worse(memory, commerce):
    id_ = teach(memory, commerce, "zorblat order", "listOrders")
    harmed = {"query": "show zorblat order 7", "relevant": ["getOrder"]}
    helped = {"query": "zorblat", "relevant": ["listOrders"]}
    for requests, tolerate in (([harmed, helped], 0), ([harmed], 1)):
        with pytest.raises(PromotionRefusedError) as caught:
            memory.promote(id_, graph=commerce, requests=requests, tolerate=tolerate)
        assert [each.query for each in caught.value.replay.worse] == [harmed["query"]]
    assert memory.suggestion(id_).status == "promotable"
    replay = memory.promote(id_, graph=commerce, requests=iter([harmed, helped]), tolerate=1)
    assert replay.after > replay.before
    assert memory.suggestion(id_).status == "promoted"


def test_bad_arguments_store_nothing(memory, commerce):
    for call in (
        lambda: memory.record(commerce, MISS, "getOrdr"),
        lambda: memory.record(commerce, MISS, DELIVERY, previous="getOrdr"),
        lambda: memory.record(commerce, MISS, DELIVERY, success="false"),
        lambda: memory.record(commerce, None, DELIVERY),
        lambda: memory.record(MISS, commerce, DELIVERY),
        lambda: memory.suggestions("approved"),
        lambda: memory.suggestions(kind="habit"),
        lambda: memory.promote(requests=[]),
        lambda: memory.promote(runs=[]),
        lambda: memory.replay(graph=commerce),
        lambda: memory.prune(30),
        lambda: memory.follow(commerce, every=0),
        lambda: commerce.with_learning("feedback.db"),
    ):
        with pytest.raises(ArgumentError):
            call()
    with pytest.raises(LimitError):
        memory.record(commerce, "word " * 500_000, DELIVERY)
    for query in ("", "yes please", "show 1042"):
        memory.record(commerce, query, DELIVERY)
    assert memory.suggestions() == []
