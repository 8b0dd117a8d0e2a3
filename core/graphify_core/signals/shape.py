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
    same, number = table[:, :, index.shapes[match.rows], index.many[match.rows]].swapaxes(0, 1)
    wanted = [SHAPES.index(clause.shape) for clause in match.clauses]
    has_better = index.sibling_shapes[np.ix_(wanted, index.families[match.rows])]
    reads = np.array([[c.shape in ("list", "single", "count")] for c in match.clauses])
    is_reader = index.shapes[match.rows] < 3
    return {
        "same_shape": same * reads,
        "same_mutation": same * ~reads,
        "sibling_fits_better": -1.0 * (has_better & (same == 0) & reads & is_reader),
        "other_number": -number,
    }


@cache
def _agreement(wanted: Shape, many: bool | None) -> Floats:
    """Tabulate the fit of each shape, for a tool that handles one thing and one that handles many."""
    table = np.zeros((2, len(SHAPES), 2))
    if wanted != "unknown":
        table[0, SHAPES.index(wanted)] = 1
    if wanted == "mutation":
        table[1, SHAPES.index(wanted), int(not many)] = 1
    if wanted == "count":
        # Few tools count, so one that does is telling; a list can be counted too.
        table[0, SHAPES.index("count")], table[0, SHAPES.index("list")] = 2, 1
    return table
