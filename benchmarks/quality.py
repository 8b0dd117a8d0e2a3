"""Ranking quality. Only means are returned, so nobody sees the validation set's failures."""

from collections.abc import Sequence

from benchmarks.isolation import run_isolated
from benchmarks.peers import Json
from benchmarks.suites import Suite
from benchmarks.systems import PEERS, Peer, Ranker, our_ranker, peer_ranker
from graphify_core.evaluation import LabelledRequest, mean_metrics, measure
from graphify_core.evaluation.metrics import DEPTH


def measure_quality(system: str, suite: Suite, limit: int, seconds: float) -> Json | None:
    """Return a system's means on a suite, by group: `all`, `followups` and `kind:NAME`.

    Returns `None` if the catalog is too large for the system.

    Raises:
        TimeLimitError: The system is a peer, and took longer than `seconds`.
    """
    if system in PEERS:
        return run_isolated(_peer_means, PEERS[system], suite, limit, seconds=seconds)
    return ranker_means(our_ranker(system, suite.catalog), suite, limit)


def _peer_means(peer: Peer, suite: Suite, limit: int) -> Json | None:
    ranker = peer_ranker(peer, suite.catalog)
    return ranker_means(ranker, suite, limit) if ranker else None


def ranker_means(ranker: Ranker, suite: Suite, limit: int) -> Json:
    """Return a ranker's means on a suite, by group."""
    groups: dict[str, list[dict[str, float]]] = {}
    for request, metrics in _measured(ranker, suite.requests("queries", limit)):
        groups.setdefault("all", []).append(metrics)
        if request.kind:
            groups.setdefault(f"kind:{request.kind}", []).append(metrics)
    for _, metrics in _measured(ranker, suite.requests("followups", limit)):
        groups.setdefault("followups", []).append(metrics)
    return {name: {"requests": len(rows), **mean_metrics(rows)} for name, rows in groups.items()}


def _measured(
    ranker: Ranker, requests: Sequence[LabelledRequest]
) -> list[tuple[LabelledRequest, dict[str, float]]]:
    return [(r, measure(ranker(r, DEPTH), r.relevant)) for r in requests if r.relevant]
