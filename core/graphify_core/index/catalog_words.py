"""The words that a catalog writes, collected for query expansion."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import singular, stem
from graphify_core.index.arrays import Ints, distinct, ranges, starts_of
from graphify_core.index.forward import ForwardIndex, Part

_LONGEST_HEADLINE = 12  # in words


class CatalogWords(NamedTuple):
    """What query expansion needs to know of a catalog's words. A saved collection holds it.

    Attributes:
        spellings: For each term, the shortest word that the catalog writes it as.
        words: The words that are indexed under their own stem, the shortest first.
        singulars: The singular of every word.
        title_terms: The terms of the names and summaries, the shortest first.
        title_nouns: The terms of each different name and summary, in order. What is no noun is an
            empty string, and so is the end of a title.
        title_initials: The first letter of each of those, or a space.
    """

    spellings: dict[str, str]
    words: list[str]
    singulars: list[str]
    title_terms: list[str]
    title_nouns: list[str]
    title_initials: str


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
    title_terms = {stems[n] for n in distinct(titles[titles >= 0]).tolist()} & terms.keys()
    nouns = [
        "" if word in grammar.STOP_WORDS or term in grammar.GENERIC_TERMS else term
        for word, term in zip(forward.words, stems, strict=True)
    ]
    nouns.append("")  # for the -1 that ends a title
    return CatalogWords(
        spellings,
        [forward.words[n] for n in own],
        list(dict.fromkeys([singular(forward.words[n]) for n in written])),
        sorted(sorted(title_terms), key=len),
        list(map(nouns.__getitem__, titles.tolist())),
        "".join(map([noun[:1] or " " for noun in nouns].__getitem__, titles.tolist())),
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
    unique = dict.fromkeys([raw[start:end] for start, end in pairwise(bounds)])
    return np.frombuffer(b"".join(unique), tokens.dtype)
