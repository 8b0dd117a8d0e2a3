"""`action_match`: whether a tool does what the request asks to have done."""

from functools import cache

import numpy as np

from graphify_core.analysis.grammar import READING
from graphify_core.index.index import ACTIONS
from graphify_core.index.postings import Channel, Floats
from graphify_core.index.query import Match, Role
from graphify_core.model.tool import Action
from graphify_core.search.signals.signal import Features


def action_match(match: Match) -> Features:
    """Compare actions and verbs, and count against what was not asked for or was ruled out."""
    refused = match.query.request.refused_actions
    table = np.array([_agreement(clause.actions, refused) for clause in match.clauses])
    actions = match.index.actions[match.rows]
    creates = actions == ACTIONS.index("create")
    same, opposed, destructive, forbidden = table[:, :, actions].swapaxes(0, 1)
    return {
        "same_action": same,
        "same_verb": match.share(Role.VERB, Channel.VERB),
        "opposed_action": -opposed,
        "already_done": -match.share(Role.PAST, Channel.VERB),
        "already_exists": -match.share(Role.EXISTING, Channel.HEAD) * creates,
        "unasked_delete": -destructive,
        "ruled_out": -np.maximum(forbidden, match.share(Role.REFUSED, Channel.VERB)),
    }


@cache
def _agreement(asked: tuple[Action, ...], refused: frozenset[Action]) -> Floats:
    """Tabulate, for each action that a tool can have, the four ways it relates to a clause."""
    reads = {action in READING for action in asked}
    columns = []
    for action in ACTIONS:
        kin = READING if action in READING else {action}
        same = 1.0 if kin & set(asked[:1]) else 0.5 if kin & set(asked) else 0.0
        opposed = bool(asked) and action != "unknown" and (action in READING) not in reads
        columns.append((same, opposed, action == "delete" and not same, action in refused))
    return np.array(columns, dtype=float).T
