"""What a follow-up means, given the turns before it."""

from collections.abc import Sequence
from dataclasses import replace

from graphify_core.analysis import grammar
from graphify_core.analysis.request import Clause, ParsedQuery
from graphify_core.analysis.small_talk import is_small_talk
from graphify_core.analysis.tokenizer import words
from graphify_core.analysis.word import Word
from graphify_core.index.query import ExpandedQuery
from graphify_core.model.limits import shorten

_TURNS = 3
_LONGEST_TURN = 1000
_LEAST_SUBJECT = 0.5  # a word that weighs no more is part of a value

# The weight of a noun that is carried over.
_FROM_TURN = 0.8
_FROM_TOOL = 0.7
_FADING = 0.5  # for each turn back that stood alone
_BESIDE_SUBJECT = 0.7  # when this turn has a subject of its own


def resolve_follow_up(
    query: ExpandedQuery, context: Sequence[str], called: Sequence[int], has_offer: bool
) -> ExpandedQuery:
    """Fill in a request's missing subject from earlier turns and from the last tool called.

    A request that stands alone is returned as it is. So is a yes to the assistant's own offer,
    whose tools a session has found already.
    """
    request, index = query.parsed, query.index
    if not (context or called) or is_small_talk(request.text):
        return query
    agrees = _agrees(request)
    if (agrees and has_offer) or not (agrees or _leans_on_context(query)):
        return query
    turns = [index.parse(shorten(turn, _LONGEST_TURN)) for turn in context[-_TURNS:]]
    turns = [turn for turn in reversed(turns) if not _agrees(turn)]
    if agrees and turns:
        request, turns = _pending(turns[0]), turns[1:]
        if not request.refers_back:
            return ExpandedQuery(request, index)
    carried = _carried(turns, index.facts[called[-1]].resource if called else "")
    identifiers = max([len(called[-1:]), *(c.identifiers for t in turns for c in t.clauses)])
    clauses = tuple(_with_subject(clause, carried, identifiers) for clause in request.clauses)
    return ExpandedQuery(replace(request, clauses=clauses, words=(*request.words, *carried)), index)


def _agrees(request: ParsedQuery) -> bool:
    """Say whether a request is a bare go-ahead."""
    said = set(words(request.instruction))
    return bool(said & grammar.ASSENT) and said <= grammar.ASSENT | grammar.STOP_WORDS


def _leans_on_context(query: ExpandedQuery) -> bool:
    subjects = [c for c in query.groups[-1] if not c.word.verb and c.word.weight > _LEAST_SUBJECT]
    if query.parsed.refers_back:
        return True
    has_unknown_subject = any(word.focus for word in query.parsed.words)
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


def _carried(turns: Sequence[ParsedQuery], resource: str) -> list[Word]:
    """Collect the nouns of earlier turns and the resource of the last call; older ones fade."""
    nouns = words(resource)
    carried = [Word(noun, weight=_FROM_TOOL) for noun in nouns[:-1]]
    carried += [Word(noun, (), _FROM_TOOL, 1.0, has_value=True) for noun in nouns[-1:]]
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
