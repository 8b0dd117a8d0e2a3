"""The verb of an English span, and the actions that the span asks for or implies."""

from itertools import pairwise

from graphify_core.analysis.english import lexicon
from graphify_core.analysis.english.inflection import stem
from graphify_core.analysis.english.lexicon import is_past
from graphify_core.analysis.tokens import NO_VERB, READ, Actions, Span, Token

_WRITE: Actions = ("action", "create", "update", "delete")
_UNDO: Actions = ("delete", "update", "action")
_CHANGE: Actions = ("update", "create", "action")

_RECIPIENTS = frozenset({"channel", "email", "mention"})
_SPEAKERS = frozenset({"i", "we"})
_OBJECTS = frozenset({"it", "them", "him", "her"})
_INDEFINITE = frozenset({"a", "an", "another", "new"})
_OBLIGATIONS = frozenset({"should", "must"})
_CONTRASTS = frozenset({"just", "only", "but", "instead", "use", "try"})

_QUESTION_OPENERS = lexicon.QUESTIONS | lexicon.CLASSES["asking"]
_CLAUSE_OPENERS = lexicon.QUESTIONS | lexicon.NEGATIONS | _SPEAKERS
_BEFORE_VERB = lexicon.OPENERS | lexicon.NEGATIONS
_BEFORE_VERB_AFTER_LEAD_IN = _BEFORE_VERB | _SPEAKERS | _OBJECTS | {"me", "us", "s"}
_OBJECT_OPENERS = lexicon.DETERMINERS | lexicon.PARTICLES | _OBJECTS
_IMPLYING = lexicon.WISHES | _OBLIGATIONS | {"longer"}
_PREDICATES = lexicon.AUXILIARIES | lexicon.SAYING | (lexicon.WISHES - {"please", "like"})


def verb_actions(token: Token) -> Actions:
    """Return the actions that a token stands for if it is a verb in its base form."""
    own = lexicon.VERBS.get(token.text, ())
    if token.synonyms and token.synonyms[0] in lexicon.VERBS and _may_be_base_form(token):
        return _own_or_synonyms(token, own)
    return own


def inflected_verb_actions(token: Token) -> Actions:
    """Return the actions that a token stands for if it is a verb in any form."""
    return _own_or_synonyms(token, lexicon.VERB_STEMS.get(stem(token.text), ()))


def _own_or_synonyms(token: Token, own: Actions) -> Actions:
    """Prefer a verb's own actions, unless it starts a phrase: "get rid of" does not read."""
    of_synonym = lexicon.VERBS.get(token.synonyms[0], ()) if token.synonyms else ()
    return (of_synonym or own) if token.starts_phrase else (own or of_synonym)


def _may_be_base_form(token: Token) -> bool:
    """Rule out a past form, a third person, and initials such as "pr" for "pull request"."""
    text = token.text
    is_third_person = text.endswith("s") and not text.endswith("ss")
    is_initials = text == "".join([word[0] for word in token.synonyms])
    return not (is_past(text) or is_third_person or is_initials)


def starts_clause(following: list[Token]) -> bool:
    """Say whether the words after a comma or a conjunction open a new clause."""
    for position, token in enumerate(following):
        text = token.text
        after = following[position + 1] if position + 1 < len(following) else None
        if text in _CLAUSE_OPENERS:
            return True
        if text in lexicon.AUXILIARIES or text in ("it", "let") or verb_actions(token):
            return _may_follow_verb(after)
        if text in _CONTRASTS and after and after.is_identifier:  # "not `a_b`, just `c_d`"
            return True
        if text not in lexicon.OPENERS or text == "to":
            return _takes_object(following, position)
    return False


def _may_follow_verb(after: Token | None) -> bool:
    """A last word, or one before "of", is more likely a noun: "the price and order"."""
    return after is not None and not after.is_punctuation and after.text != "of"


def _takes_object(tokens: list[Token], position: int) -> bool:
    """Say whether a word outside the verb list is used as a verb: "invoice this customer"."""
    if _addresses_someone(tokens, position):
        return True
    if position + 1 == len(tokens) or tokens[position + 1].text not in _OBJECT_OPENERS:
        return False
    text = tokens[position].text
    is_inflected = is_past(text) or text.endswith(("ing", "s", "ly"))
    return tokens[position].is_content and not is_inflected and text not in lexicon.ASIDES


def _addresses_someone(tokens: list[Token], position: int) -> bool:
    """Say whether a verb sends a message, as in "tell #ops"."""
    has_object = position + 1 < len(tokens) and tokens[position + 1].value in _RECIPIENTS
    return has_object and tokens[position].text in lexicon.CLASSES["addressing"]


def read_verb(span: Span) -> None:
    """Set a span's verb, the actions that it asks for, and whether it asks for anything."""
    if _is_inquiry(span.texts):
        span.actions = READ
    else:
        position, actions = _find_verb(span.tokens)
        if position != NO_VERB:
            span.verb, span.actions = position, _choose_sense(span, position, actions)
        elif span.is_question:
            span.actions = READ
    span.is_request = bool(span.actions) or not lexicon.WISHES.isdisjoint(span.texts)


def _is_inquiry(texts: list[str]) -> bool:
    """Say whether a span asks for information, unlike "how do I" and "is it possible to"."""
    lead = ""
    for lead in texts:
        if lead not in lexicon.OPENERS:
            break
    if lead == "how" and not {"i", "we", "to"}.isdisjoint(texts[1:3]):
        return False
    opens_question = lead in _QUESTION_OPENERS or texts[:2] in (["do", "i"], ["do", "we"])
    return opens_question and "possible" not in texts


def _find_verb(tokens: list[Token]) -> tuple[int, Actions]:
    """Return the position and actions of the first word that gives a command or a wanted state."""
    after_lead_in = is_indirect = False  # "can you ..."; that, or "I want ..."
    in_verb_slot = True
    for position, token in enumerate(tokens):
        text = token.text
        if in_verb_slot or is_indirect:
            actions = _requested_actions(tokens, position, in_verb_slot, is_indirect)
            if actions:
                return position, actions
        after_lead_in = after_lead_in or text in lexicon.LEAD_INS
        is_indirect = is_indirect or after_lead_in or text in lexicon.WISHES
        if token.value == "url" and position == 0:
            continue  # a pasted link, and then the command
        if text == "to":
            in_verb_slot = is_indirect
        else:
            in_verb_slot = text in (_BEFORE_VERB_AFTER_LEAD_IN if after_lead_in else _BEFORE_VERB)
    return NO_VERB, ()


def _requested_actions(
    tokens: list[Token], position: int, in_verb_slot: bool, is_indirect: bool
) -> Actions:
    token = tokens[position]
    if token.is_literal or token.in_phrase or not token.text:
        return ()
    if in_verb_slot and (actions := _command_actions(tokens, position)):
        return actions
    if is_indirect and token.text.endswith(("ed", "ing")) and _is_wanted_state(tokens, position):
        return inflected_verb_actions(token)
    return ()


def _command_actions(tokens: list[Token], position: int) -> Actions:
    """Return a known verb's actions, or every kind of change for an unknown verb with an object."""
    actions = verb_actions(tokens[position])
    if actions and not (position == 0 and _opens_with_subject(tokens)):
        return actions
    follows_to = position > 0 and tokens[position - 1].text == "to"
    return _WRITE if not follows_to and _takes_object(tokens, position) else ()


def _opens_with_subject(tokens: list[Token]) -> bool:
    """Say whether an opening verb is really a noun, as in "order 7 is late"."""
    if len(tokens) < 2 or tokens[0].text not in lexicon.NOMINAL_VERBS:
        return False
    if not (tokens[1].value or tokens[1].text in lexicon.AUXILIARIES):
        return False
    for token in tokens[1:]:
        if token.text in _PREDICATES or is_past(token.text):
            return True
        if token.text and token.text not in lexicon.PREPOSITIONS and not token.is_content:
            return False
    return False


def _is_wanted_state(tokens: list[Token], position: int) -> bool:
    """Say whether a participle is the request: "I want it deleted", "it needs cancelling"."""
    before = tokens[position - 1].text
    return before in ("be", "it", "them", "needs", "need", "help") or position == len(tokens) - 1


def _choose_sense(span: Span, position: int, actions: Actions) -> Actions:
    """Let a verb's prefix or its object choose among its senses."""
    verb = span.tokens[position]
    if _addresses_someone(span.tokens, position):
        verb.synonyms, verb.is_content, verb.starts_phrase = ("send", "post"), False, True
        return ("create", "action")
    if verb.text.startswith("un") and verb.text[2:] in lexicon.VERBS:  # "unlock" undoes "lock"
        verb.synonyms = (*verb.synonyms, verb.text[2:])
        return tuple(dict.fromkeys((*actions[:1], *_UNDO)))
    has_new_object = not _INDEFINITE.isdisjoint(span.texts[position + 1 : position + 2])
    if actions[:2] == ("read", "create") and has_new_object:  # "open a ticket"
        return ("create",)
    return actions


def implied_actions(texts: list[str]) -> Actions:
    """Return what a span with no verb of its own calls for: "it should be blue" is a change."""
    if _IMPLYING.isdisjoint(texts):
        return ()
    pairs = set(pairwise(texts))
    if ("no", "longer") in pairs or ("not", "want") in pairs:
        return _UNDO
    if not _OBLIGATIONS.isdisjoint(texts):
        return _CHANGE
    if any(first in lexicon.WISHES and second in _INDEFINITE for first, second in pairs):
        return ("create", "read")
    return ()
