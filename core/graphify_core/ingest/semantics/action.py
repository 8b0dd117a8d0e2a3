"""A tool's canonical action and result shape."""

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import is_plural, words
from graphify_core.ingest.semantics.resource import naming_words
from graphify_core.ingest.semantics.response import Payload, properties
from graphify_core.ingest.semantics.wording import Wording, first_sentence
from graphify_core.model.tool import Action, Shape, Tool

_READING_METHODS = ("GET", "HEAD", "OPTIONS", "QUERY", "TRACE")
# The names of arguments that choose what a tool does.
_SELECTORS = frozenset({"method", "action", "operation", "op", "command", "mode", "verb"})


def base_action(tool: Tool, wording: Wording) -> Action:
    """Return the action, with `read` standing for `search` too until the shape is known."""
    read_only = tool.annotations.get("readOnlyHint")
    if wording.method in _READING_METHODS:
        return "read"
    if wording.method == "DELETE":
        return "delete"
    actions = grammar.VERBS.get(wording.verb)
    # A server's word that a tool only reads counts only where the tool's own verb is in doubt.
    if read_only is True and (not actions or _may_be_noun(tool, wording, actions)):
        return "read"
    if not actions:
        return _action_without_verb(tool, wording)
    return _action_of_verb(actions, wording, is_said_to_write=read_only is False)


def other_actions(tool: Tool, action: Action) -> tuple[Action, ...]:
    """Return the further actions of a tool such as `label_write(method: create|update|delete)`."""
    found: list[Action] = []
    for name, schema in properties(tool.parameters).items():
        if name.lower() in _SELECTORS and isinstance(choices := schema.get("enum"), list):
            for choice in choices:
                verbs = [word for word in words(str(choice)) if word in grammar.VERBS]
                found += grammar.VERBS[verbs[0]][:1] if verbs else ()
    if not found or action in grammar.READING:
        return ()
    return tuple(each for each in dict.fromkeys(found) if each != action)


def _may_be_noun(tool: Tool, wording: Wording, actions: tuple[Action, ...]) -> bool:
    """Say whether the verb may be a noun, as in `pods_log`, which "gets the logs of a pod"."""
    if "delete" in actions or wording.name[:1] == (wording.verb,):
        return False
    opening = next(iter(words(first_sentence(tool.description))), "")
    return any(action in grammar.READING for action in grammar.VERBS.get(opening, ())[:1])


def _action_of_verb(
    actions: tuple[Action, ...], wording: Wording, is_said_to_write: bool
) -> Action:
    """Take the verb's likeliest action, unless the HTTP method or an annotation rules it out."""
    likeliest, method = actions[0], wording.method
    if method == "PATCH":
        return "action" if likeliest == "action" else "update"
    if likeliest in grammar.READING:
        if method == "PUT":
            return "update"
        return "action" if is_said_to_write or (method and len(actions) > 1) else "read"
    if method == "POST" and actions[1:] == ("action",) and _is_command(wording):
        return "action"
    return likeliest


def _is_command(wording: Wording) -> bool:
    """Say whether a path ends in a command and not a collection, as `/orders/{id}/close` does."""
    ending = wording.path[-1].words if wording.path else ()
    return bool(ending) and (ending[0] == wording.verb or not is_plural(ending[-1]))


def _action_without_verb(tool: Tool, wording: Wording) -> Action:
    if wording.method in ("PUT", "PATCH"):
        return "update"
    if wording.method and wording.path:
        last = wording.path[-1]
        if last.parameter:
            return "update"
        return "create" if is_plural(last.words[-1]) else "action"
    if not grammar.SHAPE_WORDS.isdisjoint(wording.name):
        return "read"
    writes = tool.annotations.get("readOnlyHint") is False or wording.method
    return "action" if writes or tool.annotations.get("destructiveHint") is True else "unknown"


def result_shape(action: Action, wording: Wording, payload: Payload) -> Shape:
    """Return how much a tool gives back, by the first rule that fits, from surest to weakest."""
    if action not in grammar.READING and action != "unknown":
        return "mutation"
    name = naming_words(wording.name)
    named = name + wording.gloss
    if _says_count(wording, named):
        return "count"
    if payload.shape in ("list", "count") and not payload.whole:
        return payload.shape
    if action == "search" or _says_list(wording, name):
        return "list"
    if payload.shape == "single" or not grammar.SINGLE_WORDS.isdisjoint(named):
        return "single"
    if payload.shape == "list":
        return _shape_of_object_with_list(wording, named)
    return _shape_without_schema(action, wording, named)


def _is_keyed(wording: Wording) -> bool:
    """Say whether a path ends in a parameter, as `/orders/{id}` does."""
    return bool(wording.path and wording.path[-1].parameter)


def _says_count(wording: Wording, named: tuple[str, ...]) -> bool:
    ending = wording.path[-1].words if wording.path else ()
    has_word = not grammar.COUNT_WORDS.isdisjoint(named + wording.headline[:1] + ending)
    return has_word and not _is_keyed(wording)


def _says_list(wording: Wording, name: tuple[str, ...]) -> bool:
    return (
        wording.verb in grammar.LIST_VERBS
        or not grammar.LIST_NOUNS.isdisjoint(name[-1:] + wording.headline[:1] + wording.gloss)
        or not grammar.BULK_WORDS.isdisjoint(name)
    )


def _shape_of_object_with_list(wording: Wording, named: tuple[str, ...]) -> Shape:
    """Let plurals decide whether an object that holds an array is a list or one entity."""
    terms = (wording.path[-1].words if wording.path else named) + wording.headline[1:4]
    is_list = not grammar.LIST_NOUNS.isdisjoint(terms) or any(map(_is_many, terms))
    return "list" if is_list else "single"


def _shape_without_schema(action: Action, wording: Wording, named: tuple[str, ...]) -> Shape:
    if _is_keyed(wording):
        return "single"
    if not grammar.LIST_NOUNS.isdisjoint(wording.headline[:4]):
        return "list"
    if not grammar.UNIVERSALS.isdisjoint(named + wording.headline[:2]):
        return "list"
    nouns = wording.path[-1].words if wording.path else [w for w in named if w != wording.verb]
    if nouns and _is_many(nouns[-1]):
        return "list"
    return "unknown" if action == "unknown" else "single"


def _is_many(word: str) -> bool:
    return is_plural(word) and word not in grammar.MASS_NOUNS
