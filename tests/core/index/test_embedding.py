"""The `embedding` signal. All but the last test use a small fake embedder."""

import gc
import json
import logging
import sys
import threading
import zlib

import numpy as np
import pytest
from langchain_core.embeddings import Embeddings
from llama_index.core.base.embeddings.base import BaseEmbedding

from graphify_core.analysis.tokenizer import words
from graphify_core.index.embedding import cache, local, vectors
from graphify_integrations import ArgumentError, MissingExtraError, ToolGraph, retrieve_graphify
from graphify_integrations.cli import main

TOOLS = [
    {"name": "water_fern", "description": "Water the fern."},
    {"name": "list_orders", "description": "List the orders."},
    {"name": "cancel_order", "description": "Cancel an order."},
    {"name": "send_invoice", "description": "Send an invoice."},
]
WORDLESS = "bracken"
# The fake puts the words of one topic on one axis, and faintly scatters all others.
TOPICS = {"fern": 0, "bracken": 0, "order": 1, "orders": 1, "invoice": 2}


def vector(text):
    values = np.zeros(256)
    for word in words(text):
        values[TOPICS.get(word, 8 + zlib.crc32(word.encode()) % 248)] += 1 + 4 * (word in TOPICS)
    return (values / (np.linalg.norm(values) or 1)).tolist()


def embed(texts):
    return [vector(text) for text in texts]


class Recording(Embeddings):
    def __init__(self):
        self.documents, self.queries = [], []

    def embed_documents(self, texts):
        self.documents += texts
        return embed(texts)

    def embed_query(self, text):
        self.queries.append(text)
        return vector(text)


class Llama(BaseEmbedding):
    def _get_text_embedding(self, text):
        return vector(text)

    def _get_query_embedding(self, query):
        return vector(query)

    async def _aget_query_embedding(self, query):
        return vector(query)


def names(graph, query, *arguments, **options):
    return [row.tool.name for row in graph.retrieve_with_scores(query, *arguments, **options)]


@pytest.mark.parametrize("embedding", [embed, Recording(), Llama()], ids=["function", "lc", "li"])
def test_it_reaches_a_tool_that_no_word_does(embedding):
    assert names(ToolGraph.from_tools(TOOLS), WORDLESS) == []
    (row,) = ToolGraph.from_tools(TOOLS, embedding=embedding).retrieve_with_scores(WORDLESS)
    assert row.tool.name == "water_fern"
    assert row.score_breakdown["seed"] == 0
    assert row.score_breakdown["embedding"] > 0


def test_it_adds_to_the_other_signals_and_changes_none():
    off, on = (
        ToolGraph.from_tools(TOOLS, embedding=each).retrieve_with_scores("cancel order 7")[0]
        for each in (None, embed)
    )
    assert "embedding" not in off.score_breakdown
    points = on.score_breakdown.pop("embedding")
    assert on.score_breakdown == off.score_breakdown
    assert on.score == pytest.approx(off.score + points)


@pytest.mark.parametrize(("shared_part", "scale"), [(0.5, 1e-6), (3, 1), (10, 1e6)])
def test_the_range_of_the_cosines_does_not_matter(shared_part, scale):
    def crowded(texts):  # with 10, every cosine is above 0.99
        return [scale * np.array([*each, shared_part]) for each in embed(texts)]

    wide, narrow = (ToolGraph.from_tools(TOOLS, embedding=each) for each in (embed, crowded))
    (expected,), (found,) = (graph.retrieve_with_scores(WORDLESS) for graph in (wide, narrow))
    assert found.score == pytest.approx(expected.score, abs=0.01)
    assert names(narrow, "volcanoes erupt") == []


@pytest.mark.parametrize("value", [0.0, 1.0])
def test_an_embedder_that_tells_nothing_apart_brings_nothing(value):
    graph = ToolGraph.from_tools(TOOLS, embedding=lambda texts: [[value] * 3] * len(texts))
    assert names(graph, WORDLESS) == []


def test_a_catalog_of_one_tool():
    graph = ToolGraph.from_tools(TOOLS[:1], embedding=embed)
    assert names(graph, WORDLESS) == ["water_fern"]
    assert names(graph, "volcanoes erupt") == names(graph, "") == []


def test_allow_is_applied_before_the_nearest_are_cut():
    ferns = [{"name": f"fern_{number}"} for number in range(60)]
    graph = ToolGraph.from_tools([*TOOLS, *ferns], embedding=embed)
    assert "water_fern" not in names(graph, WORDLESS, 100)
    assert names(graph, WORDLESS, allow=["water_fern", "send_invoice"]) == ["water_fern"]


def test_a_weight_of_zero_turns_it_off():
    model = Recording()
    graph = ToolGraph.from_tools(TOOLS, embedding=model, weights={"embedding": 0})
    assert names(graph, WORDLESS) == model.documents == []


def test_the_request_gains_earlier_turns_and_english_for_korean():
    model = Recording()
    graph = ToolGraph.from_tools(TOOLS, embedding=model)
    names(graph, "ok, cancel it", context=["show order 7"])
    names(graph, "주문 취소해 줘")
    assert ["order" in words(text) for text in model.queries] == [True, True]


def refuse(texts):
    raise ConnectionError(f"cannot embed {texts}")


FAULTS = {
    "raises": refuse,
    "nan": lambda texts: [[float("nan")] * 256 for _ in texts],
    "infinite": lambda texts: [[float("inf")] * 256 for _ in texts],
    "too many": lambda texts: embed([*texts, "more"]),
    "ragged": lambda texts: [[1.0] * size for size, _ in enumerate(texts, 1)],
    "empty": lambda texts: [[] for _ in texts],
    "none": lambda texts: None,
    "text": lambda texts: texts,
}


@pytest.mark.parametrize("stage", ["build", "request"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_failure_ranks_without_it_and_says_so(fault, stage, caplog):
    failing = stage == "build"
    graph = ToolGraph.from_tools(
        TOOLS, embedding=lambda texts: (FAULTS[fault] if failing else embed)(texts)
    )
    failing = True
    response = retrieve_graphify(graph, "cancel order 7731")
    plain = retrieve_graphify(ToolGraph.from_tools(TOOLS), "cancel order 7731")
    assert response["results"] == plain["results"]
    assert response["stats"]["notes"] == ["embedding_failed"]
    assert [record.levelno for record in caplog.records] == [logging.WARNING]
    assert "7731" not in caplog.text
    failing = False
    assert names(graph, WORDLESS) == ([] if stage == "build" else ["water_fern"])


async def asynchronous(texts):
    return embed(texts)


@pytest.mark.parametrize("wrong", ["minilm", True, 3, Recording, asynchronous])
def test_what_is_no_embedder_is_refused(wrong):
    with pytest.raises(ArgumentError, match="embedding must be"):
        ToolGraph.from_tools(TOOLS, embedding=wrong)


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(MissingExtraError, match=r"pip install .*\[embeddings\]"):
        ToolGraph.from_tools(TOOLS, embedding="local")


@pytest.mark.slow
@pytest.mark.parametrize("given", [lambda model: model, lambda model: model.embed_documents])
def test_only_a_changed_tool_is_embedded_again(given):
    model = Recording()
    ToolGraph.from_tools(TOOLS, embedding=given(model))
    model.documents.clear()
    ToolGraph.from_tools([*TOOLS, {"name": "feed_cat"}], embedding=given(model))
    assert model.documents == ["feed cat"]
    owner = id(model)
    del model
    gc.collect()
    assert owner not in cache._by_owner


def test_a_collection_needs_the_embedder_again(tmp_path):
    graph = ToolGraph.from_tools(TOOLS, embedding=embed)
    graph.save(path := tmp_path / "collection.json")
    assert names(ToolGraph.load(path), WORDLESS) == []
    loaded = ToolGraph.load(path, embedding=Recording())
    assert retrieve_graphify(loaded, WORDLESS) == retrieve_graphify(graph, WORDLESS)


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHIFY_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_the_disk_cache_is_keyed_by_model_and_text_and_may_be_damaged(cache_folder, caplog):
    asked = []

    def stored(model, *texts):
        asked.clear()
        found = cache.stored(model, 256, texts, lambda t: asked.append(t) or np.array(vector(t)))
        assert np.allclose(found, embed(texts))
        return asked

    assert stored("one", "fern", "order") == ["fern", "order"]
    assert stored("one", "order", "invoice", "fern") == ["invoice"]
    assert stored("two", "fern") == ["fern"]
    (file,) = cache_folder.iterdir()
    file.write_bytes(b"no database" * 100)
    assert stored("one", "fern") == ["fern"]
    assert "GRAPHIFY_CACHE" in caplog.text


def test_the_real_model(cache_folder, tmp_path, capsys):
    import huggingface_hub

    # Tests download nothing.
    if not huggingface_hub.try_to_load_from_cache(
        local.REPOSITORY, local.WEIGHTS, revision=local.REVISION
    ):
        pytest.skip("the local model is not downloaded; any search with --embedding local gets it")

    (source := tmp_path / "tools.json").write_text(json.dumps(TOOLS))

    def search(query, *options):
        assert main(["search", query, "-s", str(source), "--json", *options]) == 0
        response = json.loads(capsys.readouterr().out)
        assert response["stats"]["notes"] == []
        return [row["name"] for row in response["results"]]

    assert search("my plant needs a drink") == []
    assert search("my plant needs a drink", "--embedding", "local") == ["water_fern"]
    assert search("who painted the Mona Lisa?", "--embedding", "local") == []
    assert list(cache_folder.iterdir())


def test_a_request_is_embedded_once():
    embedder = Recording()
    graph = ToolGraph.from_tools(TOOLS, embedding=embedder)
    assert names(graph, WORDLESS) == names(graph, WORDLESS) == ["water_fern"]
    assert embedder.queries == [WORDLESS]


def test_tools_that_could_not_be_embedded_are_tried_again(monkeypatch):
    attempts = []

    def down_at_first(texts):
        attempts.append(texts)
        if len(attempts) == 1:
            raise ConnectionError
        return embed(texts)

    graph = ToolGraph.from_tools(TOOLS, embedding=down_at_first)
    assert (names(graph, WORDLESS), len(attempts)) == ([], 1)
    monkeypatch.setattr(vectors, "RETRY_SECONDS", 0)
    graph.search(WORDLESS)
    for thread in threading.enumerate():
        if thread.name == "graphify-embedding":
            thread.join()
    assert names(graph, WORDLESS) == ["water_fern"]
