"""`resource_match` and `module_match`: whether a tool is about the thing and the area named."""

import numpy as np

from graphify_core.index.postings import Channel
from graphify_core.index.query import Match, Role
from graphify_core.search.signals.signal import Features


def resource_match(match: Match) -> Features:
    """Measure how much of the resource is named, and whether it is what the verb acts on."""
    return {
        "resource_covered": match.share(Role.WORD, Channel.RESOURCE),
        "resource_in_focus": match.share(Role.FOCUS, Channel.HEAD),
    }


def module_match(match: Match) -> Features:
    """Credit a module that is named, and count against one where no tool matches well."""
    modules, text = match.index.modules[match.rows], match.text[-1]
    best_in_module = np.zeros(modules.max(initial=0) + 1)
    np.maximum.at(best_in_module, modules, text)
    return {
        "module_covered": match.share(Role.WORD, Channel.MODULE),
        "weaker_module": best_in_module[modules] - text.max(),
    }
