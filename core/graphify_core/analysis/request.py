"""A request as the ranker sees it: weighted words, and what each clause asks for."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphify_core.analysis import grammar
from graphify_core.analysis.catalog import CatalogView
from graphify_core.analysis.clauses import Clause, read_clauses
from graphify_core.analysis.instruction import Reading, find_instruction
from graphify_core.analysis.language import Language
from graphify_core.analysis.scanner import scan
from graphify_core.analysis.spans import read_spans
from graphify_core.analysis.tokenizer import normalise
from graphify_core.analysis.tokens import NO_VERB, Span, Token
from graphify_core.analysis.values import IDENTIFYING
from graphify_core.analysis.vocabulary import Vocabulary
from graphify_core.analysis.word import Word
from graphify_core.model.limits import shorten
from graphify_core.model.tool import Action

__all__ = ["Clause", "ParsedQuery", "parse_request"]

_SELF_CONTAINED = IDENTIFYING - {"number"}  # after such a value, "it" most likely means that value


@dataclass(frozen=True, slots=True)
class ParsedQuery:
    """A parsed request.

    Attributes:
        text: The request as it was given.
        instruction: The part of it that was read.
        clauses: What it asks for; never empty.
        words: Every word, once.
        refused: The words that it negates, each followed by its best synonym.
        refused_actions: The changes that it rules out and does not ask for elsewhere.
        names: The tokens that are written like code and not negated, and so could name a tool.
        refers_back: Whether it points to something that an earlier request said.
    """

    text: str
    instruction: str
    clauses: tuple[Clause, ...]
    words: tuple[Word, ...]
    refused: tuple[str, ...] = ()
    refused_actions: frozenset[Action] = frozenset()
    names: tuple[str, ...] = ()
    refers_back: bool = False


def parse_request(text: str, vocabulary: Vocabulary, catalog: CatalogView) -> ParsedQuery:
    """Parse the instruction in a request, leaving out any text that was pasted beside it."""
    instruction = find_instruction(text, lambda part: _reading(part, vocabulary, catalog))
    # Normalising can make a character eighteen, so the text is cut again afterwards.
    plain = shorten(normalise(shorten(instruction)))
    languages = vocabulary.languages_in(plain)
    tokens = scan(plain, vocabulary)
    spans = read_spans(tokens, vocabulary, catalog)
    clauses = read_clauses(spans, languages)
    negated = [token for token in tokens if token.is_negated]
    return ParsedQuery(
        text=text,
        instruction=shorten(instruction),
        clauses=clauses,
        words=tuple([word for span in spans for word in span.words]),
        refused=_refused_words(negated),
        refused_actions=_refused_actions(spans, clauses, vocabulary) if negated else frozenset(),
        names=_names(tokens),
        refers_back=_refers_back(tokens, languages),
    )


def _reading(text: str, vocabulary: Vocabulary, catalog: CatalogView) -> Reading:
    spans = read_spans(scan(shorten(normalise(text)), vocabulary), vocabulary, catalog)
    is_known = any(catalog.knows(w.text, w.synonyms) for span in spans for w in span.words)
    return Reading(is_known, is_known and any(span.is_request for span in spans))


def _refused_words(negated: list[Token]) -> tuple[str, ...]:
    return tuple([word for t in negated if t.is_content for word in (t.text, *t.synonyms[:1])])


def _refused_actions(
    spans: list[Span], clauses: Sequence[Clause], vocabulary: Vocabulary
) -> frozenset[Action]:
    refused: set[Action] = set()
    for span in spans:
        if span.verb != NO_VERB and span.tokens[span.verb].is_negated:
            refused.update(span.actions[:1])
        for token in span.tokens:
            if token.is_negated and token.is_content:
                refused.update(vocabulary.language_of(token.text).refused_actions(token)[:1])
    asked = {action for clause in clauses for action in clause.actions[:1]}
    return frozenset(refused - asked - grammar.READING)


def _names(tokens: list[Token]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([t.raw for t in tokens if t.is_identifier and not t.is_negated]))


def _refers_back(tokens: list[Token], languages: Sequence[Language]) -> bool:
    """Say whether a word points back before the request has identified anything itself."""
    opening = []
    for token in tokens:
        if token.value in _SELF_CONTAINED:
            break
        opening.append(token.text)
    return any(language.refers_back(opening) for language in languages)
