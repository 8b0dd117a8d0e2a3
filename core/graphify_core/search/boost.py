"""Signals that can reach a tool which the request's words do not."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from graphify_core.index.postings import Floats, Ints
from graphify_core.index.query import ExpandedQuery


@dataclass(frozen=True, slots=True)
class Boost:
    """What such a signal makes of one request.

    Attributes:
        rows: The tools that it proposes, best first. The first allowed ones become candidates.
        points: Returns its points for any tools' rows.
        suggestions: The ids of the suggestions behind a row's points.
        notes: Codes for anything that went wrong.
    """

    rows: Sequence[int] = ()
    points: Callable[[Ints], Floats | float] = lambda _: 0.0
    suggestions: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


class Booster(Protocol):
    """A signal that is fitted to one index and looks at the whole catalog."""

    def __call__(self, query: ExpandedQuery, /) -> Boost:
        """Return the candidates and points for a request."""
