"""Traces and logs written out here, for what a short run of a real agent does not show."""

import json
import random
import tracemalloc

import pytest

from graphify_core.evaluation import evaluate_runs
from graphify_core.evaluation.runs import Skipped, read_runs, stream_runs
from graphify_core.graph import ToolGraph
from graphify_core.model.errors import SourceError
from graphify_core.workflows.learning import learned

GRAPH = ToolGraph.from_tools([{"name": name} for name in ("get_order", "git-hub_add_note")])


def user(text):
    return {"role": "user", "content": text}


def reply(name, call_id=""):
    return {"role": "assistant", "tool_calls": [{"name": name, "id": call_id}]}


def result(call_id=""):
    return {"role": "tool", "content": "ok", "tool_call_id": call_id}


def answer(text="done"):
    return {"role": "assistant", "content": text}


def span(number, messages, trace="t", thread=None, **fields):
    """Return a model call whose reply is the last of some messages."""
    return {
        "id": f"{trace}-{number}",
        "trace_id": trace,
        "run_type": "llm",
        "start_time": f"2026-01-01T00:00:00.{number:06}",
        "inputs": {"messages": messages[:-1], "tools": [{"name": "get_order"}]},
        "outputs": {"choices": [{"message": messages[-1]}]},
        "extra": {"metadata": {"thread_id": thread}},
    } | fields


def traced(messages, trace="t", start=0, **fields):
    ends = (at + 1 for at, each in enumerate(messages) if each["role"] == "assistant")
    return [span(start + end, messages[:end], trace, **fields) for end in ends]


def steps(rows, skipped=None):
    runs = read_runs(rows, skipped=skipped)
    return [["+".join(c.name for c in each.calls) for each in run.replies] for run in runs]


TURN = [user("get it"), reply("get_order"), result(), answer()]


@pytest.mark.parametrize("seed", range(20))
def test_each_call_counts_once_in_any_order_and_with_any_window(seed):
    draw, rows, expected = random.Random(seed), [], {}
    for thread in map(str, range(4)):
        messages, window = [], draw.choice([3, 6, 100])
        for turn in range(draw.randint(1, 4)):
            messages.append(user("again"))
            for name in [*draw.choices("abc", k=draw.randint(1, 3)), ""]:
                call_id = f"call_{len(messages)}"
                messages.append(reply(name, call_id) if name else answer())
                rows.append(
                    span(len(messages), messages[-window - 1 :], f"{thread}.{turn}", thread)
                )
                messages += [result(call_id)] * bool(name)
                expected.setdefault(thread, []).append(name)
    rows += draw.sample(rows, 3)
    draw.shuffle(rows)
    assert dict(zip((run.id for run in read_runs(rows)), steps(rows), strict=True)) == expected


def test_conversations_that_are_alike_and_overlap_stay_apart():
    assert steps([*traced(TURN, "a"), *traced(TURN, "b", 1)]) == [["get_order", ""]] * 2


def test_a_reply_that_was_generated_again_counts_and_teaches_no_history_twice():
    first = [*TURN, user("note it"), reply("git-hub_add_note", "1")]
    rows = [*traced(first), span(9, [*first[:-1], reply("git-hub_add_note", "2")])]
    assert steps(rows) == [["get_order", "", "git-hub_add_note"], ["git-hub_add_note"]]
    assert [each.count for each in learned(GRAPH, read_runs(rows)) if "get" in each.steps[0]] == [1]


def test_a_guard_that_reads_the_conversation_is_no_step():
    guard = span(3, [*TURN[:3], answer("safe")]) | {"inputs": {"messages": TURN[:3]}}
    assert steps([*traced(TURN), guard]) == [["get_order", ""]]


def test_roots_whose_caller_keeps_the_history_count_only_their_own_calls():
    def root(number, given, produced):
        parts = {"inputs": {"messages": given}, "outputs": {"messages": given + produced}}
        return {"id": str(number), "run_type": "chain", **parts}

    again = [user("and 8"), reply("get_order", "2"), result("2"), answer()]
    first, second = root(1, TURN[:1], TURN[1:]), root(2, TURN + again[:1], again[1:])
    assert steps([first, second]) == [["get_order", ""] * 2]
    assert steps([second]) == [["get_order", ""]]


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"messages": [{"role": "us', "not valid JSON"),
        ('ser", "content": "x"}]}', "not valid JSON"),
        ('{"messages": [{"role": "bot"}]}', "the role 'bot'"),
        ('{"type": "bot", "uuid": "1", "message": {"content": "a"}}', "the role 'bot'"),
        ('{"values": {"count": 1}}', "holds no messages"),
        (json.dumps(span(1, [user("a"), reply("")], "u")), "has no name"),
        (json.dumps(span(1, [reply("a")], "u", inputs={})), "hidden"),
        ('{"run_type": "chain", "inputs": {}, "outputs": {}}', "hidden"),
    ],
)
def test_a_damaged_line_is_counted_and_named(tmp_path, place, line, cause):
    lines = list(map(json.dumps, traced(TURN)))
    lines.insert(place, line)
    (path := tmp_path / "runs.jsonl").write_text("\n".join(lines))
    assert steps(path, skipped := Skipped()) == [["get_order", ""]]
    assert skipped.count == 1
    assert f"line {place + 1}" in skipped.named[0]
    assert cause in skipped.named[0]
    with pytest.warns(UserWarning, match="Skipped 1 damaged run"):
        read_runs(path)


def test_nothing_readable_is_an_error():
    with pytest.raises(SourceError, match=r"run 1: Expected.*Nor can 29 more"):
        read_runs([7] * 30)


@pytest.mark.parametrize("subagent", [{"agentId": "x"}, {}])
def test_a_coding_agents_log_is_read(tmp_path, subagent):
    def entry(uuid, kind, content, message_id=None, **fields):
        message = {"role": kind, "content": content, "id": message_id}
        return {"type": kind, "uuid": uuid, "sessionId": "s", "message": message, **fields}

    def use(name):
        return [{"type": "tool_use", "name": name, "id": name, "input": {}}]

    aside = {"isSidechain": True, **subagent}
    entries = [
        {"type": "summary", "summary": "Orders", "leafUuid": "9"},
        entry("0", "user", "Caveat: a local command ran.", isMeta=True),
        entry("1", "user", "get the order and add a note"),
        entry("2", "assistant", [{"type": "text", "text": "On it."}], "m1"),
        entry("3", "assistant", use("Task"), "m1"),
        entry("4", "user", "get the order", **aside),
        {"type": "progress", "uuid": "p", "parentUuid": "4", "sessionId": "s", **aside},
        entry("5", "assistant", use("mcp__shop__get_order"), "m2", parentUuid="p", **aside),
        entry("6", "user", [{"type": "tool_result", "tool_use_id": "Task", "content": "ok"}]),
        entry("7", "assistant", use("mcp__git_hub__add_note"), "m1"),
        entry("8", "user", "The session goes on.", isCompactSummary=True),
    ]
    (path := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, entries * 2)))
    main, _ = read_runs(path, skipped=(skipped := Skipped()))
    assert not skipped
    assert [each.role for each in main.messages] == ["user", "assistant", "tool", "summary"]
    assert steps(entries) == [["Task+mcp__git_hub__add_note"], ["mcp__shop__get_order"]]
    replay = evaluate_runs(GRAPH, path)
    assert (replay.metrics["calls_offered"], replay.unknown_calls) == (1, {"Task": 1})
    assert len(learned(GRAPH, read_runs(path))) == 2


@pytest.mark.slow
def test_memory_does_not_grow_with_the_traces():
    def peak(count):
        turn = [user("x" * 2000), *TURN[1:]]
        rows = (each for n in range(count) for each in traced(turn, str(n)))
        tracemalloc.start()
        try:
            assert sum(1 for _ in stream_runs(rows)) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(300) < peak(30) + 200_000  # their text alone is three times that
