"""The benchmark's own arithmetic and plumbing. No peer is needed, and nothing is timed."""

import json

import pytest
from click.testing import CliRunner

from benchmarks import speed, systems
from benchmarks.peer_input import tool_dicts
from benchmarks.run import main
from benchmarks.speed import scaled_catalog
from benchmarks.suites import find_suites
from benchmarks.targets import targets


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (suite := tmp_path / "suites" / "shop").mkdir(parents=True)
    tools = [{"name": name, "inputSchema": {}} for name in ("cancel_order", "list_orders")]
    (suite / "tools.json").write_text(json.dumps(tools))
    requests = [
        {"query": "cancel order 7", "relevant": ["cancel_order"], "kind": "sibling"},
        {"query": "list the orders", "relevant": ["list_orders"]},
        {"query": "zzz", "relevant": []},
    ]
    (suite / "queries.jsonl").write_text("\n".join(map(json.dumps, requests)))
    stand_in = systems.Peer("Stand-in", "none", lambda _: lambda query, k: ["list_orders"])
    monkeypatch.setitem(systems.PEERS, "bm25s", stand_in)
    return lambda line: CliRunner().invoke(main, f"--suites suites {line}")


def test_parts_run_apart_and_merge(bench, tmp_path):
    assert bench("quality --system bm25s -o peers.json").exit_code == 0
    assert bench("quality selector --system graphify -o ours.json").exit_code == 0
    assert "MISSED" not in bench("report -o empty.json").output
    assert bench("report --merge peers.json --merge ours.json -o all.json").exit_code == 0
    results = json.loads((tmp_path / "all.json").read_text())
    found = {target.measure: target for target in targets(results)}
    lead = found["nDCG@10 lead over each suite's best peer, mean"]
    assert (lead.value, lead.met) == (50, True)
    assert "without ratel" in lead.note
    assert found["Hit@1 on sibling requests"].value == 100
    assert found["Flagged, of requests that no tool fits, %"].value == 100
    assert found["nDCG@10, mean of the five real APIs"].met is None
    assert "--limit 300" in bench("report --limit 5 --merge peers.json").output


def test_a_failed_embedder_is_not_reported_as_a_result(bench, monkeypatch):
    monkeypatch.setitem(systems.OUR_OPTIONS, systems.OURS_EMBEDDED, {"embedding": lambda _: None})
    result = bench(f"quality --system {systems.OURS_EMBEDDED}")
    assert result.exit_code == 2
    assert "embedding_failed" in result.output


def test_a_scaled_catalog_has_distinct_names(bench, tmp_path):
    assert len({t["name"] for t in scaled_catalog(find_suites(tmp_path / "suites"), 7)}) == 7


def test_no_peer_is_left_to_name_an_operation_itself(tmp_path):
    spec = {"openapi": "3.0.0", "paths": {"/pets": {"get": {"summary": "List pets"}}}}
    (path := tmp_path / "openapi.json").write_text(json.dumps(spec))
    tools, may_read_it = tool_dicts(path)
    assert (len(tools), may_read_it) == (1, False)


def test_peers_get_every_operation_with_its_route_and_fields(commerce, commerce_path):
    tools, is_openapi = tool_dicts(commerce_path)
    assert is_openapi
    assert {tool["name"] for tool in tools} == set(commerce.tools)
    for tool in tools:
        ours = commerce.tools[tool["name"]]
        assert ours.metadata.openapi.path in tool["description"]
    order = next(tool for tool in tools if tool["name"] == "updateOrder")
    wanted = commerce.tools["updateOrder"].parameters["properties"]
    assert order["inputSchema"]["properties"].keys() == wanted.keys()


def test_systems_are_timed_in_turns_and_the_median_round_counts(bench, tmp_path, monkeypatch):
    seconds = iter([1, 10, 9, 30, 2, 20])

    def timed(*_):
        return dict.fromkeys(("build_s", "median_ms", "p95_ms", "peak_mb"), next(seconds))

    monkeypatch.setattr(speed, "measure_speed", timed)
    assert bench("speed --size 5 --system graphify --system bm25s -o out.json").exit_code == 0
    found = json.loads((tmp_path / "out.json").read_text())["speed"]["5"]
    assert (found["graphify"]["build_s"], found["bm25s"]["build_s"]) == (2, 20)
