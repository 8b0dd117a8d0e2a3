"""How an expanded query matches a short list of tools."""

import numpy as np

from graphify_core.index.arrays import Floats, Ints
from graphify_core.index.postings import Channel
from graphify_core.index.query import ExpandedQuery, SynonymGroup

_OTHER_SYNONYMS = 0.3  # what a word's other terms add to its best one
_DAMPING = 0.5  # keeps the best of several poor matches from looking good


class Match:
    """A query beside some tools. The relevance features are read from it.

    Attributes:
        tool_ids: The tools.
        cells: What each of the query's terms is to each tool, as `[tool, term, channel]`.
        overlap: Each channel summed over the terms that play each role in a clause, as
            `[role, channel, clause, tool]`.
        share: The same, capped at 1.
        has_noun: Whether each tool's text holds any word of the request that is not a verb.
        text: Each tool's BM25F score for each entry of `ExpandedQuery.groups`. It is divided by
            the best score, which puts long and short requests on one scale.
    """

    def __init__(self, query: ExpandedQuery, tool_ids: Ints) -> None:
        self.query, self.index, self.clauses = query, query.index, query.clauses
        self.tool_ids = tool_ids
        self.cells = query.index.postings.cells(query.term_ids, tool_ids)
        roles, clauses, terms = query.roles.shape
        # One small product for each tool: a large one would wake BLAS's threads, which on a busy
        # machine costs several times the whole search.
        product = query.roles.reshape(roles * clauses, terms) @ self.cells
        self.overlap = product.reshape(len(tool_ids), roles, clauses, len(Channel)).transpose(
            1, 3, 2, 0
        )
        self.share = np.minimum(self.overlap, 1)
        scores = self.cells[:, :, Channel.TEXT].T.astype(float)
        text = np.array([self._text(scores, groups) for groups in query.groups])
        nouns = [g.terms for g in query.groups[-1] if not (g.is_generic or g.word.verb)]
        slots = [query.slots[term] for terms in nouns for term, _ in terms]
        self.has_noun = scores.take(slots, axis=0).any(axis=0)
        self.text = text / (text.max(axis=1, keepdims=True, initial=0.0) + _DAMPING)

    def _text(self, by_term: Floats, groups: list[SynonymGroup]) -> Floats:
        """Count each word by its best term, so that a word with many synonyms counts about once."""
        if not groups:
            return np.zeros(len(self.tool_ids))
        slots: list[int] = []
        weights, starts, slot_of = [], [], self.query.slots
        for _, terms, _, strength in groups:
            starts.append(len(slots))
            for term, weight in terms:
                slots.append(slot_of[term])
                weights.append(weight * strength)
        scores = by_term.take(slots, axis=0) * np.array(weights)[:, None]
        best: Floats = np.maximum.reduceat(scores, starts).sum(axis=0)
        every: Floats = scores.sum(axis=0)
        return best + _OTHER_SYNONYMS * (every - best)
