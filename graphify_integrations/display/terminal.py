"""A page, drawn for a terminal. Colour only repeats what the characters say."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from graphify_integrations.display import page as blocks
from graphify_integrations.display.shapes import LETTERS, OTHER, Axis, chains, signals_used
from graphify_integrations.display.view import Badge, RowView

_WIDEST = 100
_GAP = 2
_UNDER_STATUS = 6
_BAR = 56
_BESIDE_BAR = 16
_TONES = {"": "", "strong": "bold", "quiet": "dim", "good": "green", "warn": "yellow", "bad": "red"}
_STATUSES = {"PASS": "green", "FAIL": "bold red", "SKIP": "dim"}
_COLOURS = {"s": "blue", "a": "yellow", "r": "green", "m": "cyan", "h": "magenta", "c": "cyan"}


def render_text(page: blocks.Page, console: Console) -> str:
    """Draw a page at a console's width, in colour if it has any."""
    with console.capture() as captured:
        for section in filter(None, page.sections):
            for block in section:
                is_under = isinstance(section[0], blocks.Outcome) and not isinstance(
                    block, blocks.Outcome
                )
                for part in _draw(block):
                    placed = Padding.indent(part, _UNDER_STATUS) if is_under else part
                    console.print(placed, soft_wrap=isinstance(block, blocks.Code))
            console.print()
    return "\n".join(line.rstrip() for line in captured.get().splitlines()).rstrip()


def _draw(block: blocks.Block) -> Iterator[RenderableType]:
    match block:
        case blocks.Facts(lines):
            yield _labelled((label, Text(text, _TONES[tone])) for label, text, tone in lines)
        case blocks.Line(text, tone):
            yield Text(text, _TONES[tone])
        case blocks.Code(text):
            yield Text(text)
        case blocks.Rows(rows, detailed):
            yield _Comparison(rows, detailed)
        case blocks.Figures():
            yield _figures(block)
        case blocks.Outcome(status, text, detail):
            yield Text.assemble((status, _STATUSES[status]), "  ", text)
            yield from [Padding.indent(Text(detail, "dim"), _UNDER_STATUS)] * bool(detail)
        case blocks.Entries():
            yield from _entries(block)


def _labelled(lines: Iterable[tuple[str, Text]]) -> Table:
    """Lay out labels with their values, which wrap beside them."""
    labels = Column(style="dim", min_width=7, no_wrap=True)
    table = Table.grid(labels, Column(overflow="fold"), padding=(0, _GAP))
    for label, value in lines:
        table.add_row(Text(label), value)
    return table


def _figures(figures: blocks.Figures) -> Table:
    first, *others = figures.headers
    numbers = (Column(header, justify="right", no_wrap=True) for header in others)
    table = Table(Column(first, overflow="fold"), *numbers, box=None, pad_edge=False)
    for number, cells in enumerate(figures.rows):
        table.add_row(*map(Text, cells), style="bold" if number == figures.total else "")
    return table


def _entries(entries: blocks.Entries) -> Iterator[RenderableType]:
    shown = entries.items[: entries.shown]
    for title, details in shown:
        yield Padding.indent(Text(title), 2)
        yield from (Padding.indent(Text(detail, "dim"), 4) for detail in details)
    if rest := entries.total - len(shown):
        yield Text(f"  and {rest:,} more", "dim")


@dataclass(frozen=True, slots=True)
class _Comparison:
    rows: Sequence[RowView]
    detailed: bool

    def __rich_console__(self, _: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        table = Table.grid(
            Column(justify="right", no_wrap=True),
            Column(justify="right", no_wrap=True),
            Column(overflow="fold", max_width=_WIDEST),
            padding=(0, _GAP),
        )
        axis, width = Axis.of(self.rows), max(min(_BAR, options.max_width - _BESIDE_BAR), 1)
        for row in self.rows:
            details = Text("\n").join(self._lines(row, _bar(row, axis, width)))
            table.add_row(Text(f"#{row.rank}", "bold"), Text(f"{row.score:.2f}"), details)
            table.add_row()
        yield table
        if self.detailed:
            yield from _signals(self.rows, min(options.max_width, _WIDEST))
        yield _labelled(self._key())

    def _lines(self, row: RowView, bar: Text) -> Iterator[Text]:
        yield Text.assemble((row.name, "bold cyan"), ("  <- target" * row.selected, "green"))
        yield bar
        if row.badges:
            yield Text(" ").join(map(_badge, row.badges))
        terms = f"; matched: {', '.join(row.matched_terms)}" if row.matched_terms else ""
        yield Text(row.entry + terms, "dim")
        if self.detailed or row.expanded_from:
            yield from (Text(f"edge: {edge}", "dim") for edge in row.edges)

    def _key(self) -> Iterator[tuple[str, Text]]:
        for chain in chains(self.rows):
            steps = (f"[{name}] --{field}--> " for name, field in chain[:-1])
            yield "Chain", Text(f"{''.join(steps)}[{chain[-1][0]}]")
        letters = (f"{LETTERS.get(key, OTHER)}={key}" for key in signals_used(self.rows))
        yield "Bars", Text(f"lost | won: {' '.join(letters)}", "dim")
        if any(badge.points for row in self.rows for badge in row.badges):
            yield "Badges", Text("action, resource, shape: + won points, - lost points", "dim")


def _bar(row: RowView, axis: Axis, width: int) -> Text:
    """Draw each signal with its letter: losses to the left of `|`, and gains to the right."""
    lost, won = Text(), Text()
    for signal, points, start, end in axis.segments(row):
        letter = LETTERS.get(signal, OTHER)
        cells = letter * (round(end * width) - round(start * width))
        (lost if points < 0 else won).append(cells, "red" if points < 0 else _COLOURS.get(letter))
    return Text.assemble(" " * (round(axis.place(0) * width) - len(lost)), lost, "|", won)


def _badge(badge: Badge) -> Text:
    if not badge.points:
        return Text(f"[{badge.value}]")
    sign, colour = ("+", "green") if badge.points > 0 else ("-", "red")
    return Text(f"[{sign}{badge.value}]", colour)


def _signals(rows: Sequence[RowView], width: int) -> Iterator[Text]:
    """Signals down and ranks across, so that long names cost no width and each sum is a column."""
    signals = dict.fromkeys(key for row in rows for key in row.points)
    label = max(map(len, ("Signal", *signals)))
    numbers = (n for row in rows for n in (row.score, *row.points.values()))
    cell = max(len(_points(number)) for number in numbers) + _GAP
    across = max((width - label) // cell, 1)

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
