"""`eval --runs` and `why-not --runs`, as they are typed."""

import json
import shlex
from pathlib import Path

import pytest

from graphify_integrations import ToolGraph, evaluate_runs
from graphify_integrations.cli import main
from graphify_integrations.cli.replay import why_not_command
from graphify_integrations.cli.sources import Sources

ODD_ID = "it's <b>$(odd)</b>"
EVAL = "eval -s tools.json --runs 'my runs.jsonl'"
WHY_NOT = "why-not -s tools.json --runs 'my runs.jsonl'"


def recording(run_id, text, *tools):
    reply = {"role": "assistant", "tool_calls": [{"function": {"name": name}} for name in tools]}
    return json.dumps({"id": run_id, "messages": [{"role": "user", "content": text}, reply]})


@pytest.fixture
def typed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    Path("tools.json").write_text('[{"name": "cancel_order"}, {"name": "get_stock"}]')
    whole = recording("whole", "cancel order 7", "cancel_order", "handoff\x1b[2J")
    missed = recording(ODD_ID, "show the zorblat", "get_stock")
    Path("my runs.jsonl").write_text(f"{whole}\n{missed}\n")
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


def test_a_miss_comes_with_a_command_whose_fix_mends_it(typed):
    Path("overlay.yaml").touch()
    line = f"{EVAL} --overlay overlay.yaml --loading append --max-tools 4 --min whole_runs=1"
    status, out, _ = typed(f"{line} --html page.html")
    assert status == 1
    assert f"run {ODD_ID}, message 2: get_stock" in out
    assert "\x1b" not in out
    assert "<b>$(odd)" not in Path("page.html").read_text()
    [command] = [each for each in out.splitlines() if "graphify-tools why-not" in each]
    assert "--overlay overlay.yaml --max-tools 4 --loading append" in command
    status, out, _ = typed(f"{command.replace('graphify-tools', '')} --json")
    report = json.loads(out)
    assert (status, report["step"]["run"], report["resolved"]) == (0, ODD_ID, True)
    Path("overlay.yaml").write_text(report["overlay_text"])
    assert typed(line)[0] == 0


def test_the_json_is_the_python_report_and_the_notice_stays_out_of_it(typed):
    status, out, err = typed(f"{EVAL} --json --limit 1 -k 2")
    result = evaluate_runs(ToolGraph.from_url("tools.json"), "my runs.jsonl", limit=1, top_k=2)
    assert (status, json.loads(out)) == (0, {"passed": True, "gates": [], **result.to_dict()})
    assert err.startswith("Notice: Not counted: 1 call")


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--min first_calls_offered=0.5", 0),
        ("--min calls_offered=0.51", 1),
        ("--min whole_runs=1 --always-include get_stock", 0),
        ("--max tools_in_context=2 --max list_changed=0", 0),
        ("--max tokens_in_context=1", 1),
    ],
)
def test_gates_set_the_exit_status(typed, options, status):
    found, out, _ = typed(f"{EVAL} {options}")
    assert (found, "FAIL" in out) == (status, bool(status))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("eval -s tools.json", "--queries, or recorded runs as --runs"),
        (f"{EVAL} -q q.csv", "--queries cannot be used with --runs"),
        (f"{EVAL} --save-baseline b.json", "--save-baseline cannot be used"),
        ("eval -s tools.json -q q.csv --max-tools 3", "--max-tools needs --runs"),
        (f"{EVAL} --min ndcg@10=0.5", "The metrics are first_calls_offered"),
        (f"{EVAL} --min whole_runs=80", "not a fraction"),
        (f"{EVAL} --max whole_runs=1", "The metrics are tools_in_context"),
        (f"{EVAL} --max tools_in_context=nan", "not a number"),
        (f"{EVAL} --html 'my runs.jsonl'", "is also an input"),
        (f"{WHY_NOT} 'a request' get_stock", "TOOL alone"),
        (f"{WHY_NOT} --run whole get_stock --context hi", "--context cannot be used"),
        ("why-not -s tools.json get_stock", "QUERY in quotes and TOOL"),
        ("why-not -s tools.json a get_stock --step 2", "--step needs --runs"),
    ],
)
def test_bad_input_exits_2_and_names_the_cause(typed, line, cause):
    status, out, err = typed(line)
    assert (status, out) == (2, "")
    assert cause in err


def test_a_command_holds_no_secret():
    locations, headers = ("http://127.0.0.1:9/api?key=secret",), {"Authorization": "secret"}
    store = "postgresql://me:secret@127.0.0.1:9/db"
    sources = Sources(
        mcp=(),
        timeout=30,
        overlays=(),
        vocabulary=None,
        embedding=None,
        all_notices=False,
        store=store,
        locations=locations,
        headers=headers,
        allow_refs=(),
    )
    command = why_not_command(sources, "runs.jsonl", {}, {"run": "1", "message": 2, "tool": "t"})
    assert "--source SRC --header 'Authorization: VALUE' --store URL" in command
    assert "secret" not in command
