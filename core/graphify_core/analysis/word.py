"""The words of a clause, each with its weight and the part that it plays."""

from collections.abc import Iterator
from typing import NamedTuple

from graphify_core.analysis import grammar
from graphify_core.analysis.focus import Focus
from graphify_core.analysis.scanner import Token
from graphify_core.analysis.segment import Segment
from graphify_core.analysis.tokenizer import is_korean, words
from graphify_core.analysis.vocabulary import (
    Meaning,
    Vocabulary,
    korean_terms,
)

VALUE_FIELDS = {kind: tuple(row.split()) for kind, row in grammar.data_rows("values.tsv")}
# Kinds of value that can pick out one thing, unlike an amount or a date.
OPAQUE = frozenset({"id", "number", "reference", "name"})
IDENTIFYING = OPAQUE | {"slug", "version", "mention", "path", "file"}
# Kinds of value that are made of words, which may still describe a tool a little.
_WORDY = {"text": 0.25, "name": 0.5, "slug": 0.15, "id": 0.15, "file": 0.15}

# The weight of a word that says less about the tool than most.
_SPOKEN = 0.25  # part of a title or message
_INSIDE_PHRASE = 0.7
_PROPER_NOUN = 0.8
_ASIDE = 0.6
_KIND_OF_VALUE = 0.3  # "email", for an address
_SYLLABLE_PAIR = 0.7


class Word(NamedTuple):
    """A word of a request and the part that it plays.

    Attributes:
        text: The lower-case word.
        meaning: API words that it may stand for, best first.
        weight: How much it says about the tool, from 0 to 1.
        focus: 1 for the thing that the clause is about, less for the words that qualify it.
        verb: Whether it is the verb of its clause.
        given: Whether a value stands beside it, as in "folder 20417".
        capitals: Whether it was typed in capitals, and so may be an initialism.
        past: Whether it tells what has already happened, as in "the stopped server".
        definite: Whether it names something that exists already, as in "my gist".
    """

    text: str
    meaning: Meaning = ()
    weight: float = 1.0
    focus: float = 0.0
    verb: bool = False
    given: bool = False
    capitals: bool = False
    past: bool = False
    definite: bool = False


def read_words(part: Segment, focus: Focus, vocabulary: Vocabulary) -> Iterator[Word]:
    """Yield the words of a segment that can describe a tool."""
    for position, token in enumerate(part.tokens):
        if token.negated:
            continue
        if token.value:
            yield from _value_words(token)
        elif token.is_content or token.phrasal:
            role = (focus.weights.get(position, 0.0), position == part.verb)
            given = _is_given(part, position)
            if is_korean(token.text):
                yield from _korean_words(token.text, vocabulary, *role, given)
                continue
            weight = _SPOKEN if token.spoken else _INSIDE_PHRASE if token.inside else 1.0
            if position and token.raw.istitle():
                weight *= _PROPER_NOUN
            if token.text in grammar.ASIDES:
                weight *= _ASIDE
            capitals = token.raw.removesuffix("s").isupper()
            text, past = token.text * token.is_content, token.is_past and position != part.verb
            marks = (given, capitals, past, _is_definite(part, position))
            yield Word(text, token.meaning, weight, *role, *marks)


def _value_words(token: Token) -> Iterator[Word]:
    if fields := VALUE_FIELDS.get(token.value):
        yield Word("", fields[:2], _KIND_OF_VALUE)
    if token.value in _WORDY:
        weight = _WORDY[token.value]
        for word in words(token.raw):
            if word not in grammar.STOP_WORDS and not word.isdigit():
                yield Word(word, weight=weight)


def _korean_words(
    text: str, vocabulary: Vocabulary, focus: float, verb: bool, given: bool
) -> Iterator[Word]:
    pieces = vocabulary.korean_pieces(text)
    for number, (_, meaning) in enumerate(pieces, 1):
        last = number == len(pieces)
        yield Word("", meaning, 1.0, focus if last else focus / 2, verb and last, given and last)
    yield from (Word(term, weight=_SYLLABLE_PAIR) for term in korean_terms(text))


def _is_definite(part: Segment, position: int) -> bool:
    """Say whether a word is in a phrase that opens with "the" or "my", or is followed by an id."""
    tokens = part.tokens
    if position == part.verb:
        return False
    if tokens[position + 1 :] and tokens[position + 1].value in ("number", "reference"):
        return True
    for token in reversed(tokens[max(position - 4, 0) : position]):
        if token.text == "new" or not (token.is_content or token.value):
            return token.text in grammar.DEFINITE
    return False


def _is_given(part: Segment, position: int) -> bool:
    """Say whether a word names the kind of a value beside it: "folder 7", "the acme-eu team"."""
    tokens = part.tokens
    if position == part.verb or tokens[position].is_past:
        return False
    for token in tokens[position + 1 : position + 5]:
        if token.value in IDENTIFYING:
            return True
        if token.text not in grammar.IDENTIFIER_WORDS and token.text not in ("with", "the"):
            break
    before = tokens[position - 1].value if position else ""
    if part.is_korean:
        return before in IDENTIFYING and before != "slug"
    is_taken = position > 1 and tokens[position - 2].is_content and position - 2 != part.verb
    return before in IDENTIFYING and before not in ("number", "slug") and not is_taken
