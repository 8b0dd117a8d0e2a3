import copy
import json
import pickle

import pytest

from graphify_integrations import CollectionError, ToolGraph, retrieve_graphify


def test_a_loaded_collection_ranks_identically(commerce_path, tmp_path):
    options = {"vocabulary": {"parcel": "delivery"}, "weights": {"seed": 1.5}}
    graph = ToolGraph.from_url(commerce_path, edges=[("getStock", "shipOrder")], **options)
    graph.save(tmp_path / "a.json")
    loaded = ToolGraph.load(tmp_path / "a.json")
    lines = commerce_path.with_name("commerce-requests.jsonl").read_text("utf-8").splitlines()
    for query in ["ship order 7", "my parcels", *(json.loads(line)["query"] for line in lines)]:
        assert retrieve_graphify(loaded, query, 10) == retrieve_graphify(graph, query, 10)
    assert loaded.tools == graph.tools
    loaded.save(tmp_path / "b.json")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 99}, "Upgrade"), ({"tools": [{"name": 3}]}, "damaged")],
)
def test_a_newer_or_damaged_collection_is_refused(commerce, tmp_path, change, message):
    file = tmp_path / "collection.json"
    commerce.save(file)
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(CollectionError, match=message):
        ToolGraph.load(file)


def test_saving_into_a_missing_folder_names_the_file(commerce, tmp_path):
    with pytest.raises(CollectionError, match="absent"):
        commerce.save(tmp_path / "absent" / "collection.json")


def letter_counts(texts):
    return [[text.count(letter) + 0.1 for letter in "aeiourst"] for text in texts]


@pytest.mark.parametrize("embedding", [None, letter_counts])
def test_a_pickled_graph_ranks_identically(commerce_path, embedding):
    graph = ToolGraph.from_url(commerce_path, weights={"seed": 1.5}, embedding=embedding)
    arrived = pickle.loads(pickle.dumps(graph))
    for query in ("cancel the order", "find refund-ready orders"):
        assert retrieve_graphify(arrived, query) == retrieve_graphify(graph, query)
    assert copy.copy(graph) is copy.deepcopy(graph) is graph
