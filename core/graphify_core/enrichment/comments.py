"""Carrying a reviewer's comments over to the next version of the generated overlay."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# A line's entry, which is the first line of its tool or workflow, and the line itself.
_Place = tuple[str, str]

_STARTS_ENTRY = re.compile(r"- request: .*|(?!(keywords|examples|steps):).*:")
_TOP = ("", "")


class _Comment(NamedTuple):
    text: str
    is_after: bool  # whether it ends a line, where others stand above one


class Comments:
    """The comments of a YAML text.

    Each stays with its line. If that has gone, it moves above the line's tool or workflow, and if
    that has gone too, to the top of the file.
    """

    def __init__(self, text: str = "") -> None:
        self._by_place: dict[_Place, list[_Comment]] = defaultdict(list)
        if "#" not in text:
            return
        from graphify_core.ingest.sources.yaml_parsing import split_comments  # slow to import

        lines, above = split_comments(text), []
        for (code, comment), place in zip(lines, _places(code for code, _ in lines), strict=True):
            if comment:
                above.append(_Comment(comment, is_after=bool(code.strip())))
            if code.strip() and above:
                self._by_place[place] += above
                above = []
        if above:
            self._by_place[_TOP] += above

    def added_to(self, text: str) -> str:
        """Return a YAML text, which has each value on one line, with the comments."""
        if not self._by_place:
            return text
        lines = text.splitlines()
        numbers = {place: number for number, place in enumerate(_places(lines))}
        above = defaultdict(list)
        for (entry, line), comments in self._by_place.items():
            number = numbers.get((entry, line), numbers.get((entry, entry), 0))
            indent = " " * (len(lines[number]) - len(lines[number].lstrip()))
            for comment in comments:
                if comment.is_after and (entry, line) in numbers:
                    lines[number] += f"  {comment.text}"
                else:
                    above[number].append(f"{indent}{comment.text}\n")
        return "".join(f"{''.join(above[number])}{line}\n" for number, line in enumerate(lines))


def _places(lines: Iterable[str]) -> Iterator[_Place]:
    entry = ""
    for line in map(str.strip, lines):
        entry = line if _STARTS_ENTRY.fullmatch(line) else entry
        yield entry, line
