"""Parametrizing a test over many options without running their whole product."""

from itertools import combinations, product

import pytest

ORDERS = ["ours first", "ours last"]
LOADINGS = ["bind", "dispatch"]


def every_pair(**options):
    """Parametrize so that each value of an option meets each value of every other option."""
    values = [list(each) for each in options.values()]
    rows = product(*(range(len(each)) for each in values))
    pairs = {row: set(combinations(enumerate(row), 2)) for row in rows}
    missing, chosen = set().union(*pairs.values()), []
    while missing:
        row = max(pairs, key=lambda row: len(pairs[row] & missing))
        missing -= pairs[row]
        chosen.append([each[at] for each, at in zip(values, row, strict=True)])
    return pytest.mark.parametrize(list(options), chosen)
