"""A request as the ranker sees it: weighted words, and what each clause asks for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from graphify_core.analysis import grammar
from graphify_core.analysis.clauses import segments
from graphify_core.analysis.english import verb_actions
from graphify_core.analysis.focus import Focus, IsThing, find_focus
from graphify_core.analysis.scanner import Token, scan
from graphify_core.analysis.segment import Segment
from graphify_core.analysis.tokenizer import is_plural
from graphify_core.analysis.vocabulary import (
    Vocabulary,
    is_korean_plural,
)
from graphify_core.analysis.word import IDENTIFYING, OPAQUE, VALUE_FIELDS, Word, read_words
from graphify_core.model.tool import Action, Shape

_MAX_CLAUSES = 12
# The weight of a word that a clause borrows.
_BACKGROUND = 0.7  # from a clause that asks for nothing
_ANTECEDENT = 0.9  # from the clause that "it" points to
# Whether such a thing exists is found out by searching.
_EXISTENCE = {
    ("do", "we", "have"),
    ("do", "i", "have"),
    ("is", "there", "a"),
    ("is", "there", "an"),
}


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
class ParsedQuery:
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


class _Part(NamedTuple):
    segment: Segment
    focus: Focus
    words: tuple[Word, ...]


def parse_request(text: str, vocabulary: Vocabulary, is_thing: IsThing) -> ParsedQuery:
    """Read a request. All that it needs of a catalog is which nouns are its things."""
    tokens = scan(text, vocabulary)
    parts = segments(tokens, vocabulary)
    focuses = [find_focus(part, vocabulary, is_thing) for part in parts]
    spoken = [tuple(read_words(*both, vocabulary)) for both in zip(parts, focuses, strict=True)]
    clauses = _clauses(list(map(_Part, parts, focuses, spoken)))
    asked = {action for clause in clauses for action in clause.actions[:1]}
    refused = [token for token in tokens if token.negated and token.is_content]
    forbidden = {part.actions[0] for part in parts if part.actions and _verb_is_negated(part)}
    forbidden.update(a for token in refused for a in verb_actions(token, inflected=True)[:1])
    return ParsedQuery(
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
        if token.value in IDENTIFYING and token.value != "number":
            return False
        is_existential = token.text == "there" and before and before.text in grammar.AUXILIARIES
        if token.text in grammar.ANAPHORS and not is_existential:
            return True
    return False


def _clauses(parts: list[_Part]) -> tuple[Clause, ...]:
    asking = [n for n, part in enumerate(parts) if part.segment.asks and part.words]
    asking = [n for n in asking if n == asking[0] or not _only_names(parts[n].segment)]
    asking = asking[:_MAX_CLAUSES]
    background = [n for n in range(len(parts)) if n not in asking]
    implied = next((parts[n].segment.actions for n in background if _implies(parts[n])), ())
    if not asking:
        actions = next((part.segment.actions for part in parts if part.segment.asks), implied)
        lead = max(parts, key=lambda part: part.focus.is_thing, default=None)
        own = [w if p is lead else w._replace(focus=0.0) for p in parts for w in p.words]
        return (_clause(parts, lead, own, actions),)
    clauses = []
    for n in asking:
        part, shared = parts[n], background
        if not part.focus.weights:
            # "..., then close it": the object is what the request spoke of before.
            shared = sorted({*background, *range(n)})
        others = [parts[other] for other in shared]
        lead = max([part, *others], key=lambda p: (p.focus.is_thing, bool(p.focus.weights)))
        share = _BACKGROUND if part.focus.weights else _ANTECEDENT
        own = [w if part is lead else w._replace(focus=w.focus / 2) for w in part.words]
        own += [
            word._replace(weight=word.weight * share, focus=word.focus * (o is lead), verb=False)
            for o in others
            for word in o.words
            if not (word.verb and o.segment.asks)
        ]
        clauses.append(_clause([part, *others], lead, own, part.segment.actions or implied))
    return tuple(clauses)


def _only_names(segment: Segment) -> bool:
    """Say whether a clause only names what an earlier one makes: "call it Roadmap"."""
    verb = [token.text for token in segment.tokens[segment.verb :][:2]]
    return segment.verb >= 0 and verb in (["call", "it"], ["name", "it"], ["title", "it"])


def _implies(part: _Part) -> bool:
    return bool(part.segment.actions) and part.segment.verb < 0


def _clause(
    parts: list[_Part], lead: _Part | None, own: list[Word], actions: tuple[Action, ...]
) -> Clause:
    tokens = [token for part in parts for token in part.segment.tokens]
    values = [token.value for token in tokens if token.value]
    asked = parts[0].segment.tokens if parts and parts[0].segment.asks else tokens
    said = {token.text for token in asked if not token.negated and not token.spoken}
    said.update(meant for word in own if not word.verb for meant in word.meaning[:1])
    said.update(
        meant for word in own if not word.text for meant in word.meaning[1:2] if not word.verb
    )
    said.update(meant for word in own if word.verb for meant in word.meaning[:1])
    identifiers = sum(kind in OPAQUE for kind in values)
    many = _many(asked, own, said, identifiers)
    if lead and lead.focus.wants_contents:
        own, many = [word._replace(focus=0.0) if word.given else word for word in own], True
    shape: Shape = "unknown" if many is None else "list" if many else "single"
    if actions and actions[0] not in grammar.READING:
        shape = "mutation"
    elif not said.isdisjoint(grammar.COUNT_WORDS) or (many and _asks_number(asked)):
        shape, many = "count", True
    if actions[:1] == ("read",) and many:
        actions = ("search", *actions[1:])
    if actions[:1] == ("delete",):
        # Taking a star away is unstarring.
        own = [w._replace(meaning=(*w.meaning, f"un{w.text}")) if w.focus else w for w in own]
    return Clause(
        words=tuple(own),
        actions=actions,
        shape=shape,
        many=many,
        hints=tuple(hint for kind in values for hint in VALUE_FIELDS.get(kind, ())),
        identifiers=identifiers,
        loose_identifiers=max(identifiers - sum(word.given for word in own), 0),
    )


def _asks_number(tokens: list[Token]) -> bool:
    """Tell "the number of users" from "the number of the user"."""
    texts = [token.text for token in tokens]
    runs = zip(texts, texts[1:], tokens[2:], strict=False)
    return any((a, b) == ("number", "of") and after.is_content for a, b, after in runs)


def _many(tokens: list[Token], own: list[Word], said: set[str], identifiers: int) -> bool | None:
    head = next((word for word in own if word.focus == 1), None)
    if head and head.given and head.text and not is_plural(head.text) and "list" not in said:
        return False
    if "list" in said or "search" in said or any(is_korean_plural(t.text) for t in tokens):
        return True
    if (head and is_plural(head.text)) or tuple(t.text for t in tokens[:3]) in _EXISTENCE:
        return True
    if not said.isdisjoint(grammar.SINGLE_WORDS):
        return False
    if not said.isdisjoint(grammar.LIST_WORDS) or said & {"which", "who", "any", "find"}:
        return True
    if head and not head.text:
        return False if head.given else None if identifiers else True  # Korean marks few plurals
    return False if head else None
