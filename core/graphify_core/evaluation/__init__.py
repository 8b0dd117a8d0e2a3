"""Measuring a graph on labelled requests, and comparing it with a saved baseline."""

from graphify_core.evaluation.evaluation import Evaluation, evaluate
from graphify_core.evaluation.labels import LabelledRequest
from graphify_core.evaluation.metrics import METRICS, mean_metrics, measure
from graphify_core.evaluation.reading import read_requests

__all__ = [
    "METRICS",
    "Evaluation",
    "LabelledRequest",
    "evaluate",
    "mean_metrics",
    "measure",
    "read_requests",
]
