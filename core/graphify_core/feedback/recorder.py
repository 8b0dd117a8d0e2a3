"""Where every selection and every finished call is recorded, whatever the framework."""

import inspect
from collections.abc import Callable

from graphify_core.feedback.outcome import Call
from graphify_core.feedback.store import FeedbackStore, enqueue
from graphify_core.model.errors import ArgumentError
from graphify_core.model.tool import Tool
from graphify_core.session.calls import FinishedCall, harmless
from graphify_core.session.lru import LRUCache
from graphify_core.session.record import Record
from graphify_core.session.selection import Selection

Sink = Callable[[Record], object]

_CALLS_KEPT = 10_000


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
        self._stored: LRUCache[bool] = LRUCache(_CALLS_KEPT)

    def selected(self, selection: Selection) -> None:
        """Take a selection."""
        if self._sink:
            with harmless("The sink"):
                self._sink(selection.record())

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
        key = (call.selection.turn or call.selection.id, tool.name, call.success)
        if not self._stored.get(key):
            self._stored.put(key, True)
            facts = (call.success, call.after_search or is_unoffered, call.previous)
            context = call.selection.request.context
            enqueue(store, Call(call.graph, call.request, tool.name, *facts, context))
