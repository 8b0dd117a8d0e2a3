"""Damaged documents either load to sound tools or raise one of the library's own errors."""

import copy
import json
import re
from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from graphify_core.ingest.sources import catalog_from_document, catalog_from_tools, read_document
from graphify_core.model.errors import GraphifyError
from graphify_core.model.tool import Tool

pytestmark = pytest.mark.slow

SPEC = yaml.safe_load("""
openapi: 3.1.0
swagger: '2.0'
servers: [{url: '/{v}', variables: {v: {default: v1}}}]
paths:
  /a/{id}:
    parameters: [{name: id, in: path, schema: {type: string}}]
    additionalOperations: {COPY: {parameters: [{name: f, in: formData, type: array, items: {}}]}}
    put: {consumes: [text/json], parameters: [{name: b, in: body, schema: {type: array}}]}
    post:
      operationId: make
      tags: [shop]
      description: <p>Make</p>
      requestBody:
        content:
          multipart/form-data:
            schema: {$ref: '#/components/schemas/A'}
            encoding: {id: {style: form}}
      responses:
        '200':
          content: {application/json: {schema: {items: {$ref: '#/components/schemas/A'}}}}
          links: {l: {operationRef: '#/paths/~1a~1{id}/put', parameters: {id: 1}}}
components:
  securitySchemes: {key: {in: header, name: k}}
  schemas:
    A:
      required: [id]
      allOf: [{properties: {id: {type: string, enum: [a], minimum: 1}}}]
      properties: {a: {oneOf: [{$ref: '#/components/schemas/A'}]}}
""")
LIST = yaml.safe_load("""
tools:
- name: a
  title: A
  annotations: {server: s, readOnlyHint: true}
  depends_on: [b]
  inputSchema: {type: object, required: [x], properties: {x: {type: array, items: {enum: [1]}}}}
  outputSchema: {properties: {y: {$ref: '#'}}}
  metadata: {ai_metadata: {result_shape: list}, consumes: [{field_name: x}], deprecated: true}
- {function: {name: b, arguments: [{name: x, type: string, desc: X}]}}
""")
COLLECTION = yaml.safe_load("""
format_version: '1'
graph: {edges: [{source: a, target: b, relation: requires, evidence_sources: [manual]}]}
tools:
  b: {}
  a:
    parameters: [{name: x, type: string}]
    metadata:
      method: get
      path: /{x}
      ai_metadata: {canonical_action: read}
      openapi: {parameters: [{name: x, in: path}], request_body: {schema: {type: array}}}
""")
WORDS = st.sampled_from(
    ["$ref", "#", "#/paths", "#/components/schemas/A", "a", "id", "name", "type", "object", "array"]
) | st.sampled_from(
    ["items", "properties", "allOf", "anyOf", "required", "content", "schema", "in", "body", "{"]
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.floats() | WORDS | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def slots(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from slots(node[key])


def assert_sound(catalog):
    validator = pytest.importorskip("jsonschema").Draft202012Validator
    names = {tool.name for tool in catalog.tools}
    assert len(names) == len({tool.safe_name for tool in catalog.tools}) == len(catalog.tools)
    assert all({edge.source, edge.target} <= names for edge in catalog.edges)
    for tool in catalog.tools:
        assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", tool.safe_name)
        assert Tool.model_validate_json(tool.model_dump_json()) == tool
        validator.check_schema(tool.parameters)


@pytest.mark.parametrize("sample", [SPEC, LIST, COLLECTION], ids=["spec", "list", "collection"])
@seeded
@given(damage=st.lists(st.tuples(st.integers(0, 999), JUNK), min_size=1, max_size=3))
def test_damaged_data(sample, damage):
    data = copy.deepcopy(sample)
    for position, junk in damage:
        places = list(slots(data))
        node, key = places[position % len(places)]
        node[key] = copy.deepcopy(junk)
    before = repr(data)
    with suppress(GraphifyError):
        assert_sound(catalog_from_tools(data))
    assert repr(data) == before


@pytest.mark.parametrize("dump", [json.dumps, yaml.dump], ids=["json", "yaml"])
def test_damaged_bytes(tmp_path, dump):
    raw, path = dump(SPEC).encode(), tmp_path / "spec"
    marks = st.sampled_from([b"&a ", b"*a", b"!", b"<<: ", b"\n---\n", b"? ", b"[", b"\\ud800"])

    @seeded
    @given(st.integers(0, len(raw)), st.integers(0, 9), st.binary(max_size=3) | marks)
    def check(start, length, junk):
        path.write_bytes(raw[:start] + junk + raw[start + length :])
        with suppress(GraphifyError):
            assert_sound(catalog_from_document(read_document(path)))

    check()
