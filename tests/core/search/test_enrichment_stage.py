"""Generated keywords and examples are searched apart from the catalog's own text."""

import json

import pytest

from graphify_integrations import ToolGraph, ToolSession

TEXTS = {
    "cancelOrder": {
        "keywords": ["call off", "anular"],
        "examples": ["I don't want these shoes any more", "anula mi pedido"],
    },
    "getStock": {"keywords": ["shelf"], "examples": ["how many are left on the shelf"]},
    "listOrders": {"keywords": ["purchases"], "examples": ["what did I buy"]},
}


@pytest.fixture(scope="module")
def enriched(commerce_path):
    return ToolGraph.from_url(commerce_path, overlay={"generated": {}, "tools": TEXTS})


@pytest.mark.parametrize("query", ["I do not want the shoes", "quiero anular eso"])
def test_generated_text_finds_a_tool_under_its_own_signal(enriched, query):
    first = enriched.search(query).hits[0]
    assert first.tool.name == "cancelOrder"
    assert first.score_breakdown["enrichment"] > first.score_breakdown["seed"]
    assert sum(first.score_breakdown.values()) == pytest.approx(first.score)


def test_generated_words_stay_out_of_records(enriched):
    selection = ToolSession(enriched).select(
        [{"role": "user", "content": "anular the shoes order"}]
    )
    text = json.dumps(selection.record())
    assert "enrichment" in text
    assert "anular" not in text
    assert "shoes" not in text


def test_it_survives_saving_and_changes_and_can_be_turned_off(enriched, commerce, tmp_path):
    query = "cancel the order for the shoes"
    enriched.save(path := tmp_path / "saved.json")
    changed = enriched.with_tools([enriched.tools["getOrder"]])
    wanted = enriched.search(query).to_dict()
    assert ToolGraph.load(path).search(query).to_dict() == wanted == changed.search(query).to_dict()
    off = ToolGraph.load(path, weights={"enrichment": 0})
    assert off.search(query).to_dict() == commerce.search(query).to_dict()


def test_small_talk_and_function_words_select_nothing(enriched):
    assert [enriched.search(query).hits for query in ("thanks!", "is it on the")] == [(), ()]


def test_a_users_own_texts_for_a_whole_catalog_count_as_an_enrichment():
    tools = [{"name": f"tool_{number}"} for number in range(30)]
    texts = {f"tool_{n}": {"examples": [f"w{n}a", f"w{n}b", f"w{n}c"]} for n in range(30)}
    whole = ToolGraph.from_tools(tools, overlay={"tools": texts}).search("w7b").hits[0]
    single = ToolGraph.from_tools(tools, overlay={"tools": {"tool_7": texts["tool_7"]}})
    assert (whole.tool.name, "enrichment" in whole.score_breakdown) == ("tool_7", True)
    assert single.search("w7b").hits[0].matched_terms == ("w7b",)
