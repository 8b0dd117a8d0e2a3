"""Where every selection and every finished tool call passes, whatever the framework."""

import inspect
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from graphify_core.feedback.outcome import Call
from graphify_core.feedback.store import FeedbackStore, enqueue
from graphify_core.graph import ToolGraph
from graphify_core.model.errors import ArgumentError
from graphify_core.model.tool import Tool
from graphify_core.session.recent import Recent
from graphify_core.session.record import Record, call_record, selection_record
from graphify_core.session.selection import Selection

Sink = Callable[[Record], object]

_CALLS_KEPT = 10_000

logger = logging.getLogger("graphify")


@dataclass(frozen=True, slots=True)
class FinishedCall:
    """A tool call that has ended. It holds the request, so only `record()` may leave the process.

    Attributes:
        selection: The selection that the call followed.
        tool: The tool that was called; `None` if the model made the name up.
        success: Whether it ran and reported no error.
        after_search: Whether the model was only offered the tool after it searched again.
        previous: The name of the last tool to succeed before the model asked for it.
    """

    selection: Selection = field(repr=False)
    tool: Tool | None
    success: bool
    after_search: bool = False
    previous: str | None = None

    @property
    def graph(self) -> ToolGraph:
        """The graph that was searched."""
        return self.selection.snapshot.graph

    @property
    def request(self) -> str:
        """The text that was searched for."""
        return self.selection.request

    def record(self) -> Record:
        """Return the call and its selection as plain JSON data."""
        return call_record(
            self.selection, self.tool, success=self.success, after_search=self.after_search
        )


def finish(
    selection: Selection, name: str, *, success: bool, after_search: bool = False
) -> FinishedCall:
    """Note that a call has ended, once for each call."""
    tool = selection.snapshot.find(name)
    previous = selection.previous
    if tool and success:
        selection.calls.append(tool.name)
    return FinishedCall(selection, tool, success, after_search, previous)


class Recorder:
    """The framework-neutral half of a `ToolSelectorCallback`.

    Raises:
        ArgumentError: The sink cannot be called or is async, or the store is no store.
    """

    def __init__(self, sink: Sink | None = None, store: FeedbackStore | None = None) -> None:
        if sink is not None and (not callable(sink) or inspect.iscoroutinefunction(sink)):
            raise ArgumentError(
                "sink must be a plain function of one record, such as a list's append "
                "or a queue's put_nowait."
            )
        self._sink = sink
        self._store = None if store is None else FeedbackStore.checked(store)
        self._stored: Recent[bool] = Recent(_CALLS_KEPT)

    def selected(self, selection: Selection) -> None:
        """Take a selection."""
        if self._sink:
            with harmless("The sink"):
                self._sink(selection_record(selection))

    def finished(self, call: FinishedCall) -> None:
        """Take a finished call."""
        if self._sink:
            with harmless("The sink"):
                self._sink(call.record())
        if self._store and call.tool:
            with harmless("The feedback store"):
                self._feed(self._store, call, call.tool)

    def _feed(self, store: FeedbackStore, call: FinishedCall, tool: Tool) -> None:
        is_unoffered = tool.safe_name not in call.selection.bound
        if is_unoffered and not (call.success or call.after_search):
            return  # it may have been refused, which says nothing about the tool
        # Paging through results, or trying again, is one outcome and not many that agree.
        key = (call.selection.id, tool.name, call.success)
        if not self._stored.get(key):
            self._stored.put(key, True)
            facts = (call.success, call.after_search or is_unoffered, call.previous)
            context = call.selection.context
            enqueue(store, Call(call.graph, call.request, tool.name, *facts, context))


@contextmanager
def harmless(what: str) -> Iterator[None]:
    """Log a failure to record, so that it never fails the agent."""
    try:
        yield
    except Exception:
        logger.warning("%s failed; a selection record is lost.", what, exc_info=True)
