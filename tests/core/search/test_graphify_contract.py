"""The contract of a result. Run this after any change to scoring."""

import json
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphify_integrations import ToolGraph, retrieve_graphify

SIGNALS = (
    *("seed", "action_match", "resource_match", "module_match", "shape_match", "contract_match"),
    *("graph", "graph_expansion", "learning"),
)
TEXT = (
    "find show list count create delete cancel refund update the a all my it don't and then , ? "
    "order orders member delivery payment product cart coupon review stock 1042 M-7 a@b.co yes "
    "getOrder cancelOrder 주문 취소해줘 회원 배송 목록 xyzzy"
)
requests = st.lists(st.sampled_from(TEXT.split()), max_size=12).map(" ".join)


def names(response):
    return [row["name"] for row in response["results"]]


def test_refundable_orders(commerce):
    response = retrieve_graphify(commerce, "find refund-ready orders")
    first = response["results"][0]
    evidence = first["semantic_evidence"]
    assert first["name"] == response["target_selector"]["selected_target"]
    assert first["name"] == "getRefundableOrderList"
    assert evidence["canonical_action"] == "search"
    assert evidence["primary_resource"] == "order"
    assert evidence["result_shape"] == "list"
    for key in ("action_match", "resource_match", "shape_match", "contract_match"):
        assert evidence[key] is True
    assert {"order", "refund"} <= set(evidence["matched_terms"])


def test_member_delivery_detail(commerce):
    response = retrieve_graphify(commerce, "show member delivery detail")
    rows = {row["name"]: row for row in response["results"]}
    detail, listing, member = (
        rows[name] for name in ("getMemberDeliveryDetail", "getMemberDeliveryList", "getMemberInfo")
    )
    facts = [
        [row["semantic_evidence"][key] for key in ("primary_resource", "result_shape")]
        for row in (detail, listing, member)
    ]
    assert names(response)[0] == "getMemberDeliveryDetail"
    assert detail["semantic_evidence"]["canonical_action"] == "read"
    assert facts == [
        ["member_delivery", "single"],
        ["member_delivery", "list"],
        ["member", "single"],
    ]
    points = detail["score_breakdown"]
    assert listing["score_breakdown"]["shape_match"] < points["shape_match"]
    assert 0 < member["score_breakdown"]["resource_match"] < points["resource_match"]
    judged = {signal["name"] for signal in response["target_selector"]["rank_signals"]}
    assert judged == rows.keys()


def test_korean_reaches_an_english_operation(commerce):
    response = retrieve_graphify(commerce, "주문 1042 취소해줘")
    assert names(response)[0] == "cancelOrder"
    assert {"order", "cancel"} <= set(response["query"]["aliases"])


def test_every_stage_leaves_a_record(commerce):
    response = retrieve_graphify(commerce, "cancel the order that came in yesterday")
    assert json.loads(json.dumps(response)) == response
    assert {"tokens", "aliases", "action", "shape"} <= response["query"].keys()
    assert response["stats"]["seeds"][0] == "cancelOrder"
    assert response["stats"]["token_budget_used"] > 0
    verdict = {"selected_target", "ambiguous", "reason_codes", "rank_signals"}
    assert verdict <= response["target_selector"].keys()
    brought = response["results"][1]
    assert brought["expanded_from"] == "cancelOrder"
    assert brought["edge_evidence"][0]["source"] == brought["name"]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    query=requests | st.text(max_size=60),
    context=st.lists(requests, max_size=2),
    history=st.lists(st.sampled_from(["getOrder", "listOrders", "getCart", "gone"]), max_size=2),
    top_k=st.integers(1, 50),
    budget=st.none() | st.integers(1, 500),
    reads_only=st.booleans(),
)
def test_the_evidence_is_the_score(commerce, query, context, history, top_k, budget, reads_only):
    allow = (lambda tool: tool.shape != "mutation") if reads_only else None
    options = {"context": context, "history": history, "token_budget": budget, "allow": allow}
    rows = retrieve_graphify(commerce, query, top_k, **options)["results"]
    for row in rows:
        points = dict(row["score_breakdown"])
        assert points.pop("history_demoted") is (row["name"] in history and points["history"] < 0)
        assert points.keys() >= set(SIGNALS)
        assert sum(points.values()) == pytest.approx(row["score"], abs=1e-9)
        assert points["learning"] == 0
        assert not reads_only or commerce.tools[row["name"]].shape != "mutation"
    order = [(-row["score"], row["name"]) for row in rows]
    assert order == sorted(order)
    assert len(rows) <= top_k
    plain = commerce.retrieve_with_scores(query, top_k, **options)
    assert [(-row.score, row.tool.name) for row in plain] == order


@cache
def sample_requests(path):
    lines = path.with_name("commerce-requests.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line)["query"] for line in lines]


@pytest.mark.parametrize("signal", [*SIGNALS[:-1], "history", "deprecation"])
def test_each_signal_can_change_the_order(commerce, commerce_path, signal):
    muted = ToolGraph.from_url(commerce_path, weights={signal: 0})
    changed = False
    for query in sample_requests(commerce_path):
        before, after = (
            retrieve_graphify(graph, query, 10, history=["listOrders"])
            for graph in (commerce, muted)
        )
        assert not any(row["score_breakdown"].get(signal) for row in after["results"])
        changed |= names(before) != names(after)
    assert changed
