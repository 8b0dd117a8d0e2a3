"""The target selector: whether it says that nothing fits, and whether it is right when sure."""

from collections import Counter

from benchmarks.suites import Suite
from benchmarks.systems import OURS, our_graph
from graphify_core.graph import retrieve_graphify


def count_verdicts(suite: Suite, limit: int) -> dict[str, dict[str, int]]:
    """Count verdicts by group: each `kind`, `no_tool`, and `other` for requests with no kind.

    A request is flagged when `selected_target` is `None`, and decided when it has a target that
    is not ambiguous. That is right when it is the labelled `target`, or failing one, relevant.
    """
    graph = our_graph(OURS, suite.catalog)
    grouped = [
        ((request.kind or "other") if request.relevant else "none", request)
        for request in suite.requests("queries", limit)
    ] + [("no_tool", request) for request in suite.requests("no_tool", limit)]
    counts: dict[str, Counter[str]] = {}
    for group, request in grouped:
        verdict = retrieve_graphify(
            graph, request.query, context=request.context, history=request.history
        )["target_selector"]
        target = verdict["selected_target"]
        decided = target is not None and not verdict["ambiguous"]
        right = target == request.target if request.target else target in request.relevant
        counts.setdefault(group, Counter()).update(
            requests=1,
            flagged=int(target is None),
            decided=int(decided),
            right=int(decided and right),
        )
    return {group: dict(count) for group, count in counts.items()}
