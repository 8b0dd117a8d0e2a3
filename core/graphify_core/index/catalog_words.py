"""The words that a catalog writes, collected for query expansion."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import singular, stem
from graphify_core.index.arrays import Ints, ranges, starts_of
from graphify_core.index.forward import ForwardIndex, Part

_LONGEST_HEADLINE = 12  # in words


class CatalogWords(NamedTuple):
    """What query expansion needs to know of a catalog's words. A saved collection holds it.

    Attributes:
        spellings: For each term, the shortest word that the catalog writes it as.
        words: The words that are indexed under their own stem, the shortest first.
        singulars: The singular of every word.
        title_terms: The terms of the names and summaries, the shortest first.
        initialisms: For some initials, the commonest run of nouns in a title that has them.
    """

    spellings: dict[str, str]
    words: list[str]
    singulars: list[str]
    title_terms: list[str]
    initialisms: dict[str, str]


def catalog_words(
    forward: ForwardIndex, terms_by_word: Sequence[Sequence[str]], terms: Mapping[str, int]
) -> CatalogWords:
    """Collect the words of a catalog. `terms_by_word` holds the terms of each of its words."""
    stems = list(map(stem, forward.words))
    # A tool's verb may be a translation, which the catalog itself never wrote.
    in_text = np.bincount(forward.tokens[(forward.parts != Part.VERB).repeat(forward.lengths)])
    written = [n for n in np.flatnonzero(in_text).tolist() if terms_by_word[n]]
    written.sort(key=lambda n: len(forward.words[n]))
    own = [n for n in written if stems[n] in terms]
    spellings = {stems[n]: forward.words[n] for n in reversed(own)}
    for n in written:
        # A term that only a word of another language brought in is shown as that word.
        if not forward.words[n].isascii():
            for term in filter(str.isascii, terms_by_word[n]):
                spellings.setdefault(term, forward.words[n])
    titles = _distinct_titles(forward)
    title_terms = {stems[n] for n in np.unique(titles[titles >= 0]).tolist()} & terms.keys()
    return CatalogWords(
        spellings,
        [forward.words[n] for n in own],
        sorted({singular(forward.words[n]) for n in written}),
        sorted(sorted(title_terms), key=len),
        _initialisms(titles, forward.words, stems),
    )


def _distinct_titles(forward: ForwardIndex) -> Ints:
    """Return the word ids of each different name and summary, with -1 after each."""
    texts = np.flatnonzero((forward.parts == Part.NAME) | (forward.parts == Part.HEADLINE))
    lengths, is_name = forward.lengths[texts], forward.parts[texts] == Part.NAME
    lengths = np.where(is_name, lengths, np.minimum(lengths, _LONGEST_HEADLINE)) + 1
    tokens = np.append(forward.tokens, 0)[ranges(starts_of(forward.lengths)[texts], lengths)]
    ends = lengths.cumsum()
    tokens[ends - 1] = -1
    raw, bounds = tokens.tobytes(), [0, *(ends * tokens.itemsize).tolist()]
    distinct = dict.fromkeys([raw[start:end] for start, end in pairwise(bounds)])
    return np.frombuffer(b"".join(distinct), tokens.dtype)


def _initialisms(titles: Ints, words: Sequence[str], stems: Sequence[str]) -> dict[str, str]:
    """Map initials to the commonest run of two or three nouns that has them."""
    as_noun = [
        "" if word in grammar.STOP_WORDS or term in grammar.GENERIC_TERMS else term
        for word, term in zip(words, stems, strict=True)
    ]
    nouns = sorted({"", *as_noun})
    numbers = {noun: number for number, noun in enumerate(nouns)}
    # The last entry answers for the -1 that ends a title. Zero is no noun.
    text = np.array([*map(numbers.__getitem__, as_noun), 0])[titles]
    initials = np.array([ord(noun[0]) if noun else 0 for noun in nouns])
    found = {}
    for size in (2, 3):
        runs = text[np.arange(len(text) - size + 1)[:, None] + np.arange(size)]
        runs, places = runs[runs.all(axis=1)], 1 << 21 * np.arange(size)[::-1]
        _, first, counts = np.unique(runs @ places, return_index=True, return_counts=True)
        commonest_first = runs[first[counts.argsort(kind="stable")[::-1]]]
        _, best = np.unique(initials[commonest_first] @ places, return_index=True)
        for run in commonest_first[best].tolist():
            terms = [nouns[number] for number in run]
            found["".join([term[0] for term in terms])] = " ".join(terms)
    return found
