"""A ranking as plain JSON data, in the contract's shape."""

from collections.abc import Sequence
from typing import Any

from graphify_core.graph import ToolGraph, rank
from graphify_core.model.errors import ArgumentError
from graphify_core.search.options import Allow, checked_search
from graphify_core.search.result import Ranking, ScoredTool
from graphify_core.search.verdict import Verdict, select

Json = dict[str, Any]

MATCHES = ("action_match", "resource_match", "module_match", "shape_match", "contract_match")


def retrieve_graphify(
    graph: ToolGraph,
    query: str,
    top_k: int = 5,
    *,
    include_evidence: bool = True,
    context: Sequence[str] | None = None,
    history: Sequence[str] | None = None,
    allow: Allow | None = None,
    token_budget: int | None = None,
) -> Json:
    """Rank a graph's tools for a request, and return plain JSON data.

    The order and the other arguments are those of `ToolGraph.retrieve_with_scores`. Without
    `include_evidence`, a row holds only `name` and `score`, and there is no verdict.

    Raises:
        ArgumentError: An argument has the wrong type or is out of range.
        LimitError: The request is too long.
    """
    search = checked_search(
        query, top_k, context=context, history=history, allow=allow, token_budget=token_budget
    )
    ranking = rank(graph, search)
    if include_evidence:
        return response(ranking)
    results = [{"name": row.tool.name, "score": row.score} for row in ranking.rows]
    return {"results": results, "stats": _stats(ranking)}


def select_target_candidate(
    graph: ToolGraph,
    query: str,
    top_k: int = 5,
    *,
    llm_target: str | None = None,
    context: Sequence[str] | None = None,
    history: Sequence[str] | None = None,
    allow: Allow | None = None,
    token_budget: int | None = None,
) -> Json:
    """Say which tool answers a request, how sure that is, and why: a response's `target_selector`.

    Given the model's choice as `llm_target`, the verdict also says whether the evidence `agrees`
    and names any `preferred_sibling`. It is advice, and replaces nothing. The other arguments are
    those of `ToolGraph.retrieve_with_scores`.

    Raises:
        ArgumentError: An argument has the wrong type or is out of range.
        LimitError: The request is too long.
    """
    if not isinstance(llm_target, str | None):
        raise ArgumentError(f"llm_target must be a tool's name, not {type(llm_target).__name__}.")
    search = checked_search(
        query, top_k, context=context, history=history, allow=allow, token_budget=token_budget
    )
    return verdict_evidence(select(rank(graph, search), llm_target))


def response(ranking: Ranking) -> Json:
    """Return a ranking with all its evidence."""
    return {
        "results": [row_evidence(row) for row in ranking.rows],
        "query": _query(ranking),
        "stats": _stats(ranking),
        "target_selector": verdict_evidence(select(ranking)),
    }


def row_evidence(row: ScoredTool) -> Json:
    """Return one row of `results`."""
    tool = row.tool
    evidence: Json = {
        "name": tool.name,
        "score": row.score,
        "score_breakdown": dict(row.score_breakdown),
        "semantic_evidence": {
            "canonical_action": tool.action,
            "primary_resource": tool.resource,
            "result_shape": tool.shape,
            "module": tool.metadata.module,
            **{key: row.score_breakdown[key] > 0 for key in MATCHES},
            "matched_terms": list(row.matched_terms),
        },
        "edge_evidence": [edge.model_dump() for edge in row.edges],
    }
    if row.expanded_from:
        evidence["expanded_from"] = row.expanded_from
    if row.suggestions:
        evidence["suggestion_ids"] = list(row.suggestions)
    return evidence


def verdict_evidence(verdict: Verdict) -> Json:
    """Return `target_selector`."""
    evidence: Json = {
        "selected_target": verdict.selected_target,
        "ambiguous": verdict.ambiguous,
        "reason_codes": list(verdict.reason_codes),
        "margin": verdict.margin,
        "rank_signals": [
            {
                "name": signal.name,
                "rank": signal.rank,
                "score": signal.score,
                "selected": signal.selected,
                "reason_codes": list(signal.reason_codes),
                "gaps": signal.gaps,
            }
            for signal in verdict.rank_signals
        ],
    }
    if verdict.llm_target is not None:
        evidence["llm_target"] = verdict.llm_target
        evidence["agrees"] = verdict.agrees
        evidence["preferred_sibling"] = verdict.preferred_sibling
    return evidence


def _query(ranking: Ranking) -> Json:
    request = ranking.request
    clauses = [
        {"action": clause.actions[0] if clause.actions else "unknown", "shape": clause.shape}
        for clause in request.clauses
    ]
    return {
        "tokens": list(dict.fromkeys(word.text for word in request.words if word.text)),
        "aliases": list(dict.fromkeys(each for word in request.words for each in word.meaning)),
        **clauses[0],
        "clauses": clauses,
    }


def _stats(ranking: Ranking) -> Json:
    return {
        "seeds": [row.tool.name for row in ranking.rows if row.score_breakdown["seed"] > 0],
        "token_budget_used": ranking.tokens,
        "notes": list(ranking.notes),
    }
