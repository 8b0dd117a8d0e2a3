"""A tool's canonical action and result shape."""

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import is_plural
from graphify_core.ingest.semantics.resource import naming_words
from graphify_core.ingest.semantics.response import Payload
from graphify_core.ingest.semantics.wording import Wording
from graphify_core.model.tool import Action, Shape, Tool

_READING_METHODS = ("GET", "HEAD", "OPTIONS", "QUERY", "TRACE")
_LISTING_VERBS = ("list", "search", "browse", "enumerate", "discover", "filter")


def base_action(tool: Tool, wording: Wording) -> Action:
    """Return the action, with `read` standing for `search` too until the shape is known."""
    hints = tool.annotations
    if wording.method in _READING_METHODS or hints.get("readOnlyHint") is True:
        return "read"
    if wording.method == "DELETE":
        return "delete"
    actions = grammar.VERBS.get(wording.verb, ())
    if not actions:
        return _without_verb(tool, wording)
    if wording.method in ("PUT", "PATCH"):
        keeps = wording.method == "PUT" or actions[0] == "action"
        return actions[0] if keeps and actions[0] not in grammar.READING else "update"
    if actions[0] in grammar.READING:
        writes = hints.get("readOnlyHint") is False or (wording.method and len(actions) > 1)
        return "action" if writes else "read"
    if wording.method == "POST" and actions[1:] == ("action",) and _is_command(wording):
        return "action"
    return actions[0]


def _is_command(wording: Wording) -> bool:
    """Say whether a path ends in a command and not a collection, as `/orders/{id}/close` does."""
    ending = wording.path[-1].words if wording.path else ()
    return bool(ending) and (ending[0] == wording.verb or not is_plural(ending[-1]))


def _without_verb(tool: Tool, wording: Wording) -> Action:
    if wording.method in ("PUT", "PATCH"):
        return "update"
    if wording.method and wording.path:
        last = wording.path[-1]
        return "update" if last.parameter else "create" if is_plural(last.words[-1]) else "action"
    if not grammar.SHAPE_WORDS.isdisjoint(wording.name):
        return "read"
    writes = tool.annotations.get("readOnlyHint") is False or wording.method
    return "action" if writes or tool.annotations.get("destructiveHint") is True else "unknown"


def result_shape(action: Action, wording: Wording, payload: Payload) -> Shape:
    """Return how much a tool gives back, by its name, then its response, then its plurals."""
    if action not in grammar.READING and action != "unknown":
        return "mutation"
    last = wording.path[-1] if wording.path else None
    named = (*naming_words(wording.name), *wording.gloss)
    is_keyed = bool(last and last.parameter)
    if not is_keyed and "count" in (*named, *wording.headline[:1], *(last.words if last else ())):
        return "count"
    if payload.shape in ("list", "count") and not payload.whole:
        return payload.shape
    if action == "search" or _says_list(wording):
        return "list"
    if payload.shape == "single" or not grammar.SINGLE_WORDS.isdisjoint(named):
        return "single"
    if payload.shape == "list":
        said = (*(last.words if last else named), *wording.headline[1:4])
        return "list" if "list" in said or any(map(_is_many, said)) else "single"
    if is_keyed:
        return "single"
    if "list" in wording.headline[:4] or "all" in (*named, *wording.headline[:2]):
        return "list"
    nouns = last.words if last else [word for word in named if word != wording.verb]
    if nouns and _is_many(nouns[-1]):
        return "list"
    return "unknown" if action == "unknown" else "single"


def _says_list(wording: Wording) -> bool:
    named = naming_words(wording.name)
    said = (*named[-1:], *wording.headline[:1], *wording.gloss)
    listing = wording.verb in _LISTING_VERBS or "list" in said
    return listing or not grammar.BULK_WORDS.isdisjoint(named)


def _is_many(word: str) -> bool:
    return is_plural(word) and word not in grammar.MASS_NOUNS
