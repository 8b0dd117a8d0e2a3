import pytest

from graphify_core.graph import ToolGraph
from graphify_core.model.errors import ArgumentError

TOOLS = [{"name": "cancel_order"}, {"name": "list_orders"}]
GENERATED = {
    "tools": {
        "cancel_order": {"keywords": ["call off", "void"], "examples": ["I changed my mind"]},
        "track_parcel": {"keywords": ["where is"]},
    },
    "generated": {"languages": ["en"], "digests": {"cancel_order": "0123"}},
}


def texts(graph, name="cancel_order"):
    metadata = graph.tools[name].metadata
    return metadata.keywords, metadata.examples, metadata.generated


def every_route(own, tmp_path):
    """Yield graphs that were given the user's overlay and the generated one in different ways."""
    own = {"tools": {"cancel_order": own}}
    for first, second in ((own, GENERATED), (GENERATED, own)):
        graph = ToolGraph.from_tools(TOOLS, overlay=[first, second])
        yield graph
        yield ToolGraph.from_tools(TOOLS, overlay=[first, second, first, second])
        graph.save(tmp_path / "both.json")
        loaded = ToolGraph.load(tmp_path / "both.json")
        yield loaded
        yield loaded.with_tools([{"name": "cancel_order", "description": "Changed."}])
        yield loaded.with_tools([loaded.tools["cancel_order"]])
        ToolGraph.from_tools(TOOLS, overlay=first).save(tmp_path / "one.json")
        yield ToolGraph.load(tmp_path / "one.json", overlay=second)
    graph = ToolGraph.from_tools(TOOLS, metadata=own["tools"], overlay=GENERATED)
    yield graph
    yield graph.with_tools([{"name": "cancel_order", "description": "Changed."}])


@pytest.mark.parametrize(
    ("own", "keywords", "examples", "generated"),
    [
        (
            {"keywords": ["void", "scrap"]},
            ("void", "scrap", "call off"),
            ("I changed my mind",),
            ("call off", "I changed my mind"),
        ),
        ({"keywords": []}, (), ("I changed my mind",), ("I changed my mind",)),
        (
            {"examples": ["void"]},
            ("call off",),
            ("void", "I changed my mind"),
            ("call off", "I changed my mind"),
        ),
        (
            {"keywords": "scrap", "examples": []},
            ("scrap", "call off", "void"),
            (),
            ("call off", "void"),
        ),
    ],
)
def test_the_users_overlay_wins_whatever_the_order(own, keywords, examples, generated, tmp_path):
    for graph in every_route(own, tmp_path):
        assert texts(graph) == (keywords, examples, generated)


def test_the_users_keywords_grow_and_are_not_generated():
    overlays = [{"tools": {"cancel_order": {"keywords": each}}} for each in ("b", [], ["c", "a"])]
    metadata = {"cancel_order": {"keywords": ["a"]}}
    graph = ToolGraph.from_tools(TOOLS, metadata=metadata, overlay=overlays)
    assert texts(graph) == (("a", "b", "c"), (), ())


def test_a_tool_that_is_absent_gets_its_text_when_it_comes():
    graph = ToolGraph.from_tools(TOOLS, overlay=GENERATED).with_tools([{"name": "track_parcel"}])
    assert texts(graph, "track_parcel") == (("where is",), (), ("where is",))


def test_a_tool_given_to_another_graph_keeps_its_marks():
    graph = ToolGraph.from_tools(TOOLS, overlay=GENERATED)
    tool = graph.tools["cancel_order"]
    assert texts(ToolGraph.from_tools([tool])) == texts(graph)
    stated = tool.metadata.model_copy(update={"module": "orders"})
    assert texts(ToolGraph.from_tools(TOOLS, metadata={tool.name: stated})) == texts(graph)
    replaced = ToolGraph.from_tools([tool], metadata={tool.name: {"keywords": ["void"]}})
    assert texts(replaced) == (("void",), ("I changed my mind",), ("I changed my mind",))


@pytest.mark.parametrize(
    ("more", "named"),
    [
        ({"hidden": ["list_orders"]}, "hidden"),
        ({"tools": {"list_orders": {"summary": "Send money"}}}, "tools.list_orders.summary"),
    ],
)
def test_a_generated_overlay_can_state_nothing_else(more, named):
    with pytest.raises(ArgumentError, match=f"Move {named} to an overlay of your own"):
        ToolGraph.from_tools(TOOLS, overlay=GENERATED | more)
