"""The benchmark's recorded workflows still fit the prompts that `enrich` makes."""

import pytest

from benchmarks.recorded import recorded_workflows
from benchmarks.suites import DEFAULT_FOLDER
from graphify_integrations import ToolGraph

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("name", "count"), [("complexmcp", 170), ("livemcpbench_runs", 252)])
def test_the_recordings_replay(name, count, shared):
    graph = ToolGraph.from_url(DEFAULT_FOLDER.parent / "runs" / name / "tools.json")
    assert [each.generated for each in recorded_workflows(name, graph)] == [True] * count
