"""Measuring a graph on labelled requests and on recorded runs."""

from graphify_core.evaluation.evaluation import Evaluation, evaluate
from graphify_core.evaluation.evaluator import offered_tools_evaluator
from graphify_core.evaluation.labels import LabelledRequest
from graphify_core.evaluation.metrics import METRICS, mean_metrics, measure
from graphify_core.evaluation.reading import read_requests
from graphify_core.evaluation.replay import evaluate_runs
from graphify_core.evaluation.run_evaluation import RUN_COSTS, RUN_SHARES, RunEvaluation

__all__ = [
    "METRICS",
    "RUN_COSTS",
    "RUN_SHARES",
    "Evaluation",
    "LabelledRequest",
    "RunEvaluation",
    "evaluate",
    "evaluate_runs",
    "mean_metrics",
    "measure",
    "offered_tools_evaluator",
    "read_requests",
]
