"""A tool's primary resource and module."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import dropwhile, pairwise, takewhile

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import is_plural, singular, words
from graphify_core.ingest.semantics.wording import PathSegment, Wording
from graphify_core.ingest.sources.names import without_namespace
from graphify_core.model.tool import Tool

_NOT_NOUNS = grammar.STOP_WORDS | grammar.SHAPE_WORDS | grammar.MODIFIERS | grammar.NOT_RESOURCES
_METHOD_WORDS = ("post", "put")  # HTTP methods that open a name without being its verb
_PLAIN_VERBS = grammar.GENERIC_WORDS - {"post"}  # the one HTTP method that is also a resource
_AFTER_NOUN_IN_PATH = grammar.QUALIFIER_OPENERS - {grammar.PARTITIVE}
_LONGEST_RESOURCE = 3
_TERSE = 6  # a summary of so few words names nothing but the tool's own resource
_SHORTEST_ABBREVIATION = 3


def naming_words(name: Sequence[str]) -> tuple[str, ...]:
    """Cut a name before its qualifier: `get_user_by_email` is about `get user`."""
    if not grammar.QUALIFIER_OPENERS.isdisjoint(name):
        for position, word in enumerate(name[2:], 2):
            if word in grammar.QUALIFIER_OPENERS and name[position - 1] not in grammar.SHAPE_WORDS:
                return tuple(name[:position])
    return tuple(name)


def primary_resource(wording: Wording) -> str:
    """Return the entity that a tool acts on, in singular snake case, or an empty string."""
    nouns = (
        (wording.path and _from_path(wording))
        or _from_name(wording.name, wording.verb)
        or _from_name(wording.headline, wording.verb)[:_LONGEST_RESOURCE]
    )
    return "_".join(nouns[-_LONGEST_RESOURCE:])


def _nouns(phrase: Iterable[str], verb: str = "") -> list[str]:
    """Return the singular of each noun in a phrase, leaving out its verb."""
    kept = list(filter(_may_be_noun, phrase))
    if verb in kept:
        kept.remove(verb)
    # A common verb that opens a phrase is still a verb; later it is a noun, as in "replica set".
    return list(map(singular, dropwhile(_PLAIN_VERBS.__contains__, kept)))


@lru_cache(1 << 16)
def _may_be_noun(word: str) -> bool:
    return not (word in _NOT_NOUNS or word.isdigit() or grammar.is_verbal_adjective(word))


def _from_name(name: Sequence[str], verb: str) -> list[str]:
    """Return the nouns after the verb of a name, or else those before it."""
    name = naming_words(name)
    if verb not in name:
        return _nouns(name[1:] if name and name[0] in _METHOD_WORDS else name)
    position = name.index(verb)
    return _nouns(name[position + 1 :]) or _nouns(name[:position])


def _segment_nouns(segment: PathSegment, verb: str) -> list[str]:
    phrase = list(takewhile(lambda word: word not in _AFTER_NOUN_IN_PATH, segment.words))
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
        if word == grammar.POSSESSIVE:  # "a user's keys" are keys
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
    """Return the nouns of the last path segment that has any, corrected by the name and summary."""
    phrases = [nouns for part in wording.path if (nouns := _segment_nouns(part, wording.verb))]
    if not phrases:
        return []
    described = _object(wording.headline)
    last_noun = phrases[-1][-1]
    if described and not _mentions(described, last_noun):
        if shorter := _up_to_noun(phrases, described[-1], wording.path[-1]):
            phrases = shorter
        elif len(wording.headline) <= _TERSE and not _mentions(wording.headline, last_noun):
            return described
    if missing := _word_left_off(phrases[-1], wording):
        return [*phrases[-1], missing]
    return _in_full(phrases, described, _from_name(wording.name, wording.verb))


def _up_to_noun(phrases: list[list[str]], noun: str, last: PathSegment) -> list[list[str]]:
    """Cut a path after the summary's noun, if it ends in a mere key: `releases/tags/{tag}`."""
    if last.words and is_plural(last.words[-1]):
        return []
    ends = [end for end, phrase in enumerate(phrases, 1) if _spells(noun, phrase[-1])]
    return phrases[: ends[-1]] if ends else []


def _word_left_off(nouns: list[str], wording: Wording) -> str:
    """Return a noun that both name and summary add to the path's: "request", after `pulls`."""
    for first, second in pairwise(map(singular, wording.name)):
        is_addition = first == nouns[-1] and second not in (wording.verb, *nouns)
        in_summary = is_addition and (first, second) in pairwise(map(singular, wording.headline))
        if in_summary and _may_be_noun(second):
            return second
    return ""


def _in_full(phrases: list[list[str]], described: list[str], named: list[str]) -> list[str]:
    """Spell out `repo` as the summary does, and add the parent's noun if the name has it too."""
    nouns = phrases[-1]
    if described and _spells(described[-1], nouns[-1]):
        named = [described[-1] if word == nouns[-1] else word for word in named]
        nouns = [*nouns[:-1], described[-1]]
    parent = phrases[-2][-1:] if len(phrases) > 1 else []
    return parent + nouns if parent and named[-len(nouns) - 1 :] == parent + nouns else nouns


def _mentions(phrase: Sequence[str], noun: str) -> bool:
    return any(_spells(word, noun) for word in phrase)


def _spells(word: str, noun: str) -> bool:
    """Say whether a word is a noun of a path, its plural, or what that noun abbreviates."""
    return singular(word) == noun or (len(noun) >= _SHORTEST_ABBREVIATION and word.startswith(noun))


def path_module(wording: Wording) -> str:
    """Return the first fixed segment of a tool's path."""
    for segment in wording.path:
        if segment.words:
            return "_".join(segment.words)
    return ""


def module(tool: Tool, wording: Wording) -> str:
    """Return the area of the catalog that a tool is in: its tag, path, server or namespace."""
    hints = tool.annotations
    group = without_namespace(tool.server) or hints.get("category")
    namespace = tool.name.rpartition(".")[0]
    stated = tool.tags[0] if tool.tags else group if isinstance(group, str) else ""
    return stated or path_module(wording) or "_".join(words(namespace))
