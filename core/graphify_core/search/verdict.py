"""The target selector: which of the ranked tools answers the request, and how sure that is."""

from dataclasses import dataclass, replace

from graphify_core.analysis.grammar import READING
from graphify_core.analysis.request import ParsedQuery
from graphify_core.model.tool import Tool
from graphify_core.search.learning.signal import MOST_POINTS
from graphify_core.search.result import Ranking, ScoredTool
from graphify_core.search.sheet import DECIMALS

# The lead, in points, that the first row needs to be right about six times in seven.
AMBIGUOUS_MARGIN = 1.75
# Below this many points the first row is most likely a chance overlap of words. Besides its score,
# it counts `_POINTS_FOR_ALL` times the share of the request that it explains.
LEAST_CONFIDENCE = 6.5
_POINTS_FOR_ALL = 4.0

_SEMANTIC = ("action_match", "resource_match", "shape_match", "contract_match")
_AGREEING = frozenset(
    f"llm_target_{how}" for how in ("selected", "supplies_input", "serves_clause", "close")
)
_DOUBTS = {
    "action_match": "action_conflict",
    "contract_match": "missing_input",
    "deprecation": "deprecated",
    "history": "already_called",
}


@dataclass(frozen=True, slots=True)
class RankSignal:
    """Why one candidate was trusted or rejected.

    Attributes:
        name: The tool.
        rank: Its place, from 1.
        score: Its score.
        selected: Whether it is the selected target.
        reason_codes: What speaks for it and against it.
        gaps: Its points less those of the first row, for each signal where they differ.
    """

    name: str
    rank: int
    score: float
    selected: bool
    reason_codes: tuple[str, ...]
    gaps: dict[str, float]


@dataclass(frozen=True, slots=True)
class Verdict:
    """The selector's advice. It never replaces a model's call.

    Attributes:
        selected_target: The tool that answers the request; `None` when nothing fits.
        ambiguous: Whether the evidence leaves the choice open.
        reason_codes: Stable codes for why.
        margin: The first row's lead over its nearest rival, in points.
        rank_signals: One entry for each candidate.
        llm_target: The model's choice, if one was given.
        agrees: Whether the evidence supports that choice.
        preferred_sibling: The tool on the same resource that the evidence prefers to it.
    """

    selected_target: str | None
    ambiguous: bool
    reason_codes: tuple[str, ...]
    margin: float = 0.0
    rank_signals: tuple[RankSignal, ...] = ()
    llm_target: str | None = None
    agrees: bool | None = None
    preferred_sibling: str | None = None


def select(ranking: Ranking, llm_target: str | None = None) -> Verdict:
    """Judge a ranking, and the model's choice from it, by the ranker's own signals."""
    verdict = _judge_ranking(ranking)
    return verdict if llm_target is None else _judge_choice(verdict, ranking, llm_target)


def _judge_ranking(ranking: Ranking) -> Verdict:
    if not ranking.rows:
        return Verdict(None, True, ("no_candidates",))
    first = ranking.rows[0]
    margin = round(first.score - (ranking.rival.score if ranking.rival else 0.0), DECIMALS)
    named = "exact_name" in first.score_breakdown
    conflicts = not named and _cannot_do(first, ranking.request)
    fits = named or (not conflicts and _fits(first, ranking.explained))
    close = fits and ranking.rival is not None and margin < AMBIGUOUS_MARGIN
    if not fits:
        codes = ["no_confident_match"] + ["other_action"] * conflicts
    else:
        codes = ["named_in_request"] * named + ["close_runner_up" if close else "clear_lead"]
    signals = tuple(
        _rank_signal(row, place, first, selected=fits and place == 1)
        for place, row in enumerate(ranking.rows, 1)
    )
    return Verdict(
        first.tool.name if fits else None, close or not fits, tuple(codes), margin, signals
    )


def _cannot_do(row: ScoredTool, request: ParsedQuery) -> bool:
    """Say whether a tool plainly does something else, as when the one wanted is not allowed.

    Only removing and changing are plain enough: "make a report" is often served by `get_report`.
    """
    action = row.tool.action
    if action == "unknown" or row.score_breakdown["learning"] > 0:
        return False
    return all(
        action not in asked
        and (asked[:1] == ("delete",) or (asked[:1] == ("update",) and action in READING))
        for asked in (clause.actions for clause in request.clauses)
    )


def _fits(row: ScoredTool, explained: float) -> bool:
    points = row.score_breakdown
    # A promoted preference accounts for words that the tool's own text lacks.
    explained = max(explained, min(points["learning"] / MOST_POINTS, 1.0))
    nearness = points.get("embedding", 0.0)
    has_subject = explained > 0 or points["learning"] > 0 or nearness > 0
    # A tool fits no worse for having been called, and some tool is the nearest to any request.
    confidence = row.score - points["history"] - nearness / 2 + _POINTS_FOR_ALL * explained
    return has_subject and confidence >= LEAST_CONFIDENCE


def _judge_choice(verdict: Verdict, ranking: Ranking, name: str) -> Verdict:
    tool = next((ranking.index.tools[row] for row in ranking.index.named(name)), None)
    row = next((row for row in ranking.rows if row.tool is tool), None)
    if tool is None or row is None:
        code = "llm_target_not_in_candidates" if tool else "llm_target_unknown"
    elif verdict.selected_target is None:
        code = "llm_target_unsupported"
    elif row is ranking.rows[0]:
        code = "llm_target_selected"
    elif row.expanded_from:
        code = "llm_target_supplies_input"
    elif "clause" in row.score_breakdown or "exact_name" in row.score_breakdown:
        code = "llm_target_serves_clause"
    elif ranking.rows[0].score - row.score < AMBIGUOUS_MARGIN:
        code = "llm_target_close"
    else:
        code = "llm_target_outscored"
    agrees = code in _AGREEING
    siblings = (
        other.tool.name
        for other in ranking.rows
        if tool and verdict.selected_target and not agrees and _are_siblings(tool, other.tool)
        if row is None or other.score > row.score
    )
    return replace(
        verdict,
        reason_codes=(*verdict.reason_codes, code),
        llm_target=tool.name if tool else name,
        agrees=agrees,
        preferred_sibling=next(siblings, None),
    )


def _are_siblings(one: Tool, other: Tool) -> bool:
    """Say whether two tools act on the same thing, or one on a part of the other's."""
    mine, theirs = set(one.resource.split("_")), set(other.resource.split("_"))
    return bool(one.resource and other.resource) and (mine <= theirs or theirs <= mine)


def _rank_signal(row: ScoredTool, place: int, first: ScoredTool, *, selected: bool) -> RankSignal:
    points, best = row.score_breakdown, first.score_breakdown
    gaps = {
        key: round(gap, DECIMALS)
        for key in best | points
        if (gap := points.get(key, 0.0) - best.get(key, 0.0)) and key != "history_demoted"
    }
    codes = [key for key in _SEMANTIC if points[key] > 0] or ["text_only"] * (points["seed"] > 0)
    codes += [code for key, code in _DOUBTS.items() if points.get(key, 0.0) < 0]
    if row.expanded_from:
        codes.append("supporting_tool")
    elif place > 1:
        is_behind = row.score < first.score
        codes.append(f"weaker_{min(gaps, key=gaps.__getitem__)}" if is_behind else "tied")
    return RankSignal(row.tool.name, place, row.score, selected, tuple(codes), gaps)
