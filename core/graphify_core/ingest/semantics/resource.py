"""A tool's primary resource and module."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import dropwhile, pairwise, takewhile

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import is_plural, singular, stem, words
from graphify_core.ingest.semantics.wording import Step, Wording
from graphify_core.model.tool import Tool

_NOT_NOUNS = grammar.STOP_WORDS | grammar.SHAPE_WORDS | grammar.MODIFIERS | {"id", "ids", "tool"}
_QUALIFIERS = grammar.PREPOSITIONS | {"that", "which"}
_PLAIN_VERBS = grammar.GENERIC_WORDS - {"post"}
_LONGEST_RESOURCE = 3
_TERSE = 6  # a summary of so few words names nothing but the tool's own resource
_SHORTEST_ABBREVIATION = 3


def naming_words(name: Sequence[str]) -> tuple[str, ...]:
    """Cut a name before its qualifier: `get_user_by_email` is about `get user`."""
    for position, word in enumerate(name[2:], 2):
        if word in _QUALIFIERS and name[position - 1] not in grammar.SHAPE_WORDS:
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
    kept = list(filter(_may_be_noun, phrase))
    if verb in kept:
        kept.remove(verb)
    # A common verb that opens a phrase is still a verb; later it is a noun, as in "replica set".
    return list(map(singular, dropwhile(_PLAIN_VERBS.__contains__, kept)))


@lru_cache(1 << 16)
def _may_be_noun(word: str) -> bool:
    if word in _NOT_NOUNS or word.isdigit():
        return False
    is_derived = any(word.endswith(end) and len(word) > len(end) + 3 for end in ("able", "ed"))
    return not (is_derived and stem(word) in grammar.VERB_STEMS)


def _from_name(name: Sequence[str], verb: str) -> list[str]:
    name = naming_words(name)
    at = name.index(verb) if verb in name else -1
    after = name[1:] if at < 0 and name[:1] in (("post",), ("put",)) else name[at + 1 :]
    return _nouns(after, verb if at < 0 else "") or _nouns(name[: max(at, 0)])


def _step_nouns(step: Step, verb: str) -> list[str]:
    phrase = list(takewhile(lambda word: word == "of" or word not in _QUALIFIERS, step.words))
    if not phrase:
        return []
    is_command = phrase[0] in grammar.VERBS and phrase[0] not in grammar.NOMINAL_VERBS
    if is_plural(phrase[-1]) and not is_command:
        return _nouns(phrase)
    return _nouns(phrase, phrase[0] if is_command else verb)


def _object(headline: Sequence[str]) -> list[str]:
    """Return the nouns that the opening verb of a summary acts on."""
    if not headline or singular(headline[0]) not in grammar.VERBS:
        return []
    phrase: list[str] = []
    for word in headline[1:]:
        if word == "s":  # "a user's keys" are keys
            phrase = []
        elif phrase and _ends_phrase(phrase[-1], word):
            break
        elif _may_be_noun(word):
            phrase.append(word)
    return _nouns(phrase)


def _ends_phrase(last: str, word: str) -> bool:
    """Say whether a word is past the noun: "payments taken", "sites, including closed ones"."""
    return word in grammar.STOP_WORDS or word in grammar.PAST or is_plural(last)


def _from_path(wording: Wording) -> list[str]:
    phrases = [nouns for step in wording.path if (nouns := _step_nouns(step, wording.verb))]
    if not phrases:
        return []
    described = _object(wording.headline)
    if not any(_spells(word, phrases[-1][-1]) for word in described):
        # The path ends in a key or a format that the summary passes over: `releases/tags/{tag}`.
        ends = [n for n, p in enumerate(phrases, 1) if described and _spells(described[-1], p[-1])]
        if ends and not is_plural((wording.path[-1].words or ("",))[-1]):
            phrases = phrases[: ends[-1]]
        elif described and _is_terse_without(wording.headline, phrases[-1][-1]):
            return described
    nouns = phrases[-1]
    named = _from_name(wording.name, wording.verb)
    said = list(map(singular, wording.headline))
    for first, second in pairwise(map(singular, wording.name)):
        # Name and summary may agree on a word that the path leaves off: `pulls`, "pull request".
        is_said = (first, second) in pairwise(said) and _may_be_noun(second)
        if first == nouns[-1] and is_said and second not in (wording.verb, *nouns):
            return [*nouns, second]
    if described and _spells(described[-1], nouns[-1]):
        named = [described[-1] if word == nouns[-1] else word for word in named]
        nouns = [*nouns[:-1], described[-1]]
    # The parent is part of the resource when the name says so: `member delivery`.
    parent = phrases[-2][-1:] if len(phrases) > 1 else []
    return parent + nouns if parent and named[-len(nouns) - 1 :] == parent + nouns else nouns


def _is_terse_without(headline: Sequence[str], noun: str) -> bool:
    return len(headline) <= _TERSE and not any(_spells(word, noun) for word in headline)


def _spells(word: str, noun: str) -> bool:
    return singular(word) == noun or (len(noun) >= _SHORTEST_ABBREVIATION and word.startswith(noun))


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
