"""An evaluation's report, drawn for a terminal from its plain JSON."""

from collections.abc import Iterator
from math import floor

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from graphify_integrations.display.text import counted, plain
from graphify_integrations.display.view import Json

_REQUEST_SHOWN = 150
_MISSES_SHOWN = 5


def render_evaluation(report: Json) -> RenderableType:
    """Draw the metrics, the first misses, the regressions and the gates."""
    parts: list[RenderableType] = [_metrics(report)]
    if left_out := report["left_out"]:
        parts.append(
            Text(f"Left out: {counted(left_out, 'request')} with no relevant tool.", "dim")
        )
    for section in (_misses, _regressions, _gates):
        if lines := list(section(report)):
            parts += [Text(), *lines]
    return Group(*parts)


def _metrics(report: Json) -> Table:
    numbers = (
        Column(key, justify="right", no_wrap=True) for key in ("requests", *report["metrics"])
    )
    table = Table(Column("kind", overflow="fold"), *numbers, box=None, pad_edge=False)
    for kind, part in [("all", report), *report["by_kind"].items()]:
        means = (f"{value:.3f}" for value in part["metrics"].values())
        style = "bold" if part is report else ""
        table.add_row(Text(plain(kind)), f"{part['measured']:,}", *means, style=style)
    return table


def _misses(report: Json) -> Iterator[RenderableType]:
    misses = [each for each in report["outcomes"] if each["metrics"].get("recall@5") == 0]
    if not misses or report["compared"]:
        return
    yield Text(f"No relevant tool in the top 5 for {counted(len(misses), 'request')}:", "bold")
    for miss in misses[:_MISSES_SHOWN]:
        first = miss["ranked"][0] if miss["ranked"] else "nothing"
        yield from _entry(miss, f"wanted {', '.join(miss['request']['relevant'])}; got {first}")
    if rest := len(misses[_MISSES_SHOWN:]):
        yield Text(f"  and {rest:,} more; --json has every request.", "dim")


def _regressions(report: Json) -> Iterator[RenderableType]:
    if not report["compared"]:
        return
    worse, compared = report["regressions"], counted(report["compared"], "request")
    yield _result(not worse, f"{len(worse):,} of {compared} got worse than the baseline")
    if new := report["measured"] - report["compared"]:
        yield Text(f"Not in the baseline, so not compared: {counted(new, 'request')}.", "dim")
    for each in worse:
        now = f"to #{each['rank_after']}" if each["rank_after"] else "out of the ranking"
        behind = f", behind {each['overtaken_by']}" if each["overtaken_by"] else ""
        yield from _entry(
            each,
            f"{each['tool']} fell from #{each['rank_before']} {now}{behind}",
            f"signal that moved: {each['signal']} {each['change']:+.4f}",
        )


def _gates(report: Json) -> Iterator[RenderableType]:
    for gate in report.get("gates", ()):
        name = ":".join(filter(None, (gate["kind"], gate["metric"])))
        # A failing value is rounded down, so that it never reads as equal to its floor.
        value = gate["value"] if gate["passed"] else floor(gate["value"] * 1e4) / 1e4
        yield _result(gate["passed"], f"{name} is {value:.4f}; the minimum is {gate['minimum']:g}")


def _result(passed: bool, text: str) -> Text:
    return Text.assemble(("PASS", "green") if passed else ("FAIL", "bold red"), "  ", plain(text))


def _entry(item: Json, *details: str) -> Iterator[RenderableType]:
    request = item["request"]
    title = ": ".join(filter(None, (request["id"], request["query"])))
    yield Padding.indent(Text(plain(title, _REQUEST_SHOWN)), 2)
    for detail in details:
        yield Padding.indent(Text(plain(detail), "dim"), 4)
