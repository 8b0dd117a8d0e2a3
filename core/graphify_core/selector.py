"""The target selector: which of the ranked tools answers the request, and how sure that is."""

from dataclasses import dataclass

from graphify_core.ranking.result import Ranking, ScoredTool
from graphify_core.ranking.sheet import DECIMALS

# The lead, in points, below which the runner-up is about as likely to be right.
AMBIGUOUS_MARGIN = 1.0
# Less of the request explained than this, and the best row is a chance overlap of words.
LEAST_EXPLAINED = 0.3

_SEMANTIC = ("action_match", "resource_match", "shape_match", "contract_match")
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


def select(ranking: Ranking) -> Verdict:
    """Judge a ranking by the ranker's own signals."""
    if not ranking.rows:
        return Verdict(None, False, ("no_candidates",))
    first = ranking.rows[0]
    margin = round(first.score - (ranking.rival.score if ranking.rival else 0.0), DECIMALS)
    named = "exact_name" in first.score_breakdown
    fits = named or ranking.explained >= LEAST_EXPLAINED
    close = fits and ranking.rival is not None and margin < AMBIGUOUS_MARGIN
    if not fits:
        codes = ["no_confident_match"]
    else:
        codes = ["named_in_request"] * named + ["close_runner_up" if close else "clear_lead"]
    signals = tuple(
        _rank_signal(row, place, first, selected=fits and place == 1)
        for place, row in enumerate(ranking.rows, 1)
    )
    return Verdict(
        first.tool.name if fits else None, close or not fits, tuple(codes), margin, signals
    )


def _rank_signal(row: ScoredTool, place: int, first: ScoredTool, *, selected: bool) -> RankSignal:
    points, best = row.score_breakdown, first.score_breakdown
    keys = (key for key in best | points if key != "history_demoted")
    gaps = {key: round(points.get(key, 0.0) - best.get(key, 0.0), DECIMALS) for key in keys}
    codes = [key for key in _SEMANTIC if points[key] > 0] or ["text_only"] * (points["seed"] > 0)
    codes += [code for key, code in _DOUBTS.items() if points.get(key, 0.0) < 0]
    if row.expanded_from:
        codes.append("supporting_tool")
    elif place > 1:
        widest = min(gaps, key=gaps.__getitem__)
        codes.append(f"weaker_{widest}" if gaps[widest] < 0 else "tied")
    gaps = {key: gap for key, gap in gaps.items() if gap}
    return RankSignal(row.tool.name, place, row.score, selected, tuple(codes), gaps)
