"""What learning may never do, however many outcomes agree."""

from graphify_core.analysis.grammar import READING, VERBS
from graphify_core.analysis.request import ParsedQuery
from graphify_core.analysis.tokenizer import words
from graphify_core.index.index import ACTIONS
from graphify_core.ingest.semantics.action import other_actions
from graphify_core.model.tool import Action, Tool


def changes_things(tool: Tool) -> bool:
    """Say whether a tool is known to do more than read."""
    return tool.action not in (*READING, "unknown") or is_destructive(tool)


def is_destructive(tool: Tool) -> bool:
    """Say whether a tool deletes, cancels or the like, or is destructive by MCP's hints."""
    actions = (tool.action, *other_actions(tool, tool.action))
    if "delete" in actions or tool.annotations.get("destructiveHint") is True:
        return True
    ends_something = any("delete" in VERBS.get(word, ()) for word in words(tool.name))
    return (ends_something or _is_destructive_by_default(tool)) and tool.action not in READING


def _is_destructive_by_default(tool: Tool) -> bool:
    """In MCP, a tool that is not read-only is destructive unless it says otherwise."""
    hints = tool.annotations
    is_from_server = any(key == "server" or key.endswith("Hint") for key in hints)
    return is_from_server and "destructiveHint" not in hints and not hints.get("readOnlyHint")


def only_reads(request: ParsedQuery) -> bool:
    """Say whether a request asks to see something, and for no change."""
    asked = {action for clause in request.clauses for action in clause.actions[:1]}
    return bool(asked) and asked <= READING


def only_changes(request: ParsedQuery) -> bool:
    """Say whether a request's verbs can only mean a change."""
    asked = {action for clause in request.clauses for action in clause.actions}
    return bool(asked) and asked.isdisjoint(READING)


def unasked_actions(request: ParsedQuery) -> set[Action]:
    """Return the actions that a request's verbs cannot mean: none, if it has no known verb."""
    asked = {action for clause in request.clauses for action in clause.actions}
    if not asked.isdisjoint(READING):
        asked |= READING
    return {*ACTIONS} - asked - {"unknown"} if asked else set()


def asks_to_destroy(request: ParsedQuery) -> bool:
    """Say whether a request has a verb that can mean to delete, cancel or the like."""
    return any("delete" in clause.actions for clause in request.clauses)


def may_precede(first: Tool, then: Tool) -> bool:
    """Say whether a trace edge may offer one tool whenever another is wanted."""
    if first.name == then.name or is_destructive(first):
        return False
    return changes_things(then) or not changes_things(first)
