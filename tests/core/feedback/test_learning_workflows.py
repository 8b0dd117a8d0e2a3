"""Workflows that a store gathers from an agent's turns: their review, gate and pruning."""

import json
from datetime import timedelta
from pathlib import Path

import pytest

from graphify_integrations import (
    ArgumentError,
    FeedbackStore,
    PromotionRefusedError,
    ToolCatalog,
    ToolGraph,
    ToolSession,
    doctor,
    evaluate_runs,
    learn_workflows,
)
from graphify_integrations.cli import main

AUDIT = "sqlite_write_query"
THINGS = ("order", "invoice", "coupon", "member", "parcel", "ticket", "review", "basket", "gift")
TOOLS = [
    {"name": AUDIT, "description": "Run an INSERT statement."},
    *({"name": f"{verb}_{thing}"} for thing in THINGS for verb in ("list", "get", "update")),
]
# No two are alike, and eight of the nine end with the audit row.
TASKS = [
    (f"update {thing} {n}", [f"{'list' if n % 2 else 'get'}_{thing}", f"update_{thing}", AUDIT])
    for n, thing in enumerate(THINGS[:8])
] + [("get gift 9", ["get_gift"])]


@pytest.fixture(scope="module")
def graph():
    return ToolGraph.from_tools(TOOLS)


def run(store, graph, request, steps):
    """Hold one turn in a loop of one's own, and return its messages."""
    session = ToolSession(ToolCatalog(graph=graph, store=store))
    messages = [{"role": "user", "content": request}]
    for number, name in enumerate(steps):
        session.select(messages)
        call = {"id": str(number), "type": "function", "function": {"name": name}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": str(number), "content": "ok"})
    session.select(messages)
    assert store.flush()
    return messages


def ids(store):
    return [each.id for each in store.suggestions("promotable")]


def missed(graph, runs):
    return [miss.tool for miss in evaluate_runs(graph, runs).misses]


def promoted_steps(store):
    return [(p.workflow.steps, p.workflow.count) for p in store.promotions().promotions]


@pytest.mark.slow
def test_promoting_them_all_does_what_learning_from_the_runs_does(memory, graph, tmp_path):
    runs = [run(memory, graph, *task) for task in TASKS]
    assert missed(graph.with_learning(memory), runs) == [AUDIT] * 8
    replay = memory.promote(*ids(memory), graph=graph, runs=iter(runs))
    assert (replay.requests, len(replay.better), replay.worse, replay.after) == (9, 8, (), 1)

    learn_workflows(graph, runs, tmp_path / "learned.yaml")
    from_runs = ToolGraph.from_tools(TOOLS, overlay=tmp_path / "learned.yaml")
    graph.with_learning(memory).save(tmp_path / "collection.json")
    for live in (graph.with_learning(memory), ToolGraph.load(tmp_path / "collection.json")):
        assert missed(live, runs) == []
        assert evaluate_runs(live, runs).runs == evaluate_runs(from_runs, runs).runs
    memory.revoke(*(each.id for each in memory.suggestions("promoted")))
    assert missed(graph.with_learning(memory), runs) == [AUDIT] * 8


def test_turns_are_reviewed_by_their_first_tool_and_promoted_as_they_stand(store, graph):
    usual = ("get_order", "update_order", AUDIT)
    for steps in (usual, usual, ("get_order", AUDIT)):
        run(store, graph, "update the order", steps)
    [found] = store.suggestions()
    assert (found.kind, found.status, found.tool) == ("workflow", "promotable", "get_order")
    assert (found.successes, found.steps, set(found.words)) == (3, usual, {"update", "order"})
    assert dict(found.tools) == {"get_order": 3, "update_order": 2, AUDIT: 3}
    store.promote(found.id, found.id)
    run(store, graph, "update the order", usual)
    assert promoted_steps(store) == [(("get_order", AUDIT), 1), (usual, 2)]
    store.promote(found.id)
    assert promoted_steps(store) == [(("get_order", AUDIT), 1), (usual, 3)]
    store.reject(found.id)
    run(store, graph, "update the order", usual)
    assert (store.suggestion(found.id).status, promoted_steps(store)) == ("rejected", [])


def test_pruning_forgets_turns_and_keeps_decisions(store, place, graph):
    for name in ("get_order", "get_gift", "get_coupon"):
        run(store, graph, "get it", [name, AUDIT])
    by_tool = {each.tool: each.id for each in store.suggestions()}
    store.promote(by_tool["get_order"])
    store.reject(by_tool["get_gift"])
    place.run("UPDATE graphify_turns SET recorded = recorded - 100 * 86400")
    run(store, graph, "get it", ["get_member"])
    assert store.prune(timedelta(days=90)) == 3
    assert {each.tool: (each.status, each.successes) for each in store.suggestions()} == {
        "get_order": ("promoted", 1),
        "get_gift": ("rejected", 0),
        "get_member": ("promotable", 1),
    }
    assert promoted_steps(store) == [(("get_order", AUDIT), 1)]
    with pytest.raises(ArgumentError, match="have been pruned"):
        store.promote(by_tool["get_gift"])


def test_a_recorded_success_after_another_tool_is_a_workflow(memory, graph):
    for success in (True, False):
        memory.record(graph, "update order 7", AUDIT, success, previous="update_order")
    assert {each.kind for each in memory.suggestions()} == {"preference", "workflow"}
    memory.promote(*ids(memory))
    [workflow] = (each.workflow for each in memory.promotions().promotions)
    assert (workflow.after, workflow.steps, workflow.count) == ("update_order", (AUDIT,), 1)


def test_a_workflow_whose_tool_has_gone_does_no_harm(memory, graph):
    run(memory, graph, "update the order", [AUDIT, "update_order"])
    smaller = ToolGraph.from_tools(TOOLS[1:])
    memory.promote(*ids(memory), graph=smaller)
    checks = doctor(smaller.with_learning(memory)).to_dict()["checks"]
    assert next(c for c in checks if c["name"] == "learning_restraint")["passed"]


def test_runs_refuse_workflows_that_crowd_out_their_tools(memory, graph):
    wanted = [f"list_{thing}" for thing in THINGS]
    runs = [run(FeedbackStore(":memory:"), graph, "list", [name]) for name in wanted]
    for name in [f"{verb}_{thing}" for thing in THINGS for verb in ("get", "update")] * 3:
        run(memory, graph, "list", [name])
    with pytest.raises(PromotionRefusedError, match="first_calls_offered") as caught:
        memory.promote(*ids(memory), graph=graph, runs=runs, tolerate=9)
    assert caught.value.replay.after < caught.value.replay.before
    assert memory.suggestions("promoted") == []


def test_the_command_promotes_them_all_behind_a_gate(graph, tmp_path, monkeypatch, capsys):
    def command(line):
        return main(line.split()), "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    store = FeedbackStore()
    runs = [run(store, graph, *task) for task in TASKS]
    Path("tools.json").write_text(json.dumps(TOOLS))
    Path("runs.jsonl").write_text("\n".join(json.dumps({"messages": each}) for each in runs))
    Path("requests.csv").write_text("query,relevant\nget gift 3,get_gift\n")
    gate = "-s tools.json --runs runs.jsonl"
    listed = command("learn list --kind workflow")[1]
    assert f"1 turn began with get_order, then used update_order (1), {AUDIT} (1)" in listed
    shown = command(f"learn show {listed.splitlines()[-1].split()[0]} {gate}")[1]
    assert "Commonest way: list_" in shown
    assert "of 9 runs do better" in shown
    assert command(f"eval {gate} --store feedback.db --min first_calls_offered=1")[0] == 1
    status, text = command(f"learn promote --all {gate} -q requests.csv --json")
    replay = json.JSONDecoder().raw_decode(text)[0]["replay"]
    assert (status, replay["requests"], replay["runs"]["after"]) == (0, 1, 1)
    assert command(f"eval {gate} --store feedback.db --min first_calls_offered=1")[0] == 0
    run(store, graph, *TASKS[0])
    assert command("learn promote --all --kind workflow")[0] == 0
    assert sum(count for _, count in promoted_steps(store)) == 10
    for line in ("learn promote", "learn promote w-0 --all", "learn promote --all --runs x"):
        assert command(line)[0] == 2
