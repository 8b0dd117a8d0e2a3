"""A request in a catalog's own terms, and how it meets a short list of tools."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

import numpy as np

from graphify_core.analysis import grammar
from graphify_core.analysis.request import Clause, ParsedQuery
from graphify_core.analysis.tokenizer import stem
from graphify_core.analysis.word import Word
from graphify_core.index.expander import Alternatives, QueryExpander
from graphify_core.index.index import Index
from graphify_core.index.postings import Channel, Floats, Ints

_GENERIC = 0.3  # "get" and "create" are mostly counted by `action_match`
_INITIALS = 0.4  # three words may spell a catalog's acronym by chance
_OTHER_SYNONYMS = 0.3  # what a word's other terms add to its best
_DAMPING = 0.5  # keeps the best of several poor matches from looking good


class Role(IntEnum):
    """What a term is to a clause."""

    WORD = 0  # any word of it
    FOCUS = 1  # the thing that it is about
    VERB = 2  # its verb
    GIVEN = 3  # a thing whose id or name it supplies
    HINT = 4  # a field that would take one of its values
    PAIR = 5  # two adjacent words
    REFUSED = 6  # a word that it rules out
    PAST = 7  # something that has already been done
    EXISTING = 8  # a thing that exists already


@dataclass(frozen=True, slots=True)
class SynonymGroup:
    """A word of the request, and the catalog's terms that may stand for it, with their weights."""

    word: Word
    terms: Alternatives
    is_generic: bool


class ExpandedQuery:
    """The clauses of a request, looked up in one catalog.

    Attributes:
        concepts: The words of each clause that the catalog knows. With several clauses, a last
            entry holds those of the whole request.
        terms: The columns of all the terms involved.
        roles: The weight of each term, as `[role, clause, term]`.
    """

    def __init__(self, request: ParsedQuery, index: Index) -> None:
        self.request = request
        self.index = index
        self.clauses = request.clauses
        self.slots: dict[int, int] = {}
        spoken = [clause.words for clause in self.clauses]
        if len(spoken) > 1:
            spoken.append(request.words)
        self.concepts = [_concepts(words, index) for words in spoken]
        cells: dict[tuple[int, int, int], float] = {}
        for number, clause in enumerate(self.clauses):
            for role, term, weight in self._roles(clause, self.concepts[number]):
                cell = (role, number, self.slots.setdefault(term, len(self.slots)))
                if weight > cells.get(cell, 0.0):
                    cells[cell] = weight
        for concept in self.concepts[-1]:
            for term, _ in concept.terms:
                self.slots.setdefault(term, len(self.slots))
        self.terms = np.fromiter(self.slots, np.int64, len(self.slots))
        self.roles = np.zeros((len(Role), len(self.clauses), len(self.slots)), dtype=np.float32)
        if cells:
            self.roles[tuple(zip(*cells, strict=True))] = list(cells.values())

    def _roles(self, clause: Clause, concepts: list[SynonymGroup]) -> list[tuple[int, int, float]]:
        columns = self.index.postings.terms
        found: list[tuple[int, int, float]] = []
        for concept in concepts:
            word = concept.word
            for term, weight in concept.terms:
                sure = weight**0.5
                found.append((Role.WORD, term, sure * word.weight))
                if word.focus:
                    found.append((Role.FOCUS, term, sure * word.focus))
                if word.verb:
                    found.append((Role.VERB, term, sure))
                if word.past:
                    found.append((Role.PAST, term, sure))
                if word.definite:
                    found.append((Role.EXISTING, term, sure))
                if word.given:
                    found.append((Role.GIVEN, term, sure))
        for role, terms in (
            (Role.HINT, map(stem, clause.hints)),
            (Role.PAIR, _pairs(clause.words)),
            (Role.REFUSED, map(stem, self.request.refused)),
        ):
            found += [(role, columns[term], 1.0) for term in terms if term in columns]
        return found

    def gives(self, number: int, entity: str) -> bool:
        """Say whether a clause supplies a value for a kind of thing, as "order 7" does."""
        columns = (self.index.postings.terms.get(stem(word), -1) for word in entity.split("_"))
        slots = [self.slots[column] for column in columns if column in self.slots]
        return bool(self.roles[Role.GIVEN, number, slots].any())

    def seed_weights(self, number: int) -> dict[int, float]:
        """Return the terms that find candidates for a clause.

        A verb such as "get" finds none, unless the request holds nothing else.
        """
        concepts = self.concepts[number]
        if any(word.weight >= 1 and not word.verb for word in self.request.words):
            concepts = [concept for concept in concepts if not concept.is_generic]
        weights: dict[int, float] = {}
        for concept in concepts:
            for term, weight in concept.terms:
                weights[term] = max(weight * _strength(concept), weights.get(term, 0.0))
        return weights


def _strength(concept: SynonymGroup) -> float:
    return concept.word.weight * (_GENERIC if concept.is_generic else 1.0)


def _concepts(words: Sequence[Word], index: Index) -> list[SynonymGroup]:
    lexicon = index.lexicon
    found: dict[Alternatives, SynonymGroup] = {}
    for word in (*words, *_compounds(words, lexicon)):
        terms = lexicon.alternatives(word.text, word.meaning, word.capitals)
        if not terms:
            continue
        if earlier := found.get(terms):
            other = earlier.word
            word = word._replace(
                weight=max(word.weight, other.weight),
                focus=max(word.focus, other.focus),
                verb=word.verb or other.verb,
                given=word.given or other.given,
                past=word.past and other.past,
                definite=word.definite and other.definite,
            )
        first = word.meaning[0] if word.meaning and (word.verb or not word.text) else word.text
        # "Add" says little, unless a tool is called just that.
        is_generic = stem(first) in grammar.GENERIC_TERMS and not index.named(word.text)
        found[terms] = SynonymGroup(word, terms, is_generic)
    return list(found.values())


def _compounds(words: Sequence[Word], lexicon: QueryExpander) -> list[Word]:
    """Find what the catalog writes as one word: "web hook", or "body mass index" as `bmi`."""
    texts = [word.text for word in words]
    found = []
    for end in range(1, len(words)):
        if texts[end] and texts[end - 1] and texts[end].isascii():
            joined = texts[end - 1] + texts[end]
            initials = (texts[end - 2][:1] if end > 1 else "") + joined[0] + texts[end][0]
            if lexicon.has_word(joined):
                found.append(words[end]._replace(text=joined, meaning=()))
            elif len(initials) == 3 and lexicon.is_acronym(initials):
                found.append(Word(initials, weight=_INITIALS))
    return found


def _pairs(words: Sequence[Word]) -> list[str]:
    choices = [[stem(each) for each in (word.text, *word.meaning[:2]) if each] for word in words]
    pairs = [f"{a} {b}" for left, right in pairwise(choices) for a in left for b in right]
    return pairs + [f"{stem(a)} {stem(b)}" for word in words for a, b in pairwise(word.meaning)]


class Match:
    """A query beside some tools. Signals read their features from it.

    Attributes:
        rows: The tools' rows in the index.
        cells: What each of the query's terms is to each tool, as `[term, tool, channel]`.
        text: The text score of each tool for each entry of `concepts`, relative to the
            best, which puts long and short requests on one scale.
    """

    def __init__(self, query: ExpandedQuery, rows: Ints) -> None:
        self.query = query
        self.index = query.index
        self.clauses = query.clauses
        self.rows = rows
        self.cells = query.index.postings.cells(query.terms, rows)
        roles, clauses, terms = query.roles.shape
        # One small product for each tool: a large one would wake BLAS's threads, which on a busy
        # machine costs several times the whole search.
        product = query.roles.reshape(roles * clauses, terms) @ self.cells.swapaxes(0, 1)
        by_tool = product.reshape(len(rows), roles, clauses, len(Channel))
        self._overlap = np.ascontiguousarray(by_tool.transpose(1, 3, 2, 0))
        self._share = np.minimum(self._overlap, 1)
        text = np.array([self._text(concepts) for concepts in query.concepts])
        self.text = text / (text.max(axis=1, keepdims=True, initial=0.0) + _DAMPING)

    def overlap(self, role: Role, channel: Channel) -> Floats:
        """Sum one channel over the terms that play one role, as `[clause, tool]`."""
        return self._overlap[role, channel, :]

    def share(self, role: Role, channel: Channel) -> Floats:
        """Return `overlap`, capped at 1."""
        return self._share[role, channel, :]

    def _text(self, concepts: list[SynonymGroup]) -> Floats:
        """Count each word by its best term, so that a word with many synonyms counts once."""
        if not concepts:
            return np.zeros(len(self.rows))
        slots: list[int] = []
        weights, starts = [], []
        for concept in concepts:
            starts.append(len(slots))
            strength = _strength(concept)
            for term, weight in concept.terms:
                slots.append(self.query.slots[term])
                weights.append(weight * strength)
        scores = self.cells[slots, :, Channel.TEXT] * np.array(weights)[:, None]
        best: Floats = np.maximum.reduceat(scores, starts).sum(axis=0)
        every: Floats = scores.sum(axis=0)
        return best + _OTHER_SYNONYMS * (every - best)
