"""The index of the keywords and example requests that enrichment wrote.

It is apart from the catalog's own index, so a generated word never counts as the catalog's, and
never reaches a trace. Examples are worded as requests are, so function words and word order tell
tools apart here, as "how many" and "who is" do.
"""

from collections.abc import Mapping
from enum import IntEnum
from itertools import chain, pairwise

import numpy as np

from graphify_core.analysis.request import Clause
from graphify_core.analysis.vocabulary import Vocabulary
from graphify_core.index import bm25f
from graphify_core.index.arrays import Floats, Ints, ranges, starts_of
from graphify_core.index.forward import ForwardIndex

_PREFIX = 4  # letters. A prefix stands in for a stem in languages that have no stemmer here.
_MOST_KNOWN_WORDS = 1 << 14
_LATER_SYNONYM = 0.8


class Field(IntEnum):
    """The ways in which a request can match. Each has a fitted weight."""

    WORDS = 0
    SYNONYMS = 1
    PREFIXES = 2
    FUNCTION_WORDS = 3
    PAIRS = 4


class ExampleIndex:
    """BM25 over each tool's keywords and examples."""

    def __init__(self, texts: ForwardIndex, tool_count: int, vocabulary: Vocabulary) -> None:
        self._tool_count, self._vocabulary = tool_count, vocabulary
        self._ids: dict[str, int] = {}
        self._known: dict[str, tuple[tuple[Field, int], ...]] = {}
        by_word = [
            [self._ids.setdefault(term, len(self._ids)) for _, term in self._terms(word)]
            for word in texts.words
        ]
        counts = np.fromiter(map(len, by_word), np.intp, len(by_word))
        flat, firsts = np.fromiter(chain.from_iterable(by_word), np.int64), starts_of(counts)
        owners = texts.tool_ids.repeat(texts.lengths)
        term_ids = flat[ranges(firsts[texts.tokens], counts[texts.tokens])]
        # A pair is made of the first term of each word.
        leading = flat[firsts[texts.tokens]]
        inside = np.ones(len(leading), dtype=bool)
        inside[texts.lengths.cumsum() - 1] = False
        left = np.flatnonzero(inside)
        codes, pairs = np.unique(
            leading[left] * len(self._ids) + leading[left + 1], return_inverse=True
        )
        self._pairs = {code: n for n, code in enumerate(codes.tolist(), len(self._ids))}
        self._invert(
            np.concatenate([term_ids, len(self._ids) + pairs]),
            np.concatenate([owners.repeat(counts[texts.tokens]), owners[left]]),
        )

    def scores(self, clause: Clause, weights: Mapping[Field, float]) -> Floats:
        """Return every tool's score for a clause."""
        wanted: dict[int, float] = {}
        for field, term, strength in self._wanted(clause):
            wanted[term] = max(wanted.get(term, 0.0), strength * weights.get(field, 0.0))
        terms = np.fromiter(wanted, np.intp, len(wanted))
        sizes = self._sizes[terms]
        cells = ranges(self._starts[terms], sizes)
        points = self._scores[cells] * np.fromiter(wanted.values(), float).repeat(sizes)
        return np.asarray(np.bincount(self._holders[cells], points, self._tool_count), float)

    def _wanted(self, clause: Clause) -> list[tuple[Field, int, float]]:
        found = []
        for word in clause.words:
            strength = word.weight**0.5
            found += [(field, term, strength) for field, term in self._lookup(word.text)]
            for synonym in word.synonyms:
                found += [(Field.SYNONYMS, term, strength) for _, term in self._lookup(synonym)[:1]]
                strength *= _LATER_SYNONYM
        leading = [self._lookup(text)[:1] for text in clause.wording]
        found += [
            (*each[0], self._grammar_share)
            for each in leading
            if each and each[0][0] is Field.FUNCTION_WORDS
        ]
        for before, after in pairwise(leading):
            if (
                before
                and after
                and (pair := self._pairs.get(before[0][1] * len(self._ids) + after[0][1]))
            ):
                found.append((Field.PAIRS, pair, self._grammar_share))
        return found

    def _lookup(self, word: str) -> tuple[tuple[Field, int], ...]:
        """Return the ids of those of a word's terms that some tool has."""
        if (found := self._known.get(word)) is None:
            terms = self._terms(word) if word else ()
            found = tuple((field, self._ids[term]) for field, term in terms if term in self._ids)
            if len(self._known) < _MOST_KNOWN_WORDS:
                self._known[word] = found
        return found

    def _terms(self, word: str) -> list[tuple[Field, str]]:
        if not (terms := self._vocabulary.terms(word)):
            return [(Field.FUNCTION_WORDS, f"~{word}")]
        return [*((Field.WORDS, term) for term in terms), (Field.PREFIXES, f"{word[:_PREFIX]}*")]

    def _invert(self, term_ids: Ints, tool_ids: Ints) -> None:
        keys, counts = np.unique(term_ids * self._tool_count + tool_ids, return_counts=True)
        terms, self._holders = np.divmod(keys, self._tool_count)
        self._sizes = np.bincount(terms)
        self._starts = starts_of(self._sizes)
        lengths = np.bincount(tool_ids).astype(float)
        described = np.count_nonzero(lengths)
        frequency = bm25f.field_frequency(
            counts, lengths[self._holders], float(lengths.sum() / described), 1.0
        )
        # If only a few tools have texts, "the" seems rare, so words of grammar then count less.
        self._grammar_share = described / self._tool_count
        idf = np.log1p((self._tool_count - self._sizes + 0.5) / (self._sizes + 0.5))
        self._scores = bm25f.saturate(frequency) * idf[terms] / np.log1p(self._tool_count)
