"""`seed`: how well the request's words match a tool's text."""

import numpy as np

from graphify_core.index.postings import Channel
from graphify_core.index.query import Match, Role
from graphify_core.signals.signal import Features
from graphify_core.tuning import P


def seed(match: Match) -> Features:
    """Measure TF-IDF, and how much of the tool's name and summary the request accounts for."""
    # Dividing by the best puts long and short requests on one scale; the added constant keeps
    # the best of several poor matches from looking good.
    text = match.text / (match.text.max(axis=1, keepdims=True) + P["damp"])
    name = np.minimum(match.overlap(Role.WORD, Channel.NAME), 1)
    headline = np.minimum(match.overlap(Role.WORD, Channel.HEADLINE), 1)
    return {
        "clause_text": text[: len(match.clauses)],
        "request_text": text[-1],
        "name_whole": name**3,
        "raw_text": np.log1p(match.text[: len(match.clauses)]),
        "text_sq": text[: len(match.clauses)] ** 2,
        "words_met": match.met(),
        "name_covered": name,
        "summary_covered": headline,
        "adjacent_words": np.sqrt(match.overlap(Role.PAIR, Channel.PAIR)),
    }
