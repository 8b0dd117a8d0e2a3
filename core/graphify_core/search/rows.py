"""From a filled sheet to the rows that are returned. Nothing here changes a score."""

import json
from collections.abc import Sequence

from graphify_core.index.postings import Channel
from graphify_core.model.edge import LearnedEdge
from graphify_core.model.tool import Tool
from graphify_core.search.options import SearchRequest
from graphify_core.search.ranker import Scored
from graphify_core.search.result import Ranking, ScoredTool
from graphify_core.search.sheet import ALWAYS, DECIMALS, KEYS

_BYTES_PER_TOKEN = 4
_MOST_TERMS = 8


def schema_tokens(tool: Tool) -> int:
    """Estimate the tokens of the name, description and schema that a model is given."""
    text = json.dumps(tool.to_function(), ensure_ascii=False, separators=(",", ":"), default=str)
    return -(-len(text.encode(errors="replace")) // _BYTES_PER_TOKEN)


def cut(scored: Scored, search: SearchRequest, costs: dict[int, int]) -> Ranking:
    """Keep the best rows that fit `top_k` and the token budget; the first is always kept.

    Args:
        scored: The filled sheet.
        search: The options.
        costs: Token counts by row, filled in as tools are first returned.
    """
    sheet, tools = scored.sheet, scored.match.index.tools
    order = sheet.order()
    kept: list[int] = []
    tokens = 0
    for column in order[: search.top_k]:
        row = sheet.rows[column]
        if row not in costs:
            costs[row] = schema_tokens(tools[row])
        if kept and search.token_budget and tokens + costs[row] > search.token_budget:
            break
        kept.append(column)
        tokens += costs[row]
    rivals = [column for column in order[1:] if column not in sheet.edges][:1]
    columns = list(dict.fromkeys(kept + rivals))
    rows = dict(zip(columns, scored_tools(scored, columns), strict=True))
    return Ranking(
        request=scored.request,
        index=scored.match.index,
        rows=tuple(rows[column] for column in kept),
        tokens=tokens,
        rival=rows[rivals[0]] if rivals else None,
        explained=_explained(scored, kept[0]) if kept else 0.0,
        notes=tuple(note for boost in scored.boosts for note in boost.notes),
    )


def scored_tools(scored: Scored, columns: Sequence[int]) -> list[ScoredTool]:
    """Read some columns of the sheet out as rows."""
    sheet, index = scored.sheet, scored.match.index
    points = sheet.points[:, list(columns)].round(DECIMALS) + 0.0  # adding zero clears -0.0
    scores = sheet.scores().tolist()
    spelled = _spelled_terms(scored)
    rows = []
    for column, values in zip(columns, points.T.tolist(), strict=True):
        row = sheet.rows[column]
        breakdown = {k: v for k, v in zip(KEYS, values, strict=True) if v or k in ALWAYS}
        breakdown["history_demoted"] = breakdown["history"] < 0
        edges = tuple(sheet.edges.get(column, ()))
        ids = [id_ for boost in scored.boosts for id_ in boost.suggestions.get(row, ())]
        ids += [edge.suggestion_id for edge in edges if isinstance(edge, LearnedEdge)]
        rows.append(
            ScoredTool(
                tool=index.tools[row],
                score=scores[column],
                score_breakdown=breakdown,
                matched_terms=_matched_terms(scored, column, spelled),
                edges=edges,
                expanded_from=sheet.expanded_from.get(column),
                suggestions=tuple(ids),
            )
        )
    return rows


def _spelled_terms(scored: Scored) -> dict[int, str]:
    query = scored.match.query
    return {
        query.slots[term]: query.index.lexicon.spell(term, concept.word.text)
        for concept in query.concepts[-1]
        for term, _ in concept.terms
    }


def _matched_terms(scored: Scored, column: int, spelled: dict[int, str]) -> tuple[str, ...]:
    if column >= len(scored.match.rows):
        return ()
    strength = scored.match.cells[:, column, Channel.TEXT].tolist()
    slots = sorted((slot for slot in spelled if strength[slot]), key=lambda s: -strength[s])
    return tuple(dict.fromkeys(map(spelled.__getitem__, slots)))[:_MOST_TERMS]


def _explained(scored: Scored, column: int) -> float:
    """Return the share of a tool's best clause that its text meets; 0 if that is only the verb."""
    match, number = scored.match, scored.clause_of[column]
    strength = match.cells[:, column, Channel.TEXT].tolist()
    slots, words = match.query.slots, match.clauses[number].words
    met = [
        concept.word
        for concept in match.query.concepts[number]
        if not concept.is_generic and any(strength[slots[term]] for term, _ in concept.terms)
    ]
    # "Search for cats" is served by `search`, but "send a fax" not by `send_invoice`.
    is_named = any(match.index.named(word.text) == [match.rows[column]] for word in met)
    if all(word.verb for word in met) and any(word.focus for word in words) and not is_named:
        return 0.0
    return sum(word.weight for word in met) / max(sum(word.weight for word in words), 1.0)
