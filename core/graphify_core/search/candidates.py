"""The short list that the signals rescore."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from graphify_core.index.postings import Floats
from graphify_core.index.query import ExpandedQuery

_FEWEST_PER_CLAUSE = 20


def candidates(query: ExpandedQuery, size: int, allowed: Callable[[int], bool] | None) -> set[int]:
    """Return the allowed tools that the whole request, and each clause, reach best by text."""
    found: set[int] = set()
    whole = len(query.concepts) - 1
    for number in range(whole + 1):
        wanted = size if number == whole else max(size // whole, _FEWEST_PER_CLAUSE)
        scores = query.index.postings.text_scores(query.seed_weights(number))
        rows = _best_first(scores, wanted)
        found.update(islice(filter(allowed, rows) if allowed else rows, wanted))
    return found


def _best_first(scores: Floats, batch: int) -> Iterator[int]:
    """Yield the rows that score above zero, sorting the rest only if the first batch runs out."""
    rows = (scores > 0).nonzero()[0]
    values = scores[rows]
    floor = np.partition(values, -batch)[-batch] if len(rows) > batch else 0.0
    leading = values >= floor
    for part in (leading, ~leading):
        yield from rows[part][np.argsort(-values[part], kind="stable")].tolist()
