"""`contract_match`: whether a tool's fields fit the things and values in the request."""

import numpy as np

from graphify_core.index.postings import Channel
from graphify_core.index.query import Match, Role
from graphify_core.signals.signal import Features


def contract_match(match: Match) -> Features:
    """Match supplied values to arguments, and wanted things to the fields of the result."""
    index, overlap = match.index, match.overlap
    ids = np.array([[clause.identifiers] for clause in match.clauses])
    wants_many = np.array([[c.shape != "mutation" or bool(c.many)] for c in match.clauses])
    wants_list = np.array([[c.shape == "list"] for c in match.clauses])
    taken = index.ids_taken[match.rows]
    mentioned = overlap(Role.WORD, Channel.ENTITY) + overlap(Role.HINT, Channel.ENTITY)
    given = np.minimum(overlap(Role.GIVEN, Channel.ENTITY), 1)
    consumed = np.minimum(overlap(Role.GIVEN, Channel.CONSUMES), 1)
    return {
        "takes_given_id": given,
        "lists_under_given": given * wants_list * (index.shapes[match.rows] == 1),
        "ignores_given": -np.minimum(overlap(Role.GIVEN, Channel.HEAD), 1) * (given == 0) * (consumed == 0),
        "ignores_given2": -np.minimum(overlap(Role.GIVEN, Channel.HEAD), 1) * (given == 0),
        "takes_an_id": (taken > 0) & (ids >= taken),
        "lacks_id": -1.0 * (ids < taken) * wants_many,
        "given_consumed": consumed,
        "takes_hint_id": np.minimum(overlap(Role.HINT, Channel.ENTITY), 1),
        "takes_value": np.minimum(overlap(Role.HINT, Channel.CONSUMES), 1),
        "takes_word": np.sqrt(overlap(Role.WORD, Channel.CONSUMES)),
        "returns_word": np.minimum(overlap(Role.WORD, Channel.PRODUCES), 1),
        "unmentioned_id": -np.clip(index.postings.entities[match.rows] - mentioned, 0, 2),
    }
