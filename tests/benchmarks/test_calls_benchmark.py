"""A seeded sample of the real operations arrives as an independent validator expects."""

import httpx
import pytest

from benchmarks.calls import check_api, real_apis
from benchmarks.request_validator import RequestValidator


def test_every_operation_of_the_sample_catalog_is_valid(commerce, commerce_path):
    assert check_api(commerce_path) == (len(commerce.tools), [])


@pytest.mark.slow
def test_a_seeded_sample_of_the_real_apis_is_valid(shared):
    results = {name: check_api(path, sample=12) for name, path in real_apis(shared).items()}
    assert sum(count for count, _ in results.values()) >= 100
    failed = {(name, each.operation) for name, (_, found) in results.items() for each in found}
    assert failed == set()


@pytest.mark.parametrize(
    ("target", "form", "is_valid"),
    [
        ("/v1/a?n=1", "tags[0][size]=2", True),
        ("/v2/a?n=1", "tags[0][size]=2", False),
        ("/v1/a?n=x", "tags[0][size]=2", False),
        ("/v1/a", "tags[0][size]=2", False),
        ("/v1/a?n=1", "tags[0][size]=big", False),
        ("/v1/a?n=1", "tags[size]=2", False),
    ],
)
def test_the_validator_refuses_a_wrong_request(tmp_path, target, form, is_valid):
    (tmp_path / "api.yaml").write_text("""
openapi: 3.0.3
servers: [{url: /v1}]
paths:
  /a:
    post:
      parameters: [{name: n, in: query, required: true, schema: {type: integer}}]
      requestBody:
        content:
          application/x-www-form-urlencoded:
            encoding: {tags: {style: deepObject}}
            schema:
              properties: {tags: {type: array, items: {properties: {size: {type: integer}}}}}
""")
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    request = httpx.Request("POST", f"https://api.test{target}", content=form, headers=headers)
    problems = RequestValidator(tmp_path / "api.yaml").problems("POST", "/a", request)
    assert (not problems) == is_valid
