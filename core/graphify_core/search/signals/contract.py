"""`contract_match`: whether a tool's fields fit the things and values in the request."""

import numpy as np

from graphify_core.index.index import SHAPES
from graphify_core.index.postings import Channel
from graphify_core.index.query import Match, Role
from graphify_core.search.signals.signal import Features


def contract_match(match: Match) -> Features:
    """Match supplied values to arguments, and wanted things to the fields of the result."""
    index, rows, share = match.index, match.rows, match.share
    facts = [
        (c.identifiers, c.shape != "mutation" or bool(c.many), c.shape == "list")
        for c in match.clauses
    ]
    ids, may_be_many, wants_list = np.array(facts).T[:, :, None]
    taken = index.ids_taken[rows]
    has_ids = ids >= taken
    hinted = share(Role.HINT, Channel.ENTITY)
    unmentioned = index.postings.entities[rows] - match.overlap(Role.WORD, Channel.ENTITY) - hinted
    is_list = index.shapes[rows] == SHAPES.index("list")
    return {
        "takes_an_id": has_ids & (taken > 0),
        "takes_given_thing": share(Role.GIVEN, Channel.CONSUMES),
        "lists_under_given": share(Role.GIVEN, Channel.ENTITY) * (wants_list * is_list),
        "needs_given_value": hinted,
        "takes_value": share(Role.HINT, Channel.CONSUMES),
        "takes_word": np.sqrt(match.overlap(Role.WORD, Channel.CONSUMES)),
        "returns_word": share(Role.WORD, Channel.PRODUCES),
        "lacks_id": ~has_ids * -may_be_many,
        "unmentioned_id": -np.minimum(np.maximum(unmentioned, 0), 2),
    }
