"""Text retrieval: the tools with the best BM25F scores become the candidates."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from graphify_core.index.arrays import Floats
from graphify_core.search.stage import Stage
from graphify_core.search.table import ScoreTable

_CANDIDATES = 60  # for the whole request; its clauses share as many again
_FEWEST_PER_CLAUSE = 20


class TextRetrieval(Stage):
    """Finds candidates for the whole request and for each clause. It gives no points."""

    name = "text_retrieval"

    def retrieve(self, table: ScoreTable) -> None:
        """Add the allowed tools that match best."""
        query, size = table.query, max(_CANDIDATES, table.request.top_k)
        whole = len(query.groups) - 1
        for number in range(whole + 1):
            wanted = size if number == whole else max(size // whole, _FEWEST_PER_CLAUSE)
            scores = table.index.postings.text_scores(query.retrieval_weights(number))
            table.retrieve(best_first(scores, wanted), wanted)


def best_first(scores: Floats, count: int) -> Iterator[int]:
    """Yield the tools that score above zero. Those past the best `count` are sorted on demand."""
    return chain.from_iterable(_sorted_parts(scores, count))


def _sorted_parts(scores: Floats, count: int) -> Iterator[list[int]]:
    tool_ids = (scores > 0).nonzero()[0]
    negated = -scores[tool_ids]
    if len(tool_ids) <= 4 * count:
        yield tool_ids[negated.argsort(kind="stable")].tolist()
        return
    is_leading = negated <= np.partition(negated, count - 1)[count - 1]
    for part in (is_leading, ~is_leading):
        yield tool_ids[part][negated[part].argsort(kind="stable")].tolist()
