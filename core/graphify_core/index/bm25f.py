"""BM25F, a TF-IDF in which term counts are weighted by field and saturate.

See Robertson and Zaragoza, "The Probabilistic Relevance Framework: BM25 and Beyond" (2009).
A term's score for a tool is `idf * saturate(sum of field_frequency over the fields)`.
"""

from math import log

import numpy as np

from graphify_core.index.arrays import Floats, Ints

K1 = 1.5  # how slowly repeats of a term stop adding to its score
B = 0.6  # how much a long field discounts each of its terms
IDF_FLOOR = 0.2  # a term that every tool has must still match, as in a catalog of one tool


def field_frequency(counts: Ints, lengths: Floats, mean_length: float, weight: float) -> Floats:
    """Weigh a term's counts in one field by that field's importance and length."""
    return counts * (weight / (1 - B + B * (lengths / mean_length)))


def saturate(frequency: Floats) -> Floats:
    """Let repeats of a term count for less and less, approaching 1."""
    return frequency / (frequency + K1)


def fit_idf(term_ids: Ints, tool_starts: Ints, term_count: int) -> Floats:
    """Return each term's inverse document frequency, scaled so that the rarest terms have 1.

    Args:
        term_ids: The distinct terms of each tool, one tool after another.
        tool_starts: Where each tool's terms start, and last where they all end.
        term_count: How many terms there are.
    """
    if not len(term_ids):
        return np.zeros(term_count)
    # scikit-learn takes a second to import, which opening a saved collection must not pay.
    from scipy.sparse import csr_matrix
    from sklearn.feature_extraction.text import TfidfTransformer

    tool_count = len(tool_starts) - 1
    matrix = csr_matrix((np.ones(len(term_ids)), term_ids, tool_starts), (tool_count, term_count))
    idf: Floats = TfidfTransformer().fit(matrix).idf_ - 1
    rarest = log((1 + tool_count) / 2)
    return (np.minimum(idf, rarest) + IDF_FLOOR) / (rarest + IDF_FLOOR)
