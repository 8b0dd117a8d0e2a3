"""Every provider takes the schemas, and what a model writes for them arrives as the API means."""

import json

import httpx
import provider_rules
import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool
from mock_api import BASE, Api, body, parameter

from benchmarks.calls import real_apis
from graphify_integrations import ToolGraph, langchain, llama_index

JSON = "application/json"
STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}


def fields(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def posting(*required, **properties):
    return Api(**body(JSON, fields(*required, **properties)))


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def broken_rules(graph, client, **options):
    for strict in (False, True):
        rules = provider_rules.openai_strict if strict else provider_rules.gemini
        tools = (a.openapi_tools(graph, client, strict=strict, **options) for a in ADAPTERS)
        pairs = list(zip(*tools, strict=True))
        assert len(pairs) == len(graph.tools)
        for ours, theirs in pairs:
            function = convert_to_openai_tool(ours)["function"]
            # LlamaIndex keeps only these keys, and closes the object itself in strict mode.
            shown = theirs.metadata.to_openai_tool()["function"]["parameters"]
            assert shown == {k: v for k, v in ours.args_schema.items() if k in shown}
            assert function["parameters"] == ours.args_schema
            for rule in (*provider_rules.anthropic(function), *rules(function)):
                yield function["name"], strict, rule


ADAPTERS = (langchain, llama_index)


@pytest.mark.slow
def test_every_real_operation_meets_every_providers_rules(shared):
    client, count = httpx.Client(base_url=BASE), 0
    for path in real_apis(shared).values():
        graph = ToolGraph.from_url(path)
        servers = {url for tool in graph.tools.values() for url in tool.metadata.openapi.servers}
        options = {"clients": dict.fromkeys(servers, client), "auth": lambda _: None}
        assert list(broken_rules(graph, client, **options)) == []
        count += len(graph.tools)
    assert count > 2800


def nested(levels):
    return fields(inner=nested(levels - 1)) if levels else STRING


@pytest.mark.parametrize(
    "schema",
    [
        {"type": ["integer", "null"]},
        {"type": ["integer", "string", "null"]},
        {"anyOf": [{"type": ["number", "null"]}, {"type": "array", "items": INTEGER}]},
        {"type": "string", "enum": ["", "a"]},
        {"enum": [""]},
        {"enum": ["a", 1, None]},
        {"type": "integer", "enum": [1, 5]},
        {"const": True},
        {"type": "object"},
        {"type": "object", "additionalProperties": False},
        {"type": "object", "additionalProperties": INTEGER, "nullable": True},
        {"type": "array", "items": {"oneOf": [INTEGER, fields(a=STRING)]}, "nullable": True},
        {"type": "array", "items": {"type": "array", "items": {"type": ["object", "null"]}}},
        {"type": "array"},
        {**fields("a", "ghost", a=STRING), "oneOf": [fields(b=INTEGER), {"required": ["a"]}]},
        {"type": "string", "format": "int-or-string", "pattern": "(?=a)", "default": "a"},
        {"type": "string", "enum": [f"z{n}" for n in range(1200)]},
        {},
        nested(14),
    ],
    ids=lambda schema: json.dumps(schema)[:50],
)
def test_an_awkward_schema_meets_the_rules_at_any_depth(schema):
    api = posting(top=schema, inside=fields(deep=fields(it=schema), many={"items": schema}))
    assert list(broken_rules(api.graph, api.client)) == []


def test_what_a_provider_refuses_is_said_in_words_and_can_be_sent():
    api = posting(level={"enum": [1, 5]}, tax={"anyOf": [INTEGER, {"enum": [""]}]})
    assert api.fields() == {
        "level": {"type": "integer", "minimum": 1, "maximum": 5, "description": "One of: 1, 5"},
        "tax": {"type": "integer", "description": 'May be ""'},
    }
    assert api.json(level=5, tax="") == {"level": 5, "tax": ""}


def test_strict_null_leaves_a_field_out_even_where_null_would_clear_it():
    note = {"type": ["string", "null"]}
    schema = fields("id", id=note, note=note, address=fields(city=STRING, floor=note))
    api = Api("/a", parameter("q", "query", STRING), **body(JSON, schema)).using(strict=True)
    empty = dict.fromkeys(api.fields())
    assert api.json(**empty) == {"id": None}
    assert api.target(**empty) == "/a"
    address = {"city": "Oslo", "floor": None}
    assert api.json(**empty | {"address": address})["address"] == {"city": "Oslo"}
    assert api.json(**empty | {"null_fields": ["note"]}) == {"id": None, "note": None}
    assert "takes only note" in api.refusal(id="1", null_fields=["q"])


def test_strict_free_form_values_are_json_text():
    labels = {**fields(name=STRING), "additionalProperties": INTEGER}
    api = posting(meta={"type": "object"}, anything={}, labels=labels, deep=nested(12))
    api.using(strict=True)
    assert api.fields()["meta"]["anyOf"][0]["type"] == "string"
    sent = api.json(
        meta='{"a": null}', anything="[1]", labels={"name": "n", "additional_properties": '{"x":1}'}
    )
    assert sent == {"meta": {"a": None}, "anything": [1], "labels": {"name": "n", "x": 1}}
    assert api.json(anything="7") == {"anything": "7"}
    assert "meta is not valid JSON" in api.refusal(meta="{a: 1}")


def test_an_object_past_the_size_budget_keeps_its_required_fields():
    many = {f"field_{number}": {**STRING, "description": "x" * 100} for number in range(80)}
    api = posting(order=fields("total", total=fields("cents", cents=INTEGER), **many))
    shown = api.fields()["order"]
    assert list(shown["properties"]) == ["total", "additional_properties"]
    assert shown["properties"]["total"]["required"] == ["cents"]
    order = {"total": {"cents": 5}, "additional_properties": '{"field_1": "a"}'}
    assert api.json(order=order) == {"order": {"total": {"cents": 5}, "field_1": "a"}}


def test_a_union_is_read_by_the_branch_that_fits_at_every_depth():
    first, second = fields(how=fields(a=STRING)), fields(how=fields(b=INTEGER, c=STRING))
    api = posting(it={"oneOf": [first, second]}).using(strict=True)
    assert api.json(it={"how": {"b": "1", "c": None}}) == {"it": {"how": {"b": 1}}}


PETS = {
    "Pet": {
        **fields("kind", kind=STRING, name=STRING),
        "discriminator": {"propertyName": "kind", "mapping": {"dog": ref("Dog")["$ref"]}},
    },
    "Dog": {"allOf": [ref("Pet"), fields("bark", bark=INTEGER)]},
    "Cat": {"allOf": [ref("Pet"), fields(lives=INTEGER, friend=ref("Pet"))]},
}


def with_pets(schema):
    return Api(**body(JSON, schema), top={"components": {"schemas": PETS}})


def test_field_case_23_a_discriminators_subtypes_bring_their_fields():
    api = with_pets(ref("Pet"))
    assert list(api.fields()) == ["kind", "name", "bark", "lives", "friend"]
    assert api.fields()["kind"]["enum"] == ["dog", "Cat"]
    assert api.runner().parameters["required"] == ["kind"]
    assert api.json(kind="dog", bark=3) == {"kind": "dog", "bark": 3}
    assert list(with_pets(ref("Dog")).fields()) == ["kind", "name", "bark"]


def test_field_case_23_a_nested_discriminator_is_a_union():
    api = with_pets(fields(pet={"description": "The pet", "allOf": [ref("Pet")]}))
    dog, cat = (each["properties"] for each in api.fields()["pet"]["anyOf"])
    assert (list(dog), dog["kind"]["enum"]) == (["kind", "name", "bark"], ["dog"])
    assert "lives" in cat
    assert list(broken_rules(api.graph, api.client)) == []
    pet = {"kind": "Cat", "name": None, "lives": 9.0, "friend": None}
    assert api.using(strict=True).request(pet=pet).content == b'{"pet":{"kind":"Cat","lives":9}}'


def test_field_case_23_swagger_names_subtypes_by_inheritance():
    pet = {**fields(kind=STRING), "discriminator": "kind"}
    dog = {"allOf": [{"$ref": "#/definitions/Pet"}, fields(bark=INTEGER)]}
    declared = {"name": "pet", "in": "body", "schema": {"$ref": "#/definitions/Pet"}}
    api = Api("/a", declared, top={"swagger": "2.0", "definitions": {"Pet": pet, "Dog": dog}})
    assert api.json(bark=1) == {"kind": "Dog", "bark": 1}


def test_field_case_23_properties_beside_one_of_keep_every_branch():
    card = fields("by", "to", by={"const": "card"}, to=INTEGER, cvc=STRING)
    bank = fields("by", "to", by={"enum": ["bank"]}, to=STRING)
    schema = {**fields(amount=INTEGER), "oneOf": [card, bank]}
    for shown in (
        Api(**body(JSON, schema)).runner().parameters,
        posting(payment=schema).fields()["payment"],
    ):
        assert list(shown["properties"]) == ["amount", "by", "to", "cvc"]
        assert shown["properties"]["by"] == {"type": "string", "enum": ["card", "bank"]}
        assert shown["properties"]["to"] == {"anyOf": [INTEGER, STRING]}
        assert shown["required"] == ["by", "to"]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    "opening",
    [{"additionalProperties": each} for each in (True, {}, INTEGER)]
    + [{"patternProperties": {"^x": {}}}],
)
def test_field_case_23_an_open_body_takes_further_fields(opening, strict):
    api = Api("/a", parameter("q", "query"), **body(JSON, fields(name=STRING) | opening))
    api.using(strict=strict)
    assert "additional_properties" in api.fields()
    assert api.json(name="n", x=1, additional_properties='{"y": 2}') == {
        "name": "n",
        "x": 1,
        "y": 2,
    }
    assert "no argument 'x'" in posting(name=STRING).refusal(x=1)


def test_field_case_27_json_text_is_decoded_where_the_schema_wants_no_text():
    deep = parameter("filter", "query", {"type": "object"}, style="deepObject")
    assert Api("/a", deep).target(filter='{"a": 1}') == "/a?filter%5Ba%5D=1"
    assert "must be object" in Api("/a", deep).refusal(filter="a=1")
    api = posting(tags={"items": fields(n=INTEGER)}, on={"type": "boolean"}, text=STRING, id=STRING)
    assert api.request(
        tags='[{"n": "7"}, "{\\"n\\": 8.0}"]', on="true", text="{}", id=7
    ).content == (b'{"tags":[{"n":7},{"n":8}],"on":true,"text":"{}","id":"7"}')


def test_field_case_27_a_required_value_that_is_implied_is_filled_in():
    version = parameter("v", "query", {"default": 2}, required=True)
    inner = fields("kind", kind={"const": "x"}, n={"default": 1})
    schema = fields("type", type={"enum": ["file"]}, inner=inner, size={"default": 9})
    api = Api("/a", version, **body(JSON, schema))
    assert api.json(inner={}) == {"type": "file", "inner": {"kind": "x"}}
    assert (api.target(), api.target(v=None), api.target(v=3)) == ("/a?v=2", "/a?v=2", "/a?v=3")


@pytest.mark.parametrize(
    "schema",
    [
        {**STRING, "x-nullable": True},
        {"allOf": [STRING], "nullable": True},
        {"oneOf": [STRING, INTEGER], "nullable": True},
    ],
)
def test_field_case_27_null_is_sent_where_it_is_allowed(schema):
    api = posting(a=schema, b=STRING, inner=fields(a=schema, b=STRING))
    assert api.json(a=None, b=None, inner={"a": None, "b": None}) == {
        "a": None,
        "inner": {"a": None},
    }


@pytest.mark.parametrize(
    "declared",
    [
        parameter("since", "query", STRING, example="2024-W05"),
        parameter("since", "query", STRING, examples={"week": {"value": "2024-W05"}}),
        parameter("since", "query", {**STRING, "example": "2024-W05"}),
        parameter("since", "query", {**STRING, "examples": ["x" * 500, "2024-W05"]}),
        {"name": "since", "in": "query", "type": "string", "x-example": "2024-W05"},
    ],
)
@pytest.mark.parametrize("strict", [False, True])
def test_field_case_28_a_short_example_is_kept(declared, strict):
    shown = Api("/a", declared).using(strict=strict).fields()["since"]
    assert shown["description"] == 'Example: "2024-W05"'
