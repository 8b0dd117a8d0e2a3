"""What reaches instrumentation, the real OpenTelemetry SDK and the real LangSmith client."""

import json
import os
import subprocess
import sys

import pytest
from langsmith import trace
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.instrumentation import get_dispatcher
from llama_index.core.instrumentation.event_handlers import BaseEventHandler
from llama_index.observability.otel import LlamaIndexOpenTelemetry
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from scripted_llama_index import calls, make_tool, make_tools, outputs, scripted

import graphify_integrations.llama_index as adapter
from graphify_integrations.llama_index import (
    GraphifyObjectRetriever,
    ToolSelectionEvent,
    ToolSelectorCallback,
)

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

OURS = ("select_tools", "tool_call_verdict")


@pytest.fixture
def dispatcher(monkeypatch):
    root = get_dispatcher()
    monkeypatch.setattr(root, "event_handlers", list(root.event_handlers))
    monkeypatch.setattr(root, "span_handlers", list(root.span_handlers))
    return root


async def run_with_secrets(**options):
    def cancel(card: str, key: str):
        return "sekritresult"

    tool = make_tool("cancel_order", "Cancel.", cancel, partial_params={"key": "sekritmetadata"})
    retriever = GraphifyObjectRetriever.from_tools([tool, *make_tools()[1:]], **options)
    llm, _ = scripted(calls("cancel_order", card="sekritargument"))
    agent = FunctionAgent(llm=llm, tool_retriever=retriever)
    assert outputs(await agent.run("sekritrequest: cancel order 7")) == ["sekritresult"]


def test_the_public_names():
    assert adapter.__all__ == [
        "GraphifyObjectRetriever",
        "ToolSelectionEvent",
        "ToolSelectorCallback",
        "mcp_tools",
        "openapi_tools",
        "trace_to_langsmith",
    ]


async def test_records_go_out_as_events(dispatcher):
    events, records = [], []

    class Keep(BaseEventHandler):
        def handle(self, event, **kwargs):
            events.append(event)

    dispatcher.add_event_handler(Keep())
    dispatcher.add_event_handler(ToolSelectorCallback(records.append))
    await run_with_secrets()
    ours = [event for event in events if isinstance(event, ToolSelectionEvent)]
    assert [event.record for event in ours] == records
    assert [record["event"] for record in records] == ["selection", "call"]
    assert "sekrit" not in str([(event.model_dump(), vars(event)) for event in ours])


async def test_records_reach_opentelemetry(dispatcher):
    exporter = InMemorySpanExporter()
    LlamaIndexOpenTelemetry(span_exporter=exporter, span_processor="simple").start_registering()
    await run_with_secrets()
    spans = exporter.get_finished_spans()
    selection, verdict = (span for span in spans if span.name in OURS)
    assert selection.attributes["graphify_selected_target"] == "cancel_order"
    assert selection.attributes["gen_ai.operation.name"] == "retrieval"
    assert verdict.attributes["graphify_success"] is True
    assert selection.parent.span_id in {span.context.span_id for span in spans}
    [event] = selection.events
    row = json.loads(event.attributes["record.results"])[0]
    assert sum(row["score_breakdown"].values()) == pytest.approx(row["score"])
    assert "sekrit" not in selection.to_json() + verdict.to_json()
    assert any("sekritrequest" in span.to_json() for span in spans), (
        "LlamaIndex's own spans hold it"
    )


async def test_without_the_bridge_records_get_spans_of_their_own(monkeypatch):
    exporter, provider, records = InMemorySpanExporter(), TracerProvider(), []
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    # The global provider can be set only once in a process.
    monkeypatch.setattr("opentelemetry.trace.get_tracer_provider", lambda: provider)
    with provider.get_tracer("application").start_as_current_span("request"):
        await run_with_secrets(k=3, callback=ToolSelectorCallback(records.append))
    selection, verdict, request = exporter.get_finished_spans()
    assert ((selection.name, verdict.name), dict(request.attributes)) == (OURS, {})
    assert selection.parent.span_id == verdict.parent.span_id == request.context.span_id
    assert selection.attributes["gen_ai.operation.name"] == "retrieval"
    assert selection.attributes["gen_ai.retrieval.top_k"] == 3
    best = json.loads(selection.attributes["gen_ai.retrieval.documents"])[0]
    assert best == {"id": "cancel_order", "score": records[0]["results"][0]["score"]}
    assert json.loads(selection.events[0].attributes["record"]) == records[0]
    assert verdict.attributes["graphify_success"] is True
    assert "gen_ai.operation.name" not in verdict.attributes
    assert "sekrit" not in selection.to_json() + verdict.to_json()


async def test_records_reach_langsmith(langsmith):
    records = []
    with langsmith.tracing(), trace("agent"):
        await run_with_secrets(callback=ToolSelectorCallback(records.append))
    root, *ours = langsmith.runs()
    assert tuple(run["name"] for run in ours) == OURS
    assert {run["parent_run_id"] for run in ours} == {root["id"]}
    assert [run["extra"]["metadata"]["graphify"] for run in ours] == records
    assert not any(b"sekrit" in body for _, body in langsmith.parts)


async def test_a_failing_sink_never_fails_the_agent(caplog):
    await run_with_secrets(callback=ToolSelectorCallback(lambda record: 1 / 0))
    assert "The sink failed" in caplog.text


def test_a_callback_given_both_ways_hears_once(monkeypatch):
    records = []
    callback = ToolSelectorCallback(records.append)
    monkeypatch.setattr(get_dispatcher(), "event_handlers", [callback])
    GraphifyObjectRetriever(make_tools(), callback=callback).retrieve("add a note")
    assert len(records) == 1


ALONE = """
from graphify_integrations.llama_index import GraphifyObjectRetriever
def add_note(): ...
GraphifyObjectRetriever([add_note]).retrieve("add a note")
"""


@pytest.mark.slow
def test_a_program_that_never_imports_langsmith_is_traced(langsmith):
    settings = {
        "LANGSMITH_ENDPOINT": f"http://127.0.0.1:{langsmith.server_port}",
        "LANGSMITH_API_KEY": "stand-in",
        "LANGSMITH_TRACING": "true",
    }
    subprocess.run([sys.executable, "-c", ALONE], env=os.environ | settings, check=True)
    assert [run["name"] for run in langsmith.runs()] == ["select_tools"]
