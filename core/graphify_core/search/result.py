"""What the ranker returns."""

from dataclasses import dataclass, field

from graphify_core.analysis.request import ParsedQuery
from graphify_core.index.index import Index
from graphify_core.model.edge import Edge
from graphify_core.model.tool import Tool


@dataclass(frozen=True, slots=True)
class ScoredTool:
    """One row of a result.

    Attributes:
        tool: The tool.
        score: Its score, which is the sum of the numbers in `score_breakdown`.
        score_breakdown: The points from each signal, and the flag `history_demoted`.
        matched_terms: The tool's own words that the request reached.
        edges: The edges that gave it points.
        expanded_from: The tool that needs it, if an edge brought it to this place.
        suggestions: The ids of the promoted suggestions that gave it points.
    """

    tool: Tool
    score: float
    score_breakdown: dict[str, float]
    matched_terms: tuple[str, ...] = ()
    edges: tuple[Edge, ...] = ()
    expanded_from: str | None = None
    suggestions: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Ranking:
    """A result, with the record of each stage.

    Attributes:
        request: The parsed request.
        index: The catalog that was searched.
        rows: The tools to offer, best first.
        tokens: An estimate of what their schemas cost a model.
        rival: The best tool after the first that no edge gave points, even if it was cut.
        explained: The share of the request's words that the first row accounts for.
        notes: Codes for whatever did not go as configured, such as `embedding_failed`.
    """

    request: ParsedQuery
    index: Index = field(repr=False)
    rows: tuple[ScoredTool, ...] = ()
    tokens: int = 0
    rival: ScoredTool | None = None
    explained: float = 0.0
    notes: tuple[str, ...] = ()
