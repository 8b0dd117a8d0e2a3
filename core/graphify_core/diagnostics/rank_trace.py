"""Where one tool stands for one request, read from the ranker's own sheet."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from graphify_core.analysis.request import Clause
from graphify_core.search.options import SearchRequest
from graphify_core.search.ranker import Ranker, Scored
from graphify_core.search.result import Ranking, ScoredTool
from graphify_core.search.rows import cut, scored_tools
from graphify_core.search.verdict import select

Stage = Literal[
    "hidden",
    "not_allowed",
    "not_reached",
    "not_shortlisted",
    "outscored",
    "over_budget",
    "not_selected",
    "selected",
]


@dataclass(frozen=True, slots=True)
class RankTrace:
    """One tool beside the result of a search.

    Attributes:
        ranking: The result, as any caller gets it.
        row: The tool's points.
        rank: Its place among the candidates or, if it was none, among all the allowed tools.
        stage: Where it dropped out.
        clause: The part of the request that it answers best.
    """

    ranking: Ranking
    row: ScoredTool
    rank: int
    stage: Stage
    clause: Clause

    @property
    def offered(self) -> bool:
        """Whether the tool is in the result."""
        return self.stage in ("not_selected", "selected")

    @property
    def winner(self) -> ScoredTool | None:
        """The first row, unless that is the tool itself."""
        return next((row for row in self.ranking.rows[:1] if row.tool is not self.row.tool), None)


def standing(ranker: Ranker, search: SearchRequest, name: str) -> RankTrace:
    """Run a search, and find a tool in it."""
    tools, row = ranker.index.tools, ranker.index.rows[name]
    scored = ranker.score(search)
    ranking = cut(scored, search, {})
    is_candidate = row in scored.sheet.columns
    if not is_candidate:
        allowed = [at for at, tool in enumerate(tools) if not search.allow or search.allow(tool)]
        scored = ranker.score(search, also=[row, *allowed])
    column = scored.sheet.columns[row]
    (own,) = scored_tools(scored, [column])
    rank = _rank(scored, column)
    stage: Stage
    if search.allow and not search.allow(own.tool):
        stage = "not_allowed"
    elif not is_candidate:
        stage = "not_shortlisted" if _is_reached(scored, row) else "not_reached"
    elif rank <= len(ranking.rows):
        stage = "selected" if select(ranking).selected_target == name else "not_selected"
    else:
        stage = "over_budget" if rank <= search.top_k and own.score > 0 else "outscored"
    # A tool that only an edge brought in has no clause of its own.
    number = scored.clause_of[column] if column < len(scored.clause_of) else 0
    return RankTrace(ranking, own, rank, stage, scored.match.clauses[number])


def _rank(scored: Scored, column: int) -> int:
    """Count as the ranker sorts, including the rows that it would drop for having no points."""
    scores, rows = scored.sheet.scores(), np.array(scored.sheet.rows)
    ahead = (scores > scores[column]) | ((scores == scores[column]) & (rows < rows[column]))
    return int(ahead.sum()) + 1


def _is_reached(scored: Scored, row: int) -> bool:
    query = scored.match.query
    return bool(query.index.postings.text_scores(query.seed_weights(-1))[row])
