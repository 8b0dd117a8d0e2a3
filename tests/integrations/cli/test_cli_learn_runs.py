"""`learn runs`, as it is typed."""

import json
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from graphify_integrations.cli import main

LEARN = "learn runs -s tools.json --runs runs.jsonl -o workflows.yaml"
NAMES = ["cancel_order", "open_vault", *(f"order_{letter * 3}" for letter in "bcdfghjklmnp")]
TASKS = [f"task{number}" for number in range(40)]
HELD_OUT = [task for task in TASKS if zlib.crc32(task.encode()) % 5 == 0]


def record(tasks, first=lambda _: "open_vault"):
    with Path("runs.jsonl").open("w") as file:
        for task in tasks:
            names = (first(task), "cancel_order")
            replies = [{"role": "assistant", "tool_calls": [{"name": name}]} for name in names]
            messages = [{"role": "user", "content": f"cancel order {task}"}, *replies]
            file.write(json.dumps({"task": task, "messages": messages}) + "\n")


@pytest.fixture
def typed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("tools.json").write_text(json.dumps([{"name": name} for name in NAMES]))
    record(TASKS)
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_it_prints_the_gain_on_held_out_tasks_and_writes_what_all_teach(typed):
    status, out, _ = typed(LEARN)
    assert status == 0
    assert f"Replayed {len(HELD_OUT)} runs, without and with what {40 - len(HELD_OUT)} runs" in out
    assert f"Tools that gained calls: open_vault +{len(HELD_OUT)}\n" in out
    assert "steps: [open_vault, cancel_order]\n    count: 40" in Path("workflows.yaml").read_text()


def test_what_only_the_held_out_tasks_call_is_no_gain_even_if_the_graph_has_learned_it(typed):
    record(TASKS, lambda task: "open_vault" if task in HELD_OUT else "cancel_order")
    first = json.loads(typed(f"{LEARN} --json --keep-text")[1])["gain"]
    assert first["before"]["first_calls_offered"] == first["after"]["first_calls_offered"] == 0.5
    assert json.loads(typed(f"{LEARN} --json --overlay workflows.yaml")[1])["gain"] == first
    Path("copy.yaml").write_text(Path("workflows.yaml").read_text())
    Path("workflows.yaml").unlink()
    assert json.loads(typed(f"{LEARN} --json --overlay copy.yaml")[1])["gain"] == first


@pytest.mark.parametrize("tasks", [TASKS[:4], ["one task"] * 40, [""] * 40])
def test_it_says_when_there_is_too_little_to_measure(typed, tasks):
    record(tasks)
    status, out, _ = typed(LEARN)
    assert (status, "too few runs" in out, Path("workflows.yaml").exists()) == (0, True, True)


@pytest.mark.parametrize("path", ["runs.jsonl", "tools.json", "mine.yaml", "absent/w.yaml", "."])
def test_it_loses_no_file(typed, path):
    Path("mine.yaml").write_text("hidden: [order_bbb]")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    assert typed(f"{LEARN} --overlay mine.yaml -o {path}")[0] == 2
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


@pytest.mark.slow
@pytest.mark.usefixtures("typed")
def test_it_needs_no_store_and_reads_a_pipe():
    code = (
        "import sys; sys.modules['sqlalchemy'] = None; from graphify_integrations.cli import main; "
        f"sys.exit(main({LEARN.replace('runs.jsonl', '/dev/stdin').split()}))"
    )
    runs = Path("runs.jsonl").read_bytes()
    done = subprocess.run([sys.executable, "-c", code], input=runs, capture_output=True, check=True)
    assert b"from 40 runs" in done.stdout
