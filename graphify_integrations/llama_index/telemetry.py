"""Records on OpenTelemetry spans of our own, if the application has OpenTelemetry."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from graphify_core.session.calls import FinishedCall
from graphify_core.session.record import Record, flat_keys
from graphify_core.session.selection import Selection

_has_otel = find_spec("opentelemetry") and find_spec("opentelemetry.trace")
_otel = import_module("opentelemetry.trace") if _has_otel else None

# The span that was current before LlamaIndex's span began, and what is being recorded.
_outside: ContextVar[tuple[Any, Selection | FinishedCall]] = ContextVar("graphify_outside")


@contextmanager
def recording(source: Selection | FinishedCall) -> Iterator[None]:
    """Enclose a LlamaIndex span inside which `write_span` is called."""
    token = _outside.set((_otel.get_current_span() if _otel else None, source))
    try:
        yield
    finally:
        _outside.reset(token)


def write_span(name: str, record: Record) -> None:
    """Describe the span that a bridge has made of LlamaIndex's, or else make one."""
    if _otel is None:
        return
    (outer, source), current = _outside.get(), _otel.get_current_span()
    attributes: dict[str, Any] = flat_keys(record)
    if isinstance(source, Selection):
        attributes |= _retrieval_attributes(record, source.request.top_k)
    if current is not outer:
        current.set_attributes(attributes)
        return
    span = _otel.get_tracer("graphify_integrations").start_span(name, attributes=attributes)
    if span.is_recording():
        span.add_event("ToolSelectionEvent", {"record": json.dumps(record)})
    span.end()


def _retrieval_attributes(record: Record, top_k: int) -> dict[str, Any]:
    """Follow OpenTelemetry's conventions for a retrieval span, but leave out the query's text."""
    documents = [{"id": row["name"], "score": row["score"]} for row in record["results"]]
    return {
        "gen_ai.operation.name": "retrieval",
        "gen_ai.retrieval.top_k": top_k,
        "gen_ai.retrieval.documents": json.dumps(documents),
    }
