"""`why_not`: why a tool was not picked, and what would mend that."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import reduce
from typing import Any

from graphify_core.building import Progress
from graphify_core.diagnostics.fixes import Fix, FixTrial
from graphify_core.diagnostics.rank_trace import RankTrace, Stage, standing
from graphify_core.graph import ToolGraph, fitted, rank
from graphify_core.ingest.overlay import merged, overlay_text
from graphify_core.model.errors import ArgumentError, did_you_mean
from graphify_core.response import response, row_evidence
from graphify_core.search.options import Allow, checked_search
from graphify_core.search.result import Ranking, ScoredTool
from graphify_core.search.sheet import DECIMALS, KEYS

_EXPLANATIONS: dict[Stage, str] = {
    "hidden": "An overlay hides it, so it is not indexed.",
    "not_allowed": "allow rules it out before ranking.",
    "not_reached": "No word of the request, common verbs aside, reaches its text.",
    "not_shortlisted": "The request reaches its text too weakly to make it a candidate.",
    "outscored": "It was a candidate, but scored too little to be offered.",
    "over_budget": "It ranks high enough, but its schema does not fit the token budget.",
    "not_selected": "It is offered to the model, but it is not the selected target.",
    "selected": "It is offered first, and it is the selected target.",
}


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """What `why_not` returns.

    Attributes:
        tool: The tool's name.
        stage: Where it dropped out.
        rank: Its place among the candidates or, if it was none, among all the allowed tools.
            A hidden tool has none.
        fixes: The steps that mend it, in order.
        resolved: Whether trying them got the tool offered, or selected if it was offered already.
        row: Its points.
        winner: The first row, unless that is the tool itself.
    """

    tool: str
    stage: Stage
    rank: int | None
    fixes: tuple[Fix, ...]
    resolved: bool
    row: ScoredTool | None = field(repr=False)
    winner: ScoredTool | None = field(repr=False)
    _ranking: Ranking = field(repr=False)
    _top_k: int = field(repr=False)

    @property
    def overlay(self) -> dict[str, Any]:
        """All the fixes as one overlay, for `overlay=`."""
        return reduce(merged, (fix.overlay for fix in self.fixes), {})

    @property
    def overlay_text(self) -> str:
        """The same as lines of YAML, to paste at the end of an overlay file."""
        return overlay_text(self.overlay)

    @property
    def gaps(self) -> dict[str, float]:
        """The tool's points less the winner's, for each signal where they differ, worst first."""
        if not (self.row and self.winner):
            return {}
        mine, theirs = self.row.score_breakdown, self.winner.score_breakdown
        gaps = {key: round(mine.get(key, 0.0) - theirs.get(key, 0.0), DECIMALS) for key in KEYS}
        return {key: gaps[key] for key in sorted(gaps, key=gaps.__getitem__) if gaps[key]}

    def to_dict(self) -> dict[str, Any]:
        """Return the diagnosis as plain JSON data. It holds the request, unlike a trace."""
        return {
            "request": self._ranking.request.text,
            "tool": self.tool,
            "rank": self.rank,
            "top_k": self._top_k,
            "catalog_size": len(self._ranking.index.tools),
            "stage": self.stage,
            "explanation": _EXPLANATIONS[self.stage],
            "row": row_evidence(self.row) if self.row else None,
            "winner": row_evidence(self.winner) if self.winner else None,
            "gaps": self.gaps,
            "fixes": [asdict(fix) for fix in self.fixes],
            "resolved": self.resolved,
            "overlay": self.overlay,
            "overlay_text": self.overlay_text,
            "response": response(self._ranking),
        }


def why_not(
    graph: ToolGraph,
    query: str,
    tool: str,
    top_k: int = 5,
    *,
    context: Sequence[str] | None = None,
    history: Sequence[str] | None = None,
    allow: Allow | None = None,
    token_budget: int | None = None,
    verify: bool = True,
    progress: Progress | None = None,
) -> Diagnosis:
    """Say where a tool dropped out of a search, and which changes to the overlay bring it in.

    Args:
        graph: The graph, which is not changed.
        query: The request.
        tool: The name, or safe name, of the tool that you expected.
        top_k: As for `ToolGraph.retrieve_with_scores`.
        context: Likewise.
        history: Likewise.
        allow: Likewise.
        token_budget: Likewise.
        verify: Try each fix, and keep only those that help. A try fits the index again.
        progress: Called with a few words before each try.

    Raises:
        ArgumentError: There is no such tool, or an argument is wrong.
        LimitError: The request is too long.

    Example:
        >>> graph = ToolGraph.from_tools([{"name": "get_stock"}, {"name": "list_orders"}])
        >>> why_not(graph, "show the zorblat", "get_stock").overlay
        {'tools': {'get_stock': {'aliases': ['zorblat']}}}
    """
    search = checked_search(
        query, top_k, context=context, history=history, allow=allow, token_budget=token_budget
    )
    collection, ranker = fitted(graph)
    if not isinstance(tool, str):
        raise ArgumentError(f"tool must be a tool's name, not {type(tool).__name__}.")
    if len(rows := ranker.index.named(tool)) != 1:
        if tool not in graph.hidden:
            hint = did_you_mean(tool, graph.tools)
            raise ArgumentError(f"{tool!r} is not a tool of this catalog.{hint}")
        fix = Fix("unhide", "Take it out of hidden, and build from the source again.", {})
        return Diagnosis(
            tool, "hidden", None, (fix,), False, None, None, rank(graph, search), top_k
        )
    at = standing(ranker, search, ranker.index.tools[rows[0]].name)
    trial = FixTrial(collection, ranker, search, at, progress or (lambda _: None))
    fixes, resolved = _mend(trial, verify=verify)
    name = at.row.tool.name
    return Diagnosis(
        name, at.stage, at.rank, tuple(fixes), resolved, at.row, at.winner, at.ranking, top_k
    )


def _mend(trial: FixTrial, *, verify: bool) -> tuple[list[Fix], bool]:
    at = trial.start
    if at.stage == "selected":
        return [], True
    if at.stage == "not_allowed":
        return [Fix("allow", "Let allow pass it, if this caller may use it.", {})], False
    if at.stage == "over_budget":
        tokens = _with_room(trial).ranking.tokens
        reason = f"Raise token_budget to {tokens}, which the rows down to it cost."
        return [Fix("token_budget", reason, {}, at.rank)], True
    return trial.tried() if verify else (trial.untried(), False)


def _with_room(trial: FixTrial) -> RankTrace:
    search = replace(trial.search, top_k=trial.start.rank, token_budget=None)
    return standing(trial.ranker, search, trial.start.row.tool.name)
