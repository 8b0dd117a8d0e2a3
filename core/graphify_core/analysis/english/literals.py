"""What English words say about the values and the user's own text in a request."""

from graphify_core.analysis.english import lexicon
from graphify_core.analysis.english.inflection import is_plural
from graphify_core.analysis.tokens import Span, Token

_EDGE = Token("", "")  # stands for the token before the first and after the last
_LITERAL_OPENERS = lexicon.NAMING | lexicon.SAYING


def mark_literals(span: Span) -> None:
    """Mark a name after "called", up to a preposition or value, and all that follows "saying"."""
    if _LITERAL_OPENERS.isdisjoint(span.texts):
        return
    in_name = in_message = False
    for token in span.tokens:
        in_name = in_name and token.text not in lexicon.PREPOSITIONS
        token.is_literal = in_name or in_message
        in_name = (in_name and not token.value) or token.text in lexicon.NAMING
        in_message = in_message or token.text in lexicon.SAYING


def classify_numbers(tokens: list[Token]) -> None:
    """Tell the numbers that date or count something from those that identify it."""
    for position, token in enumerate(tokens):
        if token.value == "number":
            before = tokens[position - 1] if position else _EDGE
            after = tokens[position + 1] if position + 1 < len(tokens) else _EDGE
            if not after.is_translated:
                token.value = _kind_of_number(before, token.raw, after)


def _kind_of_number(before: Token, digits: str, after: Token) -> str:
    follows_noun = before.is_content or before.text in lexicon.IDENTIFIER_WORDS
    is_year = len(digits) == 4 and digits[:2] in ("19", "20") and not follows_noun
    if is_year or before.text in lexicon.MONTHS or after.text in lexicon.MONTHS:
        return "date"
    counts_next_word = after.is_content and (not follows_noun or is_plural(after.text))
    return "quantity" if len(digits) < 4 and counts_next_word else "number"
