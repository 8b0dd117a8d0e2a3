import pytest

from graphify_integrations import ToolGraph, retrieve_graphify, select_target_candidate


def test_a_clear_lead_says_why_each_rival_lost(commerce):
    verdict = select_target_candidate(commerce, "cancel order 1042")
    assert (verdict["selected_target"], verdict["ambiguous"]) == ("cancelOrder", False)
    assert verdict["reason_codes"] == ["clear_lead"]
    assert verdict == retrieve_graphify(commerce, "cancel order 1042")["target_selector"]
    winner, *rivals = verdict["rank_signals"]
    assert winner["selected"]
    for rival in rivals:
        assert any(code.startswith("weaker_") for code in rival["reason_codes"])
        assert sum(rival["gaps"].values()) == pytest.approx(rival["score"] - winner["score"])


def test_twins_are_ambiguous_even_when_one_is_cut():
    graph = ToolGraph.from_tools([{"name": n, "description": "Weigh a parcel."} for n in "xy"])
    verdict = select_target_candidate(graph, "weigh a parcel", 1)
    assert verdict["ambiguous"]
    assert verdict["reason_codes"] == ["close_runner_up"]


@pytest.mark.parametrize(
    ("query", "code"),
    [("send a fax to the dentist", "no_confident_match"), ("tell me a joke", "no_candidates")],
)
def test_nothing_fits(query, code):
    tools = [{"name": "send_invoice", "description": "Send a bill"}, {"name": "list_invoices"}]
    verdict = select_target_candidate(ToolGraph.from_tools(tools), query)
    assert (verdict["selected_target"], verdict["reason_codes"]) == (None, [code])


@pytest.mark.parametrize(
    ("query", "choice", "code", "agrees", "sibling"),
    [
        ("cancel order 1042", "cancelOrder", "selected", True, None),
        ("cancel order 1042", "updateOrder", "outscored", False, "cancelOrder"),
        ("cancel the order from yesterday", "listOrders", "supplies_input", True, None),
        ("cancel order 1042", "listCoupons", "not_in_candidates", False, None),
        ("cancel order 1042", "madeUp", "unknown", False, None),
    ],
)
def test_the_models_choice_is_judged_and_never_swapped(
    commerce, query, choice, code, agrees, sibling
):
    verdict = select_target_candidate(commerce, query, llm_target=choice)
    assert verdict["llm_target"] == choice
    assert verdict["reason_codes"][-1] == f"llm_target_{code}"
    assert (verdict["agrees"], verdict["preferred_sibling"]) == (agrees, sibling)


@pytest.mark.parametrize(
    ("query", "allowed"),
    [("delete user 8", "create_user"), ("delete user 8", "get_user"), ("edit user 8", "get_user")],
)
def test_a_tool_that_does_something_else_is_no_target(query, allowed):
    graph = ToolGraph.from_tools([{"name": f"{verb}_user"} for verb in ("get", "create", "delete")])
    verdict = select_target_candidate(graph, query, allow=[allowed], llm_target="delete_user")
    assert verdict["reason_codes"][:2] == ["no_confident_match", "other_action"]
    assert (verdict["selected_target"], verdict["preferred_sibling"]) == (None, None)


def test_a_verdict_with_no_rows_is_ambiguous(commerce):
    verdict = select_target_candidate(commerce, "xyzzy")
    assert (verdict["reason_codes"], verdict["ambiguous"]) == (["no_candidates"], True)
