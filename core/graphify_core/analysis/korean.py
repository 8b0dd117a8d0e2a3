"""The verb and the negation of a Korean clause, which has its verb last."""

from graphify_core.analysis import grammar
from graphify_core.analysis.scanner import Token
from graphify_core.analysis.segment import READ, Segment
from graphify_core.analysis.tokenizer import is_korean
from graphify_core.analysis.vocabulary import Vocabulary
from graphify_core.model.tool import Action

_LINKS = ("고", "다음", "다음에", "뒤", "뒤에", "후", "후에", "는데", "은데", "니까")
_REASONS = ("데", "니까")


def ends_clause(token: Token, following: list[Token], vocabulary: Vocabulary) -> bool:
    """Say whether a word's ending links its clause to another."""
    if not following or not is_korean(token.text):
        return False
    if token.text in grammar.NEGATIONS or token.text.endswith(("는데", "은데", "니까")):
        return True
    goes_on = following[0].text.startswith(("싶", "있", "계"))  # "want to", "be doing"
    linked = token.text.endswith(_LINKS) and not token.text.endswith("라고")
    return linked and not goes_on and bool(_actions(token, vocabulary))


def read(segment: Segment, vocabulary: Vocabulary, *, question: bool) -> None:
    """Fill in a segment's verb and actions, and mark what it rules out."""
    tokens = segment.tokens
    texts = [token.text for token in tokens]
    content = [position for position, token in enumerate(tokens) if token.is_content]
    for position in content[:-3:-1]:
        if actions := _actions(tokens[position], vocabulary):
            segment.verb, segment.actions = position, actions
            break
    inquires = question or not grammar.KOREAN_QUESTIONS.isdisjoint(texts)
    polite = any(part in texts[-1] for part in "줄주줘") or "수" in texts
    if inquires and not (polite and segment.actions):
        segment.verb, segment.actions = -1, READ
    segment.asks = bool(segment.actions) and not texts[-1].endswith(_REASONS)
    if texts[-1] in grammar.NEGATIONS and len(tokens) > 1:
        for token in tokens:
            token.negated = token is tokens[-2] or bool(token.identifier)
        segment.asks = False


def _actions(token: Token, vocabulary: Vocabulary) -> tuple[Action, ...]:
    pieces = vocabulary.korean_pieces(token.text) if is_korean(token.text) else ()
    verbs = [meaning[0] for _, meaning in pieces if meaning[0] in grammar.VERBS]
    return grammar.VERBS[verbs[-1]] if verbs else ()
