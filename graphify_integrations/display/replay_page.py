"""The page of a replay of recorded runs, made from its plain JSON."""

from collections.abc import Iterator

from graphify_integrations.display.gate_pages import gate_checks
from graphify_integrations.display.page import (
    Block,
    Code,
    Entries,
    Fact,
    FactList,
    Figures,
    Line,
    Page,
)
from graphify_integrations.display.text import counted, plain
from graphify_integrations.display.view import Json

_FORMATS = {"tools_in_context": ".1f", "tokens_in_context": ",.0f"}
_NAME_SHOWN = 150
_UNKNOWN_SHOWN = 8


def replay_page(report: Json) -> Page:
    """Make the page of `RunEvaluation.to_dict()`: metrics, every miss, and gates."""
    parts = (_settings, _metrics, _misses, _summary, gate_checks)
    return Page("Replay of recorded runs", [list(part(report)) for part in parts])


def unknown_calls_notice(report: Json) -> str:
    """Say which calls are not counted, because the catalog lacks their tools."""
    unknown = report["unknown_calls"]
    names = [f"{plain(name, _NAME_SHOWN)} ({count:,})" for name, count in unknown.items()]
    rest = len(names) - _UNKNOWN_SHOWN
    return (
        f"Not counted: {counted(sum(unknown.values()), 'call')} to tools that the catalog lacks: "
        f"{', '.join(names[:_UNKNOWN_SHOWN])}{f' and {rest:,} more' if rest > 0 else ''}."
    )


def _settings(report: Json) -> Iterator[Block]:
    size = f"{counted(report['runs'], 'run')}, {counted(report['steps'], 'step')}"
    options = [f"{key} {value}" for key, value in report["options"].items() if value]
    yield FactList([Fact("Replayed", size), Fact("Session", ", ".join([*options, "no search"]))])


def _metrics(report: Json) -> Iterator[Block]:
    counts = {key: f"{c['count']:,} of {c['of']:,}" for key, c in report["counts"].items()}
    rows = [
        (key, format(value, _FORMATS.get(key, ".3f")), counts.get(key, ""))
        for key, value in report["metrics"].items()
    ]
    yield Figures(("metric", "value", "count"), rows, total=0)
    if report["unknown_calls"]:
        yield Line(unknown_calls_notice(report), "warn")
    if left_out := report["left_out"]:
        runs = counted(left_out, "run")
        yield Line(f"Left out of whole_runs: {runs} with no call to a catalog's tool.", "quiet")


def _misses(report: Json) -> Iterator[Block]:
    if not (misses := report["misses"]):
        yield Line("Every call's tool was on offer.", "good")
        return
    yield Line(f"The tool was not on offer for {counted(len(misses), 'call')}:", "strong")
    yield Entries(list(map(_miss, misses)), len(misses), len(misses))
    if "command" not in misses[0]:
        yield Line("why_not_in_run(graph, runs, tool, run=..., step=message) says why.", "quiet")


def _miss(miss: Json) -> tuple[str, list[str | Code]]:
    title = f"run {plain(miss['run'], _NAME_SHOWN)}, message {miss['message']}: "
    title += plain(miss["tool"]) if miss["is_first"] else f"{plain(miss['tool'])}, called again"
    details: list[str | Code] = [f"offered: {plain(', '.join(miss['offered'])) or 'nothing'}"]
    if "command" in miss:
        details.append(Code(plain(miss["command"])))
    return title, details


def _summary(report: Json) -> Iterator[Block]:
    """Repeat the main figures, which a long list of misses pushes off a terminal's screen."""
    if report["misses"]:
        calls, runs = (report["metrics"][key] for key in ("first_calls_offered", "whole_runs"))
        yield Line(f"{calls:.1%} of first calls were offered, and {runs:.1%} of runs were whole.")
