"""Telling a model's wrong first try from a step on its way.

A tool that finds nothing still returns without an error. The sign that it was the wrong one comes
later, when the model goes looking for another tool that does the same kind of thing.
"""

from graphify_core.analysis.grammar import READING
from graphify_core.graph import ToolGraph
from graphify_core.model.tool import Tool
from graphify_core.session.calls import FinishedCall


def is_correction(call: FinishedCall) -> bool:
    """Say whether the model had to search for a tool, or called it without being offered it."""
    return call.after_search or (call.tool is not None and not _was_offered(call.tool, call))


def replaces(later: FinishedCall, earlier: FinishedCall) -> bool:
    """Say whether a call shows that an earlier one of its turn did not serve the request."""
    then, first = later.tool, earlier.tool
    if not (then and first) or then.name == first.name:
        return False
    if not _was_sought_since(then, later, earlier) or _supplies(later.graph, first, then):
        return False
    # A model that searches for every step of a task has not gone wrong, unless the steps are alike.
    if is_correction(earlier) and not _share_a_resource(first, then):
        return False
    actions = {first.action, then.action}
    return len(actions) == 1 or actions <= READING or "unknown" in actions


def _was_offered(tool: Tool, call: FinishedCall) -> bool:
    return tool.safe_name in call.selection.bound


def _was_sought_since(tool: Tool, later: FinishedCall, earlier: FinishedCall) -> bool:
    """Say whether the model searched for a tool, or guessed its name, after the earlier call."""
    if tool.safe_name in later.selection.found:
        return tool.safe_name not in earlier.selection.found
    # Calls that the model asks for together follow the same tool, and not each other.
    follows_it = earlier.tool is not None and later.previous == earlier.tool.name
    saw_result = follows_it or later.previous != earlier.previous
    return saw_result and is_correction(later) and not _was_offered(tool, earlier)


def _supplies(graph: ToolGraph, first: Tool, then: Tool) -> bool:
    return any(edge.source == first.name for edge in graph.pipeline.edges.into(then.name))


def _share_a_resource(first: Tool, then: Tool) -> bool:
    """Compare the last words, so that `log` and `pod_log` are alike."""
    return first.resource.rpartition("_")[2] == then.resource.rpartition("_")[2]
