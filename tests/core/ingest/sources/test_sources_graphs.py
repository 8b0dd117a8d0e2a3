"""From a file to a searched and saved graph, as a user gets there."""

import io
import os
import signal
import subprocess
import sys

import pytest

from graphify_integrations import CollectionError, ToolGraph
from graphify_integrations.cli import main


def first(graph, request):
    return graph.retrieve_with_scores(request)[0].tool


def spec(paths, **top):
    return {"openapi": "3.1.0", "paths": paths, **top}


def json_body(schema):
    return {"content": {"application/json": {"schema": schema}}}


def test_field_case_12_the_right_servers_tool_ranks_first(write):
    hr = write("hr.json", [{"name": "lookup", "description": "Find an employee"}])
    depot = write("depot.json", [{"name": "lookup", "description": "Find a pallet"}])
    graph = ToolGraph.from_url([depot, hr])
    assert list(graph.tools) == ["depot_lookup", "hr_lookup"]
    assert first(graph, "find an employee").name == "hr_lookup"


def test_field_cases_13_to_15_rank_first(write):
    shelf, box = ({"$ref": f"#/components/schemas/{name}"} for name in ("Shelf", "Box"))
    schemas = {
        "Shelf": {"properties": {"boxes": {"items": box}}},
        "Box": {"properties": {"shelf": shelf}},
    }
    paths = {
        "/drafts": {"post": {"operationId": "x" * 75 + "Draft"}},
        "/finals": {"post": {"operationId": "x" * 75 + "Final"}},
        "/stock": {"post": {"operationId": "stock/move v2"}},
        "/shelves": {"post": {"operationId": "createShelf", "requestBody": json_body(shelf)}},
        "/rooms/{code}": {
            "get": {},
            "put": {"requestBody": json_body({"properties": {"code": {}}})},
        },
    }
    graph = ToolGraph.from_url(write("a.json", spec(paths, components={"schemas": schemas})))
    assert first(graph, "move stock").safe_name == "stock_move_v2"
    assert first(graph, "create a shelf").name == "createShelf"
    assert first(graph, "change room A1's code to B2").name == "put_rooms_by_code"


KILLED_IN_MID_WRITE = """
import resource, signal, sys
from graphify_integrations import ToolGraph
graph = ToolGraph.from_tools([{"name": f"new{n}"} for n in range(1000)])
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # the kernel ends the process at byte 1,000
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
graph.save(sys.argv[1])
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="it needs POSIX signals")
def test_a_kill_in_mid_write_leaves_the_old_collection_whole(tmp_path):
    path = tmp_path / "collection.json"
    ToolGraph.from_tools([{"name": "old"}]).save(path)
    ended = subprocess.run([sys.executable, "-c", KILLED_IN_MID_WRITE, path])
    assert ended.returncode == -signal.SIGXFSZ
    assert [draft.stat().st_size for draft in tmp_path.glob(".*.tmp")] == [1000]
    assert list(ToolGraph.load(path).tools) == ["old"]


def test_a_collection_cut_short_is_refused_by_name(commerce, tmp_path):
    path = tmp_path / "collection.json"
    commerce.save(path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(CollectionError, match=r"collection\.json is a damaged collection"):
        ToolGraph.load(path)


def test_the_command_line_shows_notices_with_their_place(write, tmp_path, capsys):
    source = write("a.json", spec({f"/shelf{n}": {"get": {}} for n in range(7)}))
    command = ["build", "-s", str(source), "-o", str(tmp_path / "out.json")]
    assert main(command) == 0
    few = capsys.readouterr()
    assert "a.json, GET /shelf0: no operationId; named 'get_shelf0'" in few.err
    assert "and 2 more" in few.err
    assert "Notice" not in few.out
    main([*command, "--all-notices"])
    assert capsys.readouterr().err.count("no operationId") == 7


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_build_shows_progress_on_a_terminal(commerce_path, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"TERM": "xterm"})
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    assert main(["build", "-s", str(commerce_path), "-o", str(tmp_path / "a.json")]) == 0
    assert "Indexing 45 tools" in terminal.getvalue()


def test_a_quoted_bound_and_a_padded_type_are_understood():
    schema = {"properties": {"n": {"type": " Integer ", "maximum": "100", "default": "5"}}}
    tool = ToolGraph.from_tools([{"name": "a", "inputSchema": schema}]).tools["a"]
    assert tool.parameters["properties"]["n"] == {"type": "integer", "maximum": 100, "default": "5"}
