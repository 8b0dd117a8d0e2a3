"""What learning gains on requests that it has not seen, and costs: `python -m benchmarks.learning`.

Each suite is shuffled and cut into fifths. Four are recorded once as successes, whatever is
promotable is promoted with no replay, and the last is measured. Every fifth takes its turn.
"""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from time import perf_counter

import click

from benchmarks.speed import distinct_requests, scaled_catalog
from benchmarks.suites import DEFAULT_FOLDER, Suite, find_suites
from graphify_integrations import FeedbackStore, ToolGraph, evaluate

TARGETS = {"metatool": 5.0, "functionchat_ko": 5.0, "bfcl": -1.0}
MOST_SLOWDOWN = 1.25

_FOLDS = 5
_ROUNDS = 5


@dataclass(frozen=True, slots=True)
class Fold:
    """The nDCG@10 of each test request, times 100, without and with the promotions."""

    before: list[float]
    after: list[float]
    promoted: int


@contextmanager
def _store() -> Iterator[FeedbackStore]:
    # A fixed key, because ids break ties and are hashed with it.
    with TemporaryDirectory() as folder, FeedbackStore(Path(folder, "db"), key="bench") as store:
        yield store


def _promote_all(store: FeedbackStore) -> int:
    ids = [suggestion.id for suggestion in store.suggestions("promotable")]
    store.promote(*ids)
    return len(ids)


def folds(suite: Suite, seed: int = 0) -> Iterator[Fold]:
    """Learn from four fifths of a suite and test on the rest, five times."""
    graph = suite.graph()
    requests = [request for request in suite.requests(limit=None) if request.relevant]
    random.Random(seed).shuffle(requests)
    for fold in range(_FOLDS):
        with _store() as store:
            for request in (r for number, r in enumerate(requests) if number % _FOLDS != fold):
                for name in request.relevant:
                    store.record(graph, request.query, name, success=True)
            promoted = _promote_all(store)
            learned = graph.with_learning(store)
        runs = (evaluate(each, requests[fold::_FOLDS]) for each in (graph, learned))
        before, after = ([100 * o.metrics["ndcg@10"] for o in run.outcomes] for run in runs)
        yield Fold(before, after, promoted)


def gain_row(name: str, found: Sequence[Fold]) -> str:
    """Return a suite's line of the table."""
    pairs = [pair for fold in found for pair in zip(fold.before, fold.after, strict=True)]
    before, after = map(fmean, zip(*pairs, strict=True))
    gains = [fmean(fold.after) - fmean(fold.before) for fold in found]
    target = TARGETS.get(name)
    verdict = "" if target is None else f"{target:+.0f}: {_verdict(after - before >= target)}"
    return (
        f"| {name} | {len(pairs):,} | {fmean(fold.promoted for fold in found):.0f} | {before:.1f} "
        f"| {after:.1f} | {after - before:+.1f} | {min(gains):+.1f} to {max(gains):+.1f} "
        f"| {sum(a > b for b, a in pairs)} | {sum(a < b for b, a in pairs)} | {verdict} |"
    )


def cost(suites: Sequence[Suite], promotions: int) -> str:
    """Time requests with and without a number of promoted preferences, in turns.

    Each tool gets one preference, recorded from a real request. The timed requests are among those
    recorded, so nearly every one matches some preference.
    """
    lists = [suite for suite in suites if suite.catalog.name == "tools.json"]
    graph = ToolGraph.from_tools(scaled_catalog(lists, promotions + promotions // 20))
    queries = distinct_requests(suites, promotions)
    with _store() as store:
        for number, name in enumerate(graph.tools):
            for _ in range(2):
                store.record(graph, queries[number % len(queries)], name, success=True)
        ids = [suggestion.id for suggestion in store.suggestions("promotable")][:promotions]
        store.promote(*ids)
        start = perf_counter()
        learned = graph.with_learning(store)
        applied = perf_counter() - start
    pairs = [(_seconds(graph, query), _seconds(learned, query)) for query in queries[:300]]
    plain, slower = map(median, zip(*pairs, strict=True))
    return (
        f"With {len(ids):,} promoted suggestions on {len(graph.tools):,} tools, the median request "
        f"takes {slower / plain:.2f} times as long ({plain * 1e3:.2f} ms, then {slower * 1e3:.2f}; "
        f"at most {MOST_SLOWDOWN}: {_verdict(slower / plain <= MOST_SLOWDOWN)}). "
        f"with_learning took {applied:.2f} s."
    )


def _seconds(graph: ToolGraph, query: str) -> float:
    times = []
    for _ in range(_ROUNDS):
        start = perf_counter()
        graph.retrieve_with_scores(query)
        times.append(perf_counter() - start)
    return min(times)


def _verdict(is_met: bool) -> str:
    return "met" if is_met else "missed"


@click.command()
@click.option("--suites", type=click.Path(path_type=Path), default=DEFAULT_FOLDER)
@click.option("--only", multiple=True, help="A suite's name, or all. Default: those with a target.")
@click.option("--seed", default=0, help="Another shuffle.")
@click.option("--promotions", default=5_000, help="How many to time requests with; 0 for none.")
def main(suites: Path, only: Sequence[str], seed: int, promotions: int) -> None:
    """Measure what learning gains and costs."""
    found = find_suites(suites)
    print(
        "| Suite | Requests | Promoted | nDCG@10 before | After | Gain | By fifth | Better | Worse "
        "| Target |\n|---|" + "--:|" * 8 + "---|"
    )
    for suite in found:
        if suite.name in (only or TARGETS) or "all" in only:
            print(gain_row(suite.name, list(folds(suite, seed))), flush=True)
    if promotions:
        print(f"\n{cost(found, promotions)}")


if __name__ == "__main__":
    main()
