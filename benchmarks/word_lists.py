"""Query expansion with our English and Korean word lists, for the bm25s control.

The control shows how much of our lead the lists alone explain. It therefore uses only their rows,
and none of our parser: it appends the terms of every phrase that it finds in a request.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import Stemmer

from graphify_core import analysis

_FOLDER = Path(analysis.__file__).parent
_ENGLISH = _FOLDER / "english" / "synonyms.tsv"
_KOREAN = _FOLDER / "korean" / "synonyms.tsv"

Table = Mapping[tuple[str, ...], str]


def expander() -> Callable[[str], str]:
    """Return a function that adds the listed terms to a request."""
    stemmer = Stemmer.Stemmer("english")

    def stems(text: str) -> tuple[str, ...]:
        return tuple(stemmer.stemWords(re.findall(r"[a-z0-9]+", text.lower())))

    # English phrases are matched word by word, and Korean ones syllable by syllable.
    english = {stems(phrase): terms for phrase, terms in _rows(_ENGLISH)}
    korean = {tuple(phrase): terms for phrase, terms in _rows(_KOREAN)}
    longest = max(map(len, [*english, *korean]))

    def expand(query: str) -> str:
        added = [*_matches(stems(query), english, longest), *_matches(query, korean, longest)]
        return " ".join([query, *added])

    return expand


def _rows(path: Path) -> list[tuple[str, str]]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line.partition("\t")[::2] for line in lines if line and not line.startswith("#")]


def _matches(units: Sequence[str], table: Table, longest: int) -> Iterator[str]:
    """Yield the terms of the longest phrase at each position, from left to right."""
    start = 0
    while start < len(units):
        ends = range(min(start + longest, len(units)), start, -1)
        end = next((end for end in ends if tuple(units[start:end]) in table), None)
        if end is not None:
            yield table[tuple(units[start:end])]
        start = end or start + 1
