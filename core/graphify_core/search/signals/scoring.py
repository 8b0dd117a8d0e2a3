"""Features to points."""

from collections.abc import Mapping

import numpy as np

from graphify_core.index.postings import Floats
from graphify_core.index.query import Match
from graphify_core.search.signals.action import action_match
from graphify_core.search.signals.contract import contract_match
from graphify_core.search.signals.deprecation import deprecation
from graphify_core.search.signals.resource import module_match, resource_match
from graphify_core.search.signals.seed import seed
from graphify_core.search.signals.shape import shape_match
from graphify_core.search.signals.signal import Signal
from graphify_core.search.signals.weights import Weights

SIGNALS: Mapping[str, Signal] = {
    "seed": seed,
    "action_match": action_match,
    "resource_match": resource_match,
    "module_match": module_match,
    "shape_match": shape_match,
    "contract_match": contract_match,
    "deprecation": deprecation,
}


def signal_features(match: Match) -> tuple[tuple[tuple[str, str], ...], Floats]:
    """Return the signal and name of every feature, and the values as `[feature, clause, tool]`."""
    found = {
        (key, name): value
        for key, signal in SIGNALS.items()
        for name, value in signal(match).items()
    }
    values = np.empty((len(found), len(match.clauses), len(match.rows)))
    for line, value in enumerate(found.values()):
        values[line] = value
    return tuple(found), values


def weight_table(weights: Weights) -> Floats:
    """Lay weights out as `[signal, feature]`. They are listed in the order of the features."""
    table = np.zeros((len(SIGNALS), sum(map(len, weights.values()))))
    lines = [line for line, key in enumerate(SIGNALS) for _ in weights[key]]
    table[lines, range(len(lines))] = [each for key in SIGNALS for each in weights[key].values()]
    return table


def signal_points(match: Match, table: Floats) -> Floats:
    """Return what each signal gives each tool for each clause, as `[signal, clause, tool]`."""
    _, values = signal_features(match)
    return (table @ values.swapaxes(0, 1)).swapaxes(0, 1)  # by clause, to stay on one thread
