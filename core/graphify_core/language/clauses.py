"""Where the clauses of a request end, and which word of each is its verb."""

from dataclasses import dataclass

from graphify_core.language import grammar
from graphify_core.language.scanner import Token
from graphify_core.language.tokenizer import is_korean, stem
from graphify_core.language.vocabulary import Vocabulary
from graphify_core.tool import Action

_READ: tuple[Action, ...] = ("read",)
_WRITE: tuple[Action, ...] = ("action", "create", "update")
_UNDO: tuple[Action, ...] = ("delete", "update", "action")
_SUBJECTS = frozenset({"i", "we"})
_KOREAN_LINKS = ("고", "다음", "다음에", "뒤", "뒤에", "후", "후에", "는데", "은데", "니까")


@dataclass(slots=True)
class Segment:
    """A stretch of a request with at most one verb.

    Attributes:
        tokens: Its words and values.
        verb: The position of the verb, or -1.
        actions: What it asks to have done, likeliest first.
        asks: Whether it asks for something, and is not only background.
    """

    tokens: list[Token]
    verb: int = -1
    actions: tuple[Action, ...] = ()
    asks: bool = False

    @property
    def is_korean(self) -> bool:
        """Whether it ends in Korean, and so has its verb last."""
        return is_korean(self.tokens[-1].text)


def segments(tokens: list[Token], vocabulary: Vocabulary) -> list[Segment]:
    """Cut a request into segments, and find the verb and the negation of each."""
    found = []
    for run, question in _cut(tokens, vocabulary):
        segment = Segment(run)
        if segment.is_korean:
            _read_korean(segment, vocabulary, question=question)
        else:
            _read_english(segment, question=question)
        found.append(segment)
    return found


def verb_actions(token: Token, *, inflected: bool = False) -> tuple[Action, ...]:
    """Return the actions that a token stands for when it is used as a verb."""
    own = grammar.VERB_STEMS.get(stem(token.text)) if inflected else grammar.VERBS.get(token.text)
    meant = grammar.VERBS.get(token.meaning[0]) if token.meaning else None
    if not inflected and token.text.endswith(("ed", "s")) and not token.text.endswith("ss"):
        meant = None
    return (meant if token.phrasal else None) or own or meant or ()


def _cut(tokens: list[Token], vocabulary: Vocabulary) -> list[tuple[list[Token], bool]]:
    runs: list[tuple[list[Token], bool]] = []
    run: list[Token] = []
    for position, token in enumerate(tokens):
        following = tokens[position + 1 : position + 5]
        joint = token.text == "," or (token.text in grammar.CONJUNCTIONS and not token.inside)
        if not token.pause:
            run.append(token)
        if (
            (token.pause and not joint)
            or (joint and _starts_clause(following))
            or _ends_korean_clause(token, following, vocabulary)
        ):
            runs.append((run, token.text == "?"))
            run = []
    return [(run, question) for run, question in [*runs, (run, False)] if run]


def _starts_clause(following: list[Token]) -> bool:
    for position, token in enumerate(following):
        text = token.text
        if text in grammar.QUESTIONS or text in grammar.NEGATIONS or text in _SUBJECTS:
            return True
        if text in grammar.AUXILIARIES or verb_actions(token):
            # A last word, or one before "of", is more likely a noun: "the price and order".
            after = following[position + 1 : position + 2]
            return bool(after) and not after[0].pause and after[0].text != "of"
        if text not in grammar.OPENERS or text == "to":
            return _takes_object(following, position)
    return False


def _takes_object(tokens: list[Token], position: int) -> bool:
    """Say whether a word outside the verb list is used as a verb: "invoice this customer"."""
    token = tokens[position]
    if not token.is_content or token.text.endswith(("ed", "ing", "s", "ly")):
        return False
    after = tokens[position + 1].text if position + 1 < len(tokens) else ""
    return after in grammar.DETERMINERS or after in ("it", "them", "him")


def _ends_korean_clause(token: Token, following: list[Token], vocabulary: Vocabulary) -> bool:
    if not following or not is_korean(token.text):
        return False
    if token.text in grammar.NEGATIONS:
        return True
    goes_on = following[0].text.startswith(("싶", "있", "계"))  # "want to", "be doing"
    linked = token.text.endswith(_KOREAN_LINKS) and not token.text.endswith("라고")
    return linked and not goes_on and bool(_korean_actions(token, vocabulary))


def _read_english(segment: Segment, *, question: bool) -> None:
    tokens = segment.tokens
    _mark_spoken(tokens)
    lead = next((t.text for t in tokens if t.text not in grammar.OPENERS), "")
    texts = [token.text for token in tokens]
    how_to = lead == "how" and not {"i", "we", "to"}.isdisjoint(texts[1:3])
    inquires = (lead in grammar.QUESTIONS or lead in grammar.ASKING) and not how_to
    inquires = inquires or texts[:2] in (["do", "i"], ["do", "we"])
    position, actions = (-1, _READ) if inquires and "possible" not in texts else _find_verb(tokens)
    if position >= 0 and _undoes(tokens, position):
        position, actions = position + 1, _UNDO
    segment.verb, segment.actions = position, actions or (_READ if question else ())
    segment.asks = bool(segment.actions) or not grammar.WISHES.isdisjoint(texts)
    _mark_negated(segment)


def _find_verb(tokens: list[Token]) -> tuple[int, tuple[Action, ...]]:
    wished = modal = False
    before = ""
    for position, token in enumerate(tokens):
        opens = position == 0 or before in grammar.OPENERS or before in grammar.NEGATIONS
        opens = opens or (modal and before in (*_SUBJECTS, "me", "s"))
        if before == "to" and not (wished or modal):
            opens = False
        if not token.spoken and not token.inside and token.text:
            if opens and (actions := verb_actions(token)):
                return position, actions
            if opens and before != "to" and _takes_object(tokens, position):
                return position, _WRITE
            # "I want it deleted", "the order needs cancelling"
            if wished and _is_outcome(tokens, position):
                return position, verb_actions(token, inflected=True)
        wished = wished or token.text in grammar.WISHES
        modal = modal or token.text in ("can", "could", "how", "let", "help", "possible", "time")
        modal = modal or token.text in ("should", "have", "trying", "going", "looking")
        before = token.text
    return -1, ()


def _is_outcome(tokens: list[Token], position: int) -> bool:
    token = tokens[position]
    if not token.text.endswith(("ed", "ing")) or not verb_actions(token, inflected=True):
        return False
    before = tokens[position - 1].text
    return before in ("be", "it", "them", "needs", "need", "help") or position == len(tokens) - 1


def _undoes(tokens: list[Token], position: int) -> bool:
    """Give "stop watching" the meaning of "unwatch"."""
    after = tokens[position + 1] if position + 1 < len(tokens) else None
    if tokens[position].text not in ("stop", "quit") or not after or after.text[-3:] != "ing":
        return False
    after.meaning = (f"un{stem(after.text)}", "remove", "delete", *after.meaning)
    return True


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
    for position, token in enumerate(tokens):
        pair = (tokens[position - 1].text, token.text) if position else ()
        excludes = pair in (("instead", "of"), ("rather", "than"))
        if token.inside or not (excludes or token.text in grammar.NEGATIONS):
            continue
        if token.text == "no" and not any(t.text == "need" for t in tokens[position:][:2]):
            continue
        if position < segment.verb:
            tokens[segment.verb].negated = True
            segment.asks = False
        for later in tokens[position + 1 :]:
            later.negated = later.negated or bool(later.identifier)
        if position > segment.verb and not (pair and pair[0] in grammar.AUXILIARIES):
            _exclude(tokens[position + 1 :])


def _exclude(tokens: list[Token]) -> None:
    started = False
    for token in tokens:
        if started and not token.is_content:
            return
        token.negated = True
        started = started or token.is_content


def _korean_actions(token: Token, vocabulary: Vocabulary) -> tuple[Action, ...]:
    pieces = vocabulary.korean_pieces(token.text) if is_korean(token.text) else ()
    verbs = [meaning[0] for _, meaning in pieces if meaning[0] in grammar.VERBS]
    return grammar.VERBS[verbs[-1]] if verbs else ()


def _read_korean(segment: Segment, vocabulary: Vocabulary, *, question: bool) -> None:
    tokens = segment.tokens
    content = [position for position, token in enumerate(tokens) if token.is_content]
    inquires = any(token.text in grammar.KOREAN_QUESTIONS for token in tokens)
    for position in content[:-3:-1]:
        if actions := _korean_actions(tokens[position], vocabulary):
            segment.verb, segment.actions = position, actions
            break
    polite = any(part in tokens[-1].text for part in "줄주줘") or "수" in [t.text for t in tokens]
    if (inquires or question) and not (polite and segment.actions):
        segment.verb, segment.actions = -1, _READ
    segment.asks = bool(segment.actions) and not tokens[-1].text.endswith(("데", "니까"))
    if tokens[-1].text in grammar.NEGATIONS and len(tokens) > 1:
        tokens[-2].negated = True
        segment.asks = False
