"""What is derived for a tool. Run this after any change to extraction."""

import json

import pytest

from graphify_integrations import ArgumentError, ToolGraph

ITEM = {"type": "object", "properties": {"id": {"type": "string"}, "label": {"type": "string"}}}
ITEMS = {"type": "array", "items": ITEM}


def facts(tool):
    return tool.action, tool.resource, tool.shape


def operation(method, path, name, schema=None, **more):
    body = {"operationId": name, "responses": {"200": {"description": "ok"}}, **more}
    if schema:
        body["responses"]["200"]["content"] = {"application/json": {"schema": schema}}
    return path, method, body


@pytest.fixture
def api(tmp_path):
    def build(*operations):
        paths = {}
        for path, method, body in operations:
            paths.setdefault(path, {})[method] = body
        file = tmp_path / "api.json"
        file.write_text(json.dumps({"openapi": "3.1.0", "info": {}, "paths": paths}))
        return ToolGraph.from_url(file)

    return build


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("list_orders", ("search", "order", "list")),
        ("getOrder", ("read", "order", "single")),
        ("count_invoices", ("search", "invoice", "count")),
        ("getMemberDeliveryList", ("search", "member_delivery", "list")),
        ("get_user_by_email", ("read", "user", "single")),
        ("calendar.create_event", ("create", "event", "mutation")),
        ("rename-folder", ("update", "folder", "mutation")),
        ("album_delete", ("delete", "album", "mutation")),
        ("restartServer", ("action", "server", "mutation")),
        ("weather", ("unknown", "weather", "unknown")),
    ],
)
def test_from_a_name_alone(name, expected):
    assert facts(ToolGraph.from_tools([{"name": name}]).tools[name]) == expected


def test_from_mcp_annotations():
    hints = {"readOnlyHint": True, "server": "sky"}
    tool = ToolGraph.from_tools([{"name": "weather", "annotations": hints}]).tools["weather"]
    assert facts(tool) == ("read", "weather", "single")
    assert tool.metadata.module == "sky"


def test_from_a_function():
    def list_parcels(depot_id: str, limit: int = 10) -> list[str]:
        """List the parcels at a depot."""

    tool = ToolGraph.from_tools([list_parcels]).tools["list_parcels"]
    assert facts(tool) == ("search", "parcel", "list")
    fields = [(f.field_name, f.required, f.entity) for f in tool.contract.consumes]
    assert fields == [("depot_id", True, "depot"), ("limit", False, "")]


@pytest.mark.parametrize(
    ("method", "path", "schema", "expected"),
    [
        ("get", "/v2/crates", None, ("search", "crate", "list")),
        ("get", "/v2/crates/{id}", None, ("read", "crate", "single")),
        ("get", "/v2/crates/count", None, ("search", "crate", "count")),
        ("post", "/v2/crates", None, ("create", "crate", "mutation")),
        ("patch", "/v2/crates/{id}", None, ("update", "crate", "mutation")),
        ("delete", "/v2/crates/{id}", None, ("delete", "crate", "mutation")),
        ("post", "/v2/crates/{id}/cancel", None, ("action", "crate", "mutation")),
        ("post", "/v2/crates/search", None, ("search", "crate", "list")),
        (
            "get",
            "/v2/cargo",
            {"properties": {"data": ITEMS, "next": {}}},
            ("search", "cargo", "list"),
        ),
        ("get", "/crates", {"properties": {"crates": ITEMS}}, ("search", "crate", "list")),
        ("get", "/crates/{id}", {"properties": {"seals": ITEMS}}, ("read", "crate", "single")),
        ("get", "/v2/cargo", {"properties": {"data": ITEM}}, ("read", "cargo", "single")),
    ],
)
def test_from_method_path_and_response(api, method, path, schema, expected):
    (tool,) = api(operation(method, path, "", schema)).tools.values()
    assert facts(tool) == expected


def test_module_is_the_tag_or_else_the_path(api):
    graph = api(operation("get", "/api/v1/docks", "a"), operation("get", "/x", "b", tags=["Yard"]))
    assert [tool.metadata.module for tool in graph.tools.values()] == ["docks", "Yard"]


def test_produced_fields_are_read_through_an_envelope(api):
    graph = api(operation("get", "/crates", "listCrates", {"properties": {"data": ITEMS}}))
    produced = [(f.field_name, f.entity) for f in graph.tools["listCrates"].contract.produces]
    assert produced == [("id", "crate"), ("label", "")]


def test_a_bare_id_joins_only_tools_on_the_same_thing(api):
    graph = api(
        *(operation("get", f"/{thing}s", f"list_{thing}s", ITEMS) for thing in ("crate", "dock")),
        *(operation("delete", f"/{t}s/{{id}}", f"delete_{t}") for t in ("crate", "dock")),
    )
    edges = [edge for *_, edge in graph.network.edges(data="edge")]
    assert {(edge.source, edge.target) for edge in edges} == {
        ("list_crates", "delete_crate"),
        ("list_docks", "delete_dock"),
    }
    assert all(edge.field == "id" and edge.source in edge.evidence for edge in edges)


def test_edges_of_each_stated_kind(api):
    path, method, body = operation("post", "/a", "openA")
    body["responses"]["200"]["links"] = {"next": {"operationId": "closeB"}}
    linked = api((path, method, body), operation("post", "/b", "closeB"))
    tools = [{"name": "a"}, {"name": "b", "depends_on": ["a"]}, {"name": "c"}]
    stated = ToolGraph.from_tools(tools, edges=[("b", "c")])
    assert list(linked.network.edges) == [("openA", "closeB", "link")]
    assert list(stated.network.edges) == [("a", "b", "declared"), ("b", "c", "manual")]


def test_what_the_user_states_wins():
    stated = {"canonical_action": "delete", "primary_resource": "cache", "module": "ops"}
    on_tool = ToolGraph.from_tools([{"name": "list_x", "metadata": {"ai_metadata": stated}}])
    by_name = ToolGraph.from_tools([{"name": "list_x"}], metadata={"list_x": stated})
    for graph in (on_tool, by_name):
        assert facts(graph.tools["list_x"]) == ("delete", "cache", "mutation")
        assert graph.retrieve_with_scores("delete the cache")[0].tool.name == "list_x"


def test_a_mistyped_name_is_an_error_with_a_suggestion():
    with pytest.raises(ArgumentError, match="list_x"):
        ToolGraph.from_tools([{"name": "list_x"}], metadata={"list_y": {"module": "ops"}})
