"""A ranker with promotions laid over it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import networkx as nx

from graphify_core.index.edges import Network, edges_into
from graphify_core.index.index import Index
from graphify_core.model.edge import LearnedEdge
from graphify_core.model.promotion import Learned
from graphify_core.search.learning.restraint import may_precede
from graphify_core.search.learning.signal import Preferences
from graphify_core.search.ranker import Ranker


def with_promotions(ranker: Ranker, learned: Sequence[Learned]) -> Ranker:
    """Return a ranker with these promotions and no others. A `learning` weight of 0 gives none."""
    ranker = plain = ranker.unlearned or ranker
    if ranker.scales.get("learning") == 0:
        return ranker
    if any(promotion.terms for each in learned for promotion in each.promotions):
        boosters = {**ranker.boosters, "learning": Preferences(learned, ranker.index)}
        ranker = replace(ranker, boosters=boosters, unlearned=plain)
    if edges := list(_edges(learned, ranker.index)):
        ranker = replace(ranker, network=_extended(ranker.network, edges), unlearned=plain)
    return ranker


def _edges(learned: Sequence[Learned], index: Index) -> Iterator[LearnedEdge]:
    for promotion in (promotion for each in learned for promotion in each.promotions):
        tools = [index.tools[index.rows[name]] for name in promotion.tools if name in index.rows]
        if len(tools) == 2 and may_precede(*tools):
            source, target = promotion.tools
            yield LearnedEdge(
                source=source,
                target=target,
                kind="trace",
                evidence=f"{source} often came before {target} (suggestion {promotion.id})",
                suggestion_id=promotion.id,
            )


def _extended(network: Network, edges: Sequence[LearnedEdge]) -> Network:
    # `network.copy()` would lose the order of each tool's producers, which is best first.
    extended: Network = nx.MultiDiGraph()
    extended.add_nodes_from(network)
    for edge in (*(edge for name in network for edge in edges_into(network, name)), *edges):
        extended.add_edge(edge.source, edge.target, edge.kind, edge=edge)
    nx.freeze(extended)
    return extended
