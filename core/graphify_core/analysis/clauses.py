"""Where the clauses of a request end."""

from itertools import groupby

from graphify_core.analysis import english, grammar, korean
from graphify_core.analysis.scanner import Token
from graphify_core.analysis.segment import Segment
from graphify_core.analysis.vocabulary import Vocabulary

_JOINING = frozenset({",", "and", "or", "nor"})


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
    if any(token.negated for token in tokens):
        _negate_lists(tokens)
    return found


def _negate_lists(tokens: list[Token]) -> None:
    """Rule out all of "not `a_b`, `c_d` or `eF`", but only the first of "not `a_b`, `c_d`"."""
    for is_list, run in groupby(tokens, lambda t: bool(t.identifier) or t.text in _JOINING):
        members = list(run)
        names = [token for token in members if token.identifier]
        if is_list and names and names[0].negated:
            between = members[members.index(names[0]) : members.index(names[-1])]
            is_contrast = [token.text for token in between if not token.identifier] == [","]
            for name in names:
                name.negated = name.raw == names[0].raw or not is_contrast


def _cut(tokens: list[Token], vocabulary: Vocabulary) -> list[tuple[list[Token], bool]]:
    runs: list[tuple[list[Token], bool]] = []
    run: list[Token] = []
    for position, token in enumerate(tokens, 1):
        if not token.pause:
            run.append(token)
        if token.text == "," and len(run) == 1 and run[0].text == "no":
            ends = True  # an answer, which negates nothing after it
        elif token.text == "," or (token.text in grammar.CONJUNCTIONS and not token.inside):
            ends = english.starts_clause(tokens[position : position + 4])
        elif token.pause or token.text.isascii():
            ends = token.pause
        else:
            ends = korean.ends_clause(token, tokens[position : position + 1], vocabulary)
        if ends:
            runs.append((run, token.text == "?"))
            run = []
    return [(run, question) for run, question in [*runs, (run, False)] if run]
