"""The three checks of how results are made up."""

from collections import Counter

from graphify_core.diagnostics.check import CheckContext, Finding, Rule, Violation, share_without
from graphify_core.search.result import SearchResult

# The module is left out: naming an area is no evidence for one tool in it.
_BEYOND_TEXT = ("action_match", "resource_match", "shape_match", "contract_match")
# With fewer tools for each row, or fewer probes, an honest tool is in many of the results too.
_TOOLS_PER_ROW = 8
_FEWEST_PROBES = 20
_MOST_OFFERED = 0.4


def _density(context: CheckContext) -> Finding:
    bare = sorted(filter(_rests_on_text, context.probes), key=lambda probe: bool(probe.hits))
    offenders = (
        Violation(
            probe.parsed.text,
            f"{probe.hits[0].tool.name} leads on text alone" if probe.hits else "finds nothing",
        )
        for probe in bare
    )
    return share_without(offenders, len(context.probes))


def _rests_on_text(probe: SearchResult) -> bool:
    return not any(hit.score_breakdown[key] > 0 for hit in probe.hits[:1] for key in _BEYOND_TEXT)


def _expansion(context: CheckContext) -> Finding:
    hits = [hit for probe in context.probes for hit in probe.hits]
    brought = Counter(hit.tool.name for hit in hits if hit.expanded_from)
    offenders = [
        Violation(name, f"brought into {count:,} of {len(context.probes):,} results")
        for name, count in brought.most_common()
    ]
    return Finding(brought.total() / max(len(hits), 1), offenders)


def _ubiquity(context: CheckContext) -> Finding:
    """Find the share of results that hold the most offered tool. Prerequisites do not count."""
    probes = context.probes
    rows = max((len(probe.hits) for probe in probes), default=0)
    if len(probes) < _FEWEST_PROBES or len(context.graph.tools) < _TOOLS_PER_ROW * rows or not rows:
        return Finding(None)
    offered = Counter(h.tool.name for probe in probes for h in probe.hits if not h.expanded_from)
    [(_, most)] = offered.most_common(1)
    offenders = [
        Violation(name, f"offered in {count:,} of {len(probes):,} results")
        for name, count in offered.most_common()
        if count > _MOST_OFFERED * len(probes)
    ]
    return Finding(most / len(probes), offenders)


PROBING = (
    Rule(
        "evidence_density",
        "probes whose first row rests on more than text",
        _density,
        "minimum",
        0.8,
        "Correct those tools' action, resource and shape, or add your words to the vocabulary.",
    ),
    Rule(
        "expansion_restraint",
        "rows that an edge brought in",
        _expansion,
        "maximum",
        0.35,
        "Give manual edges a field, so that they are followed only when its value is missing, "
        "or lower the graph_expansion weight.",
    ),
    Rule(
        "offer_restraint",
        "probes that offer the most offered tool",
        _ubiquity,
        "maximum",
        _MOST_OFFERED,
        "Read that tool's description. If it is stuffed with other tools' words, hide it in the "
        "overlay or drop its server.",
    ),
)
