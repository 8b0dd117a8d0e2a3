"""The check that only promoted suggestions move a ranking, and that each still has its tools."""

from collections import Counter

from graphify_core.diagnostics.check import CheckContext, Finding, Rule, Violation
from graphify_core.graph import ToolGraph
from graphify_core.model.edge import LearnedEdge
from graphify_core.model.result import Hit


def _examine(context: CheckContext) -> Finding:
    hits = (hit for probe in context.probes for hit in probe.hits)
    moved = Counter(hit.tool.name for hit in hits if _is_unreviewed(hit))
    offenders = [
        Violation(name, f"moved in {count:,} of {len(context.probes):,} results")
        for name, count in moved.most_common()
    ]
    orphans = _orphans(context.graph)
    return Finding(moved.total() + len(orphans), [*orphans, *offenders])


def _orphans(graph: ToolGraph) -> list[Violation]:
    promotions = (
        each for learned in graph.pipeline.settings.learning for each in learned.promotions
    )
    gone = {each.id: [n for n in each.tools if n not in graph.tools] for each in promotions}
    return [
        Violation(" and ".join(names), f"not in the catalog, yet suggestion {id_} is promoted")
        for id_, names in gone.items()
        if names
    ]


def _is_unreviewed(hit: Hit) -> bool:
    if hit.score_breakdown["learning"] and not hit.suggestions:
        return True
    return any(edge.kind == "trace" and not isinstance(edge, LearnedEdge) for edge in hit.edges)


LEARNING = Rule(
    "learning_restraint",
    "promotions whose tool has gone, and rows moved by unreviewed feedback",
    _examine,
    "maximum",
    0,
    "Revoke a promotion whose tool has gone. Take a source's own trace edges out, or review them "
    "and state them as curated.",
    unit="count",
)
