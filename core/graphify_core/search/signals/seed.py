"""`seed`: how well the request's words match a tool's text."""

import numpy as np

from graphify_core.index.postings import Channel
from graphify_core.index.query import Match, Role
from graphify_core.search.signals.signal import Features


def seed(match: Match) -> Features:
    """Measure TF-IDF, and how much of the tool's name and summary the request accounts for."""
    clause_text = match.text[: len(match.clauses)]
    met = match.overlap(Role.WORD, Channel.PRESENT)
    return {
        "clause_text": clause_text,
        "leading_text": clause_text**2,
        "request_text": match.text[-1],
        "words_met": met / (met.max(axis=1, keepdims=True) + 1),
        "subject_met": match.share(Role.FOCUS, Channel.TEXT),
        "name_covered": match.share(Role.WORD, Channel.NAME),
        "summary_covered": match.share(Role.WORD, Channel.HEADLINE),
        "adjacent_words": np.sqrt(match.overlap(Role.PAIR, Channel.PAIR)),
    }
