"""The verb of an English clause, what it asks for or implies, and what it rules out."""

from itertools import pairwise, zip_longest

from graphify_core.analysis import grammar
from graphify_core.analysis.scanner import Token
from graphify_core.analysis.segment import READ, Segment
from graphify_core.analysis.tokenizer import stem
from graphify_core.model.tool import Action

_WRITE: tuple[Action, ...] = ("action", "create", "update", "delete")
_UNDO: tuple[Action, ...] = ("delete", "update", "action")
_CHANGE: tuple[Action, ...] = ("update", "create", "action")
_SPEAKERS = frozenset({"i", "we"})
_OBJECTS = frozenset({"it", "them", "him", "her"})
_INDEFINITE = frozenset({"a", "an", "another", "new"})
_OBLIGING = frozenset({"should", "must"})
_TURNING = frozenset({"just", "only", "but", "instead", "use", "try"})
_SHUNNING = frozenset({"no", "avoid", "avoiding", "skip", "ignore", "excluding", "than", "besides"})
_CALLING = frozenset({"use", "try", "call", "run"})
_STRESSING = frozenset({"to", "you", "we", "i", "ever", "even", "just", "please", "or", "and"})
_AWAY = frozenset({"off", "out", "away"})
_CHANGED = frozenset({("is", "now"), ("are", "now"), ("from", "now"), ("a", "new")})


def verb_actions(token: Token, *, inflected: bool = False) -> tuple[Action, ...]:
    """Return the actions that a token stands for when it is used as a verb."""
    own = grammar.VERB_STEMS.get(stem(token.text)) if inflected else grammar.VERBS.get(token.text)
    meant = grammar.VERBS.get(token.meaning[0]) if token.meaning else None
    if meant and not inflected:
        third_person = token.text.endswith("s") and not token.text.endswith("ss")
        initials = token.text == "".join(word[0] for word in token.meaning)
        meant = None if token.is_past or third_person or initials else meant
    return (meant if token.phrasal else None) or own or meant or ()


def starts_clause(following: list[Token]) -> bool:
    """Say whether the words after a comma or a conjunction open a new clause."""
    for position, token in enumerate(following):
        text = token.text
        if text in grammar.QUESTIONS or text in grammar.NEGATIONS or text in _SPEAKERS:
            return True
        if text in grammar.AUXILIARIES or text in ("it", "let") or verb_actions(token):
            # A last word, or one before "of", is more likely a noun: "the price and order".
            after = following[position + 1 : position + 2]
            return bool(after) and not after[0].pause and after[0].text != "of"
        if _turns_to_name(following, position):
            return True
        if text not in grammar.OPENERS or text == "to":
            return _takes_object(following, position)
    return False


def _turns_to_name(tokens: list[Token], position: int) -> bool:
    """Say whether a word brings in another tool by name: "not `a_b`, just `c_d`"."""
    after = tokens[position + 1 : position + 2]
    return tokens[position].text in _TURNING and bool(after and after[0].identifier)


def read(segment: Segment, *, question: bool) -> None:
    """Fill in a segment's verb and actions, and mark what it quotes or rules out."""
    tokens = segment.tokens
    texts = [token.text for token in tokens]
    _mark_spoken(tokens)
    position, actions = (-1, READ) if _inquires(texts) else _find_verb(tokens)
    if position >= 0:
        position, actions = _refine(tokens, position, actions)
    segment.verb, segment.actions = position, actions or (READ if question else ())
    segment.asks = bool(segment.actions) or not grammar.WISHES.isdisjoint(texts)
    _mark_negated(segment)
    segment.actions = segment.actions or _implied(texts)


def _inquires(texts: list[str]) -> bool:
    lead = next((text for text in texts if text not in grammar.OPENERS), "")
    how_to = lead == "how" and not {"i", "we", "to"}.isdisjoint(texts[1:3])
    opens = (lead in grammar.QUESTIONS or lead in grammar.ASKING) and not how_to
    return (opens or texts[:2] in (["do", "i"], ["do", "we"])) and "possible" not in texts


def _takes_object(tokens: list[Token], position: int) -> bool:
    """Say whether a word outside the verb list is used as a verb: "invoice this customer"."""
    token = tokens[position]
    if not token.is_content or token.is_past or token.text.endswith(("ing", "s", "ly")):
        return False
    after = tokens[position + 1].text if position + 1 < len(tokens) else ""
    takes = after in grammar.DETERMINERS or after in _OBJECTS or after in grammar.PARTICLES
    return takes and token.text not in grammar.ASIDES


def _find_verb(tokens: list[Token]) -> tuple[int, tuple[Action, ...]]:
    wished = modal = False
    before = ""
    for position, token in enumerate(tokens):
        opens = position == 0 or before in grammar.OPENERS or before in grammar.NEGATIONS
        opens = opens or (modal and before in (*_SPEAKERS, *_OBJECTS, "me", "us", "s"))
        if before == "to" and not (wished or modal):
            opens = False
        if not token.spoken and not token.inside and token.text:
            if opens and (actions := verb_actions(token)) and not _is_subject(tokens, position):
                return position, actions
            if opens and before != "to" and _takes_object(tokens, position):
                return position, _WRITE
            # "I want it deleted", "the order needs cancelling"
            if (wished or modal) and _is_outcome(tokens, position):
                return position, verb_actions(token, inflected=True)
        wished = wished or token.text in grammar.WISHES
        modal = modal or token.text in grammar.LEADING_IN
        before = token.text
    return -1, ()


def _is_subject(tokens: list[Token], position: int) -> bool:
    """Say whether an opening verb is really a noun, as in "order 7 is late"."""
    rest = tokens[position + 1 :]
    if position or not rest or tokens[0].text not in grammar.NOMINAL_VERBS:
        return False
    if not (rest[0].value or rest[0].text in grammar.AUXILIARIES):
        return False
    for token in rest:
        if token.text in grammar.AUXILIARIES or token.text in grammar.SAYING or token.is_past:
            return True
        if token.text in grammar.WISHES - {"please", "like"}:
            return True
        if token.text and token.text not in grammar.PREPOSITIONS and not token.is_content:
            return False
    return False


def _is_outcome(tokens: list[Token], position: int) -> bool:
    token = tokens[position]
    if not token.text.endswith(("ed", "ing")) or not verb_actions(token, inflected=True):
        return False
    before = tokens[position - 1].text
    return before in ("be", "it", "them", "needs", "need", "help") or position == len(tokens) - 1


def _refine(
    tokens: list[Token], position: int, actions: tuple[Action, ...]
) -> tuple[int, tuple[Action, ...]]:
    """Let the words around a verb choose among its senses."""
    verb = tokens[position]
    after = [token.text for token in tokens[position + 1 : position + 7]] or [""]
    if verb.text in ("stop", "quit") and after[0].endswith("ing"):
        # "Stop watching" means "unwatch".
        undone = tokens[position + 1]
        undone.meaning = (f"un{stem(undone.text)}", "remove", "delete", *undone.meaning)
        return position + 1, _UNDO
    if verb.text.startswith("un") and verb.text[2:] in grammar.VERBS:
        verb.meaning = (*verb.meaning, verb.text[2:])
        return position, tuple(dict.fromkeys((*actions[:1], *_UNDO)))
    if actions[:2] == ("read", "create") and after[0] in _INDEFINITE:
        return position, ("create",)
    if actions is _WRITE and not _AWAY.isdisjoint(after):
        return position, _UNDO
    subject = [token.text for token in tokens[:position]]
    if not _OBLIGING.isdisjoint(subject[-1:]) and {*_SPEAKERS, "you"}.isdisjoint(subject):
        # "The hook should post to ..." describes a thing as it is to become.
        return -1, _CHANGE
    return position, actions


def _implied(texts: list[str]) -> tuple[Action, ...]:
    """Return what a clause with no verb of its own calls for: "it should be blue"."""
    said, pairs = set(texts), set(pairwise(texts))
    if ("should", "not") in pairs or ("no", "longer") in pairs or ("not", "want") in pairs:
        return _UNDO
    if not said.isdisjoint(_OBLIGING) or not pairs.isdisjoint(_CHANGED):
        return _CHANGE
    if any(first in grammar.WISHES and second in _INDEFINITE for first, second in pairs):
        return ("create", "read")
    return ()


def _mark_spoken(tokens: list[Token]) -> None:
    naming = saying = False
    for token in tokens:
        naming = naming and token.text not in grammar.PREPOSITIONS
        token.spoken = naming or saying
        naming = (naming and not token.value) or token.text in grammar.NAMING
        saying = saying or token.text in grammar.SAYING


def _mark_negated(segment: Segment) -> None:
    """Mark a forbidden verb ("don't delete") and what is excluded ("not the drafts")."""
    tokens = segment.tokens
    for before, token in pairwise(t for t in tokens if t.text not in ("using", "calling")):
        token.negated = token.negated or (before.text in _SHUNNING and bool(token.identifier))
    for position, token in enumerate(tokens):
        if token.is_content or token.inside:
            continue
        pair = (tokens[position - 1].text, token.text) if position else ()
        if not (token.text in grammar.NEGATIONS or pair in (("instead", "of"), ("rather", "than"))):
            continue
        if token.text == "no" and not any(t.text == "need" for t in tokens[position:][:2]):
            continue
        if pair == ("why", "not"):
            continue
        if position < segment.verb:
            tokens[segment.verb].negated = True
            segment.asks = False
        _rule_out_names(tokens[position + 1 :])
        if position > segment.verb and not (pair and pair[0] in grammar.AUXILIARIES):
            _exclude(tokens[position + 1 :])


def _rule_out_names(tokens: list[Token]) -> None:
    """Negate the names after a negation, up to a fresh command: "if that won't do use `a_b`"."""
    governed = True
    for token, after in zip_longest(tokens, tokens[1:]):
        if token.identifier:
            token.negated = True
        elif token.text in _CALLING and not governed and after and after.identifier:
            return
        is_adverb = token.text.endswith("ly")
        governed = token.text in _STRESSING or (governed and is_adverb)


def _exclude(tokens: list[Token]) -> None:
    started = False
    for token in tokens:
        if started and not token.is_content:
            return
        token.negated = True
        started = started or token.is_content or bool(token.identifier)
