"""An evaluator for LangSmith experiments. It is a plain function, so it imports no framework."""

from collections.abc import Mapping
from typing import Any

from graphify_core.evaluation.examples import Example, folded, keys_found
from graphify_core.evaluation.metrics import measure
from graphify_core.evaluation.tool_names import attribute, tool_spellings
from graphify_core.model.errors import ArgumentError

# LangSmith puts whatever is not a dict under `output`.
_OFFER_KEYS = ("tools", "offered", "results", "hits", "documents", "output")


def offered_tools_evaluator(
    outputs: Any, reference_outputs: Mapping[str, Any], inputs: Mapping[str, Any] | None = None
) -> dict[str, list[dict[str, Any]]]:
    """Score the tools that a target offered. Pass it to `langsmith.evaluate` in `evaluators`.

    It gives the metrics of `evaluate`, and `recall`: the share of the reference tools that were
    offered at any rank. An example that needs no tool gets no scores, and a target that failed
    scores zero.

    Args:
        outputs: What the target returned: a list of names, tools or documents, best first; a
            `SearchResult` or a `Selection`; the response of `retrieve_graphify`; or a dict with
            one of these under `tools`.
        reference_outputs: The example's outputs, in any form that `evaluate` takes.
        inputs: The example's inputs, to tell its earlier messages from the reference's own.

    Raises:
        ArgumentError: The outputs or the reference outputs name no tools.

    Example:
        >>> scores = offered_tools_evaluator(["cancel_order"], {"tools": ["cancel_order"]})
        >>> scores["results"][0]
        {'key': 'ndcg@10', 'score': 1.0}
    """
    wanted = set(Example(folded(inputs), folded(reference_outputs)).reference_tools())
    # The reference may call a tool by its name or by its safe name.
    spellings = tool_spellings(_offered(outputs))
    ranked = [next((name for name in each if name in wanted), each[0]) for each in spellings]
    scores = measure(list(dict.fromkeys(ranked)), wanted)
    if wanted:
        scores["recall"] = len(wanted.intersection(ranked)) / len(wanted)
    return {"results": [{"key": key, "score": score} for key, score in scores.items()]}


def _offered(value: Any) -> Any:
    """Take the list of tools out of whatever holds it."""
    if not isinstance(value, Mapping):
        held = (attribute(value, key) for key in _OFFER_KEYS)
        return next((each for each in held if each is not None), value)
    key = next((key for key in _OFFER_KEYS if key in value), None)
    if key is None and value:
        raise ArgumentError(
            f"The target's outputs name no tools ({keys_found(value)}). Return a list of names "
            f"or documents, a SearchResult, or a dict with one of {', '.join(_OFFER_KEYS)}."
        )
    return _offered(value[key]) if key else None
