"""The edges that promoted suggestions add."""

from collections.abc import Iterator, Sequence

from graphify_core.index.index import Index
from graphify_core.model.edge import LearnedEdge
from graphify_core.model.promotion import Learned
from graphify_core.search.learning.restraint import may_precede


def learned_edges(learned: Sequence[Learned], index: Index) -> Iterator[LearnedEdge]:
    """Yield a trace edge for each promoted pair of tools that is in the index and is safe."""
    for promotion in (promotion for each in learned for promotion in each.promotions):
        source, target, tools = promotion.previous or "", promotion.tool, index.tools
        if source in tools and target in tools and may_precede(tools[source], tools[target]):
            yield LearnedEdge(
                source=source,
                target=target,
                kind="trace",
                evidence=f"{source} often came before {target} (suggestion {promotion.id})",
                suggestion_id=promotion.id,
            )
