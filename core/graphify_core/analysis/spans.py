"""The second step of parsing: tokens to spans, each with its verb, focus and weighted words."""

from itertools import groupby

from graphify_core.analysis import grammar
from graphify_core.analysis.catalog import CatalogView
from graphify_core.analysis.language import Language
from graphify_core.analysis.referents import read_referents
from graphify_core.analysis.tokenizer import words
from graphify_core.analysis.tokens import NO_VERB, Span, Token
from graphify_core.analysis.values import IDENTIFYING
from graphify_core.analysis.vocabulary import Vocabulary
from graphify_core.analysis.word import Word

# The weight of the words inside a value, by its kind. They may still describe a tool a little.
_WORDS_OF_VALUE = {"text": 0.25, "name": 0.5, "slug": 0.15, "id": 0.15, "file": 0.15}
_KIND_OF_VALUE = 0.3  # the weight of "email", when the request holds an email address


def read_spans(tokens: list[Token], vocabulary: Vocabulary, catalog: CatalogView) -> list[Span]:
    """Cut a request into spans, and fill each in by the rules of its language."""
    spans = [(span, vocabulary.language_of(span.texts[-1])) for span in _cut(tokens, vocabulary)]
    for span, language in spans:
        language.parse_span(span)
    if [token for token in tokens if token.is_negated and token.is_identifier]:
        _negate_lists(tokens)
    for span, language in spans:
        span.focus = language.find_focus(span, catalog.is_entity)
        if not span.focus.weights and span.verb != NO_VERB:
            span.verb_is_entity = catalog.is_entity(span.texts[span.verb], ())
        span.words = _weighted_words(span, language, vocabulary)
        read_referents(span, catalog)
    return [span for span, _ in spans]


def _cut(tokens: list[Token], vocabulary: Vocabulary) -> list[Span]:
    """End a span at any punctuation but a comma, and wherever a language's rules say so."""
    default = vocabulary.default
    spans = []
    so_far: list[Token] = []
    for position, token in enumerate(tokens):
        if not token.is_punctuation:
            so_far.append(token)
        if token.is_punctuation and token.text != ",":
            ends = True
        else:
            language = vocabulary.language_of(token.text) if token.is_translated else default
            ends = language.ends_span(tokens, position, so_far)
        if ends and so_far:
            spans.append(Span(so_far, token.text == "?"))
            so_far = []
    return [*spans, Span(so_far, False)] if so_far else spans


def _negate_lists(tokens: list[Token]) -> None:
    """Rule out all of "not `a_b`, `c_d` or `eF`", but only the first of "not `a_b`, `c_d`"."""
    for is_list, run in groupby(tokens, _is_part_of_list):
        members = list(run)
        names = [token for token in members if token.is_identifier]
        if is_list and names and names[0].is_negated:
            between = _separators(members[members.index(names[0]) : members.index(names[-1])])
            for name in names:
                name.is_negated = name.raw == names[0].raw or between != [","]


def _is_part_of_list(token: Token) -> bool:
    return token.is_identifier or token.text == "," or token.text in grammar.COORDINATORS


def _separators(tokens: list[Token]) -> list[str]:
    return [token.text for token in tokens if not token.is_identifier]


def _weighted_words(span: Span, language: Language, vocabulary: Vocabulary) -> list[Word]:
    """Return the words of a span that can describe a tool."""
    found: list[Word] = []
    holds_identifier = not IDENTIFYING.isdisjoint([token.value for token in span.tokens])
    for position, token in enumerate(span.tokens):
        if token.is_negated:
            continue
        if token.is_content or token.starts_phrase:
            has_value = holds_identifier and language.has_value(span, position)
            found += vocabulary.language_of(token.text).read_word(span, position, has_value)
        elif token.value:
            found += _words_of_value(token)
    return found


def _words_of_value(token: Token) -> list[Word]:
    """Return a word for the kind of field that would take a value, then the words inside it."""
    found = []
    if token.value != "url" and (fields := grammar.VALUE_FIELDS.get(token.value)):
        found.append(Word("", fields[:2], _KIND_OF_VALUE))
    if weight := _WORDS_OF_VALUE.get(token.value):
        for word in words(token.raw):
            if word not in grammar.STOP_WORDS and not word.isdigit():
                found.append(Word(word, (), weight))
    return found
