"""Reading a `SearchResult` out of a filled score table. Nothing here changes a score."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from graphify_core.analysis.request import ParsedQuery
from graphify_core.index.postings import Channel
from graphify_core.model.edge import LearnedEdge
from graphify_core.model.result import Hit, Json, Verdict
from graphify_core.model.signals import DECIMALS, REQUIRED_SIGNALS
from graphify_core.search.table import ScoreTable
from graphify_core.search.verdict import judge

_MOST_TERMS = 8
_ALWAYS_SHOWN = frozenset(REQUIRED_SIGNALS)


@dataclass(frozen=True, slots=True)
class SearchResult:
    """What `ToolGraph.search` returns.

    Attributes:
        hits: The tools to offer, best first; none if nothing matches.
        verdict: Which of them answers the request, and how sure that is.
        tokens: An estimate of what their schemas cost a model.
        notes: Codes for whatever did not go as configured, such as `embedding_failed`.
        parsed: How the request was read. Its form may change in any release; `to_dict` has the
            stable part under `query`.
    """

    hits: tuple[Hit, ...]
    verdict: Verdict
    tokens: int
    notes: tuple[str, ...]
    parsed: ParsedQuery = field(repr=False)

    def to_dict(self, *, include_evidence: bool = True) -> Json:
        """Return the result as plain JSON data; without evidence, only names, scores and stats."""
        stats = {
            "seeds": [hit.tool.name for hit in self.hits if hit.score_breakdown["seed"] > 0],
            "token_budget_used": self.tokens,
            "notes": list(self.notes),
        }
        if not include_evidence:
            results = [{"name": hit.tool.name, "score": hit.score} for hit in self.hits]
            return {"results": results, "stats": stats}
        return {
            "results": [hit.to_dict() for hit in self.hits],
            "query": _query_evidence(self.parsed),
            "stats": stats,
            "target_selector": self.verdict.to_dict(),
        }


def read_result(table: ScoreTable) -> SearchResult:
    """Keep the best tools that fit `top_k` and the token budget. The first is always kept."""
    request, order = table.request, table.order()
    kept: list[int] = []
    tokens = 0
    for column in order[: request.top_k]:
        cost = table.index.cost(table.tool_ids[column])
        if kept and request.token_budget and tokens + cost > request.token_budget:
            break
        kept.append(column)
        tokens += cost
    hits = read_hits(table, kept)
    return SearchResult(
        hits, judge(table, hits), tokens, tuple(table.notes), table.own_query.parsed
    )


def read_hits(table: ScoreTable, columns: list[int]) -> tuple[Hit, ...]:
    """Return some columns of the table as hits."""
    if not columns:
        return ()
    points = table.points[:, columns].round(DECIMALS) + 0.0  # adding zero turns -0.0 into 0.0
    scores = table.scores().tolist()
    hits = []
    for column, values, terms in zip(
        columns, points.T.tolist(), _matched_terms(table, columns), strict=True
    ):
        breakdown = zip(table.signals, values, strict=True)
        edges = tuple(table.edges.get(column, ()))
        learned = [edge.suggestion_id for edge in edges if isinstance(edge, LearnedEdge)]
        hits.append(
            Hit(
                tool=table.index.tool(table.tool_ids[column]),
                score=scores[column],
                score_breakdown={k: v for k, v in breakdown if v or k in _ALWAYS_SHOWN},
                matched_terms=terms,
                edges=edges,
                expanded_from=table.expanded_from.get(column),
                suggestions=(*table.suggestions.get(column, ()), *learned),
            )
        )
    return tuple(hits)


def _matched_terms(table: ScoreTable, columns: Sequence[int]) -> list[tuple[str, ...]]:
    """Return each tool's matched terms, strongest first, as the catalog spells them."""
    query, cells, spell = table.query, table.match.cells, table.index.expander.spell
    typed = {term: group.word.text for group in query.groups[-1] for term, _ in group.terms}
    slots = [(query.slots[term], term) for term in typed]
    found: list[tuple[str, ...]] = []
    for column in columns:
        if column >= len(cells):  # it joined after retrieval
            found.append(())
            continue
        strength = cells[column, :, Channel.TEXT].tolist()
        matched = {term: strength[slot] for slot, term in slots if strength[slot]}
        terms = sorted(matched, key=matched.__getitem__, reverse=True)
        found.append(
            tuple(dict.fromkeys([spell(term, typed[term]) for term in terms]))[:_MOST_TERMS]
        )
    return found


def _query_evidence(parsed: ParsedQuery) -> Json:
    clauses = [
        {"action": clause.actions[0] if clause.actions else "unknown", "shape": clause.shape}
        for clause in parsed.clauses
    ]
    return {
        "tokens": list(dict.fromkeys([word.text for word in parsed.words if word.text])),
        "aliases": list(dict.fromkeys([each for word in parsed.words for each in word.synonyms])),
        **clauses[0],
        "clauses": clauses,
    }
