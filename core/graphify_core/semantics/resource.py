"""A tool's primary resource and module."""

from collections.abc import Iterable, Sequence

from graphify_core.language import grammar
from graphify_core.language.tokenizer import is_plural, singular, stem, words
from graphify_core.semantics.wording import Step, Wording
from graphify_core.tool import Tool

_NOT_NOUNS = grammar.STOP_WORDS | grammar.SHAPE_WORDS | grammar.MODIFIERS | {"id", "ids", "tool"}
_LONGEST_RESOURCE = 3


def naming_words(name: Sequence[str]) -> tuple[str, ...]:
    """Cut a name before its qualifier: `get_user_by_email` is about `get user`."""
    for position, word in enumerate(name):
        if position > 1 and word in grammar.PREPOSITIONS:
            if name[position - 1] not in grammar.SHAPE_WORDS:
                return tuple(name[:position])
    return tuple(name)


def primary_resource(wording: Wording) -> str:
    """Return the thing that a tool acts on, in singular snake case, or an empty string."""
    nouns = (
        _from_path(wording)
        or _from_name(wording.name, wording.verb)
        or _from_name(wording.headline, wording.verb)[:_LONGEST_RESOURCE]
    )
    return "_".join(nouns[-_LONGEST_RESOURCE:])


def _nouns(phrase: Iterable[str], verb: str = "") -> list[str]:
    kept = [
        singular(word)
        for word in phrase
        if word not in _NOT_NOUNS and not word.isdigit() and not _is_adjective(word)
    ]
    if verb in kept:
        kept.remove(verb)
    return [word for word in kept if stem(word) not in grammar.GENERIC_TERMS or word == "post"]


def _is_adjective(word: str) -> bool:
    for ending in ("able", "ed"):
        if word.endswith(ending) and len(word) > len(ending) + 3:
            return stem(word) in grammar.VERB_STEMS
    return False


def _from_name(name: Sequence[str], verb: str) -> list[str]:
    name = naming_words(name)
    at = name.index(verb) if verb in name else -1
    after = name[1:] if at < 0 and name[:1] in (("post",), ("put",)) else name[at + 1 :]
    return _nouns(after, verb if at < 0 else "") or _nouns(name[: max(at, 0)])


def _step_nouns(step: Step, verb: str) -> list[str]:
    if not step.words:
        return []
    is_command = step.words[0] in grammar.VERBS and step.words[0] not in grammar.NOMINAL_VERBS
    if is_plural(step.words[-1]) and not is_command:
        return _nouns(step.words)
    return _nouns(step.words, step.words[0] if is_command else verb)


def _from_path(wording: Wording) -> list[str]:
    phrases = [nouns for step in wording.path if (nouns := _step_nouns(step, wording.verb))]
    if not phrases:
        return []
    nouns = phrases[-1]
    named = _from_name(wording.name, wording.verb)
    if named[-1:] != nouns[-1:]:
        # The name may spell out what the path shortens: `pulls` is `pull request`.
        at = named.index(nouns[-1]) if nouns[-1] in named else len(named)
        return [*nouns, named[-1]] if at == len(named) - 2 else nouns
    # The parent is part of the resource when the name says so: `member delivery`.
    parent = phrases[-2][-1:] if len(phrases) > 1 else []
    if parent and named[-len(nouns) - 1 :] == parent + nouns:
        return parent + nouns
    return nouns


def path_module(wording: Wording) -> str:
    """Return the first fixed segment of a tool's path."""
    return next(("_".join(step.words) for step in wording.path if step.words), "")


def module(tool: Tool, wording: Wording) -> str:
    """Return the area of the catalog that a tool is in: its tag, path, server or namespace."""
    hints = tool.annotations
    group = hints.get("server") or hints.get("category")
    namespace = tool.name.rpartition(".")[0]
    stated = tool.tags[0] if tool.tags else group if isinstance(group, str) else ""
    return stated or path_module(wording) or "_".join(words(namespace))
