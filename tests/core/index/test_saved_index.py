"""A saved collection answers from its saved index, which is only ever a cache."""

import json
import subprocess
import sys

import pytest

from graphify_core.index import collection_file, index
from graphify_core.model import limits
from graphify_integrations import CollectionError, SourceError, ToolGraph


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


def test_an_edit_by_hand_takes_effect_once_the_checksum_is_deleted(saved):
    saved.write_text(saved.read_text().replace('"summary":"Cancel', '"summary":"Zorblat', 1))
    with pytest.raises(CollectionError, match='delete its "checksum"'):
        ToolGraph.load(saved)
    saved.write_text(saved.read_text().rpartition(',"checksum"')[0] + "}")
    assert ToolGraph.load(saved).search("zorblat").hits[0].tool.name == "cancelOrder"


def test_a_reformatted_file_is_not_taken_for_damaged(commerce, saved, analysed):
    text = json.dumps(json.loads(saved.read_text()), indent=1, ensure_ascii=False)
    saved.write_text(text, "utf-8-sig", newline="\r\n")
    assert ToolGraph.load(saved).search("list orders") == commerce.search("list orders")
    assert analysed == []


@pytest.mark.slow
@pytest.mark.parametrize("has_index", [True, False])
def test_no_flipped_bit_goes_unnoticed(has_index, tmp_path, monkeypatch):
    graph, path = ToolGraph.from_tools([{"name": "cancel_order"}]), tmp_path / "collection.json"
    if not has_index:
        monkeypatch.setattr(limits, "MAX_SOURCE_BYTES", 500)
    graph.save(path)
    whole = path.read_bytes()
    assert (b'"index"' in whole) == has_index
    for at in {*range(100), *range(100, len(whole), 50), *range(len(whole) - 30, len(whole))}:
        for bit in range(8):
            path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << bit]) + whole[at + 1 :])
            with pytest.raises(SourceError):
                ToolGraph.load(path)


def test_an_index_from_another_release_is_built_again(commerce, saved, analysed, monkeypatch):
    monkeypatch.setattr(collection_file, "fingerprint", lambda: "another release")
    assert ToolGraph.load(saved).search("list orders") == commerce.search("list orders")
    assert analysed == list(commerce.tools)


def test_an_empty_graph_is_saved_and_filled_later(tmp_path):
    ToolGraph.from_tools([]).save(path := tmp_path / "empty.json")
    graph = ToolGraph.load(path)
    assert graph.search("ping").hits == ()
    assert graph.with_tools([{"name": "ping"}]).search("ping").hits[0].tool.name == "ping"
