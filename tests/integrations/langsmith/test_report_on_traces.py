"""`eval --langsmith`, on what real agents posted to a stand-in."""

import json
import shlex
from functools import partial

import pytest
from langsmith import Client
from stand_in_langsmith import KEY, PROJECT
from test_whole_traces import SCRIPT, catalog, middleware, runnable, totals

from graphify_integrations.cli import main

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("agent", [middleware, runnable])
def test_the_report_on_a_default_agent_agrees_with_its_trace(
    langsmith, agent, monkeypatch, tmp_path, capsys
):
    tools, source = catalog(), tmp_path / "tools.json"
    tools.graph.save(source)
    with langsmith.tracing():
        agent(tools, SCRIPT)
    [live] = [totals(run) for run in langsmith.runs() if not run.get("parent_run_id")]
    monkeypatch.setattr("langsmith.Client", partial(Client, api_url=langsmith.url, api_key=KEY))
    given = ["--source", str(source), "--langsmith", PROJECT]

    assert main(["eval", *given, "--json"]) == 0
    out = capsys.readouterr().out
    report = json.loads(out)
    assert report["as_traced"] == {"count": len(SCRIPT) + 1, "of": len(SCRIPT) + 1}
    assert (len(report["missed_tools"]), report["searches"]) == (live["misses"], live["searches"])
    first = report["misses"][0]
    assert (first["tool"], first["searched_for"]) == (live["first_miss"], True)
    assert "sekritname" not in out
    assert "sekritquery" not in out

    assert main([*shlex.split(first["command"])[1:], "--json"]) == 0
    assert first["tool"] not in json.loads(capsys.readouterr().out)["step"]["offered"]
    assert main(["doctor", *given]) == 1
    assert "FAIL  offer_recall" in capsys.readouterr().out
