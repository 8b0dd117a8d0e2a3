"""A sparse term-by-tool matrix with one value for each way that a term can describe a tool."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum
from math import log

import numpy as np
from numpy.typing import NDArray

from graphify_core.index.fields import Field

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]


class Channel(IntEnum):
    """What a term is to a tool. A share is the term's part, by rarity, of the whole field."""

    TEXT = 0  # saturating, field-weighted TF-IDF
    NAME = 1  # share of the name, or of an alias
    HEADLINE = 2  # share of the summary, or of an example
    RESOURCE = 3  # share of the primary resource
    MODULE = 4  # share of the module
    HEAD = 5  # 1 for the last word of the resource
    VERB = 6  # 1 for the tool's verb
    CONSUMES = 7  # rarity, if an argument holds the term
    PRODUCES = 8  # rarity, if a field of the result holds it
    ENTITY = 9  # 1 for a thing whose id the tool requires
    PAIR = 10  # 1 for two terms that are adjacent in the name or summary
    PRESENT = 11  # 1 for any term of the text


_SHARES = {
    Field.TITLE: Channel.NAME,
    Field.HEADLINE: Channel.HEADLINE,
    Field.RESOURCE: Channel.RESOURCE,
    Field.MODULE: Channel.MODULE,
}
_FLAGS = {
    Field.HEAD: Channel.HEAD,
    Field.VERB: Channel.VERB,
    Field.ENTITIES: Channel.ENTITY,
    Field.PAIRS: Channel.PAIR,
}
_RARITIES = {Field.ARGUMENTS: Channel.CONSUMES, Field.PRODUCES: Channel.PRODUCES}
_TEXT_WEIGHTS = {
    Field.NAME: 3.0,
    Field.SUMMARY: 2.0,
    Field.DESCRIPTION: 0.7,
    Field.ARGUMENTS: 0.5,
    Field.ARGUMENT_TEXT: 0.25,
    Field.MODULE: 0.7,
    Field.PRODUCES: 0.15,
}
_SATURATION = 1.5  # BM25's k1
_LENGTH_EFFECT = 0.6  # BM25's b
_LEAST_IDF = 0.2  # a term that every tool has must still match, as in a catalog of one


class Postings:
    """The fitted matrix. It is only read after it is built, so threads can share it.

    Attributes:
        terms: The column of each term.
        rarity: Each term's inverse document frequency, scaled so that the rarest has 1.
        entities: How many things each tool requires the id of.
    """

    def __init__(self, documents: Iterable[tuple[int, Field, list[str]]], size: int) -> None:
        self._size = size
        self.terms, owners, fields, document, term, count = _count(documents)
        field, owner = fields[document], owners[document]
        self._keys, cell = np.unique(term.astype(np.int64) * size + owner, return_inverse=True)
        cell_term, self._tools = np.divmod(self._keys, max(size, 1))
        self._starts = np.searchsorted(cell_term, np.arange(len(self.terms) + 1)).tolist()
        # One spare row of zeros answers for every term that a tool lacks.
        self._values = np.zeros((len(self._keys) + 1, len(Channel)), dtype=np.float32)

        frequency = self._frequency(field, owner, cell, count)
        self.rarity = _rarity(cell_term, self._tools, frequency, (size, len(self.terms)))
        self._text = self.rarity[cell_term] * saturate(frequency)
        self._values[:-1, Channel.TEXT] = self._text
        self._values[:-1, Channel.PRESENT] = frequency > 0
        for kind, channel in (_SHARES | _FLAGS | _RARITIES).items():
            entries = np.flatnonzero(field == kind)
            value = np.ones(len(entries)) if kind in _FLAGS else self.rarity[term[entries]]
            if kind in _SHARES:
                value = np.sqrt(value)
                value /= np.bincount(document[entries], value)[document[entries]]
            np.maximum.at(self._values[:, channel], cell[entries], value.astype(np.float32))
        self.entities = np.bincount(self._tools, self._values[:-1, Channel.ENTITY], size)
        self._keys = np.append(self._keys, np.iinfo(np.int64).max)

    def _frequency(self, field: Ints, owner: Ints, cell: Ints, count: Ints) -> Floats:
        """Weigh each count by its field, and against that field's length (Robertson's BM25F)."""
        frequency = np.zeros(len(self._keys))
        for kind, weight in _TEXT_WEIGHTS.items():
            entries = np.flatnonzero(field == kind)
            if len(entries):
                length = np.bincount(owner[entries], count[entries])
                relative = length[owner[entries]] / length[length > 0].mean()
                scale = weight / (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * relative)
                frequency[cell[entries]] += count[entries] * scale
        return frequency

    def text_scores(self, weights: dict[int, float]) -> Floats:
        """Return every tool's TF-IDF score for the weighted terms."""
        if not weights:
            return np.zeros(self._size)
        spans = [slice(self._starts[term], self._starts[term + 1]) for term in weights]
        tools = np.concatenate([self._tools[span] for span in spans])
        scores = [self._text[s] * weight for s, weight in zip(spans, weights.values(), strict=True)]
        return np.asarray(np.bincount(tools, np.concatenate(scores), self._size), float)

    def cells(self, terms: Ints, tools: Ints) -> Floats:
        """Return the values of some terms for some tools, as `[term, tool, channel]`."""
        wanted = terms[:, None] * self._size + tools
        found = self._keys.searchsorted(wanted)
        found[self._keys[found] != wanted] = -1
        return self._values[found]


def saturate(frequency: Floats) -> Floats:
    """Let repeats of a term count for less and less, approaching 1."""
    return frequency / (frequency + _SATURATION)


def _count(
    documents: Iterable[tuple[int, Field, list[str]]],
) -> tuple[dict[str, int], Ints, Ints, Ints, Ints, Ints]:
    """Number the terms, and count them in each field of each tool."""
    from scipy.sparse import csr_matrix

    # scikit-learn refuses to fit a catalog with no term at all, so there is always the empty one.
    columns = defaultdict(itertools.count(1).__next__, {"": 0})
    column_of = columns.__getitem__
    owners, fields, ends, found = array("i"), array("b"), array("i", [0]), array("i")
    for owner, field, terms in documents:
        if terms:
            owners.append(owner)
            fields.append(field)
            found.extend(map(column_of, terms))
            ends.append(len(found))
    ones = np.ones(len(found), dtype=np.int32)
    matrix = csr_matrix((ones, np.array(found), np.array(ends)), (len(owners), len(columns)))
    matrix.sum_duplicates()
    counts = matrix.tocoo()
    return dict(columns), np.array(owners), np.array(fields), counts.row, counts.col, counts.data


def _rarity(terms: Ints, tools: Ints, frequency: Floats, shape: tuple[int, int]) -> Floats:
    # scikit-learn takes a second to import, which only building an index should pay.
    from scipy.sparse import csr_matrix
    from sklearn.feature_extraction.text import TfidfTransformer

    matrix = csr_matrix((frequency, (tools, terms)), (max(shape[0], 1), shape[1]))
    idf: Floats = TfidfTransformer().fit(matrix).idf_ - 1
    rarest = log((1 + max(shape[0], 1)) / 2)
    return (np.minimum(idf, rarest) + _LEAST_IDF) / (rarest + _LEAST_IDF)
