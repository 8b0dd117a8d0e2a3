"""Whether a clause asks for one result, a list or a count."""

from collections.abc import Sequence

from graphify_core.analysis import grammar
from graphify_core.analysis.language import Language
from graphify_core.analysis.tokenizer import is_plural
from graphify_core.analysis.tokens import HEAD, Actions, Span, Token
from graphify_core.analysis.word import Word
from graphify_core.model.tool import Shape

_SHAPE_IF_MANY: dict[bool | None, Shape] = {True: "list", False: "single", None: "unknown"}


def wanted_shape(
    spans: list[Span],
    words: list[Word],
    actions: Actions,
    identifiers: int,
    languages: Sequence[Language],
) -> tuple[Shape, bool | None]:
    """Return the shape of result that a clause wants, and whether it is about several entities."""
    tokens = _asking_tokens(spans)
    terms = _terms(tokens, words)
    marks_plural = any(language.marks_plural(tokens) for language in languages)
    many = _is_many(_head(words), terms, identifiers, marks_plural)
    if actions and actions[0] not in grammar.READING:
        return "mutation", many
    if not terms.isdisjoint(grammar.COUNT_WORDS):
        return "count", True
    if many and any(language.asks_for_number(tokens) for language in languages):
        return "count", True
    return _SHAPE_IF_MANY[many], many


def _asking_tokens(spans: list[Span]) -> list[Token]:
    """Return the tokens of the span that asks, or all the tokens if it only makes a statement."""
    if spans and spans[0].is_request:
        return spans[0].tokens
    return [token for span in spans for token in span.tokens]


def _terms(tokens: list[Token], words: list[Word]) -> set[str]:
    """Return the user's words and the best synonym of each; two for a translated noun."""
    terms = {token.text for token in tokens if not (token.is_negated or token.is_literal)}
    for word in words:
        if word.synonyms:
            terms.update(word.synonyms[: 1 if word.text or word.verb else 2])
    return terms


def _head(words: list[Word]) -> Word | None:
    for word in words:
        if word.focus == HEAD:
            return word
    return None


def _is_many(
    head: Word | None, terms: set[str], identifiers: int, marks_plural: bool
) -> bool | None:
    """Apply the first rule that fits, from the surest sign to the weakest."""
    if head and _names_one_entity(head) and terms.isdisjoint(grammar.LIST_NOUNS):
        return False
    if marks_plural or not terms.isdisjoint(grammar.LIST_REQUESTS):
        return True
    if head and is_plural(head.text):
        return True
    if not terms.isdisjoint(grammar.SINGLE_WORDS):
        return False
    if not terms.isdisjoint(grammar.LIST_HINTS):
        return True
    return _is_many_without_sign(head, identifiers) if head else None


def _names_one_entity(head: Word) -> bool:
    """Say whether a noun is singular and has a value beside it, as in "order 7"."""
    return head.has_value and bool(head.text) and not is_plural(head.text)


def _is_many_without_sign(head: Word, identifiers: int) -> bool | None:
    """Take a singular for one entity. A translated noun shows no number, so its values decide."""
    if head.text or head.has_value:
        return False
    return None if identifiers else True
