"""The tenants benchmark runs, and counts the tools that reach the wrong tenant."""

import json

import pytest

from benchmarks import tenants
from benchmarks.suites import find_suites

pytestmark = pytest.mark.slow


def test_no_tenant_is_offered_anothers_tool(tmp_path):
    tools = [{"name": f"get_{thing}", "description": thing} for thing in ("order", "stock", "note")]
    (tmp_path / "tools.json").write_text(json.dumps(tools))
    rows = [{"query": each["name"], "relevant": [each["name"]]} for each in tools]
    (tmp_path / "queries.jsonl").write_text("\n".join(map(json.dumps, rows)))
    figures = tenants.measure_tenants(find_suites(tmp_path), "middleware", 4, 12, 5, 1)
    assert figures.pop("tools_of_other_tenants_offered") == 0
    assert list(figures) == ["first_visit", "second_visit", "third_visit"]
