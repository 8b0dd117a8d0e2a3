"""`shape_match`: one thing, many, a count or a change."""

from functools import cache

import numpy as np

from graphify_core.index.index import SHAPES
from graphify_core.index.postings import Channel, Floats
from graphify_core.index.query import Match, Role
from graphify_core.model.tool import Shape
from graphify_core.search.signals.signal import Features

_COUNTING = 5


def shape_match(match: Match) -> Features:
    """Compare the shape that each clause wants with the one that each tool returns."""
    index, rows = match.index, match.rows
    shapes = index.shapes[rows]
    table = np.array([_agreement(clause.shape, clause.many) for clause in match.clauses])
    same, change, unfit, number = table[:, :, shapes, index.many[rows]].swapaxes(0, 1)
    wanted = [SHAPES.index(clause.shape) for clause in match.clauses]
    # "What is in order 7?" wants several things, but a list of orders does not serve it better.
    reads_it = match.share(Role.GIVEN, Channel.HEAD) * (shapes == SHAPES.index("single"))
    return {
        "same_shape": same,
        "both_change": change,
        "sibling_fits_better": unfit * index.sibling_shapes[rows].T[wanted] * (reads_it - 1),
        "other_number": -number,
    }


@cache
def _agreement(wanted: Shape, many: bool | None) -> Floats:
    """Tabulate four ways that each shape fits, for a tool that handles one thing and many."""
    table = np.zeros((4, len(SHAPES), 2))
    same, change, unfit, number = table
    own = SHAPES.index(wanted)
    if wanted == "mutation":
        change[own] = number[own, int(not many)] = 1
    elif wanted != "unknown":
        same[own] = 1
        if wanted == "count":
            # Few tools count, so one that does is telling; a list can be counted too.
            same[own], same[SHAPES.index("list")] = _COUNTING, 1
        reading = [SHAPES.index(shape) for shape in ("single", "list", "count")]
        unfit[reading] = same[reading] == 0
    return table
