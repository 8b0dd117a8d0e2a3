"""`resource_match` and `module_match`: whether a tool is about the thing and the area named."""

import numpy as np

from graphify_core.index.postings import Channel
from graphify_core.index.query import Match, Role
from graphify_core.signals.signal import Features


def resource_match(match: Match) -> Features:
    """Measure how much of the resource is named, and whether it is what the verb acts on."""
    return {
        "resource_covered": np.minimum(match.overlap(Role.WORD, Channel.RESOURCE), 1),
        "resource_in_focus": np.minimum(match.overlap(Role.FOCUS, Channel.HEAD), 1),
        "focus_in_name": np.minimum(match.overlap(Role.FOCUS, Channel.TEXT), 1),
        "sibling_text": _best_of_group(match, match.index.families),
    }


def module_match(match: Match) -> Features:
    """Measure how much of the module's name the request holds."""
    return {"module_covered": np.minimum(match.overlap(Role.WORD, Channel.MODULE), 1),
    "module_text": _best_of_group(match, match.index.modules),
    "module_given": np.minimum(match.overlap(Role.HINT, Channel.MODULE)+match.overlap(Role.GIVEN, Channel.MODULE), 1)}


def _best_of_group(match, groups):
    mine = groups[match.rows]
    text = match.text[-1]
    return ((mine[:, None] == mine) * text).max(axis=1) / (text.max() + 0.5)
