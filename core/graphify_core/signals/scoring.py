"""Features to points."""

from collections.abc import Mapping

import numpy as np

from graphify_core.index.postings import Floats
from graphify_core.index.query import Match
from graphify_core.signals.action import action_match
from graphify_core.signals.contract import contract_match
from graphify_core.signals.deprecation import deprecation
from graphify_core.signals.resource import module_match, resource_match
from graphify_core.signals.seed import seed
from graphify_core.signals.shape import shape_match
from graphify_core.signals.signal import Signal

SIGNALS: Mapping[str, Signal] = {
    "seed": seed,
    "action_match": action_match,
    "resource_match": resource_match,
    "module_match": module_match,
    "shape_match": shape_match,
    "contract_match": contract_match,
    "deprecation": deprecation,
}


def signal_points(match: Match, weights: Mapping[str, Mapping[str, float]]) -> Floats:
    """Return what each signal gives each tool for each clause, as `[signal, clause, tool]`."""
    points = np.zeros((len(SIGNALS), len(match.clauses), len(match.rows)))
    for total, (key, signal) in zip(points, SIGNALS.items(), strict=True):
        weight = weights[key]
        for name, value in signal(match).items():
            total += weight[name] * value
    return points
