"""`contract_match`: whether a tool's fields fit the things and values in the request."""

import numpy as np

from graphify_core.index.postings import Channel
from graphify_core.index.query import Match, Role
from graphify_core.signals.signal import Features


def contract_match(match: Match) -> Features:
    """Match supplied values to arguments, and wanted things to the fields of the result."""
    index, overlap = match.index, match.overlap
    has_id = np.array([[clause.identifiers > 0] for clause in match.clauses])
    takes_id = index.takes_id[match.rows]
    mentioned = overlap(Role.WORD, Channel.ENTITY) + overlap(Role.HINT, Channel.ENTITY)
    return {
        "takes_given_id": np.minimum(overlap(Role.GIVEN, Channel.ENTITY), 2),
        "takes_an_id": has_id * takes_id,
        "takes_value": np.minimum(overlap(Role.HINT, Channel.CONSUMES), 1),
        "takes_word": np.sqrt(overlap(Role.WORD, Channel.CONSUMES)),
        "returns_word": np.minimum(overlap(Role.WORD, Channel.PRODUCES), 1),
        "unmentioned_id": -np.clip(index.postings.entities[match.rows] - mentioned, 0, 2),
    }
