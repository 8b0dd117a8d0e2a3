import json
import re

import pytest

from graphify_core.ingest.sources import catalog_from_tools
from graphify_core.model.operation import Argument

STRING = {"type": "string"}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def content(schema, media_type="application/json", **more):
    return {"content": {media_type: {"schema": schema, **more}}}


def load(paths, schemas=None, **top):
    spec = {"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas or {}}, **top}
    return catalog_from_tools(spec)


def one(operation, schemas=None, path="/a", **top):
    return load({path: {"post": {"operationId": "op", **operation}}}, schemas, **top).tools[0]


def test_missing_and_repeated_ids_get_the_same_names_in_any_order():
    paths = {
        "/pets": {"get": {}},
        "/pets/{id}": {"get": {}},
        "/{shop}/pets/{id}": {"get": {}},
        "/toys/{id}": {"delete": {"deprecated": True}},
        "/v1/jobs": {"get": {"operationId": "list", "tags": ["batch"]}},
        "/v2/jobs": {"get": {"operationId": "list"}},
    }
    for order in (paths, dict(reversed(paths.items()))):
        catalog = load(order)
        assert {tool.metadata.openapi.path: tool.name for tool in catalog.tools} == {
            "/pets": "get_pets",
            "/pets/{id}": "get_pets_id",
            "/{shop}/pets/{id}": "get_shop_pets_id",
            "/toys/{id}": "delete_toys_by_id",
            "/v1/jobs": "list_batch",
            "/v2/jobs": "list_get_v2_jobs",
        }
        assert [tool.name for tool in catalog.tools if tool.deprecated] == ["delete_toys_by_id"]
        assert any(notice.location.endswith("GET /v2/jobs") for notice in catalog.notices)


def test_field_case_13_long_names_get_safe_names():
    names = ["x" * 75 + "Draft", "x" * 75 + "Final", "stock/move v2", "a.b", "a_b", "주문", "환불"]
    paths = {f"/{n}": {"get": {"operationId": name}} for n, name in enumerate(names)}
    safe = {tool.name: tool.safe_name for tool in load(paths).tools}
    assert list(safe) == names
    assert len(set(safe.values())) == len(names)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in safe.values())
    assert (safe["stock/move v2"], safe["a_b"]) == ("stock_move_v2", "a_b")
    assert "Draft" in safe[names[0]]
    assert safe == {tool.name: tool.safe_name for tool in load(dict(reversed(paths.items()))).tools}


def test_field_case_14_a_recursive_schema_is_finite():
    schemas = {
        "Shelf": {"properties": {"boxes": {"type": "array", "items": ref("Box")}}},
        "Box": {"properties": {"shelf": ref("Shelf")}},
    }
    tool = one({"requestBody": content(ref("Shelf"))}, schemas)
    assert "shelf" in tool.parameters["properties"]["boxes"]["items"]["properties"]
    assert "$ref" not in json.dumps(tool.parameters)
    assert len(json.dumps(tool.parameters)) < 400


def test_field_case_15_a_path_and_a_body_field_share_a_name():
    body = content({"properties": {"code": STRING}, "required": ["code"]})
    tool = one({"requestBody": body}, path="/rooms/{code}")
    assert tool.parameters["required"] == ["code", "body_code"]
    assert tool.metadata.openapi.arguments == (
        Argument("code", "path"),
        Argument("body_code", "body", "code"),
    )


def test_schemas_that_all_refer_to_each_other_stay_small():
    schemas = {str(n): {"properties": {f"f{m}": ref(m) for m in range(40)}} for n in range(40)}
    assert len(json.dumps(one({"requestBody": content(ref(0))}, schemas).parameters)) < 12_000


@pytest.mark.parametrize(
    "wrap",
    [lambda s: s, lambda s: {"allOf": [s]}, lambda s: {"items": s}, lambda s: {"oneOf": [s, s]}],
)
def test_a_long_chain_of_refs_does_not_overflow(wrap):
    schemas = {str(n): wrap(ref((n + 1) % 2000)) for n in range(2000)}
    tool = one({"requestBody": content(ref(0)), "responses": {"200": content(ref(0))}}, schemas)
    assert list(tool.parameters["properties"]) == ["body"]


def test_all_of_read_only_and_a_property_named_ref():
    schemas = {
        "Base": {"properties": {"id": {"readOnly": True}, "n": STRING}, "required": ["id", "n"]},
        "Pet": {"allOf": [ref("Base"), {"properties": {"$ref": STRING, "n": {"maxLength": 3}}}]},
    }
    tool = one({"requestBody": content(ref("Pet"))}, schemas)
    assert tool.parameters["properties"] == {"n": {"type": "string", "maxLength": 3}, "ref": STRING}
    assert tool.parameters["required"] == ["n"]
    assert tool.metadata.openapi.arguments[1].wire_name == "$ref"


def test_old_keywords_become_valid_json_schema():
    schema = {"type": "integer", "nullable": True, "minimum": 0, "exclusiveMinimum": True, "x-a": 1}
    tool = one({"parameters": [{"name": "n", "in": "query", "schema": schema}]})
    assert tool.parameters["properties"]["n"] == {
        "type": ["integer", "null"],
        "exclusiveMinimum": 0,
    }


def test_dangling_refs_are_reported_and_examples_are_data():
    schemas = {"Unused": {"properties": {"a": ref("Lost")}, "example": ref("Data")}}
    catalog = load(
        {"/a": {"get": {"operationId": "a", "requestBody": content(ref("Gone"))}}}, schemas
    )
    assert [(n.location.split(", ")[1], n.message.split("'")[1]) for n in catalog.notices] == [
        ("schema Unused", "#/components/schemas/Lost"),
        ("GET /a", "#/components/schemas/Gone"),
    ]


def test_arguments_are_ordered_renamed_and_free_of_credentials():
    parameters = [
        {"name": "filter[state]", "in": "query", "style": "deepObject", "explode": True},
        {"name": "b", "in": "path"},
        {"name": "a", "in": "path"},
        {"name": "Authorization", "in": "header"},
        {"name": "X-Api-Key", "in": "header"},
        {"name": "sig", "in": "query"},
        {"name": "Idempotency-Key", "in": "header"},
        {"name": "where", "in": "query", **content({"type": "object"})},
    ]
    components = {"securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "sig"}}}
    servers = [{"url": "https://me:pw@shop.example/{v}/", "variables": {"v": {"default": "v2"}}}]
    tool = one({"parameters": parameters}, path="/{a}/{b}", components=components, servers=servers)
    assert tool.metadata.openapi.base_path == "/v2"
    assert tool.metadata.openapi.arguments == (
        Argument("a", "path"),
        Argument("b", "path"),
        Argument("filter_state", "query", "filter[state]", "deepObject", True),
        Argument("Idempotency-Key", "header"),
        Argument("where", "query", content_type="application/json"),
    )


def test_swagger_collections_and_forms():
    def array(name, **more):
        return {"name": name, "in": "query", "type": "array", "items": STRING, **more}

    parameters = [
        array("csv"),
        array("multi", collectionFormat="multi"),
        array("pipes", collectionFormat="pipes"),
        {"name": "photo", "in": "formData", "type": "file", "required": True},
    ]
    spec = {"swagger": "2.0", "paths": {"/a": {"parameters": parameters, "post": {}}}}
    (tool,) = catalog_from_tools(spec).tools
    assert tool.metadata.openapi.content_type == "multipart/form-data"
    assert tool.metadata.openapi.arguments == (
        Argument("csv", "query", explode=False),
        Argument("multi", "query"),
        Argument("pipes", "query", style="pipeDelimited"),
        Argument("photo", "body", is_file=True),
    )
    assert tool.parameters["required"] == ["photo"]


def test_bodies_that_are_forms_lists_or_nothing():
    form = "application/x-www-form-urlencoded"
    encoding = {"meta": {"style": "deepObject", "explode": True}}
    body = content({"properties": {"meta": {"type": "object"}}}, form, encoding=encoding)
    http = one({"requestBody": body}).metadata.openapi
    assert (http.content_type, http.arguments[0].style) == (form, "deepObject")
    http = one({"requestBody": content({"type": "array"})}).metadata.openapi
    assert http.arguments == (Argument("body", "whole_body"),)
    empty = content({"type": "object", "properties": {}, "additionalProperties": False}, form)
    assert one({"requestBody": empty}).metadata.openapi.content_type == ""


def test_the_outline_sees_through_an_envelope():
    schemas = {"Order": {"allOf": [{"properties": {"id": {**STRING, "description": "x"}}}]}}
    items = {"anyOf": [{"type": "null"}, {"type": "array", "items": ref("Order")}]}
    page = {"properties": {"data": {"properties": {"items": items}}}}
    outline = one(
        {"responses": {"404": content(STRING), "2XX": content(page)}}, schemas
    ).output_schema
    assert outline["properties"]["data"]["properties"]["items"] == {
        "type": "array",
        "items": {"type": "object", "title": "Order", "properties": {"id": STRING}},
    }
    assert one({"responses": {"204": {}, "default": content(page)}}).output_schema is None


def test_html_is_stripped_and_placeholders_stay():
    text = "<p>Get <code>a &amp; b</code> of <owner>, see [it](x:y).</p><p>Use `<b>`.\x1b</p>"
    assert one({"description": text}).description == "Get a & b of <owner>, see it.\n\nUse `<b>`."


def test_links_become_edges_from_producer_to_consumer():
    links = {
        "byId": {"operationId": "read", "parameters": {"path.id": "$response.body#/id"}},
        "byRef": {"operationRef": "#/paths/~1a~1%7Bid%7D/delete", "parameters": {"id": 1}},
        "lost": {"operationId": "nothing"},
    }
    catalog = load(
        {
            "/a": {"post": {"operationId": "make", "responses": {"201": {"links": links}}}},
            "/a/{id}": {"get": {"operationId": "read"}, "delete": {"operationId": "drop"}},
        }
    )
    assert [(e.source, e.target, e.kind, e.field) for e in catalog.edges] == [
        ("make", "read", "link", "id"),
        ("make", "drop", "link", "id"),
    ]
    assert "'lost'" in catalog.notices[-1].message


def test_methods_of_3_2_and_a_spec_without_operations():
    catalog = load({"/a": {"query": {}, "additionalOperations": {"COPY": {}}, "get": 5}})
    assert [tool.metadata.openapi.method for tool in catalog.tools] == ["QUERY", "COPY"]
    assert "GET /a: skipped" in str(catalog.notices[0])
    assert load({"/a": {}, "x-note": 1}).tools == ()


@pytest.mark.parametrize(
    ("item", "top", "notice"),
    [
        ({"get": {"parameters": [{"name": "q", "in": "query", "type": "uuid"}]}}, {}, "'uuid'"),
        ({"post": {"requestBody": {"schema": STRING}}}, {}, "POST /a: the request body"),
        ({"x-amazon-apigateway-any-method": {}}, {}, "/a: skipped: x-amazon"),
        ({"get": {}}, {"x-ms-paths": {"/a?op=b": {"get": {}}}}, "x-ms-paths"),
        ({}, {}, "no operation under paths"),
    ],
)
def test_nothing_is_left_out_in_silence(item, top, notice):
    assert notice in " ".join(map(str, load({"/a": item}, **top).notices))
