"""Ranking quality. Only means leave this module, so a held-out suite's failures stay unseen."""

from collections.abc import Sequence

from benchmarks.peers import Json
from benchmarks.suites import Suite
from benchmarks.systems import Ranker, ranker_for
from graphify_core.evaluation import LabelledRequest, mean_metrics, measure
from graphify_core.evaluation.metrics import DEPTH


def measure_quality(system: str, suite: Suite, limit: int) -> Json | None:
    """Return a system's means on a suite, by group: `all`, `followups` and `kind:NAME`.

    Returns `None` if the catalog is too large for the system.
    """
    ranker = ranker_for(system, suite.catalog)
    if ranker is None:
        return None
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
