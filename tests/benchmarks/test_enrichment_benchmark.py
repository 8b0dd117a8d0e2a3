"""Replaying recorded replies, and the targets that rest on them. No peer is needed."""

import json

import pytest

from benchmarks import enrichment, recorded
from benchmarks.report import report
from benchmarks.results import empty_results
from benchmarks.suites import LABELS, Suite, find_suites
from benchmarks.targets import targets
from graphify_core.enrichment.replies import find_entries
from graphify_integrations import SourceError


@pytest.fixture
def suite(tmp_path, monkeypatch):
    monkeypatch.setattr(recorded, "RECORDINGS", tmp_path / "recordings")
    (replies := tmp_path / "recordings" / "shop").mkdir(parents=True)
    (folder := tmp_path / "shop").mkdir()
    words = {"cancel_order": "zorblat", "list_orders": "flumph"}
    # The two tools share a batch now, and were recorded apart.
    for name, word in words.items():
        (replies / f"{word}.txt").write_text(
            json.dumps({name: {"keywords": [word], "examples": [f"{word} it"]}})
        )
    (folder / "tools.json").write_text(json.dumps([{"name": name} for name in words]))
    requests = [
        {"query": query, "relevant": ["cancel_order"]} for query in ("zorblat", "cancel order")
    ]
    (folder / "queries.jsonl").write_text("\n".join(map(json.dumps, requests)))
    return Suite(folder, folder / "tools.json")


def test_the_gain_is_measured_through_enrich(suite, monkeypatch):
    def control(tools):
        return lambda query, k: [tool["name"] for tool in tools if query in tool["more_texts"]]

    for name in enrichment.CONTROLS:
        monkeypatch.setitem(enrichment.CONTROLS, name, control)
    build = Suite.graph
    monkeypatch.setattr(Suite, "graph", lambda self, embedding=None, **more: build(self, **more))
    run = enrichment.measure_enrichment(suite, limit=300, rounds=1)
    results = empty_results(300) | {"enrichment": dict.fromkeys(recorded.HEADLINE, run)}
    found = {target.measure: target.value for target in targets(results)}
    assert found["nDCG@10 gained by enrichment"] == 50
    assert found["Enriched, lead over bm25s, enriched"] == 50
    assert "model-written replies" in report(results)


def test_a_missing_recording_is_an_error(suite, tmp_path):
    (recorded.RECORDINGS / "shop" / "flumph.txt").unlink()
    with pytest.raises(SourceError, match="no usable recording for list_orders"):
        recorded.replay(suite, suite.graph(), tmp_path / "o.yaml")


@pytest.mark.slow
def test_the_recordings_cover_their_catalogs(shared):
    suites = {each.name: each for each in (*find_suites(), *find_suites(LABELS))}
    for name in recorded.RECORDED:
        tools = suites[name].graph().tools
        files = (recorded.RECORDINGS / name).glob("*.txt")
        found = {tool for file in files for tool in find_entries(file.read_text("utf-8"), tools)}
        assert found == set(tools)
