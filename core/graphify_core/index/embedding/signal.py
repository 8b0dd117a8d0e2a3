"""`embedding`: how much nearer a request is to a tool than to the catalog at large.

Models differ widely in the cosines that they give, so no cosine is compared with a constant.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from graphify_core.index.embedding.cache import Vectors
from graphify_core.index.embedding.embedder import Embedder, Embedding, as_embedder
from graphify_core.index.embedding.texts import SMALL_TALK, request_text, tool_text
from graphify_core.index.query import ExpandedQuery
from graphify_core.model.tool import Tool
from graphify_core.search.boost import Boost, Booster

FAILED = "embedding_failed"

_POINTS = 1.3  # for each standard deviation above the mean
_MOST_DEVIATIONS = 5.0  # so that an all-or-nothing embedder cannot drown the other signals
_CHANCE_QUANTILE = 0.9  # not the maximum: some small talk may be on a catalog's subject
_ROUNDING = 1e-5  # what single precision can add to a cosine

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Similarity:
    """The fitted signal.

    Attributes:
        embedder: The model.
        vectors: The tools in row order, then the small talk, which gives the smallest catalog a
            mean and a deviation.
        chance: The cosine that a tool must pass to be brought in without a word in common.
    """

    embedder: Embedder
    vectors: Vectors
    chance: float

    def __call__(self, query: ExpandedQuery, /) -> Boost:
        if not (text := request_text(query.request)):
            return Boost()
        try:
            cosines = self.vectors @ self.embedder.query(text)
        except Exception as error:  # noqa: BLE001 - a user's embedder may raise anything
            # Its message may quote the request.
            _logger.warning("The embedder failed (%s); ranking without it.", type(error).__name__)
            return Boost(notes=(FAILED,))
        lead = cosines.astype(np.float64) - cosines.mean()
        if lead.max() < _ROUNDING:
            return Boost()
        points = _POINTS * np.maximum(lead, 0) / max(lead.std(), lead.max() / _MOST_DEVIATIONS)
        tools, talk = np.split(cosines, [-len(SMALL_TALK)])
        floor = max(self.chance, float(np.quantile(talk, _CHANCE_QUANTILE)))
        near = np.flatnonzero(tools > floor + _ROUNDING)
        near = near[np.argsort(-tools[near], kind="stable")]
        return Boost(near.tolist(), lambda rows: points[rows])


def embedding_booster(
    embedding: Embedding, tools: Sequence[Tool], progress: Callable[[str], None]
) -> Booster:
    """Embed the tools. If that fails, the signal gives no points and says so on every request.

    Raises:
        ArgumentError: `embedding` is no embedder.
        MissingExtraError: It is `"local"`, and the extra is not installed.
    """
    embedder = as_embedder(embedding)
    if not tools:
        return lambda _: Boost()
    texts = [*map(tool_text, tools), *SMALL_TALK]
    try:
        vectors = embedder.documents(
            texts, lambda done, total: progress(f"Embedding: {done:,} of {total:,} texts")
        )
    except Exception as error:  # noqa: BLE001 - a user's embedder may raise anything
        _logger.warning("The tools could not be embedded (%r); ranking without embeddings.", error)
        return lambda _: Boost(notes=(FAILED,))
    nearest = (vectors[: len(tools)] @ vectors[len(tools) :].T).max(axis=0)
    return _Similarity(embedder, vectors, float(np.quantile(nearest, _CHANCE_QUANTILE)))
