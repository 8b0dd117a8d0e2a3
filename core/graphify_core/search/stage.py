"""`Stage`: one step of the search pipeline, built in or written by a user."""

import re
from collections.abc import Sequence
from inspect import iscoroutinefunction

from graphify_core.model.errors import ArgumentError
from graphify_core.model.signals import SIGNALS
from graphify_core.search.table import ScoreTable

_SIGNAL_NAME = re.compile(r"[A-Za-z][\w-]{0,39}", re.ASCII)
_RESERVED = (*SIGNALS, "history_demoted", "score")


class Stage:
    """One step of a search. Subclass it, set `name`, and override either method or both.

    A stage can only add candidates and points, and its points are shown under its name. So the
    evidence still adds up to the score. Threads share a stage: keep what belongs to one search in
    `table.scratch`, and not on `self`.

    Attributes:
        name: The key of the stage's points in `score_breakdown`.

    Example:
        >>> class PreferReads(Stage):
        ...     name = "prefer_reads"
        ...
        ...     def score(self, table):
        ...         for tool, _ in table.top(20):
        ...             if tool.action in ("read", "search"):
        ...                 table.add_points(tool.name, 1.0)
        >>> graph = graph.with_stages(PreferReads())
    """

    name: str

    def retrieve(self, table: ScoreTable) -> None:
        """Add candidates with `table.add_candidates`. This runs before any stage scores."""

    def score(self, table: ScoreTable) -> None:
        """Add points with `table.add_points`. This is skipped when there is no candidate."""


def check_stages(stages: Sequence[Stage]) -> None:
    """Check that a user's stages are stages, each with a name of its own.

    Raises:
        ArgumentError: One is not.
    """
    taken = set(_RESERVED)
    for stage in stages:
        if not isinstance(stage, Stage):
            given = "a class" if isinstance(stage, type) else type(stage).__name__
            raise ArgumentError(
                f"Expected an instance of a subclass of Stage, not {given}. "
                "Write with_stages(MyStage(), MyOtherStage())."
            )
        kind, name = type(stage).__name__, getattr(stage, "name", None)
        if not (isinstance(name, str) and _SIGNAL_NAME.fullmatch(name)):
            raise ArgumentError(
                f"{kind} needs a name of up to 40 letters, digits, _ and -, such as "
                'name = "reranker". Its points are shown under that name.'
            )
        if name in taken:
            raise ArgumentError(f"The signal {name!r} exists already. Give {kind} another name.")
        if iscoroutinefunction(stage.retrieve) or iscoroutinefunction(stage.score):
            raise ArgumentError(f"The methods of {kind} must be ordinary functions, not async.")
        taken.add(name)
