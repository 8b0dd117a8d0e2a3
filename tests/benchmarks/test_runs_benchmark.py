"""The benchmark of whole runs, on a made-up set. No peer is needed, and nothing is timed."""

import json

import pytest
from click.testing import CliRunner

from benchmarks import replay, run, runs, systems
from benchmarks.folds import ALL, cut_sets
from graphify_core.session.messages import Message

THINGS = ("order", "invoice", "ticket", "parcel", "coupon", "review", "refund", "basket")
OTHERS = [f"{verb}_{thing}" for verb in ("get", "list", "cancel") for thing in THINGS]


def recording(number):
    """A request names one tool, and the run ends with another that nothing names."""
    thing = THINGS[number % len(THINGS)]
    calls = [{"role": "assistant", "tool_calls": [{"name": n}]} for n in (f"cancel_{thing}", "zap")]
    messages = [["user", f"cancel the {thing}"], calls[0], ["tool", "done"], calls[1]]
    return json.dumps({"id": f"task{number // 2}-trial{number % 2}", "messages": messages})


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tools = json.dumps([{"name": name, "inputSchema": {}} for name in (*OTHERS, "zap")])
    for kind, file, text in [
        ("runs", "conversations.jsonl", "\n".join(map(recording, range(24)))),
        ("suites", "queries.jsonl", '{"query": "get it", "relevant": ["get_order"]}'),
    ]:
        (shop := tmp_path / kind / "shop").mkdir(parents=True)
        (shop / "tools.json").write_text(tools)
        (shop / file).write_text(text)
    return tmp_path


def test_no_run_is_replayed_after_learning_from_its_own_task(folder):
    [cut] = cut_sets(folder / "runs", folder / "suites")
    replayed = []
    for seen, new in cut.splits(ALL):
        assert {r.id.split("-")[0] for r in seen}.isdisjoint(r.id.split("-")[0] for r in new)
        replayed += [r.id for r in new]
    assert sorted(replayed) == sorted(r.id for r in cut.runs)


@pytest.mark.slow
def test_the_levels_the_control_and_the_costs_are_reported(folder, monkeypatch):
    finds_nothing = systems.Peer("Stand-in", "none", lambda tools: lambda query, k: [])
    for name in ("bm25s", "minilm"):
        monkeypatch.setitem(systems.PEERS, name, finds_nothing)
    monkeypatch.setattr(runs, "MANY_RUNS", 20)
    result = CliRunner().invoke(runs.main, "--runs runs --suites suites --jobs 1 -o out.json")
    found = {k: v["shop"] for k, v in json.loads((folder / "out.json").read_text()).items()}

    def first_calls(part, level):
        return found[part][level]["first_calls_offered"]

    assert [first_calls("offers", level) for level in ("as installed", "all runs")] == [0.5, 1]
    assert first_calls("peers", "bm25s") == 0
    assert first_calls("peers", "bm25s, frequent tools") >= 0.5
    assert found["costs"]["as installed, bind"]["searches"] == 1
    assert found["costs"]["all runs, bind"]["searches"] == 0
    assert "| 50.0% / 50.0% |" in result.output


def test_a_step_is_timed_beside_a_search(folder, monkeypatch):
    monkeypatch.setattr(replay, "TIMED_SIZE", 30)
    assert "step_ms" in CliRunner().invoke(run.main, "--suites suites steps").output


def test_the_peers_search_with_the_last_five_texts():
    roles = ["user", "assistant"] * 3
    messages = [*map(Message, roles, "abcdef"), Message("assistant"), Message("tool", "g")]
    assert replay.window(messages) == "f e d c b"
