"""What a follow-up means, given the turns before it."""

from collections.abc import Sequence
from dataclasses import replace

from graphify_core.analysis import grammar
from graphify_core.analysis.request import Clause, ParsedQuery
from graphify_core.analysis.small_talk import is_small_talk
from graphify_core.analysis.tokenizer import words
from graphify_core.analysis.word import Word
from graphify_core.index.query import ExpandedQuery
from graphify_core.model.tool import Tool
from graphify_core.search.options import shorten

_TURNS = 3
_LONGEST_TURN = 1000
_LEAST_SUBJECT = 0.5  # a word that weighs no more is part of a value

# The weight of a noun that is carried over.
_FROM_TURN = 0.8
_FROM_TOOL = 0.7
_FADING = 0.5  # for each turn back that stood alone
_BESIDE_SUBJECT = 0.7  # when this turn has a subject of its own


def resolve(
    query: ExpandedQuery, context: Sequence[str], called: Sequence[Tool]
) -> ParsedQuery | None:
    """Return the request with its missing subject filled in, or `None` if it stands alone."""
    request = query.request
    if not (context or called) or is_small_talk(request.text):
        return None
    agrees = _agrees(request)
    if not (agrees or _leans_on_context(query)):
        return None
    turns = [query.index.parse(shorten(turn, _LONGEST_TURN)) for turn in context[-_TURNS:]]
    turns = [turn for turn in reversed(turns) if not _agrees(turn)]
    if agrees and turns:
        request, turns = _pending(turns[0]), turns[1:]
        if not request.refers_back:
            return request
    carried = _carried(turns, called)
    identifiers = max([len(called[-1:]), *(c.identifiers for t in turns for c in t.clauses)])
    clauses = tuple(_with_subject(clause, carried, identifiers) for clause in request.clauses)
    return replace(request, clauses=clauses, words=(*request.words, *carried))


def _agrees(request: ParsedQuery) -> bool:
    """Say whether a request is a bare go-ahead."""
    said = set(words(request.text))
    return bool(said & grammar.ASSENT) and said <= grammar.ASSENT | grammar.STOP_WORDS


def _leans_on_context(query: ExpandedQuery) -> bool:
    subjects = [c for c in query.concepts[-1] if not c.word.verb and c.word.weight > _LEAST_SUBJECT]
    if query.request.refers_back:
        return True
    has_unknown_subject = any(word.focus for word in query.request.words)
    asks = any(clause.actions or clause.identifiers for clause in query.clauses)
    return not subjects and asks and not has_unknown_subject


def _pending(turn: ParsedQuery) -> ParsedQuery:
    """Return what a go-ahead approves: the change that was asked for, or that was put off."""
    changes = [c for c in turn.clauses if c.actions and c.actions[0] not in grammar.READING]
    if not changes and turn.refused_actions:
        verbs = tuple(Word(verb, verb=True) for verb in turn.refused)
        nouns = tuple(word for word in turn.words if not word.verb)
        actions = tuple(sorted(turn.refused_actions))
        changes = [replace(turn.clauses[0], words=verbs + nouns, actions=actions, shape="mutation")]
    return replace(
        turn, clauses=tuple(changes) or turn.clauses, refused=(), refused_actions=frozenset()
    )


def _carried(turns: Sequence[ParsedQuery], called: Sequence[Tool]) -> list[Word]:
    """Collect the nouns of earlier turns and the resource of the last call; older ones fade."""
    carried = []
    if called:
        nouns = words(called[-1].resource)
        carried += [Word(noun, weight=_FROM_TOOL) for noun in nouns[:-1]]
        carried += [Word(noun, (), _FROM_TOOL, 1.0, given=True) for noun in nouns[-1:]]
    weight = _FROM_TURN
    for turn in turns:
        carried += [w._replace(weight=w.weight * weight) for w in turn.words if not w.verb]
        weight *= 1.0 if turn.refers_back else _FADING
    return carried


def _with_subject(clause: Clause, carried: Sequence[Word], identifiers: int) -> Clause:
    has_subject = any(word.focus for word in clause.words)
    borrowed = (
        word._replace(
            weight=word.weight * (_BESIDE_SUBJECT if has_subject else 1.0),
            focus=0.0 if has_subject else word.focus * word.weight,
        )
        for word in carried
    )
    return replace(
        clause,
        words=(*clause.words, *borrowed),
        identifiers=max(clause.identifiers, identifiers),
        loose_identifiers=max(clause.loose_identifiers, identifiers),
    )
