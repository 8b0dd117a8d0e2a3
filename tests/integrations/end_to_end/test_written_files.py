"""Every file that we write survives a kill, a full disk, a second writer and a partial source."""

import json
import os
import resource
import shlex
import signal
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Barrier

import httpx
import pytest
from scripted_enrichment import Describer, secret_word
from server_configs import plain

from graphify_core.ingest.files import open_log
from graphify_integrations import (
    SourceError,
    ToolCatalog,
    ToolGraph,
    enrich,
    evaluate,
    evaluate_runs,
    learn_workflows,
    retrieve_graphify,
    show,
)
from graphify_integrations.cli import main

SERVER = plain()
DOWN = {"command": sys.executable, "args": ["-S", "-c", ""]}
REQUESTS = [{"query": "take a photo", "relevant": ["a_take_photo"]}]
CALLS = [{"name": "a_take_photo"}, {"name": "b_echo"}]
MESSAGES = [{"role": "user", "content": "photo"}, {"role": "assistant", "tool_calls": CALLS}]
RUNS = [{"messages": MESSAGES}]


def enriching(graph, path):
    enrich(graph, Describer(), path, workflows=False)


def drafting(graph, path):
    overlay = path.with_name(f"{len(graph.tools)}.yaml")
    enrich(graph, Describer(), overlay, workflows=False, draft_requests=path)


WRITERS = {
    "collection": lambda graph, path: graph.save(path),
    "workflows": lambda graph, path: learn_workflows(graph, RUNS, path),
    "baseline": lambda graph, path: evaluate(graph, REQUESTS).save_baseline(path),
    "run baseline": lambda graph, path: evaluate_runs(graph, RUNS).save_baseline(path),
    "page": lambda graph, path: show(retrieve_graphify(graph, "echo")).save(path),
    "overlay": enriching,
    "drafts": drafting,
}
MERGING = ("overlay", "drafts")
each_writer = pytest.mark.parametrize("name", WRITERS)


@pytest.fixture(scope="module")
def whole():
    return ToolGraph.from_mcp({"mcpServers": {"a": SERVER, "b": SERVER}})


@pytest.fixture(scope="module")
def smaller(whole):
    return whole.with_tools(remove=["b_echo"])


@pytest.fixture(scope="module")
def partial():
    with pytest.warns(UserWarning, match="left out"):
        catalog = ToolCatalog([{"name": "own"}], mcp={"mcpServers": {"a": SERVER, "b": DOWN}})
    with catalog:
        yield catalog


@pytest.fixture
def path(tmp_path):
    return tmp_path / "written"


@contextmanager
def disk_full_after(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@each_writer
def test_a_full_disk_or_a_kill_leaves_the_earlier_file(name, whole, smaller, path):
    write = WRITERS[name]
    write(smaller, path)
    enriching(whole, path.with_name(f"{len(whole.tools)}.yaml"))  # so that drafting gets further
    before = path.read_bytes()
    with disk_full_after(40), pytest.raises(SourceError, match="earlier file is unchanged"):
        write(whole, path)
    assert (path.read_bytes(), list(path.parent.glob("*.tmp"))) == (before, [])

    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        try:
            os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
            write(whole, path)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    assert path.read_bytes() == before
    write(whole, path)  # no lock is left held
    assert path.read_bytes() != before


@each_writer
def test_two_writers_leave_a_whole_file(name, whole, smaller, path):
    write, together = WRITERS[name], Barrier(2, timeout=30)
    graphs = [smaller, whole.with_tools(remove=["a_echo", "a_sleep"])]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda graph: (together.wait(), write(graph, path)), graphs))
    expected = []
    for number, graph in enumerate([whole] if name in MERGING else graphs):
        write(graph, alone := path.with_name(f"alone{number}"))
        expected.append(alone.read_bytes())
    assert path.read_bytes() in expected


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "page"])
def test_a_server_that_is_down_loses_nothing(name, whole, partial, path):
    write = WRITERS[name]
    write(whole, path)
    before = path.read_bytes()
    if name in MERGING:
        write(partial.graph, path)
        assert set(before.splitlines()) < set(path.read_bytes().splitlines())
        return
    for graph in (partial.graph, partial.graph.with_tools([{"name": "new"}])):
        with pytest.raises(SourceError, match="server 'b' is left out"):
            write(graph, path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "line",
    [
        "build -o",
        "learn runs --runs runs.json -o",
        "eval --runs runs.json --save-baseline",
        "search photo --html",
        "enrich --prune --dry-run -o",
    ],
)
def test_a_command_writes_nothing_while_a_server_is_down(line, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"a": SERVER, "b": DOWN}}))
    Path("runs.json").write_text(json.dumps(RUNS))
    assert main([*shlex.split(line), "out", "--mcp", "mcp.json"]) == 2
    assert "part of the catalog is missing" in capsys.readouterr().err
    assert not Path("out").exists()


def test_no_gate_passes_while_a_server_is_down(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"a": SERVER, "b": DOWN}}))
    Path("runs.json").write_text(json.dumps(RUNS))
    line = ["eval", "--runs", "runs.json", "--mcp", "mcp.json", "--min", "calls_offered=0"]
    assert main(line) == 2
    assert "No gate was checked" in capsys.readouterr().err


def test_a_server_that_is_turned_off_is_left_out_on_purpose(path):
    ToolGraph.from_mcp({"mcpServers": {"a": SERVER, "b": DOWN | {"disabled": True}}}).save(path)
    assert "a_echo" in ToolGraph.load(path).tools


@pytest.mark.parametrize(("status", "is_saved"), [(503, False), (404, True)])
def test_a_ref_whose_server_is_down_is_an_outage(status, is_saved, path, monkeypatch):
    paths = {"/a": {"get": {"operationId": "getA"}}, "/b": {"$ref": "b.json"}}

    def answer(request):
        found = request.url.path == "/api.json"
        return httpx.Response(200 if found else status, json={"openapi": "3.0.0", "paths": paths})

    client = httpx.Client(transport=httpx.MockTransport(answer))
    monkeypatch.setattr(httpx, "stream", lambda method, url, **_: client.stream(method, url))
    graph = ToolGraph.from_url("http://127.0.0.1/api.json")
    with suppress(SourceError):
        graph.save(path)
    assert (list(graph.tools), path.exists()) == (["getA"], is_saved)


def test_no_baseline_is_saved_without_the_embeddings_that_were_asked_for(path):
    graph = ToolGraph.from_tools([{"name": "a_take_photo"}], embedding=lambda texts: 1 / 0)
    with pytest.raises(SourceError, match="could not be embedded"):
        evaluate(graph, REQUESTS).save_baseline(path)


def test_two_commands_that_extend_one_collection_both_count(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ToolGraph.from_tools([{"name": "first"}]).save("all.json")
    for name in "abcd":
        Path(f"{name}.json").write_text(json.dumps([{"name": name}]))
    lines = [f"build -s all.json -s {name}.json -o all.json".split() for name in "abcd"]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(main, lines)) == [0] * 4
    assert len(ToolGraph.load("all.json").tools) == 5


def test_a_log_loses_only_the_line_that_did_not_fit(path):
    lines = [f"{number} {'x' * 20_000}\n" for number in range(40)]
    with open_log(path) as first, open_log(path) as second:
        with disk_full_after(4), pytest.raises(OSError, match="No space"):
            first.write("cut short\n")
        with ThreadPoolExecutor() as pool:
            list(
                pool.map(
                    lambda log, own: log.writelines(own), (first, second), (lines[:20], lines[20:])
                )
            )
    cut, *rest = filter(str.strip, path.read_text().splitlines(keepends=True))
    assert (cut, sorted(rest)) == ("cut \n", sorted(lines))


def test_a_catalog_is_enriched_and_used_with_one_start_of_its_servers(path):
    with ToolCatalog([{"name": "own"}], mcp={"mcpServers": {"a": SERVER}}) as catalog:
        enriching(catalog, path)
        for name in ("own", "a_echo"):
            assert retrieve_graphify(catalog, secret_word(name))["results"][0]["name"] == name
            assert catalog.view().find(name)
