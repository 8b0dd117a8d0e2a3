"""Arguments are written as the OpenAPI specification says, and stay data."""

import json
from email import message_from_bytes
from urllib.parse import parse_qsl, unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mock_api import Api, body, parameter

STRING = {"type": "string"}
FORM = "application/x-www-form-urlencoded"
VALUES = ("red", ["red", "tan"], {"R": 1, "G": 2})


@pytest.mark.parametrize(
    ("place", "style", "explode", "written"),
    [
        ("path", "simple", False, "red red,tan R,1,G,2"),
        ("path", "simple", True, "red red,tan R=1,G=2"),
        ("path", "label", False, ".red .red,tan .R,1,G,2"),
        ("path", "label", True, ".red .red.tan .R=1.G=2"),
        ("path", "matrix", False, ";c=red ;c=red,tan ;c=R,1,G,2"),
        ("path", "matrix", True, ";c=red ;c=red;c=tan ;R=1;G=2"),
        ("query", "form", False, "c=red c=red,tan c=R,1,G,2"),
        ("query", "form", True, "c=red c=red&c=tan R=1&G=2"),
        ("query", "spaceDelimited", False, "c=red c=red%20tan c=R%201%20G%202"),
        ("query", "pipeDelimited", False, "c=red c=red%7Ctan c=R%7C1%7CG%7C2"),
        ("query", "deepObject", True, "c=red c%5B0%5D=red&c%5B1%5D=tan c%5BR%5D=1&c%5BG%5D=2"),
        ("header", "simple", False, "red red,tan R,1,G,2"),
        ("header", "simple", True, "red red,tan R=1,G=2"),
        ("cookie", "form", False, "c=red c=red,tan c=R,1,G,2"),
    ],
)
def test_styles(place, style, explode, written):
    path = "/a/{c}" if place == "path" else "/a"
    api = Api(path, parameter("c", place, style=style, explode=explode))
    for value, expected in zip(VALUES, written.split(), strict=True):
        request = api.request(c=value)
        found = request.headers.get("c") or request.headers.get("cookie")
        assert (found or request.url.raw_path.decode()[len("/v1/a/") :]) == expected


@pytest.mark.parametrize(
    ("form", "written"),
    [
        (None, "c=a,b%2C"),
        ("ssv", "c=a%20b%2C"),
        ("tsv", "c=a%09b%2C"),
        ("pipes", "c=a%7Cb%2C"),
        ("multi", "c=a&c=b%2C"),
    ],
)
@pytest.mark.parametrize("place", ["query", "formData"])
def test_swagger_collection_formats(place, form, written):
    declared = {"name": "c", "in": place, "type": "array", "collectionFormat": form}
    request = Api("/a", declared, top={"swagger": "2.0"}).request(c=["a", "b,"])
    assert (request.url.query or request.content).decode() == written


def test_scalars_nulls_and_content():
    api = Api(
        "/a?fixed=1#twin",
        *(parameter(name, "query") for name in "bnez"),
        parameter("r", "query", allowReserved=True),
        {"name": "j", "in": "query", "content": {"application/json": {"schema": {}}}},
    )
    assert api.target(b=False, n=7.0, e="", z=None) == "/a?fixed=1&b=false&n=7&e="
    assert api.target(r="a/b:c&d=#%") == "/a?fixed=1&r=a/b:c%26d%3D%23%25"
    assert api.request(j={"k": ["é"]}).url.params["j"] == '{"k":["é"]}'


def test_a_list_of_objects_in_one_query_value_is_json():
    api = Api("/a", parameter("f", "query", explode=False))
    assert api.request(f=[{"a": 1}, {"b": 2}]).url.params["f"] == '[{"a":1},{"b":2}]'


def test_a_whole_query_string():
    declared = {"name": "q", "in": "querystring", "content": {FORM: {"schema": {"type": "object"}}}}
    api = Api("/a", declared, client={"params": {"key": "k"}})
    assert api.target(q={"a": [1, 2], "b": "&"}) == "/a?a=1&a=2&b=%26&key=k"
    assert "cannot set 'key'" in api.refusal(q={"key": "mine"})


def test_field_case_15_the_path_and_the_body_each_get_their_code():
    schema = {"properties": {"code": STRING}}
    api = Api("/rooms/{code}", parameter("code", "path"), **body("application/json", schema))
    request = api.request(code="A1", body_code="B2")
    assert (request.url.path, json.loads(request.content)) == ("/v1/rooms/A1", {"code": "B2"})


def test_json_bodies():
    schema = {"properties": {"a": STRING, "b": {**STRING, "nullable": True}}}
    api = Api(**body("application/json", schema, required=True))
    assert api.request(a=None, b=None).content == b'{"b":null}'
    assert api.request().content == b"{}"
    assert Api(**body("application/json", schema)).request().content == b""
    request = Api(**body("application/json-patch+json", {"type": "array"})).request(body=[{}])
    assert request.headers["content-type"] == "application/json-patch+json"
    assert request.content == b"[{}]"


def test_a_body_of_another_type_is_a_string():
    api = Api(**body("application/xml", {"type": "object"}))
    assert api.request(body="<a>é</a>").content.decode() == "<a>é</a>"
    assert "must be a string" in api.refusal(body={"a": 1})


def test_a_form():
    schema = {"properties": {name: {} for name in ("text", "many", "plain", "deep", "flat")}}
    encoding = {"deep": {"style": "deepObject", "explode": True}, "flat": {"explode": True}}
    request = Api(**body(FORM, schema, encoding=encoding)).request(
        text="a&b=+", many=[1, True], plain={"k": 1}, deep=[{"k": {"l": 2}}], flat={"m": 3}
    )
    assert request.headers["content-type"] == FORM
    assert parse_qsl(request.content.decode()) == [
        ("text", "a&b=+"),
        ("many", "1"),
        ("many", "true"),
        ("plain", '{"k":1}'),
        ("deep[0][k][l]", "2"),
        ("m", "3"),
    ]


def test_multipart_sends_a_files_text_and_never_reads_a_path():
    schema = {"properties": {"about": {}, "tags": {}, "file": {**STRING, "format": "binary"}}}
    api = Api(
        **body("multipart/form-data", schema, encoding={"file": {"contentType": "text/csv"}}),
        client={"headers": {"Content-Type": "application/json"}},
    )
    request = api.request(about={"k": 1}, tags=["a", "b"], file=__file__)
    head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
    assert [
        (part.get_param("name", header="content-disposition"), part["content-type"], part._payload)
        for part in message_from_bytes(head + request.content).get_payload()
    ] == [
        ("about", "application/json", '{"k":1}'),
        ("tags", None, "a"),
        ("tags", None, "b"),
        ("file", "text/csv", __file__),
    ]


@pytest.mark.parametrize("value", ["", ".", "..", "/", "../admin", "a/../b", "a\\..\\b", [], "a/."])
def test_a_path_value_that_would_move_is_refused(value):
    assert "cannot be empty" in Api("/a/{id}/b", parameter("id", "path")).refusal(id=value)


def test_a_slash_is_escaped_and_may_not_spell_another_operation():
    api = Api("/a/{id}", parameter("id", "path"), paths={"/a/{id}/keys": {"post": {}}})
    assert api.target(id="docs/x.md") == "/a/docs%2Fx.md"
    assert api.target(id="https://b.test/?q#f") == "/a/https%3A%2F%2Fb.test%2F%3Fq%23f"
    assert api.target(id="%2e%2e") == "/a/%252e%252e"
    assert "/a/{id}/keys" in api.refusal(id="7/keys")


def test_reserved_characters_in_a_path_do_not_hide_a_dot_segment():
    api = Api("/a/{id}", parameter("id", "path", allowReserved=True))
    assert api.target(id="a:b/c?") == "/a/a:b%2Fc%3F"
    assert "segment" in api.refusal(id="%2e%2E")


@pytest.mark.parametrize("path", ["//other.test/a", "https://other.test/a", "@other.test/a"])
def test_a_description_cannot_choose_the_host(path):
    request = Api(path, servers=[{"url": "https://other.test"}]).request()
    assert (request.url.host, request.url.path[:4]) == ("api.test", "/v1/")


def test_any_text_arrives_as_itself_or_is_refused():
    places = {"p": "path", "q": "query", "h": "header", "c": "cookie"}
    api = Api("/a/{p}/b", *(parameter(name, place, STRING) for name, place in places.items()))
    runner, plain = api.runner(), dict.fromkeys(places, "x")
    names = list(api.request(**plain).headers)

    @settings(derandomize=True, database=None, deadline=None, max_examples=300)
    @given(st.sampled_from(sorted(places)), st.text("./\\?#&=%;:@ +\r\n\0{}2eé", max_size=6))
    def check(name, text):
        api.sent.clear()
        values = plain | {name: text}
        if runner.run(values).is_error:
            assert name in "ph"
            assert not api.sent
            return
        url, headers = api.sent[0].url, api.sent[0].headers
        steps = url.raw_path.decode().partition("?")[0].split("/")
        assert (url.host, [*map(unquote, steps)]) == ("api.test", ["", "v1", "a", values["p"], "b"])
        assert url.params.multi_items() == [("q", values["q"])]
        assert (list(headers), headers["h"]) == (names, values["h"].strip(" "))
        assert headers["h"].isprintable()
        assert [*map(unquote, headers["cookie"].split("; "))] == [f"c={values['c']}"]

    check()


@pytest.mark.filterwarnings("ignore:These operations will fail")
def test_what_the_client_sets_is_not_offered_and_cannot_be_overridden():
    owned = ("Host", "Authorization", "X-HTTP-Method-Override", "X-Tenant")
    api = Api(
        "/a",
        *(parameter(name, "header", required=True) for name in owned),
        parameter("version", "query", required=True),
        parameter("sid", "cookie"),
        parameter("theme", "cookie"),
        client={"headers": {"x-tenant": "t"}, "params": {"version": "2"}, "cookies": {"sid": "s"}},
    )
    assert api.runner().parameters == {"type": "object", "properties": {"theme": {}}}
    for name in (*owned, "version", "sid"):
        assert "there is no argument" in api.refusal(**{name: "mine"})
    request = api.request(theme="dark")
    assert (request.headers["x-tenant"], request.url.query) == ("t", b"version=2")
    assert request.headers["cookie"] == "sid=s; theme=dark"


def test_an_objects_keys_cannot_stand_in_for_other_parameters():
    declared = parameter("filter", "query", {"type": "object"}), parameter("q", "query", STRING)
    api = Api("/a", *declared, client={"params": {"key": "k"}})
    assert "cannot set 'key'" in api.refusal(filter={"key": "mine"})
    assert "cannot set 'q'" in api.refusal(filter={"q": "x"})
    assert "q must be string" in api.refusal(q={"admin": True})


def test_a_slip_is_named_so_that_the_model_can_mend_it():
    api = Api(
        "/a/{index}", parameter("index", "path", {"type": "integer"}), parameter("q", "query")
    )
    text = api.refusal(idnex=1)
    assert "Did you mean 'index'?" in text
    assert "missing: index" in text
    assert "missing: index" in api.refusal(index=None)
    assert "must be integer" in api.refusal(index="comments")
    assert api.target(index="7") == "/a/7"
    assert "too long" in api.refusal(index=1, q="x" * 100_000)
    for value in (float("nan"), "\ud800", object()):
        assert "not plain JSON" in api.refusal(index=1, q=value)


def test_a_value_cannot_reach_a_more_specific_operation():
    name = parameter("name", "path")
    paths = {
        "/users/me": {"post": {"operationId": "own"}},
        "/users/all": {"get": {"operationId": "everyone"}},
        "/{kind}/{name}": {"post": {"operationId": "anything"}},
    }
    api = Api("/users/{name}", name, paths=paths)
    assert "/users/me" in api.refusal(name="me")
    assert ". or .. segment" in api.refusal(name="..;x")
    assert api.target(name="all") == "/users/all"


def test_an_objects_key_cannot_override_the_method():
    api = Api("/a", parameter("filter", "query", {"type": "object"}))
    assert "_method" in api.refusal(filter={"_method": "DELETE"})
    assert Api("/a", parameter("_method", "query")).target(_method="x") == "/a?_method=x"
