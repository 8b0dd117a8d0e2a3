"""A request goes to the right server, with the right media types and cookies."""

import json
from pathlib import Path

import httpx
import pytest
from mock_api import Api, body, graph_of, parameter

from graphify_core.executor import runners_for
from graphify_integrations import ToolGraph

PATCHES = ["application/json-patch+json", "application/merge-patch+json"]
OBJECT = {"type": "object"}
FILE = {"type": "string", "format": "binary"}
ROOT = {"servers": [{"url": "https://shop.test/v1"}]}


def patching(schema, consumes):
    declared = {"name": "body", "in": "body", "schema": schema}
    patch = {"operationId": "op", "consumes": consumes, "parameters": [declared]}
    return Api("/b", operationId="other", paths={"/a": {"patch": patch}}, top={"swagger": "2.0"})


@pytest.mark.parametrize("consumes", [PATCHES, PATCHES[::-1], PATCHES[:1]])
def test_field_case_24_an_object_is_a_merge_patch_and_an_array_a_json_patch(consumes):
    merge = patching(OBJECT, consumes).request(body={"a": None})
    assert (merge.headers["content-type"], merge.content) == (PATCHES[1], b'{"a":null}')
    steps = patching({"type": "array"}, consumes).request(body=[{"op": "remove"}])
    assert steps.headers["content-type"] == PATCHES[0]


@pytest.mark.parametrize(
    ("declared", "accept"),
    [
        (["application/xml", "application/vnd.shop.v2+json"], "application/vnd.shop.v2+json"),
        (["application/json; version=3"], "application/json; version=3"),
        (["application/xml", "application/json"], "application/json, */*;q=0.1"),
        (["image/png", "image/jpeg"], "image/png, image/jpeg"),
        (["*/*", "a/b\r\nX-Admin: 1"], "*/*"),
    ],
)
def test_field_case_24_accept_names_a_declared_type(declared, accept):
    responses = {"200": {"content": {name: {} for name in declared}}}
    assert Api(responses=responses).request().headers["accept"] == accept
    assert Api(produces=declared, top={"swagger": "2.0"}).request().headers["accept"] == accept
    own = Api(responses=responses, client={"headers": {"Accept": "text/csv"}})
    assert own.request().headers["accept"] == "text/csv"


@pytest.mark.parametrize("header", ["Accept", "Content-Type"])
def test_field_case_24_a_media_type_may_be_declared_as_a_parameter(header):
    declared = parameter(header, "header", {"default": "application/vnd.shop+json;v=2"})
    request = Api("/a", declared, **body("application/json", OBJECT)).request(body={})
    assert request.headers[header] == "application/vnd.shop+json;v=2"


@pytest.mark.parametrize("strict", [False, True])
def test_field_case_24_an_xml_body_is_text_with_an_outline(strict):
    tags = {"type": "array", "xml": {"wrapped": True}, "items": {"xml": {"name": "tag"}}}
    properties = {"id": {"xml": {"attribute": True}}, "name": {}, "tags": tags}
    schema = {"xml": {"name": "pet"}, "properties": properties}
    api = Api(**body("application/xml", schema, required=True)).using(strict=strict)
    shown = api.fields()["body"]
    assert shown["type"] == "string"
    assert '<pet id=""><name/><tags><tag/></tags></pet>' in shown["description"]
    assert api.request(body="<pet/>").content == b"<pet/>"


def test_field_case_24_other_bodies_are_offered_as_they_can_be_sent():
    rows = {"type": "array", "items": OBJECT}
    assert Api(**body("text/csv", rows)).fields()["body"]["type"] == "string"
    lines = Api(**body("application/x-ndjson", rows))
    assert lines.request(body=[{"a": 1}, {}]).content == b'{"a":1}\n{}\n'
    assert (
        Api(**body("application/x-ndjson", {"type": "string"})).request(body="{}").content == b"{}"
    )


@pytest.mark.parametrize(
    ("base_url", "server", "url"),
    [
        ("https://shop.test/v1", "https://shop.test/v1/", "https://shop.test/v1/a"),
        ("https://shop.test/v1", "https://SHOP.test:443", "https://shop.test/a"),
        ("https://shop.test/v1", "/v2", "https://shop.test/v2/a"),
        ("https://stage.test/v1", "https://shop.test/auth", "https://stage.test/auth/a"),
        ("https://proxy.test/shop/v1", "https://shop.test/v2", "https://proxy.test/shop/v2/a"),
        ("https://proxy.test/shop", "https://shop.test/v1/x", "https://proxy.test/shop/x/a"),
        ("https://up.test", "https://up.test/api", "https://up.test/api/a"),
    ],
)
def test_field_case_25_another_path_on_the_same_origin_is_followed(base_url, server, url):
    api = Api(servers=[{"url": server}], top=ROOT, client={"base_url": base_url})
    assert api.request().url == url


def uploading():
    server = {
        "url": "https://me:pw@{host}/api?key=k",
        "variables": {"host": {"default": "up.test"}},
    }
    return Api(servers=[server], top=ROOT, client={"headers": {"X-Api-Key": "main-key"}})


@pytest.mark.parametrize(
    ("key", "base_url", "url"),
    [
        ("https://up.test/api", "https://up.test/api", "https://up.test/api/a"),
        ("https://up.test/", "https://up.test", "https://up.test/api/a"),
        ("https://up.test", "https://up.test/api", "https://up.test/api/a"),
        ("https://up.test/api", "https://proxy.test/up", "https://proxy.test/up/a"),
    ],
)
def test_field_case_25_another_origin_has_its_own_client(key, base_url, url):
    api = uploading()
    own = httpx.Client(base_url=base_url, transport=api.settings["transport"])
    request = api.using(clients={key: own}).request()
    assert (request.url, request.headers.get("x-api-key")) == (url, None)


def test_field_case_25_an_origin_without_a_client_is_left_out_with_a_warning(tmp_path):
    api = uploading()
    api.graph.save(tmp_path / "saved.json")
    graph = ToolGraph.load(tmp_path / "saved.json")
    with pytest.warns(UserWarning, match=r"left out.*'https://up.test/api'.*: op\."):
        assert runners_for(graph, api.client, clients={"https://up.te": api.client}) == []


def test_an_operation_that_cannot_work_is_named():
    client = Api().client
    with pytest.warns(UserWarning, match="leads out of the API: get_admin"):
        assert runners_for(graph_of({"/../admin": {"get": {}}}), client) == []
    api = Api("/a", parameter("X-Registry-Auth", "header", required=True))
    with pytest.warns(UserWarning, match="unless the client sets X-Registry-Auth.*: op"):
        assert len(runners_for(api.graph, client)) == 1


def test_field_case_30_cookies_go_by_the_whole_path():
    api = Api("/admin/a")
    for name, path in (("root", "/"), ("admin", "/v1/admin"), ("other", "/v1/other")):
        api.client.cookies.set(name, "1", domain="api.test", path=path)
    assert api.request().headers["cookie"] == "admin=1; root=1"


@pytest.mark.parametrize("strict", [False, True])
def test_the_operations_of_a_released_collection_are_callable(strict):
    api = Api()
    graph = ToolGraph.load(Path(__file__).parents[2] / "released/files/collection.json")
    runners = runners_for(graph, api.client, strict=strict)
    assert len(runners) == sum(bool(tool.metadata.openapi) for tool in graph.tools.values()) > 5
    for runner in runners:
        stated = runner.tool.parameters.get("required", ())
        values = dict.fromkeys(runner.parameters["properties"]) | dict.fromkeys(stated, "7")
        assert runner.run(values).text == "ok", json.dumps(values)


def test_an_xml_outline_keeps_elements_that_html_has_too():
    schema = {"xml": {"name": "order"}, "properties": {"code": {}, "summary": {}, "a": {}}}
    description = Api(**body("application/xml", schema)).fields()["body"]["description"]
    assert "<order><code/><summary/><a/></order>" in description


@pytest.mark.parametrize(
    ("other", "required", "sent_as"),
    [
        ("application/json", ["photo"], "multipart/form-data"),
        ("application/json", [], "application/json"),
        ("application/x-www-form-urlencoded", [], "multipart/form-data"),
    ],
)
def test_a_body_with_a_file_is_sent_as_multipart(other, required, sent_as):
    properties = {"photo": FILE}
    media = {"schema": {"type": "object", "properties": properties, "required": required}}
    api = Api(requestBody={"content": {other: media, "multipart/form-data": media}})
    assert api.request(photo="bytes").headers["Content-Type"].startswith(sent_as)


def either(json_fields, parts):
    types = {"application/json": json_fields, "multipart/form-data": parts}
    content = {key: {"schema": {"properties": fields}} for key, fields in types.items()}
    return {"requestBody": {"content": content}}


def test_a_file_that_json_lacks_is_sent_as_multipart_when_no_field_is_lost():
    api = Api(**either({"title": {}}, {"title": {}, "photo": FILE}))
    request = api.request(title="cat", photo="bytes")
    assert request.headers["Content-Type"].startswith("multipart/form-data")
    assert b'name="photo"' in request.read()


def test_a_file_that_is_left_out_for_a_field_of_the_json_gives_a_notice():
    operation = either({"url": {}}, {"photo": FILE})
    assert Api(**operation).json(url="u") == {"url": "u"}
    graph = ToolGraph.from_tools({"openapi": "3.1.0", "paths": {"/a": {"post": operation}}})
    assert any("the file 'photo' is left out" in notice.message for notice in graph.notices)


@pytest.mark.parametrize(
    ("text", "sent"), [("19.90", 19.9), ("0.12345678901234567890", "0.12345678901234567890")]
)
def test_a_number_written_as_text_is_sent_as_a_number_unless_it_would_lose_digits(text, sent):
    api = Api(**body("application/json", {"properties": {"price": {"type": "number"}}}))
    assert api.json(price=text) == {"price": sent}
