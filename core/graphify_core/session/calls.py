"""A tool call that has ended, beside the selection that it followed."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from graphify_core.graph import ToolGraph
from graphify_core.model.tool import Tool
from graphify_core.session.record import Record, call_part
from graphify_core.session.selection import Selection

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
        return self.selection.text

    def record(self) -> Record:
        """Return the call and its selection as plain JSON data."""
        selection, how = (
            self.selection,
            {"success": self.success, "after_search": self.after_search},
        )
        return selection.record() | call_part(
            selection.result, selection.snapshot, self.tool, **how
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


@contextmanager
def harmless(what: str) -> Iterator[None]:
    """Log a failure to record, so that it never fails the agent."""
    try:
        yield
    except Exception:
        logger.warning("%s failed; a selection record is lost.", what, exc_info=True)
