"""A catalog with a feedback store, and in place of a graph."""

import time

import pytest
from scripted_enrichment import Describer, secret_word
from server_configs import plain

from graphify_core.feedback.recorder import Recorder
from graphify_core.session.calls import FinishedCall
from graphify_integrations import (
    ArgumentError,
    FeedbackStore,
    ToolCatalog,
    ToolGraph,
    ToolSession,
    doctor,
    enrich,
    evaluate,
    evaluate_runs,
    explain,
    retrieve_graphify,
    select_target_candidate,
    why_not,
    why_not_in_run,
)

TOOLS = [{"name": "cancel_order"}, {"name": "list_orders"}, {"name": "track_parcel"}]
REQUESTS = [{"query": "cancel the order", "relevant": ["cancel_order"]}]
RUNS = [[("user", "cancel it"), {"role": "assistant", "tool_calls": [{"name": "cancel_order"}]}]]


@pytest.fixture
def store(tmp_path):
    with FeedbackStore(tmp_path / "feedback.db") as store:
        yield store


def promote(store, catalog):
    for _ in range(3):
        store.record(catalog, "wismo", "track_parcel")
    [suggestion] = store.suggestions()
    store.promote(suggestion.id, graph=catalog.graph, requests=REQUESTS)
    return suggestion.id


def learned(graph):
    return [hit.tool.name for hit in graph.search("wismo").hits if hit.score_breakdown["learning"]]


@pytest.mark.parametrize(
    "given",
    [{"tools": TOOLS}, {"tools": lambda user: TOOLS}, {"graph": ToolGraph.from_tools(TOOLS)}],
)
def test_promotions_are_followed_without_indexing_again(store, given):
    catalog = ToolCatalog(**given, store=store)
    before = catalog.view().snapshot
    promoted = promote(store, catalog)
    after = catalog.view().snapshot
    assert learned(after.graph) == learned(catalog.graph) == ["track_parcel"]
    assert after.graph.pipeline.index is before.graph.pipeline.index
    assert catalog.view().snapshot.subset is after.subset
    assert after.subset.token != before.subset.token
    store.revoke(promoted)
    assert learned(catalog.view().snapshot.graph) == []


def test_promotions_outlast_a_servers_change(store):
    config = {"mcpServers": {"disk": plain()}}
    with ToolCatalog(TOOLS, mcp=config, store=store) as catalog:
        promote(store, catalog)
        catalog.first.entry("disk_echo").given.servers.call("disk_swap_tool", {"add": "fax"})
        deadline = time.monotonic() + 20
        while not catalog.view().find("disk_fax"):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        assert learned(catalog.view().snapshot.graph) == ["track_parcel"]


def test_a_call_that_a_catalog_and_a_callback_both_note_counts_once(store):
    catalog = ToolCatalog(TOOLS, store=store)
    selection = ToolSession(catalog.graph).select([("user", "track my wismo parcel")])
    call = FinishedCall(selection, catalog.view().find("track_parcel"), success=True)
    catalog.note(call)
    assert store.flush()
    assert [each.successes for each in store.suggestions()] == [1, 1]
    Recorder(store=store).finished(call)
    assert store.flush()
    assert [each.successes for each in store.suggestions()] == [1, 1]


@pytest.mark.parametrize(
    ("catalog", "share"),
    [
        (ToolCatalog(TOOLS), 1),
        (ToolCatalog(TOOLS, allow=["list_*", "track_*"]), 0),
        (ToolCatalog(TOOLS[1:], graph=ToolGraph.from_tools(TOOLS)), 0),
    ],
)
def test_only_what_an_agent_would_have_is_measured(catalog, share):
    assert evaluate(catalog, REQUESTS).metrics["hit@1"] == share
    assert evaluate_runs(catalog, RUNS).metrics["first_calls_offered"] == share
    assert doctor(catalog).probes == 2 + share
    for function in (explain, retrieve_graphify, select_target_candidate):
        assert ("cancel_order" in str(function(catalog, "cancel the order"))) == share
    for found in (
        why_not(catalog, "cancel the order", "cancel_order"),
        why_not_in_run(catalog, RUNS, "cancel_order"),
    ):
        assert ("denied" in found.to_dict()["explanation"]) != share


def test_both_the_catalogs_allow_and_the_calls_apply():
    catalog = ToolCatalog(TOOLS, allow=["cancel_order", "list_orders"])
    for name in ("list_orders", "track_parcel"):
        found = why_not(catalog, "order", name, allow=["cancel_order", "track_parcel"])
        assert found.stage == "not_allowed"


@pytest.mark.parametrize(
    ("catalog", "option"),
    [
        (ToolCatalog(lambda user: TOOLS), "tools="),
        (ToolCatalog(TOOLS, allow=lambda tool, user: True), "allow="),
    ],
)
def test_what_needs_a_context_is_not_measured_but_can_be_enriched(catalog, option, tmp_path):
    catalog.view("ann")
    with pytest.raises(ArgumentError, match=f"{option} needs a run"):
        evaluate(catalog, REQUESTS)
    overlay = enrich(catalog, Describer(), tmp_path / "tools.enriched.yaml", allow=["*"])
    for graph in (catalog.graph, ToolCatalog(TOOLS, overlay=overlay).graph):
        assert graph.search(secret_word("track_parcel")).hits[0].tool.name == "track_parcel"
