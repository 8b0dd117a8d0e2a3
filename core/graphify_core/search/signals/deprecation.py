"""`deprecation`: a deprecated tool yields to its successor."""

from graphify_core.index.query import Match
from graphify_core.search.signals.signal import Features


def deprecation(match: Match) -> Features:
    """Count against each deprecated tool."""
    return {"deprecated": -match.index.deprecated[match.rows]}
