"""What each signal is worth, and how the weights carry over: `python -m benchmarks.ablation`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

import click

from benchmarks.fit import examples, fit, reweighted
from benchmarks.suites import DEFAULT_FOLDER, LABELS, REAL_APIS, TRAINING, Suite, find_suites
from graphify_core.evaluation.metrics import DEPTH, mean_metrics, measure
from graphify_core.graph import ToolGraph
from graphify_core.search.features import FEATURES_BY_SIGNAL
from graphify_core.search.stages.relevance import FEATURE_WEIGHTS

_MUTED = (*list(FEATURES_BY_SIGNAL)[1:], "graph", "graph_expansion", "clause")


def ndcg(suite: Suite, graph: ToolGraph) -> float:
    """Return a graph's nDCG@10 on a suite, times 100."""
    measured = (
        measure([row.tool.name for row in graph.retrieve_with_scores(r.query, DEPTH)], r.relevant)
        for r in suite.requests()
    )
    return 100 * mean_metrics(measured)["ndcg@10"]


def left_out(graphs: Mapping[Suite, ToolGraph]) -> dict[Suite, float]:
    """Score each suite with weights that were fitted on the others."""
    collected = {suite: examples(suite, graph) for suite, graph in graphs.items()}
    scores = {}
    for suite, (names, _) in collected.items():
        others = [each for other, (_, data) in collected.items() if other != suite for each in data]
        scores[suite] = ndcg(suite, reweighted(graphs[suite], fit(names, others)))
    return scores


def _row(label: str, scores: Mapping[Suite, float], groups: Sequence[list[Suite]]) -> str:
    means = ([scores[suite] for suite in group if suite in scores] for group in groups)
    return " | ".join([f"| {label}", *(f"{fmean(m):.1f}" if m else "" for m in means)]) + " |"


@click.command()
@click.option("--suites", type=Path, default=DEFAULT_FOLDER, help="A folder of suites.")
def main(suites: Path) -> None:
    """Print mean nDCG@10 with each signal muted, and with each suite left out of the fit."""
    fitted = [suite for suite in find_suites(suites) if suite.name in TRAINING]
    validation = find_suites(LABELS, suites.parent)
    graphs = {suite: suite.graph() for suite in (*fitted, *validation)}
    groups = ([suite for suite in fitted if suite.name in REAL_APIS], fitted, validation)
    print("| nDCG@10 | Real APIs | Training suites | Validation set |\n|---|---|---|---|")
    for label, keys in (
        ("Every signal", ()),
        *((f"Without `{key}`", (key,)) for key in _MUTED),
        ("`seed` alone", _MUTED),
    ):
        muted = dict.fromkeys(keys, 0.0)
        scores = {
            s: ndcg(s, reweighted(graph, FEATURE_WEIGHTS, muted)) for s, graph in graphs.items()
        }
        print(_row(label, scores, groups), flush=True)
    if len(fitted) > 1:
        scores = left_out({suite: graphs[suite] for suite in fitted})
        print(_row("Each suite left out of the fit", scores, groups))
        print("\nLeft out:", ", ".join(f"{s.name} {score:.1f}" for s, score in scores.items()))


if __name__ == "__main__":
    main()
