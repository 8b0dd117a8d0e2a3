"""Ranking metrics for binary relevance, each a fraction from 0 to 1."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from math import fsum, log2

DEPTH = 10


def _dcg(ranks: Iterable[int]) -> float:
    return fsum(1 / log2(rank + 1) for rank in ranks)


# Each formula takes the ranks of the relevant tools in the top ten, in ascending order, and the
# number of relevant tools. nDCG is that of Järvelin and Kekäläinen (2002).
_FORMULAS: dict[str, Callable[[list[int], int], float]] = {
    "ndcg@10": lambda ranks, wanted: _dcg(ranks) / _dcg(range(1, min(wanted, DEPTH) + 1)),
    "hit@1": lambda ranks, _: float(1 in ranks),
    "recall@5": lambda ranks, wanted: sum(rank <= 5 for rank in ranks) / wanted,
    "complete@10": lambda ranks, wanted: float(len(ranks) == wanted),
    "mrr": lambda ranks, _: 1 / ranks[0] if ranks else 0.0,
}
METRICS = tuple(_FORMULAS)


def measure(ranked: Sequence[str], relevant: Collection[str]) -> dict[str, float]:
    """Return every metric of one ranking, or an empty dict if no tool is relevant."""
    wanted, top = set(relevant), list(ranked[:DEPTH])
    ranks = sorted(top.index(name) + 1 for name in wanted if name in top)
    return {key: formula(ranks, len(wanted)) for key, formula in _FORMULAS.items() if wanted}


def mean_metrics(measured: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """Average what `measure` returned, leaving out the requests with no relevant tool."""
    rows = [row for row in measured if row]
    return {key: fsum(row[key] for row in rows) / len(rows) for key in METRICS if rows}
