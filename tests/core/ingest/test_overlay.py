"""The overlay, from a file or a mapping, over a source or a saved collection."""

import json

import pytest
import yaml

from graphify_integrations import ArgumentError, LimitError, SourceError, ToolGraph

TOOLS = [
    {"name": "cancel_order", "description": "Cancel an order.", "depends_on": ["sign_in"]},
    {"name": "list_orders", "description": "List the orders."},
    {"name": "sign_in", "description": "Start a session."},
    {"name": "wipe.all", "description": "Erase every order."},
]
EVERYTHING = """\
version: 1
tools:
  getStock:
    aliases: [warehouse count]
    summary: Units on hand
    module: logistics
  getSalesReport:
    examples: [how much did we make]
  downloadInvoice:
    primary_resource: bill
  checkoutCart:
    canonical_action: read
  getMemberInfo:
    result_shape: list
  updateOrder:
    summary: Remove an order
edges:
  - [listCategories, createProduct]
  - {source: countOrders, target: cancelOrder, kind: curated, field: orderId}
hidden: [deleteMember]
vocabulary: {zorblat: coupon}
weights: {module_match: 0}
"""


def names(graph, query, **options):
    return [row.tool.name for row in graph.retrieve_with_scores(query, **options)]


@pytest.fixture
def load(tmp_path):
    def load(text, name="overlay.yaml"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return ToolGraph.from_tools(TOOLS, overlay=tmp_path / name)

    return load


@pytest.fixture(scope="module")
def corrected(commerce_path):
    return ToolGraph.from_url(commerce_path, overlay=yaml.safe_load(EVERYTHING))


def test_every_section_reaches_the_ranking(corrected):
    assert names(corrected, "warehouse count")[0] == "getStock"
    assert names(corrected, "units on hand")[0] == "getStock"
    assert names(corrected, "how much did we make last month")[0] == "getSalesReport"
    assert names(corrected, "list the zorblats")[0] == "listCoupons"
    first, second, *_ = corrected.retrieve_with_scores("create a product")
    assert (second.tool.name, second.expanded_from) == ("listCategories", "createProduct")
    assert first.score_breakdown["module_match"] == 0
    assert corrected.network.has_edge("countOrders", "cancelOrder", "curated")
    assert corrected.tools["getStock"].metadata.module == "logistics"


def test_over_a_saved_collection_it_equals_over_the_source(commerce, corrected, tmp_path):
    commerce.save(tmp_path / "plain.json")
    graph = ToolGraph.load(tmp_path / "plain.json", overlay=yaml.safe_load(EVERYTHING))
    assert dict(graph.tools) == dict(corrected.tools)
    assert set(graph.network.edges) == set(corrected.network.edges)
    assert graph.tools["checkoutCart"].shape == "single"
    assert graph.tools["getMemberInfo"].action == "search"
    assert "bill" in {field.entity for field in graph.tools["downloadInvoice"].contract.produces}


def test_it_survives_saving_and_can_be_applied_again(corrected, tmp_path):
    corrected.save(tmp_path / "one.json")
    for overlay in (None, yaml.safe_load(EVERYTHING)):
        ToolGraph.load(tmp_path / "one.json", overlay=overlay).save(tmp_path / "two.json")
        assert (tmp_path / "two.json").read_text() == (tmp_path / "one.json").read_text()


def test_what_was_stated_outlives_a_later_correction(tmp_path):
    stated = {"list_orders": {"primary_resource": "purchase", "aliases": ["history"]}}
    ToolGraph.from_tools(TOOLS, metadata=stated).save(tmp_path / "c.json")
    overlay = {"tools": {"list_orders": {"aliases": "past sales"}}}
    tool = ToolGraph.load(tmp_path / "c.json", overlay=overlay).tools["list_orders"]
    assert (tool.resource, tool.metadata.aliases) == ("purchase", ("history", "past sales"))


def test_a_hidden_tool_never_comes_back(tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    overlay = {"hidden": ["sign_in", "wipe_all"], "edges": [["wipe.all", "list_orders"]]}
    graph = ToolGraph.from_tools(TOOLS, overlay=overlay, edges=[("sign_in", "list_orders")])
    graph.save(tmp_path / "c.json")
    joined = ToolGraph.from_url([tmp_path / "c.json", tmp_path / "tools.json"], overlay=overlay)
    assert not graph.notices
    for each in (graph, joined):
        assert {"sign_in", "wipe.all"} <= each.hidden
        for query in ("sign_in", "wipe.all", "cancel the order", "list orders"):
            assert not each.hidden.intersection(names(each, query, top_k=10))


def test_pasted_suggestions_add_up(load):
    graph = load(
        "tools:\n  list_orders:\n    aliases: [history]\nhidden: sign_in\n"
        "tools:\n  list_orders:\n    aliases: past sales\n    shape: count\nhidden: wipe.all\n"
    )
    assert graph.tools["list_orders"].metadata.aliases == ("history", "past sales")
    assert graph.tools["list_orders"].shape == "count"
    assert list(graph.tools) == ["cancel_order", "list_orders"]
    assert len(load('{"hidden": ["sign_in"], "hidden": ["wipe.all"]}', "o.json").tools) == 2


def test_later_overlays_and_options_win():
    overlays = [{"weights": {"seed": 0}, "tools": {"sign_in": {"resource": r}}} for r in "ab"]
    graph = ToolGraph.from_tools(TOOLS, overlay=overlays, weights={"seed": 1})
    assert graph.tools["sign_in"].resource == "b"
    assert graph.retrieve_with_scores("list orders")[0].score_breakdown["seed"] > 0


@pytest.mark.parametrize("text", ["", "\ufeff# notes\r\n\r\n", "---\n", "Tools:\nhidden:\n"])
def test_an_overlay_may_be_empty(load, text):
    assert len(load(text).tools) == len(TOOLS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tool: {}", "Did you mean 'tools'"),
        ("tools: {list_order: {aliases: x}}", "Did you mean 'list_orders'"),
        ("tools: {sign_in: {alias: x}}", "Did you mean 'aliases'"),
        ("tools: {sign_in: {action: serch}}", "Did you mean 'search'"),
        ("tools: {sign_in: {depends_on: wipe.al}}", "Did you mean 'wipe.all'"),
        ("tools: {sign_in: {hidden: true}}", "hidden belongs at the top"),
        ("tools: {sign_in: {shape: list, result_shape: count}}", "in two ways"),
        ("tools: {sign_in: {module: a}}\ntools: {sign_in: {module: b}}", "sign_in.module is given"),
        ("tools: [sign_in]", "tools must be a mapping"),
        ("hidden: signin", "Did you mean 'sign_in'"),
        ("edges: [[signin, list_orders]]", "Did you mean 'sign_in'"),
        ("edges: [{sorce: a, target: b}]", "Did you mean 'source'"),
        ("edges: [{source: a, target: b, kind: trace}]", "manual or curated"),
        ("edges: [{source: sign_in, target: list_orders, field: x}]", "not an id that"),
        ("edges: [sign_in]", "write each edge"),
        ("weights: {sead: 2}", "Did you mean 'seed'"),
        ("weights: {seed: -1}", "greater than or equal to 0"),
        ("vocabulary: {basket: }", "vocabulary.basket must be"),
        ("version: 2\nnovelty: 1", "version 2 overlay"),
        ("- a", "must be a mapping"),
    ],
)
def test_a_mistake_names_the_file_and_the_fix(load, text, message):
    with pytest.raises(SourceError, match=rf"overlay\.yaml: .*{message}"):
        load(text)


def test_bad_arguments(load):
    with pytest.raises(ArgumentError, match=r"overlay: .*Did you mean 'hidden'"):
        ToolGraph.from_tools(TOOLS, overlay={"hiden": []})
    with pytest.raises(ArgumentError, match="path or a mapping"):
        ToolGraph.from_tools(TOOLS, overlay=3)
    with pytest.raises(SourceError, match="Cannot read"):
        ToolGraph.from_tools(TOOLS, overlay="absent.yaml")
    with pytest.raises(LimitError):
        load("#" * 16_000_001)
