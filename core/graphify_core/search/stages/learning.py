"""`learning`: how similar a request is to those that a promoted preference was made from.

Similarity is the cosine of their term counts. It uses no statistic of the catalog, so a promotion
means the same when the catalog changes.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import hypot

import numpy as np

from graphify_core.analysis import grammar
from graphify_core.index.arrays import Flags, Floats, Ints
from graphify_core.index.index import ACTIONS, Index
from graphify_core.index.query import ExpandedQuery
from graphify_core.model.promotion import Learned
from graphify_core.search.learning.commands import command_terms
from graphify_core.search.learning.restraint import (
    asks_to_destroy,
    changes_things,
    is_destructive,
    only_changes,
    only_reads,
    unasked_actions,
)
from graphify_core.search.learning.terms import GENERIC_WEIGHT, hashed, request_terms, term_weight
from graphify_core.search.stage import Stage
from graphify_core.search.table import ScoreTable

MOST_POINTS = 6.0  # a tool that a request plainly describes scores about 10

# For all the tools together. Preferences that point many ways at once say little about any.
_BUDGET = 2 * MOST_POINTS
_FLOOR = 0.15  # the similarity up to which a preference gives nothing
_FULL = 0.45  # and from which it gives all
_LONE_WORD = 0.7  # below this similarity, one word in common is taken for chance
# A word that the catalog lacks is what learning is for, so it counts for more than one word.
_NEW_WORD = 1.5
_OTHER_VERB = 0.6  # what is left of a similarity when the request asks for another action
_MOST_TOOLS = 100
_CANDIDATES = 20


class Learning(Stage):
    """Finds and scores the tools of promoted preferences. One whose tool has gone is left out."""

    name = "learning"

    def __init__(self, learned: Sequence[Learned], index: Index) -> None:
        self._keys = list(dict.fromkeys(bytes.fromhex(each.key) for each in learned))
        generic = {hashed(key, term) for key in self._keys for term in grammar.GENERIC_TERMS}
        by_id = {p.id: p for each in learned for p in each.promotions if p.terms}
        kept = [each for each in by_id.values() if each.tool in index.ids]
        tool_ids = [index.ids[each.tool] for each in kept]
        self._sources = [(n, each.id) for n, each in zip(tool_ids, kept, strict=True)]
        self._changes = np.array([changes_things(index.tool(n)) for n in tool_ids], bool)
        self._destroys = np.array([is_destructive(index.tool(n)) for n in tool_ids], bool)
        self._actions = index.actions[np.array(tool_ids, np.intp)]
        self._any_destroys = bool(self._destroys.any())
        entries: dict[str, dict[int, float]] = defaultdict(dict)
        for number, each in enumerate(kept):
            vector = {t: n * (GENERIC_WEIGHT if t in generic else 1) for t, n in each.terms.items()}
            length = hypot(*vector.values())
            for term, value in vector.items():
                entries[term][number] = value / length
        self._postings = {
            term: (np.fromiter(found, np.intp), np.fromiter(found.values(), float))
            for term, found in entries.items()
        }

    def retrieve(self, table: ScoreTable) -> None:
        """Add the tools whose preferences are most like the request."""
        if self._sources:
            table.scratch[self.name] = found = self._best_preferences(table.query)
            table.retrieve(found, _CANDIDATES)

    def score(self, table: ScoreTable) -> None:
        """Give each candidate the points of its best preference."""
        if not (found := table.scratch.get(self.name)):
            return
        scale = min(_BUDGET / sum(points for points, _ in found.values()), 1.0)
        earned = {table.columns[n]: found[n] for n in found if n in table.columns}
        values = np.array([scale * points for points, _ in earned.values()])
        table.add(self.name, list(earned), values * table.weight(self.name))
        table.suggestions.update({column: (id_,) for column, (_, id_) in earned.items()})

    def _best_preferences(self, query: ExpandedQuery) -> dict[int, tuple[float, str]]:
        """Return the points and the id of each tool's best preference, the best tool first."""
        commands = command_terms(query.parsed, query.index) if self._any_destroys else {}
        weights, votes, verbs = _read(query)
        numbers, similarity = self._similar(query, weights, votes, commands)
        if not len(numbers):
            return {}
        self._restrain(query, numbers, similarity, verbs, commands)
        order = (-similarity).argsort(kind="stable")[: np.count_nonzero(similarity > _FLOOR)]
        numbers, shares = numbers[order], (similarity[order] - _FLOOR) / (_FULL - _FLOOR)
        earned = (MOST_POINTS * np.minimum(shares, 1.0)).tolist()
        found: dict[int, tuple[float, str]] = {}
        for number, points in zip(numbers.tolist(), earned, strict=True):
            tool_id, suggestion_id = self._sources[number]
            found.setdefault(tool_id, (points, suggestion_id))
            if len(found) == _MOST_TOOLS:
                break
        return found

    def _restrain(
        self,
        query: ExpandedQuery,
        numbers: Ints,
        similarity: Floats,
        verbs: Iterable[str],
        commands: dict[str, str],
    ) -> None:
        """Lower, in place, the similarity of preferences that would do what was not asked."""
        request = query.parsed
        if unasked := unasked_actions(request):
            differs = np.array([each in unasked for each in ACTIONS])[self._actions[numbers]]
            if differs.any():
                similarity[differs & ~self._holding(verbs)[numbers]] *= _OTHER_VERB
        if only_reads(request):
            similarity[self._changes[numbers]] = 0
        if not asks_to_destroy(request) and (destroys := self._destroys[numbers]).any():
            is_ordered = destroys & self._holding(commands.values())[numbers]
            if is_ordered.any():
                # "gdpr list members" only looks as if it gave the order of "gdpr member 7".
                for terms in _known_words(query, commands):
                    is_ordered &= self._holding(terms)[numbers]
            similarity[destroys & ~is_ordered] = 0
        for action in request.refused_actions:
            similarity[self._actions[numbers] == ACTIONS.index(action)] = 0

    def _holding(self, terms: Iterable[str]) -> Flags:
        """Say of each preference whether it holds any of the terms."""
        holds = np.zeros(len(self._sources), bool)
        for each in (hashed(key, term) for term in terms for key in self._keys):
            if each in self._postings:
                holds[self._postings[each][0]] = True
        return holds

    def _similar(
        self,
        query: ExpandedQuery,
        weights: dict[str, float],
        votes: dict[str, float],
        commands: dict[str, str],
    ) -> tuple[Ints, Floats]:
        """Return the preferences that pass the floor, and their similarity to the request."""
        found = [
            (*posting, weights[term], votes[term])
            for term in weights
            for form in ((term, commands[term]) if term in commands else (term,))
            for key in self._keys
            if (posting := self._postings.get(hashed(key, form)))
        ]
        if not found:
            return np.zeros(0, np.intp), np.zeros(0)
        holders, values, weight, vote = zip(*found, strict=True)
        sizes, numbers = list(map(len, holders)), np.concatenate(holders)
        products = np.concatenate(values) * np.array(weight).repeat(sizes)
        sums, length = np.bincount(numbers, products), hypot(*weights.values())
        near = (sums > _FLOOR * length).nonzero()[0]
        cosines = sums[near] / length
        shared = np.bincount(numbers, np.array(vote).repeat(sizes))[near]
        # When a change is asked for, one word is never enough for a tool that makes none.
        least = np.where(self._changes[near], 1, _NEW_WORD) if only_changes(query.parsed) else 1
        kept = (shared > least) | (cosines >= _LONE_WORD)
        return near[kept], cosines[kept]


def _read(query: ExpandedQuery) -> tuple[dict[str, float], dict[str, float], set[str]]:
    """Return each term's weight, how many words in common it stands for, and the verbs' terms."""
    known = query.index.postings.terms
    weights, votes = {}, {}
    verbs: set[str] = set()
    for word, terms in request_terms(query.parsed):
        if word.verb:
            verbs.update(terms)
        for term in terms:
            weights[term] = weight = term_weight(term)
            is_new = term not in known and word.weight >= 1 and terms[term] == word.text
            votes[term] = 0.0 if weight < 1 else _NEW_WORD if is_new else 1 / len(terms)
    return weights, votes, verbs


def _known_words(query: ExpandedQuery, commands: dict[str, str]) -> Iterator[Iterable[str]]:
    """Yield the terms of each word, other than the order, that could describe another tool."""
    known = query.index.postings.terms
    for word, terms in request_terms(query.parsed):
        is_verb = any(spelling in grammar.VERBS for spelling in terms.values())
        is_known = is_verb or any(term in known or term_weight(term) < 1 for term in terms)
        if is_known and word.weight >= 1 and commands.keys().isdisjoint(terms):
            yield terms
