"""Where the clauses of a request end."""

from graphify_core.language import english, grammar, korean
from graphify_core.language.scanner import Token
from graphify_core.language.segment import Segment
from graphify_core.language.vocabulary import Vocabulary


def segments(tokens: list[Token], vocabulary: Vocabulary) -> list[Segment]:
    """Cut a request into segments, and find the verb and the negation of each."""
    found = []
    for run, question in _cut(tokens, vocabulary):
        segment = Segment(run)
        if segment.is_korean:
            korean.read(segment, vocabulary, question=question)
        else:
            english.read(segment, question=question)
        found.append(segment)
    return found


def _cut(tokens: list[Token], vocabulary: Vocabulary) -> list[tuple[list[Token], bool]]:
    runs: list[tuple[list[Token], bool]] = []
    run: list[Token] = []
    for position, token in enumerate(tokens, 1):
        if not token.pause:
            run.append(token)
        if token.text == "," or (token.text in grammar.CONJUNCTIONS and not token.inside):
            ends = english.starts_clause(tokens[position : position + 4])
        elif token.pause or token.text.isascii():
            ends = token.pause
        else:
            ends = korean.ends_clause(token, tokens[position : position + 1], vocabulary)
        if ends:
            runs.append((run, token.text == "?"))
            run = []
    return [(run, question) for run, question in [*runs, (run, False)] if run]
