"""A request as the ranker sees it: weighted words, and what each clause asks for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from graphify_core.language import grammar
from graphify_core.language.clauses import Segment, segments, verb_actions
from graphify_core.language.scanner import Token, scan
from graphify_core.language.tokenizer import is_korean, is_plural, stem, words
from graphify_core.language.vocabulary import (
    Meaning,
    Vocabulary,
    is_korean_plural,
    korean_terms,
)
from graphify_core.tool import Action, Shape
from graphify_core.tuning import P

_MAX_CLAUSES = 12
_VALUE_FIELDS = {kind: tuple(row.split()) for kind, row in grammar.data_rows("values.tsv")}
# Kinds of value that can pick out one thing, unlike an amount or a date.
_OPAQUE = frozenset({"id", "number", "reference", "name"})
_IDENTIFYING = _OPAQUE | {"slug", "version", "mention", "path", "file"}
# Kinds of value that are made of words, which may still describe a tool a little.
_WORDY = {"text": "quoted", "name": "named", "slug": "slug", "id": "slug", "file": "slug"}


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
    """

    text: str
    meaning: Meaning = ()
    weight: float = 1.0
    focus: float = 0.0
    verb: bool = False
    given: bool = False
    capitals: bool = False


@dataclass(frozen=True, slots=True)
class Clause:
    """One thing that a request asks for.

    Attributes:
        words: Its own words, then those of the background.
        actions: What is to be done, likeliest first; empty when it does not say.
        shape: How much should come back.
        many: Whether it is about several things; `None` when it does not say.
        hints: Words of the fields that would take its values.
        identifiers: How many of its values could identify something.
        loose_identifiers: How many of those have no noun beside them to say what.
    """

    words: tuple[Word, ...]
    actions: tuple[Action, ...] = ()
    shape: Shape = "unknown"
    many: bool | None = None
    hints: tuple[str, ...] = ()
    identifiers: int = 0
    loose_identifiers: int = 0


@dataclass(frozen=True, slots=True)
class Request:
    """A parsed request.

    Attributes:
        text: The request as it was given.
        clauses: What it asks for; never empty.
        words: Every word, once.
        refused: Verbs that it rules out, as words of a catalog.
        refused_actions: The actions that it rules out and does not ask for elsewhere.
        names: What is written like code and not negated, and so could be a tool's name.
        refers_back: Whether it opens on something that was said before it.
    """

    text: str
    clauses: tuple[Clause, ...]
    words: tuple[Word, ...]
    refused: tuple[str, ...] = ()
    refused_actions: frozenset[Action] = frozenset()
    names: tuple[str, ...] = ()
    refers_back: bool = False


def parse_request(text: str, vocabulary: Vocabulary) -> Request:
    """Read a request, with no knowledge of any catalog."""
    tokens = scan(text, vocabulary)
    parts = segments(tokens, vocabulary)
    spoken = [tuple(_words(part, vocabulary)) for part in parts]
    clauses = _clauses(parts, spoken)
    asked = {action for clause in clauses for action in clause.actions[:1]}
    refused = [token for token in tokens if token.negated and token.is_content]
    forbidden = {part.actions[0] for part in parts if part.actions and _verb_is_negated(part)}
    forbidden.update(a for token in refused for a in verb_actions(token, inflected=True)[:1])
    return Request(
        text=text,
        clauses=clauses,
        words=tuple(word for part in spoken for word in part),
        refused=tuple(word for token in refused for word in (token.text, *token.meaning[:1])),
        refused_actions=frozenset(forbidden - asked - grammar.READING),
        names=tuple(dict.fromkeys(t.raw for t in tokens if not t.negated and t.identifier)),
        refers_back=_refers_back(tokens),
    )


def _verb_is_negated(part: Segment) -> bool:
    return part.verb >= 0 and part.tokens[part.verb].negated


def _refers_back(tokens: Sequence[Token]) -> bool:
    if tokens and tokens[0].text == "and":
        return True
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.value in _IDENTIFYING and token.value != "number":
            return False
        is_existential = token.text == "there" and before and before.text in grammar.AUXILIARIES
        if token.text in grammar.ANAPHORS and not is_existential:
            return True
    return False


def _clauses(parts: list[Segment], spoken: list[tuple[Word, ...]]) -> tuple[Clause, ...]:
    asking = [n for n, part in enumerate(parts) if part.asks and spoken[n]][:_MAX_CLAUSES]
    background = [n for n in range(len(parts)) if n not in asking]
    if not asking:
        tokens = [token for part in parts for token in part.tokens]
        actions = next((part.actions for part in parts if part.asks), ())
        return (_clause(tokens, [word for part in spoken for word in part], actions),)
    clauses = []
    for n in asking:
        own = list(spoken[n])
        shared = background
        if not any(word.focus for word in own):
            # "..., then close it": the object is what the request spoke of before.
            shared = sorted({*background, *range(n)})
        has_focus = any(word.focus for word in own)
        for other in shared:
            own.extend(
                word._replace(
                    weight=word.weight * (P["background"] if has_focus else P["antecedent"]),
                    focus=0.0 if has_focus else word.focus,
                    verb=False,
                )
                for word in spoken[other]
                if not (word.verb and other in asking)
            )
        tokens = [token for other in (n, *shared) for token in parts[other].tokens]
        clauses.append(_clause(tokens, own, parts[n].actions))
    return tuple(clauses)


def _clause(tokens: list[Token], own: list[Word], actions: tuple[Action, ...]) -> Clause:
    values = [token.value for token in tokens if token.value]
    said = {token.text for token in tokens if not token.negated and not token.spoken}
    said.update(word.meaning[0] for word in own if word.meaning)
    identifiers = sum(kind in _OPAQUE for kind in values)
    many = _many(tokens, own, said)
    shape: Shape = "unknown" if many is None else "list" if many else "single"
    if actions and actions[0] not in grammar.READING:
        shape = "mutation"
    elif not said.isdisjoint(grammar.COUNT_WORDS):
        shape, many = "count", True
    if actions[:1] == ("read",) and many:
        actions = ("search", *actions[1:])
    return Clause(
        words=tuple(own),
        actions=actions,
        shape=shape,
        many=many,
        hints=tuple(hint for kind in values for hint in _VALUE_FIELDS.get(kind, ())),
        identifiers=identifiers,
        loose_identifiers=max(identifiers - sum(word.given for word in own), 0),
    )


def _many(tokens: list[Token], own: list[Word], said: set[str]) -> bool | None:
    head = next((word for word in own if word.focus == 1), None)
    if "list" in said or "search" in said or any(is_korean_plural(t.text) for t in tokens):
        return True
    if head and is_plural(head.text):
        return True
    if not said.isdisjoint(grammar.SINGLE_WORDS):
        return False
    if not said.isdisjoint(grammar.LIST_WORDS) or said & {"which", "who", "any", "find"}:
        return True
    return False if head and (head.given or head.text.isascii()) else None


def _words(part: Segment, vocabulary: Vocabulary) -> Iterator[Word]:
    tokens = part.tokens
    focus = _focus(part, vocabulary)
    for position, token in enumerate(tokens):
        if token.negated:
            continue
        if token.value:
            yield from _value_words(token)
            continue
        weight = P["quoted"] if token.spoken else P["inside"] if token.inside else 1.0
        if position and token.raw.istitle():
            weight *= P["proper"]
        role = (focus.get(position, 0.0), position == part.verb, _is_given(part, position))
        if is_korean(token.text):
            if token.is_content:
                yield from _korean_words(token.text, vocabulary, *role)
        elif token.is_content or token.phrasal:
            text = token.text if token.is_content else ""
            capitals = token.raw.removesuffix("s").isupper()
            yield Word(text, token.meaning, weight, *role, capitals)


def _value_words(token: Token) -> Iterator[Word]:
    if token.value in _WORDY:
        weight = P[_WORDY[token.value]]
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
    yield from (Word(term, weight=P["bigram"]) for term in korean_terms(text))


def _is_given(part: Segment, position: int) -> bool:
    """Say whether a word names the kind of a value beside it: "folder 7", "the acme-eu team"."""
    tokens = part.tokens
    if position == part.verb:
        return False
    for token in tokens[position + 1 : position + 5]:
        if token.value in _IDENTIFYING:
            return True
        if token.text not in grammar.IDENTIFIER_WORDS and token.text not in ("with", "the"):
            break
    before = tokens[position - 1].value if position else ""
    return before in _IDENTIFYING and (before != "number" or part.is_korean)


def _focus(part: Segment, vocabulary: Vocabulary) -> dict[int, float]:
    """Find the noun phrase that the verb acts on; its last word is its head."""
    tokens = part.tokens
    if part.is_korean:
        before_verb = range(part.verb if part.verb >= 0 else len(tokens))
        phrase = [n for n in before_verb if _is_korean_noun(tokens[n], vocabulary)][-2:]
    else:
        phrase = _english_object(tokens, part.verb)
    return {position: 1.0 if position == phrase[-1] else 0.5 for position in phrase}


def _is_korean_noun(token: Token, vocabulary: Vocabulary) -> bool:
    if not token.is_content or not is_korean(token.text):
        return token.is_content
    pieces = vocabulary.korean_pieces(token.text)
    return bool(pieces) and pieces[-1][1][0] not in grammar.SHAPE_WORDS


def _english_object(tokens: list[Token], verb: int) -> list[int]:
    phrase: list[int] = []
    for position in range(verb + 1, len(tokens)):
        token = tokens[position]
        if token.text in grammar.SHAPE_WORDS or token.spoken or token.negated:
            continue
        if token.is_content and (not token.inside or phrase):
            if phrase and token.text.endswith(("ed", "ing")) and is_plural(tokens[phrase[-1]].text):
                break
            if stem(token.text) not in grammar.GENERIC_TERMS or phrase:
                phrase.append(position)
        elif phrase and token.text != "s":
            break
        elif token.text in ("it", "them") and position == verb + 1:
            break
    return phrase
