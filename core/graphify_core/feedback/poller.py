"""A graph that keeps up with a store's promotions."""

import logging
import os
import time
from collections.abc import Callable
from threading import Event, Thread
from typing import Self
from weakref import ref

from graphify_core.feedback.write_queue import cause_of
from graphify_core.graph import ToolGraph

_logger = logging.getLogger("graphify")


class Poller:
    """A callable that returns the latest graph without waiting for the store.

    A background thread polls the store until this object is garbage collected.

    Args:
        graph: What to return until the store answers.
        revision: Returns a token that changes with the promotions.
        learn: Returns the graph with the present promotions.
        every: The seconds between two polls.
        wait: The most seconds to wait for the first poll; `None` to wait until it ends.
    """

    def __init__(
        self,
        graph: ToolGraph,
        revision: Callable[[], str],
        learn: Callable[[], ToolGraph],
        every: float,
        wait: float | None,
    ) -> None:
        self._graph = graph
        self._revision = revision
        self._learn = learn
        self._every = every
        self._seen: str | None = None
        self._is_failing = False
        self._process: int | None = None
        self._has_polled = Event()
        self()
        self._has_polled.wait(wait)

    def __call__(self) -> ToolGraph:
        """Return the graph, which is the same object until the promotions change."""
        if self._process != os.getpid():  # the first call, or the first after a fork
            self._process = os.getpid()
            arguments = (ref(self), self._every)
            Thread(target=_poll, args=arguments, name="graphify-follow", daemon=True).start()
        return self._graph

    def refresh(self) -> None:
        """Load any new promotions. A failure is logged once, and leaves the graph as it was."""
        try:
            if (revision := self._revision()) != self._seen:
                self._graph, self._seen = self._learn(), revision
            self._is_failing = False
        except Exception as error:  # noqa: BLE001 - the agent carries on with what it has
            if not self._is_failing:
                _logger.warning("New promotions cannot be read: %s", cause_of(error))
            self._is_failing = True
        finally:
            self._has_polled.set()

    def __deepcopy__(self, memo: object) -> Self:
        return self  # frameworks copy the objects that hold it


def _poll(held: "ref[Poller]", every: float) -> None:
    while poller := held():
        poller.refresh()
        del poller
        time.sleep(every)
