"""A saved collection answers from its saved index, which is only ever a cache."""

import json
import subprocess
import sys

import pytest

from graphify_core.index import collection_file, index
from graphify_integrations import ToolGraph


@pytest.fixture
def saved(commerce, tmp_path):
    commerce.save(path := tmp_path / "collection.json")
    return path


@pytest.fixture
def analysed(monkeypatch):
    names, read = [], index.read_wording
    monkeypatch.setattr(index, "read_wording", lambda tool: names.append(tool.name) or read(tool))
    return names


def test_opening_analyses_nothing(commerce, saved, analysed):
    assert ToolGraph.load(saved).search("cancel the order") == commerce.search("cancel the order")
    assert analysed == []


def test_an_overlay_analyses_only_the_tools_that_it_changes(saved, analysed):
    graph = ToolGraph.load(saved, overlay={"tools": {"getStock": {"aliases": ["zorblat"]}}})
    assert graph.search("zorblat").hits[0].tool.name == "getStock"
    assert analysed == ["getStock"]


def test_opening_imports_nothing_that_only_building_needs(saved):
    program = (
        "import sys; from graphify_integrations import ToolGraph\n"
        "print(ToolGraph.load(sys.argv[1]).search('cancel order 7').hits[0].tool.name)\n"
        "print(sorted({'sklearn', 'scipy', 'networkx'} & sys.modules.keys()))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, saved], text=True)
    assert printed.split() == ["cancelOrder", "[]"]


def test_an_edit_by_hand_takes_effect(saved):
    saved.write_text(saved.read_text().replace('"summary":"Cancel', '"summary":"Zorblat', 1))
    assert ToolGraph.load(saved).search("zorblat").hits[0].tool.name == "cancelOrder"


@pytest.mark.parametrize("index_data", [{"index": {"terms": 3}}, {"checksum": "0"}, {}])
def test_a_reformatted_file_or_a_damaged_index_is_built_again(commerce, saved, index_data):
    saved.write_text(json.dumps(json.loads(saved.read_text()) | index_data, indent=1))
    assert ToolGraph.load(saved).search("list orders") == commerce.search("list orders")


def test_an_index_from_another_release_is_built_again(commerce, saved, analysed, monkeypatch):
    monkeypatch.setattr(collection_file, "fingerprint", lambda: "another release")
    assert ToolGraph.load(saved).search("list orders") == commerce.search("list orders")
    assert analysed == list(commerce.tools)


def test_an_empty_graph_is_saved_and_filled_later(tmp_path):
    ToolGraph.from_tools([]).save(path := tmp_path / "empty.json")
    graph = ToolGraph.load(path)
    assert graph.search("ping").hits == ()
    assert graph.with_tools([{"name": "ping"}]).search("ping").hits[0].tool.name == "ping"
