"""A program imports only the libraries that its work needs."""

import json
import subprocess
import sys

import pytest

import graphify_integrations
from graphify_integrations import _public


@pytest.fixture(scope="module")
def imported(commerce, tmp_path_factory):
    """Return the modules that a fresh process has after it opens a collection and searches."""
    path = tmp_path_factory.mktemp("start") / "collection.json"
    commerce.save(path)
    program = (
        "import json, sys\n"
        "from graphify_integrations import ToolGraph\n"
        "assert ToolGraph.load(sys.argv[1]).retrieve_with_scores('cancel order 7')\n"
        "print(json.dumps(list(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", program, path], capture_output=True, check=True)
    return set(json.loads(done.stdout))


@pytest.mark.parametrize(
    "module",
    [
        "click",
        "docstring_parser",
        "graphify_core.diagnostics",
        "graphify_core.evaluation",
        "graphify_core.executor",
        "graphify_core.feedback",
        "graphify_integrations.display",
        "httpx",
        "mcp",
        "rich",
        "sqlalchemy",
        "urllib.request",
    ],
)
def test_searching_a_saved_collection_does_not_import(imported, module):
    assert module not in imported


def test_type_checkers_see_the_same_names_as_programs():
    assert graphify_integrations.__all__ == _public.__all__
    for name in _public.__all__:
        assert getattr(graphify_integrations, name) is getattr(_public, name)
    assert set(_public.__all__) <= set(dir(graphify_integrations))
