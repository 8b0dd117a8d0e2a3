"""English noun phrases: the one that a span is about, and what stands around a noun."""

from collections.abc import Iterator
from itertools import islice

from graphify_core.analysis.english import lexicon
from graphify_core.analysis.english.inflection import is_plural, stem
from graphify_core.analysis.english.lexicon import is_past
from graphify_core.analysis.language import IsEntity
from graphify_core.analysis.tokens import HEAD, QUALIFIER, Focus, Span, Token
from graphify_core.analysis.values import IDENTIFYING

_PHRASES_TRIED = 3
_REACH = 4  # how many tokens from a noun its determiner or its value may be
_SKIPPED = lexicon.SHAPE_WORDS | {lexicon.POSSESSIVE}
_BEFORE_VALUE = lexicon.IDENTIFIER_WORDS | {"with", "the"}
_ATTRIBUTIVE_VALUES = IDENTIFYING - {"number", "slug"}


def find_focus(span: Span, is_entity: IsEntity) -> Focus:
    """Find the first noun phrase that names an entity of the catalog, or else the verb's object."""
    tokens = span.tokens
    first: list[int] = []
    for phrase in islice(_noun_phrases(tokens, span.verb), _PHRASES_TRIED):
        first = first or phrase
        for position in reversed(phrase):
            if is_entity(tokens[position].text, tokens[position].synonyms):
                # "The subnet of the network" is about a network, if no tool acts on subnets.
                weights = dict.fromkeys(first + phrase, QUALIFIER) | {position: HEAD}
                return Focus(weights, True)
    return Focus(dict.fromkeys(first, QUALIFIER) | dict.fromkeys(first[-1:], HEAD))


def _noun_phrases(tokens: list[Token], verb: int) -> Iterator[list[int]]:
    """Yield the positions of each run of nouns and adjectives after the verb."""
    phrase: list[int] = []
    for position, token in enumerate(tokens[verb + 1 :], verb + 1):
        if token.text in _SKIPPED or token.is_literal or token.is_negated:
            continue
        if not phrase:
            if position == verb + 1 and token.text in ("it", "them"):
                return
            if token.is_content and _starts_noun_phrase(token, tokens[position - 1]):
                phrase.append(position)
        elif _continues_noun_phrase(token, tokens[phrase[-1]]):
            phrase.append(position)
        else:
            yield phrase
            phrase = []
    if phrase:
        yield phrase


def _may_be_noun(token: Token) -> bool:
    return token.is_content and token.text not in lexicon.ASIDES and not is_past(token.text)


def _starts_noun_phrase(token: Token, before: Token) -> bool:
    if token.in_phrase and before.starts_phrase:  # "rid" in "get rid of"
        return False
    is_generic = stem(token.text) in lexicon.GENERIC_TERMS
    follows_determiner = before.text in lexicon.DETERMINERS  # "my changes"
    return _may_be_noun(token) and (follows_determiner or not is_generic)


def _continues_noun_phrase(token: Token, last: Token) -> bool:
    """After a plural, accept "sales report" but not "orders open" or "orders waiting"."""
    if not _may_be_noun(token):
        return False
    text = token.text
    is_predicate = text.endswith(("ing", "ly")) or text in lexicon.MODIFIERS or text == "open"
    return not (is_predicate and is_plural(last.text))


def is_definite(tokens: list[Token], position: int) -> bool:
    """Say whether a noun is in a phrase that opens with "the" or "my", or is followed by an id."""
    if position + 1 < len(tokens) and tokens[position + 1].value in ("number", "reference"):
        return True
    for token in reversed(tokens[max(position - _REACH, 0) : position]):
        if token.text == "new" or not (token.is_content or token.value):
            return token.text in lexicon.DEFINITE
    return False


def may_have_value(span: Span, position: int) -> bool:
    """Say whether a word could be the noun that a value belongs to."""
    return position != span.verb and not is_past(span.texts[position])


def precedes_value(tokens: list[Token], position: int) -> bool:
    """Say whether a noun comes before its value: "folder 7", "the folder with id 7"."""
    for token in tokens[position + 1 : position + 1 + _REACH]:
        if token.value in IDENTIFYING:
            return True
        if token.text not in _BEFORE_VALUE:
            break
    return False


def follows_value(span: Span, position: int) -> bool:
    """Say whether a noun comes after a value that no earlier noun takes: "the acme-eu team"."""
    if not position or span.tokens[position - 1].value not in _ATTRIBUTIVE_VALUES:
        return False
    earlier = position - 2
    return not (earlier >= 0 and span.tokens[earlier].is_content and earlier != span.verb)
