"""A ranking, drawn for a terminal. Colour only repeats what the characters say."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from graphify_integrations.display.text import counted
from graphify_integrations.display.view import Badge, RankingView, RowView, VerdictView

_WIDEST = 100
_GAP = 2


def render_ranking(view: RankingView, *, scores: bool = False) -> RenderableType:
    """Draw the compact comparison, and with `scores` the signals and edges behind it."""
    parts: list[RenderableType] = []
    if heading := list(_heading(view)):
        parts += [labelled(heading), Text()]
    if view.rows:
        parts.append(_Comparison(view.rows, with_edges=scores))
        if scores:
            parts.append(_Signals(view))
    else:
        advice = "No tool matches. Try the catalog's own words, or add yours to a vocabulary."
        parts += [Text(advice), Text()]
    return Group(*parts, labelled(_footing(view)))


def labelled(lines: Iterable[tuple[str, Text]]) -> Table:
    """Lay out labels with their values, which wrap beside them."""
    labels = Column(style="dim", min_width=7, no_wrap=True)
    table = Table.grid(labels, Column(overflow="fold"), padding=(0, _GAP))
    for label, value in lines:
        table.add_row(Text(label), value)
    return table


def _heading(view: RankingView) -> Iterator[tuple[str, Text]]:
    if view.request is not None:
        yield "Request", Text(view.request, "bold")
    if view.readings:
        yield "Read as", Text("; ".join(view.readings))
    if view.aliases:
        yield "Aliases", Text(", ".join(view.aliases))


def _footing(view: RankingView) -> Iterator[tuple[str, Text]]:
    if verdict := view.verdict:
        yield "Target", Text(verdict.target or "none", "bold")
        yield "Verdict", _verdict(verdict)
    if view.rows:
        among = f" of {view.catalog_size:,}" if view.catalog_size else ""
        cost = f", about {counted(view.tokens, 'token')} of schemas" if view.tokens else ""
        yield "Offered", Text(f"{counted(len(view.rows), 'tool')}{among}{cost}")
    if view.notes:
        yield "Notes", Text(", ".join(view.notes), "yellow")
    if any(badge.points for row in view.rows for badge in row.badges):
        yield "Badges", Text("action, resource, shape: + won points, - lost points", "dim")


def _verdict(verdict: VerdictView) -> Text:
    if verdict.target is None:
        text = Text.assemble(("nothing fits", "red"))
    else:
        text = Text.assemble(("ambiguous", "yellow") if verdict.ambiguous else ("clear", "green"))
        if verdict.margin is not None:
            text.append(f", leads by {verdict.margin:.2f}")
    return text.append(f" ({', '.join(verdict.reason_codes)})" if verdict.reason_codes else "")


@dataclass(frozen=True, slots=True)
class _Comparison:
    rows: Sequence[RowView]
    with_edges: bool

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Table]:
        table = Table.grid(
            Column(justify="right", no_wrap=True),
            Column(justify="right", no_wrap=True),
            Column(overflow="fold", max_width=_WIDEST),
            padding=(0, _GAP),
        )
        for row in self.rows:
            details = Text("\n").join(self._lines(row))
            table.add_row(Text(f"#{row.rank}", "bold"), Text(f"{row.score:.2f}"), details)
            table.add_row()
        yield table

    def _lines(self, row: RowView) -> Iterator[Text]:
        yield Text.assemble((row.name, "bold cyan"), ("  <- target" * row.selected, "green"))
        if row.badges:
            yield Text(" ").join(map(_badge, row.badges))
        terms = f"; matched: {', '.join(row.matched_terms)}" if row.matched_terms else ""
        yield Text(row.entry + terms, "dim")
        if self.with_edges or row.expanded_from:
            yield from (Text(f"edge: {edge}", "dim") for edge in row.edges)


def _badge(badge: Badge) -> Text:
    if not badge.points:
        return Text(f"[{badge.value}]")
    sign, colour = ("+", "green") if badge.points > 0 else ("-", "red")
    return Text(f"[{sign}{badge.value}]", colour)


@dataclass(frozen=True, slots=True)
class _Signals:
    """Signals down and ranks across, so that long names cost no width and each sum is a column."""

    view: RankingView

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        rows, signals = self.view.rows, self.view.signals
        label = max(map(len, ("Signal", *signals)))
        numbers = (n for row in rows for n in (row.score, *row.points.values()))
        cell = max(len(_points(number)) for number in numbers) + _GAP
        across = max((min(options.max_width, _WIDEST) - label) // cell, 1)

        def line(name: str, cells: Iterable[Text], style: str = "") -> Text:
            padded = (Text.assemble(" " * (cell - len(each)), each) for each in cells)
            return Text.assemble(name.ljust(label), *padded, style=style)

        for start in range(0, len(rows), across):
            some = rows[start : start + across]
            yield line("Signal", (Text(f"#{row.rank}") for row in some), "bold")
            for key in signals:
                yield line(key, (_cell(row.points.get(key, 0.0)) for row in some))
            yield line("", (Text("-" * (cell - _GAP)) for _ in some), "dim")
            yield line("score", (Text(_points(row.score)) for row in some), "bold")
            yield Text()


def _cell(points: float) -> Text:
    return Text(_points(points), "red" if points < 0 else "") if points else Text(".", "dim")


def _points(number: float) -> str:
    return f"{number:.4f}"  # all that the ranker keeps, so a column adds up to its last digit
