"""How often the fix that `why_not` suggests works, and its cost: `python -m benchmarks.fixes`.

A miss is a `sibling` or `paraphrase` request whose target is not in the top five. Each fix is
written to a file as a user would paste it, and the graph is built again with that overlay.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import click

from benchmarks.suites import DEFAULT_FOLDER, REAL_APIS, Suite, find_suites
from graphify_core.diagnostics import why_not
from graphify_core.evaluation import LabelledRequest, measure
from graphify_core.graph import ToolGraph

_KINDS = ("sibling", "paraphrase")
_TOP = 5


@dataclass(frozen=True, slots=True)
class RequestScore:
    """The result of one request: whether its target is in the top five, and its nDCG@10."""

    found: bool
    ndcg: float


@dataclass(frozen=True, slots=True)
class Trial:
    """One overlay: the misses that it was made for, and the others before and after."""

    label: str
    misses: list[RequestScore]
    others: list[tuple[RequestScore, RequestScore]]


def _target(request: LabelledRequest) -> str:
    return request.target or request.relevant[0]


def _results(graph: ToolGraph, requests: Sequence[LabelledRequest]) -> Iterator[RequestScore]:
    for request in requests:
        names = [row.tool.name for row in graph.retrieve_with_scores(request.query, 10)]
        yield RequestScore(
            _target(request) in names[:_TOP], measure(names, request.relevant)["ndcg@10"]
        )


def trials(suite: Suite, scratch: Path) -> tuple[list[Trial], Trial]:
    """Try each miss's fix alone, and then all of them pasted into one file."""
    graph = suite.graph()
    graph.save(saved := scratch / "collection.json")
    requests = [request for request in suite.requests() if request.relevant]
    before = list(_results(graph, requests))

    def trial(label: str, text: str, aimed_at: Sequence[int]) -> Trial:
        (overlay := scratch / "overlay.yaml").write_text(text, encoding="utf-8")
        after = list(_results(ToolGraph.load(saved, overlay=overlay), requests))
        others = [(before[n], after[n]) for n in range(len(requests)) if n not in aimed_at]
        return Trial(label, [after[n] for n in aimed_at], others)

    found = {
        number: why_not(graph, request.query, _target(request), _TOP)
        for number, request in enumerate(requests)
        if request.kind in _KINDS and not before[number].found
    }
    alone = [
        trial(each.fixes[-1].kind if each.fixes else "no fix", each.overlay_text, [number])
        for number, each in found.items()
    ]
    pasted = "".join(each.overlay_text for each in found.values())
    return alone, trial("all pasted together", pasted, list(found))


def table(groups: dict[str, list[Trial]]) -> str:
    """Return a Markdown table with a row for each group of trials."""
    lines = [
        "| Last step of the fix | Misses | Into the top 5 | Others compared | Others worse "
        "| Others better | Others out of the top 5 | Others' nDCG@10 |",
        "|---|" + "--:|" * 7,
    ]
    for label, group in groups.items():
        misses = [result.found for each in group for result in each.misses]
        others = [pair for each in group for pair in each.others]
        changes = [after.ndcg - before.ndcg for before, after in others] or [0.0]
        signs = Counter((change > 0) - (change < 0) for change in changes)
        lost = sum(before.found and not after.found for before, after in others)
        lines.append(
            f"| {label} | {len(misses)} | {sum(misses)} ({sum(misses) / max(len(misses), 1):.0%}) "
            f"| {len(others):,} | {signs[-1]} | {signs[1]} | {lost} | {100 * fmean(changes):+.2f} |"
        )
    return "\n".join(lines)


@click.command()
@click.option("--suites", type=click.Path(path_type=Path), help="Another folder of suites.")
def main(suites: Path | None) -> None:
    """Measure the suggested fixes on the five real APIs."""
    chosen = [s for s in find_suites(suites or DEFAULT_FOLDER) if suites or s.name in REAL_APIS]
    with TemporaryDirectory() as scratch:
        runs = [trials(suite, Path(scratch)) for suite in chosen]
    every = [each for alone, _ in runs for each in alone]
    groups: dict[str, list[Trial]] = defaultdict(list)
    for each in sorted(every, key=lambda each: each.label):
        groups[each.label].append(each)
    print(table({**groups, "each fix alone": every, "all in one file": [run[1] for run in runs]}))
    print("\nAn example is the request itself, so it is the easy way to fix that one request.")


if __name__ == "__main__":
    main()
