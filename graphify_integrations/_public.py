"""The public names, for type checkers. At run time `__init__.py` imports each on first use."""

from graphify_core.diagnostics import Checkup, Diagnosis, doctor, why_not
from graphify_core.evaluation import Evaluation, evaluate
from graphify_core.feedback.replay import PromotionRefusedError
from graphify_core.feedback.store import FeedbackStore
from graphify_core.feedback.suggestion import Suggestion
from graphify_core.graph import ToolGraph, retrieve_graphify, select_target_candidate
from graphify_core.model.edge import Edge
from graphify_core.model.errors import (
    ArgumentError,
    CollectionError,
    GraphifyError,
    LimitError,
    MissingExtraError,
    SourceError,
    StoreError,
)
from graphify_core.model.result import ScoredTool
from graphify_core.model.tool import Tool
from graphify_integrations.display.report import Report, explain, show

__all__ = [
    "ArgumentError",
    "Checkup",
    "CollectionError",
    "Diagnosis",
    "Edge",
    "Evaluation",
    "FeedbackStore",
    "GraphifyError",
    "LimitError",
    "MissingExtraError",
    "PromotionRefusedError",
    "Report",
    "ScoredTool",
    "SourceError",
    "StoreError",
    "Suggestion",
    "Tool",
    "ToolGraph",
    "doctor",
    "evaluate",
    "explain",
    "retrieve_graphify",
    "select_target_candidate",
    "show",
    "why_not",
]
