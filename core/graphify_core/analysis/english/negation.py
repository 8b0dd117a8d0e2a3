"""What an English span rules out: its verb, a noun phrase, or a tool by name."""

from itertools import pairwise, zip_longest

from graphify_core.analysis.english import lexicon
from graphify_core.analysis.english.inflection import is_adverb
from graphify_core.analysis.tokens import Span, Token

_AVOIDING = frozenset({"no", "avoid", "avoiding", "skip", "ignore", "excluding", "than", "besides"})
_NEGATING_PAIRS = (("instead", "of"), ("rather", "than"))
_CALLING = frozenset({"use", "try", "call", "run"})
# A negation still applies to a verb that comes after one of these: "do not ever use".
_TRANSPARENT = frozenset({"to", "you", "we", "i", "ever", "even", "just", "please", "or", "and"})
_CUES = lexicon.NEGATIONS | _AVOIDING | {first for first, _ in _NEGATING_PAIRS}


def mark_negated(span: Span) -> None:
    """Mark a forbidden verb ("don't delete") and what is excluded ("not the drafts")."""
    if _CUES.isdisjoint(span.texts):
        return
    tokens = span.tokens
    _negate_avoided_names(tokens)
    for position in range(len(tokens)):
        if not _is_negation(span, position):
            continue
        if position < span.verb:
            tokens[span.verb].is_negated = True
            span.is_request = False
        _negate_names(tokens[position + 1 :])
        is_statement = position > 0 and span.texts[position - 1] in lexicon.AUXILIARIES  # "is not"
        if position > span.verb and not is_statement:
            _negate_noun_phrase(tokens[position + 1 :])


def _is_negation(span: Span, position: int) -> bool:
    token = span.tokens[position]
    if token.is_content or token.in_phrase:
        return False
    pair = (span.texts[position - 1] if position else "", token.text)
    if token.text == "no":
        return span.texts[position + 1 : position + 2] == ["need"]
    return pair in _NEGATING_PAIRS or (token.text in lexicon.NEGATIONS and pair != ("why", "not"))


def _negate_avoided_names(tokens: list[Token]) -> None:
    """Negate the name in "skip `a_b`" and "avoid using `a_b`"."""
    for before, token in pairwise(t for t in tokens if t.text not in ("using", "calling")):
        if before.text in _AVOIDING and token.is_identifier:
            token.is_negated = True


def _negate_names(tokens: list[Token]) -> None:
    """Negate the names after a negation, up to a new command: "if that won't do use `a_b`"."""
    still_applies = True
    for token, after in zip_longest(tokens, tokens[1:]):
        if token.is_identifier:
            token.is_negated = True
        elif token.text in _CALLING and not still_applies and after and after.is_identifier:
            return
        still_applies = token.text in _TRANSPARENT or (still_applies and is_adverb(token.text))


def _negate_noun_phrase(tokens: list[Token]) -> None:
    """Negate tokens up to the end of the first run of content words."""
    has_started = False
    for token in tokens:
        if has_started and not token.is_content:
            return
        token.is_negated = True
        has_started = has_started or token.is_content or token.is_identifier
