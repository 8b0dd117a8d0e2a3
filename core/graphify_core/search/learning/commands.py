"""The word that gives a request's order, even when it is jargon: `zorblat` in "zorblat order 7".

A preference for a destructive tool keeps that word under a term of its own. A later request holds
the term only if it gives the same order, and not if it merely names the same things.
"""

from collections.abc import Iterator
from itertools import zip_longest

from graphify_core.analysis import grammar
from graphify_core.analysis.request import Clause, ParsedQuery
from graphify_core.analysis.tokenizer import is_plural, stem, words
from graphify_core.analysis.word import Word
from graphify_core.index.index import Index


def command_terms(request: ParsedQuery, index: Index) -> dict[str, str]:
    """Return the terms of the words that may order a change, each with its term as an order.

    The second is stored, hashed, so its form must stay the same for ever.
    """
    verbs = [verb for clause in request.clauses for verb in _known_verbs(clause, index)]
    terms = map(stem, filter(None, verbs or _jargon(request, index)))
    return {term: f"{term}!" for term in terms if term not in grammar.GENERIC_TERMS}


def _known_verbs(clause: Clause, index: Index) -> Iterator[str]:
    if not clause.actions or clause.actions[0] in grammar.READING:
        return
    for word, after in zip_longest(clause.words, clause.words[1:]):
        if word.verb and not _may_be_noun(word, after, index):
            yield from (word.text, *word.synonyms[:1])


def _may_be_noun(verb: Word, after: Word | None, index: Index) -> bool:
    """Tell "order 7 status" from "archive order 7"."""
    if after and after.definite:
        return False
    is_nominal = not grammar.NOMINAL_VERBS.isdisjoint((verb.text, *verb.synonyms[:1]))
    return is_nominal or index.expander.is_entity(verb.text, verb.synonyms)


def _jargon(request: ParsedQuery, index: Index) -> list[str]:
    """Return an unknown word that stands where the request's language puts its verb."""
    said = [word for word in request.words if word.text and word.text not in grammar.ASSENT]
    # In "fraud orders this week" the first word qualifies a plural, and orders nothing.
    if not said or any(w.focus == 1 and is_plural(w.text) and not w.has_value for w in said):
        return []
    language = index.vocabulary.language_of(said[-1].text)
    found = language.unknown_verb(said, words(request.instruction), index.postings.terms)
    return [each for each in found if stem(each) not in index.postings.terms]
