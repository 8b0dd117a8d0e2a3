"""`$ref`s that go through an `$id` or an anchor."""

import json

import pytest

from graphify_core.ingest.sources import catalog_from_document, catalog_from_tools, read_document

COUNT = {"type": "integer"}
SITE = "https://schemas.example"
# Each is a `$ref`, and the definitions in which it leads to `COUNT`.
CASES = {
    "anchor": ("#count", {"A": {"$anchor": "count", **COUNT}}),
    "dynamic anchor": ("#count", {"A": {"$dynamicAnchor": "count", **COUNT}}),
    "draft 7 anchor": ("#count", {"A": {"$id": "#count", **COUNT}}),
    "id": (f"{SITE}/count", {"a/b%20~": {"$id": f"{SITE}/count#", **COUNT}}),
    "urn": ("urn:a:b#/$defs/N", {"A": {"$id": "urn:a:b", "$defs": {"N": COUNT}}}),
    "bare id": ("Count", {"A": {"$id": "Count", **COUNT}}),
    "relative to an id": (
        f"{SITE}/v1/a",
        {"A": {"$id": f"{SITE}/v1/a", "$ref": "../b"}, "B": {"$id": f"{SITE}/b", **COUNT}},
    ),
    "pointer inside an id": (
        f"{SITE}/a",
        {"A": {"$id": f"{SITE}/a", "$ref": "#/$defs/N", "$defs": {"N": COUNT}}, "N": {}},
    ),
    "one anchor in two ids": (
        f"{SITE}/b#n",
        {
            "A": {"$id": f"{SITE}/a", "$anchor": "n", "type": "string"},
            "B": {"$id": f"{SITE}/b", "$anchor": "n", **COUNT},
        },
    ),
    "id as a mere label": ("A", {"A": {"$id": "A", "$ref": "#/$defs/N"}, "N": COUNT}),
}
every_case = pytest.mark.parametrize(("ref", "definitions"), CASES.values(), ids=CASES)


def spec(ref, **more):
    parameter = {"name": "n", "in": "query", "schema": {"$ref": ref}}
    operation = {"operationId": "a", "parameters": [parameter]}
    return {"openapi": "3.1.0", "paths": {"/a": {"get": operation}}, **more}


def assert_counts(catalog):
    assert (catalog.tools[0].parameters["properties"], catalog.notices) == ({"n": COUNT}, ())


@every_case
def test_in_a_tool_s_schema(ref, definitions):
    schema = {"properties": {"n": {"$ref": ref}}, "$defs": definitions}
    before = repr(schema)
    assert_counts(catalog_from_tools([{"name": "a", "inputSchema": schema}]))
    assert repr(schema) == before


@every_case
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_in_a_description(write, ref, definitions, encoding):
    raw = json.dumps(spec(ref, **{"$defs": definitions})).encode(encoding)
    assert_counts(catalog_from_document(read_document(write("a.json", raw))))


@every_case
def test_in_a_file_that_a_description_refers_to(write, ref, definitions):
    write("part.json", {"$ref": ref, "$defs": definitions})
    assert_counts(catalog_from_document(read_document(write("a.json", spec("part.json")))))


def test_files_that_have_published_ids_still_find_each_other(write):
    write("first.json", {"$id": f"{SITE}/first.json", "$ref": "second.json#count"})
    definitions = {"A": {"$anchor": "count", **COUNT}}
    write("second.json", {"$id": f"{SITE}/second.json", "$defs": definitions})
    assert_counts(catalog_from_document(read_document(write("a.json", spec("first.json")))))


def test_an_unknown_anchor_is_reported():
    assert "#count" in catalog_from_tools(spec("#count")).notices[0].message


def test_another_file_may_name_an_id_of_the_description(write):
    write("part.json", {"$ref": f"{SITE}/count"})
    components = {"schemas": {"A": {"$id": f"{SITE}/count", **COUNT}}}
    path = write("a.json", spec("part.json", components=components))
    assert_counts(catalog_from_document(read_document(path)))
