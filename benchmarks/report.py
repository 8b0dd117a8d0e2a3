"""A run's results as Markdown tables."""

from collections.abc import Iterable, Iterator, Sequence

from benchmarks.peers import Json
from benchmarks.suites import REAL_APIS
from benchmarks.systems import OURS, SYSTEMS
from benchmarks.targets import mean_ndcg, pooled, targets

_METRICS = {"ndcg@10": "nDCG@10", "recall@5": "Recall@5"}
_SPEEDS = {"median_ms": "Median request, ms", "build_s": "Build, s", "peak_mb": "Peak memory, MB"}


def report(results: Json) -> str:
    """Return every table that the results can fill, and last the targets."""
    sections = [*_quality(results, held_out=False), *_quality(results, held_out=True)]
    sections += [*_verdicts(results), *_speed(results["speed"]), _targets(results)]
    return "\n\n".join(sections)


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in lines)
    return "\n".join([f"## {title}", "", *(f"| {' | '.join(cells)} |" for cells in padded)])


def _number(value: float | None, decimals: int = 1) -> str:
    return "-" if value is None else f"{value:,.{decimals}f}"


def _present(runs: Iterable[Json]) -> list[str]:
    ran = {system for run in runs for system in run}
    return [system for system in SYSTEMS if system in ran]


def _quality(results: Json, *, held_out: bool) -> Iterator[str]:
    quality = {
        k: v for k, v in results["quality"].items() if (k in results["held_out"]) == held_out
    }
    if not quality:
        return
    systems, scope = _present(quality.values()), ", held-out suites" * held_out
    for metric, title in _METRICS.items():
        rows = [
            [suite, *(_number(pooled([run], system, "all", metric)) for system in systems)]
            for suite, run in quality.items()
        ]
        means = {"mean of the real APIs": REAL_APIS, "mean": tuple(quality)}
        rows += [
            [name, *(_number(mean_ndcg(quality, suites, system)) for system in systems)]
            for name, suites in means.items()
            if metric == "ndcg@10" and quality.keys() >= set(suites)
        ]
        yield _table(title + scope, ["Suite", *systems], rows)
    groups = {group for run in quality.values() for found in run.values() for group in found}
    rows = [
        [
            f"{group.removeprefix('kind:')}, {metric}",
            *(_number(pooled(quality.values(), system, group, metric)) for system in systems),
        ]
        for group in sorted(groups - {"all"})
        for metric in ("hit@1", "recall@5")
    ]
    if rows:
        yield _table("By kind of request" + scope, ["Requests", *systems], rows)


def _verdicts(results: Json) -> Iterator[str]:
    keys = ("requests", "flagged", "decided", "right")
    totals: dict[str, list[Json]] = {}
    for suite, groups in results["selector"].items():
        for group, counts in groups.items():
            totals.setdefault("held-out " * (suite in results["held_out"]) + group, []).append(
                counts
            )
    if totals:
        rows = (
            [group, *(str(sum(each[key] for each in totals[group])) for key in keys)]
            for group in sorted(totals, key=lambda group: (group.startswith("held-out"), group))
        )
        yield _table("Selector verdicts", ["Group", *keys], rows)


def _speed(speed: Json) -> Iterator[str]:
    systems = _present(speed.values())

    def cell(run: Json, system: str, key: str) -> str:
        if system not in run:
            return "-"
        text = _number(run[system][key], 0 if key == "peak_mb" else 2)
        if system == OURS or OURS not in run:
            return text
        return f"{text} ({run[OURS][key] / run[system][key]:.2f}x)"

    for key, title in _SPEEDS.items() if speed else ():
        rows = (
            [f"{int(size):,}", *(cell(run, system, key) for system in systems)]
            for size, run in speed.items()
        )
        yield _table(f"{title} (in brackets, ours as a multiple)", ["Tools", *systems], rows)


def _targets(results: Json) -> str:
    rows = []
    for target in targets(results):
        bounds = {">=": target.at_least, "<=": target.at_most}
        bound = "".join(f"{sign} {limit:g}" for sign, limit in bounds.items() if limit is not None)
        if target.value is None:
            rows.append([target.measure, bound, "not run", "", ""])
        else:
            outcome = {True: "met", False: "MISSED", None: ""}[target.met]
            rows.append([target.measure, bound, _number(target.value, 2), outcome, target.note])
    return _table("Targets", ["Measure", "Target", "Measured", "Outcome", "Note"], rows)
