"""The check that only promoted suggestions move a ranking."""

from collections import Counter

from graphify_core.diagnostics.check import Finding, Offender, Patient, Rule
from graphify_core.ranking.result import ScoredTool


def _unreviewed(patient: Patient) -> Finding:
    rows = (row for probe in patient.probes for row in probe.rows)
    moved = Counter(row.tool.name for row in rows if _is_learned(row) and not row.suggestions)
    offenders = [
        Offender(name, f"moved in {count:,} of {len(patient.probes):,} results")
        for name, count in moved.most_common()
    ]
    return Finding(moved.total(), offenders)


def _is_learned(row: ScoredTool) -> bool:
    return bool(row.score_breakdown["learning"]) or any(e.kind == "trace" for e in row.edges)


LEARNING = Rule(
    "learning_restraint",
    "rows moved by feedback with no promoted suggestion behind it",
    _unreviewed,
    "maximum",
    0,
    "Take the trace edges out of the source, or review them and state them as curated.",
    unit="count",
)
