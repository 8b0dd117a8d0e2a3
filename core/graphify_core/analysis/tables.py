"""Reading the tab-separated data files of a language."""

from collections import defaultdict
from pathlib import Path

Row = tuple[str, str]


def read_rows(path: Path) -> list[Row]:
    """Return the two columns of each row, skipping comments and empty lines."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line.partition("\t")[::2] for line in lines if line and line[0] != "#"]


def read_word_classes(path: Path) -> dict[str, frozenset[str]]:
    """Return the words of each class, from rows that hold a class and some of its words."""
    classes: dict[str, frozenset[str]] = defaultdict(frozenset)
    for name, row in read_rows(path):
        classes[name] |= frozenset(row.split())
    return dict(classes)
