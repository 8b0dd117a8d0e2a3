"""The last step of parsing: spans to clauses, one for each thing that a request asks for.

A span that asks for nothing is background, and every clause borrows its words.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from graphify_core.analysis import grammar
from graphify_core.analysis.language import Language
from graphify_core.analysis.quantity import wanted_shape
from graphify_core.analysis.tokens import NO_VERB, READ, Actions, Span, Token
from graphify_core.analysis.values import OPAQUE
from graphify_core.analysis.word import Word
from graphify_core.model.tool import Shape

_MAX_CLAUSES = 12
_MOST_IDS = 4
# The weight of a word that a clause borrows.
_BACKGROUND = 0.7
_ANTECEDENT = 0.9  # when the clause has no noun of its own, as in "close it"
_BESIDE_ENTITY = 0.4  # when its verb says what it is about, as in "refund it"


@dataclass(frozen=True, slots=True)
class Clause:
    """One thing that a request asks for.

    Attributes:
        words: Its own words, then those that it borrows from the background.
        actions: What is to be done, likeliest first; empty when it does not say.
        shape: How much should come back.
        many: Whether it is about several entities; `None` when it does not say.
        hints: Words in the names of the fields that would take its values, such as `email`.
        identifiers: How many of its values are ids or names.
        loose_identifiers: How many of those have no noun beside them to say what they identify.
        ids: Its first few values whose form may show which tools take them.
        wording: Its words in order, with function words, and an empty string for each value.
        subject_id: The id that it is about, if that comes before any noun, as in "close PAY-7".
    """

    words: tuple[Word, ...]
    actions: Actions = ()
    shape: Shape = "unknown"
    many: bool | None = None
    hints: tuple[str, ...] = ()
    identifiers: int = 0
    loose_identifiers: int = 0
    ids: tuple[str, ...] = ()
    wording: tuple[str, ...] = ()
    subject_id: str = ""


def read_clauses(spans: list[Span], languages: Sequence[Language]) -> tuple[Clause, ...]:
    """Return a clause for each span that asks for something, or else one for all the spans."""
    asking = [span for span in spans if span.is_request and span.words][:_MAX_CLAUSES]
    background = [span for span in spans if span not in asking]
    implied = _implied_actions(background)
    if not asking:
        return (_merged_clause(spans, implied, languages),)
    clauses = []
    for span in asking:
        context = background if span.focus.weights else _antecedents(span, spans, background)
        clauses.append(_clause_in_context(span, context, span.actions or implied, languages))
    return tuple(clauses)


def _implied_actions(background: list[Span]) -> Actions:
    """Return the first actions that a span implies without a verb, as "it should be blue" does."""
    for span in background:
        if span.actions and span.verb == NO_VERB:
            return span.actions
    return ()


def _antecedents(span: Span, spans: list[Span], background: list[Span]) -> list[Span]:
    """Return the spans where the object of "close it" may be: earlier ones, and the background."""
    earlier = spans[: spans.index(span)]
    return earlier + [other for other in background if other not in earlier]


def _merged_clause(spans: list[Span], implied: Actions, languages: Sequence[Language]) -> Clause:
    """Read all the spans as one clause, which is about the first entity that they name."""
    actions = next((span.actions for span in spans if span.is_request), implied)
    lead = max(spans, key=lambda span: span.focus.is_entity, default=None)
    words: list[Word] = []
    for span in spans:
        words += span.words if span is lead else _with_focus_scaled(span.words, 0.0)
    return _clause(spans, words, actions, languages)


def _clause_in_context(
    span: Span, context: list[Span], actions: Actions, languages: Sequence[Language]
) -> Clause:
    """Read a span as a clause, with the words of other spans at a lower weight."""
    spans = [span, *context]
    lead = max(spans, key=_strength_of_focus)
    share = _BACKGROUND if span.focus.weights else _ANTECEDENT
    if span.verb_is_entity:
        lead, share = span, _BESIDE_ENTITY
    words = span.words.copy() if span is lead else _with_focus_scaled(span.words, 0.5)
    for other in context:
        words += _borrowed_words(other, share, keeps_focus=other is lead)
    return _clause(spans, words, actions, languages)


def _strength_of_focus(span: Span) -> tuple[bool, bool]:
    return span.focus.is_entity, bool(span.focus.weights)


def _with_focus_scaled(words: list[Word], factor: float) -> list[Word]:
    return [word._replace(focus=word.focus * factor) if word.focus else word for word in words]


def _borrowed_words(span: Span, share: float, *, keeps_focus: bool) -> list[Word]:
    """Return a span's words as another clause sees them: lighter, and without a requested verb."""
    return [
        # This is several times as fast as `_replace`.
        Word(text, synonyms, weight * share, focus if keeps_focus else 0.0, False, *rest)
        for text, synonyms, weight, focus, is_verb, *rest in span.words
        if not (is_verb and span.is_request)
    ]


def _clause(
    spans: list[Span], words: list[Word], actions: Actions, languages: Sequence[Language]
) -> Clause:
    tokens = [token for span in spans for token in span.tokens if token.value]
    values = list(map(_kind, tokens))
    if not actions and any(t.value == "url" and _kind(t) == "id" for t in tokens):
        actions = READ  # a bare link asks to see what it points to
    identifiers = sum(map(OPAQUE.__contains__, values))
    shape, many = wanted_shape(spans, words, actions, identifiers, languages)
    if many and actions[:1] == ("read",):
        actions = ("search", *actions[1:])
    return Clause(
        tuple(words),
        actions,
        shape,
        many,
        _hints(values),
        identifiers,
        _loose(identifiers, words),
        _ids(tokens),
        tuple(["" if token.is_negated else token.text for span in spans for token in span.tokens]),
        _subject_id(spans[0]) if spans and tokens else "",
    )


def _kind(token: Token) -> str:
    """Return the kind of a value. A link into one of the catalog's products counts as an id."""
    return "id" if token.referent and token.referent.id else token.value


def _ids(tokens: list[Token]) -> tuple[str, ...]:
    """Return the ids that the catalog recognises, and the links that it does not."""
    ids = [token.referent.id for token in tokens if token.referent and token.referent.id]
    links = [token.raw for token in tokens if _kind(token) == "url" and not token.is_negated]
    return tuple((ids + links)[:_MOST_IDS])


def _subject_id(span: Span) -> str:
    for position, token in enumerate(span.tokens):
        if token.value or (token.is_content and position != span.verb):
            is_object = position == span.verb + 1 or span.verb == NO_VERB
            return token.referent.id if token.referent and is_object else ""
    return ""


def _hints(values: list[str]) -> tuple[str, ...]:
    return tuple([hint for kind in values for hint in grammar.VALUE_FIELDS.get(kind, ())])


def _loose(identifiers: int, words: list[Word]) -> int:
    """Return how many identifiers are left when each noun with a value has taken one."""
    return max(identifiers - sum([word.has_value for word in words]), 0) if identifiers else 0
