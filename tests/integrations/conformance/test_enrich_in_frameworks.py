"""Enriching and using the result is one line in each framework, and one command."""

import json
import shlex
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import scripted_langchain
import scripted_llama_index
import yaml
from langchain_anthropic import ChatAnthropic
from langchain_core.callbacks import get_usage_metadata_callback
from llama_index.core.llms import CompletionResponse, MockLLM
from scripted_enrichment import Describer, answers, secret_word
from stand_in_provider import StandInProvider

from graphify_core.enrichment import asking
from graphify_integrations import ToolCatalog, enrich
from graphify_integrations.cli import main
from graphify_integrations.langchain import GraphifyRetriever
from graphify_integrations.llama_index import GraphifyObjectRetriever

CATALOG = {"stock.get": "Get the stock.", "list_orders": "List orders."}
ENRICH = "enrich -s tools.json -o out.yaml --model openai:stand-in --no-workflows"


def describe(request):
    return json.dumps(answers(request.messages[0]["content"]))


def test_langchain_tools_and_a_real_chat_model(tmp_path):
    tools = [scripted_langchain.make_tool(*each) for each in CATALOG.items()]
    with StandInProvider(describe) as provider, get_usage_metadata_callback() as usage:
        model = ChatAnthropic(model="stand-in", base_url=provider.url, api_key="stand-in")
        retriever = GraphifyRetriever.from_tools(
            tools, overlay=enrich(tools, model, tmp_path / "o")
        )
    assert retriever.invoke(secret_word("stock.get"))[0].metadata["name"] == "stock.get"
    assert list(usage.usage_metadata) == ["stand-in"]


class DescribingLLM(MockLLM):
    def complete(self, prompt, formatted=False, **_):
        return CompletionResponse(text=Describer()(prompt))


def test_llama_index_tools_and_llm(tmp_path):
    tools, llm = scripted_llama_index.make_tools(CATALOG), DescribingLLM()
    retriever = GraphifyObjectRetriever.from_tools(
        tools, overlay=enrich(tools, llm, tmp_path / "o")
    )
    assert retriever.retrieve(secret_word("list_orders"))[0].metadata.name == "list_orders"


def test_adapters_that_were_made_earlier_use_a_catalogs_enrichment(tmp_path):
    catalog = ToolCatalog(scripted_llama_index.make_tools(CATALOG))
    first, second = GraphifyRetriever.from_tools(catalog), GraphifyObjectRetriever(catalog)
    word = secret_word("list_orders")
    assert first.invoke(word) == []
    enrich(catalog, Describer(), tmp_path / "o")
    assert first.invoke(word)[0].metadata["name"] == "list_orders"
    assert second.retrieve(word)[0].metadata.name == "list_orders"


def test_plain_functions(tmp_path):
    def cancel_order(order_id: str):
        """Cancel an order."""

    overlay = enrich(iter([cancel_order]), Describer(), tmp_path / "o")
    retriever = GraphifyRetriever.from_tools([cancel_order], overlay=overlay)
    assert retriever.invoke(secret_word("cancel_order"))


@pytest.fixture
def provider(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(asking, "_FIRST_WAIT_SECONDS", 0)
    Path("tools.json").write_text(json.dumps([{"name": f"tool_{n:02}"} for n in range(30)]))
    with StandInProvider() as server:
        for name in ("OPENAI_BASE_URL", "OPENAI_API_BASE"):
            monkeypatch.setenv(name, server.url + "/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "stand-in")
        yield server


@pytest.fixture
def run(provider, capsys):
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


def test_the_command_through_a_real_client(run, provider):
    status, out, _ = run("enrich -s tools.json -o out.yaml --dry-run --no-workflows")
    assert (status, Path("out.yaml").exists()) == (0, False)
    assert "30 tools in 2 calls" in out and "2,700 output tokens" in out
    provider.replies += ["Sorry, no.", *[describe] * 5]
    status, out, err = run(f"{ENRICH} --language en,es --draft-requests drafts.jsonl")
    assert (status, provider.refusals) == (0, [])
    assert "30 tools done in 6 calls" in out and "30 tools: 30 done" in err
    assert "Nothing has changed" in run(f"{ENRICH} --overlay out.yaml")[1]
    assert "tool_07" in run(f"search {secret_word('tool_07')} -s tools.json --overlay out.yaml")[1]
    assert "model-labelled" in run("eval -s tools.json --overlay out.yaml -q drafts.jsonl")[1]


def test_the_command_names_each_tool_that_failed(run, provider):
    provider.replies += [describe, *[401] * 10]
    status, out, err = run(f"{ENRICH} --concurrency 1")
    assert (status, "20 tools done" in out) == (1, True)
    assert "tool_28, tool_29: the call failed with" in err and "401" in err
    provider.replies[:] = [describe]
    report = json.loads(run(f"{ENRICH} --json")[1])
    assert (len(report["asked"]), report["failed"], report["calls"]) == (10, {}, 1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("enrich -s tools.json -o out.yaml", "Give --model"),
        ("enrich -s tools.json -o out.yaml --model nobody:knows", "Cannot use the model"),
        (f"{ENRICH} -o tools.json", "also an input"),
    ],
)
def test_the_command_refuses_bad_input(line, message, run, provider):
    status, _, err = run(line)
    assert (status, message in err, provider.requests) == (2, True, [])


@pytest.mark.slow
def test_ctrl_c_keeps_finished_work_and_waits_for_no_call(provider):
    released = threading.Event()
    provider.replies += [describe, lambda request: released.wait(120) and 500]
    command = [sys.executable, "-m", "graphify_integrations", *ENRICH.split(), "--concurrency=1"]
    # A shell may start the tests with Ctrl-C ignored, which a child would inherit.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        signal.signal(signal.SIGINT, previous)
        try:
            assert any("20 done" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            released.set()
            process.kill()
    assert len(yaml.safe_load(Path("out.yaml").read_text())["tools"]) == 20
