"""`shape_match`: one thing, many, a count or a change."""

from functools import cache

import numpy as np

from graphify_core.index.index import SHAPES
from graphify_core.index.postings import Floats
from graphify_core.index.query import Match
from graphify_core.signals.signal import Features
from graphify_core.tool import Shape


def shape_match(match: Match) -> Features:
    """Compare the shape that each clause wants with the one that each tool returns."""
    index = match.index
    table = np.array([_agreement(clause.shape, clause.many) for clause in match.clauses])
    return {"same_shape": table[:, index.shapes[match.rows], index.many[match.rows]]}


@cache
def _agreement(wanted: Shape, many: bool | None) -> Floats:
    """Tabulate the fit of each shape, for a tool that handles one thing and one that handles many."""
    table = np.zeros((len(SHAPES), 2))
    if wanted != "unknown":
        table[SHAPES.index(wanted)] = 1
    if wanted == "mutation":
        table[SHAPES.index(wanted), int(not many)] = 0.5
    if wanted == "count":
        # Few tools count, so one that does is telling; a list can be counted too.
        table[SHAPES.index("count")], table[SHAPES.index("list")] = 2, 1
    return table
