"""`search`, `build` and `eval`, as they are typed."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from graphify_integrations import ToolGraph, retrieve_graphify
from graphify_integrations.cli import main

TOOLS = [
    {"name": "cancel_order", "description": "Cancel an order."},
    {"name": "list_orders", "description": "List the orders."},
]
REQUESTS = "query,relevant,kind\ncancel order 7,cancel_order,write\nzzz,list_orders,read\n"
EVAL = "eval -s tools.json -q requests.csv"
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, commerce_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "GRAPHIFY_DEBUG"):
        monkeypatch.delenv(name, raising=False)
    shutil.copy(commerce_path, "commerce.yaml")
    Path("tools.json").write_text(json.dumps(TOOLS))
    Path("requests.csv").write_text(REQUESTS)

    def run(line):
        arguments = shlex.split(line) if isinstance(line, str) else line
        return Run(main(arguments), *capsys.readouterr())

    return run


def test_search_shows_signals_that_add_up(run):
    status, out, err = run("search 'find refund-ready orders' -s commerce.yaml -k 3 --scores")
    assert (status, err) == (0, "")
    assert re.search(r"#1 .* getRefundableOrderList +<- target", out)
    table = out[out.index("Signal") :].split("\n\n")[0].splitlines()
    *signals, total = (
        [0 if cell == "." else float(cell) for cell in line.split()[1:]]
        for line in table[1:]
        if "--" not in line
    )
    assert [sum(column) for column in zip(*signals, strict=True)] == pytest.approx(total)
    assert len(total) == 3


def test_search_json_is_the_python_response(run, commerce):
    options = "-k 2 --context 'show order 7' --history getOrder --token-budget 900"
    out = run(f"search 'cancel it' -s commerce.yaml {options} --json").out
    assert json.loads(out) == retrieve_graphify(
        commerce, "cancel it", 2, context=["show order 7"], history=["getOrder"], token_budget=900
    )


def test_no_match_is_no_error(run):
    status, out, _ = run("search zzz -s tools.json")
    assert status == 0
    assert "No tool matches" in out


def test_notices_stay_out_of_the_json(run):
    status, out, err = run("search orders -s tools.json --history list_order --json")
    assert status == 0
    assert json.loads(out)["results"]
    assert "Did you mean 'list_orders'" in err


def test_a_collection_ranks_as_its_sources_and_can_be_extended(run):
    assert run("build -s tools.json -o all.json").out.startswith("Wrote all.json: 2 tools")
    built = json.loads(run("build -s all.json -s commerce.yaml -o all.json --json").out)
    assert built["tools"] == len(ToolGraph.load("all.json").tools) > 2
    search = "search 'cancel order 7' --json"
    assert run(f"{search} -s all.json") == run(f"{search} -s tools.json -s commerce.yaml")


@pytest.mark.parametrize(
    ("floor", "status"),
    [("hit@1=0.5", 0), ("HIT@1=0.51", 1), ("Write:mrr=1", 0), ("read:mrr=0.1", 1)],
)
def test_a_floor_sets_the_exit_status(run, floor, status):
    shown, data = run(f"{EVAL} --min {floor}"), run(f"{EVAL} --min {floor} --json")
    assert shown.status == data.status == status
    assert ("FAIL" if status else "PASS") in shown.out
    assert json.loads(data.out)["passed"] is (status == 0)


def test_a_regression_fails_and_leaves_the_baseline_alone(run):
    assert run(f"{EVAL} --save-baseline base.json").status == 0
    saved = Path("base.json").read_text()
    assert run(f"{EVAL} --baseline base.json").status == 0
    retired = [{**TOOLS[0], "deprecated": True}, TOOLS[1], {**TOOLS[0], "name": "cancelOrder"}]
    Path("tools.json").write_text(json.dumps(retired))
    status, out, _ = run(f"{EVAL} --baseline base.json --save-baseline base.json")
    assert status == 1
    assert "cancel_order fell from #1 to #2, behind cancelOrder" in out
    assert "signal that moved: deprecation" in out
    assert Path("base.json").read_text() == saved


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "Usage"),
        ("serch x", "serch"),
        ("search x", "--source"),
        ("search x -s missing.json", "missing.json"),
        ("search x -s broken.json", "broken.json"),
        ("search x -s requests.csv", "requests.csv"),
        ("search x -s tools.json -k 0", "--top-k"),
        ("search x -s tools.json --timeout nan", "timeout"),
        ("search x -s tools.json --header token", "Name: value"),
        ("search x -s tools.json --vocabulary missing.tsv", "missing.tsv"),
        # A list, because shlex takes minutes to split a word of this length.
        pytest.param(["search", "x" * 2_000_001, "-s", "tools.json"], "limit", id="long request"),
        ("build -s tools.json -o tools.json", "also an input"),
        ("build -s tools.json -o missing/all.json", "folder does not exist"),
        ("build -s tools.json -o .", "ordinary file"),
        ("eval -s tools.json -q missing.csv", "missing.csv"),
        ("eval -s commerce.yaml -q requests.csv", "requests.csv, line 2: 'cancel_order'"),
        (f"{EVAL} --min ndcg=0.5", "ndcg@10"),
        (f"{EVAL} --min mrr=60", "from 0 to 1"),
        (f"{EVAL} --min mrr=nan", "from 0 to 1"),
        (f"{EVAL} --min wrte:mrr=0.5", "Did you mean 'write'"),
        (f"{EVAL} --baseline tools.json", "not a baseline"),
        (f"{EVAL} --save-baseline requests.csv", "also an input"),
    ],
)
def test_bad_input_exits_2_names_the_cause_and_loses_nothing(run, line, cause):
    Path("broken.json").write_text('{"openapi": ')
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert cause in err
    assert "Traceback" not in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(("error", "status"), [(KeyError("x"), 70), (KeyboardInterrupt(), 130)])
def test_a_crash_never_reads_as_a_failed_gate(run, monkeypatch, error, status):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(ToolGraph, "from_url", fail)
    assert run(EVAL).status == status


@pytest.mark.parametrize(
    "line",
    [
        "search 'order \x1b[2J' -s tools.json --scores --history '\x1b[1m'",
        "search order -s tools.json --json",
        "eval -s tools.json -q requests.jsonl",
        "search order -s 'gone\x1b[2J.json'",
    ],
)
def test_other_peoples_text_cannot_drive_the_terminal(run, line):
    name = "order\x1b]0;title\x07[red]\u202e\x9b"
    tools = [{"name": name, "depends_on": ["first\x1b[2J", "gone\x1b[2J"]}]
    Path("tools.json").write_text(json.dumps([*tools, {"name": "first\x1b[2J"}]))
    request = {"query": "zzz\x1b[2J", "relevant": [name], "kind": "\x1b[31m", "id": "\x07"}
    Path("requests.jsonl").write_text(json.dumps(request))
    status, out, err = run(line)
    assert not CONTROLS.search(out + err)
    assert "[red]" in out if status == 0 else "gone" in err


@pytest.mark.parametrize("line", ["search order -k 30 --scores", "eval -q requests.csv"])
def test_output_fits_80_columns_without_colour(run, line):
    names = [f"order{'VeryLong' * 15}{number}" for number in range(30)]
    Path("tools.json").write_text(json.dumps([{"name": name} for name in names]))
    Path("requests.csv").write_text(f"query,relevant,kind\n{'zz ' * 90},{names[0]},{'k' * 70}\n")
    status, out, _ = run(f"{line} -s tools.json")
    assert status == 0
    assert "\x1b" not in out
    assert max(map(len, out.splitlines())) <= 80


def test_help_waits_for_no_heavy_import():
    command = [sys.executable, "-X", "importtime", "-m", "graphify_integrations", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "search" in done.stdout
    assert not re.search(r"\| +(numpy|langchain\w*|llama_index)$", done.stderr, re.MULTILINE)


def test_gitea_branch(run, shared):
    source = shlex.quote(str(shared / "suites/gitea/openapi.json"))
    out = run(f"search 'get rid of the branch spike/graphql' -s {source} -k 5 --scores").out
    assert re.search(r"#1 .* repoDeleteBranch ", out)


def test_a_path_may_start_with_a_tilde_and_may_not_be_empty(run, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    Path("words.csv").write_text("zorblat,order\n")
    assert run("build -s tools.json --vocabulary=~/words.csv --output=~/c.json").status == 0
    assert "list_orders" in run("search zorblat -s c.json --html=~/page.html").out
    assert Path("page.html").exists()
    assert "also an input" in run("search x -s c.json --html=~/c.json").err
    for line in ("search x -s ''", "search x -s c.json --overlay ''", "show ''"):
        assert "its path is empty" in run(line).err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["", "# Nothing yet\r\n"])
def test_an_overlay_with_nothing_in_it_changes_nothing(run, text, encoding):
    Path("overlay.yaml").write_text(text, encoding)
    search = "search order -s tools.json"
    assert run(f"{search} --overlay overlay.yaml") == run(search)


def test_a_label_says_when_its_tool_is_hidden(run):
    Path("overlay.yaml").write_text("hidden: [cancel_order]")
    status, _, err = run(f"{EVAL} --overlay overlay.yaml")
    assert status == 2
    assert "line 2: 'cancel_order' is hidden by an overlay" in err


def test_show_draws_a_search_alike_however_it_was_stored(run):
    out = run("search 'cancel order 7' -s commerce.yaml --json").out
    Path("appended.json").write_text(out * 2)
    exported = json.dumps(json.loads(out, parse_int=float), sort_keys=True)
    Path("exported.jsonl").write_text(f"{exported}\n" * 2)
    assert run("show appended.json --scores") == run("show exported.jsonl --scores")
    assert run("show appended.json").out.count("<- target") == 2
    Path("damaged.json").write_text(out.replace('"score":', "score:", 1))
    assert "line 5 column" in run("show damaged.json").err


def test_a_huge_top_k_means_every_match(run):
    search = "search order -s tools.json -k"
    assert run(f"{search} {10**30}") == run(f"{search} 5")
