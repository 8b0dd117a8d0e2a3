"""The benchmark's own arithmetic and plumbing. No peer is needed, and nothing is timed."""

import json
import multiprocessing
import re
import shutil
import threading

import pytest
from click.testing import CliRunner

from benchmarks import lifecycle, speed, systems, word_lists
from benchmarks.isolation import TimeLimitError
from benchmarks.peer_input import tool_dicts
from benchmarks.run import main
from benchmarks.speed import scaled_catalog
from benchmarks.suites import TRAINING, find_suites
from benchmarks.targets import targets


def always_list_orders(tools):
    return lambda query, k: ["list_orders"]


def never_ready(tools):
    threading.Event().wait()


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
    stand_in = systems.Peer("Stand-in", "none", always_list_orders)
    monkeypatch.setitem(systems.PEERS, "bm25s", stand_in)
    return lambda line: CliRunner().invoke(main, f"--suites suites {line}")


@pytest.mark.slow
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


def test_a_peer_past_the_time_limit_is_stopped_and_the_run_goes_on(bench, tmp_path, monkeypatch):
    monkeypatch.setitem(systems.PEERS, "ratel", systems.Peer("Stuck", "none", never_ready))
    result = bench("quality --system ratel --system graphify --time-limit 0.5 -o out.json")
    assert result.exit_code == 0
    assert not multiprocessing.active_children()
    for output in (result.output, bench("report --merge out.json").output):
        assert "|shop|100.0|stoppedat0.5s|" in output.replace(" ", "")


def test_a_peer_stopped_in_one_round_is_not_timed_again(bench, monkeypatch):
    timed = []

    def measure(system, *_):
        timed.append(system)
        if timed.count("bm25s") == 2 and system == "bm25s":
            raise TimeLimitError
        return dict.fromkeys(("build_s", "median_ms", "peak_mb"), 1)

    monkeypatch.setattr(speed, "measure_speed", measure)
    result = bench("speed --size 5 --system bm25s --system bm25s+lists --system graphify")
    assert timed == ["bm25s", "graphify", "bm25s", "graphify", "graphify"]
    assert "|5|1.00|stoppedat300s|" in result.output.replace(" ", "")


@pytest.mark.parametrize("flag", ["--validation", "--held-out"])
def test_each_figure_is_marked_as_training_validation_or_other(bench, tmp_path, monkeypatch, flag):
    for name in (TRAINING[0], "../labels/depot"):
        shutil.copytree(tmp_path / "suites" / "shop", tmp_path / "suites" / name)
    for module in ("run", "suites"):
        monkeypatch.setattr(f"benchmarks.{module}.LABELS", tmp_path / "labels")
    output = bench(f"quality --system graphify {flag}").output
    tables = re.findall(r"## nDCG@10, (\w+) .*\n\n.*\n.*\n\| (\w+)", output)
    assert tables == [("training", TRAINING[0]), ("validation", "depot"), ("other", "shop")]
    assert re.search(r"Hit@1 on sibling.*1 of 2 suites are training", output)


def test_the_control_appends_the_longest_listed_phrases():
    expand = word_lists.expander()
    assert expand("getting rid of it").split()[4:6] == ["delete", "remove"]
    assert "order" in expand("주문을 조회해줘").split()
    assert expand("zzz") == "zzz"


def test_the_first_turn_is_untimed_and_the_median_of_the_rest_counts(monkeypatch):
    clock, order = [0], []
    monkeypatch.setattr(lifecycle, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(lifecycle.gc, "collect", lambda: 0)

    def task(name, seconds):
        def run(turn):
            order.append(name)
            clock[0] += seconds[turn]

        return run

    tasks = {"a": task("a", [99, 1, 9, 2]), "b": task("b", [99, 10, 30, 20])}
    assert lifecycle.median_seconds(tasks, 3) == {"a": 2, "b": 20}
    assert "".join(order) == "abababab"


@pytest.mark.slow
def test_changing_tools_is_reported_beside_a_build(bench, monkeypatch):
    monkeypatch.setattr(lifecycle, "SIZE", 12)
    result = bench("changes --rounds 1")
    assert re.search(r"with_tools \| +build \| +Ratio.*\n.*\n\| 12 .*x \|", result.output)
