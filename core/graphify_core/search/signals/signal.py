"""What every signal is."""

from collections.abc import Mapping
from typing import Protocol

from graphify_core.index.postings import Floats
from graphify_core.index.query import Match

Features = Mapping[str, Floats]


class Signal(Protocol):
    """Measures how well each candidate fits each clause of a request.

    A signal's points are the sum of its features, each times its weight in `weights.json`.
    """

    def __call__(self, match: Match, /) -> Features:
        """Return each feature by name, as an array that broadcasts to `[clause, tool]`."""
