"""The noun phrase that a clause is about."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from graphify_core.analysis import grammar
from graphify_core.analysis.scanner import Token
from graphify_core.analysis.segment import Segment
from graphify_core.analysis.tokenizer import is_korean, is_plural, stem
from graphify_core.analysis.vocabulary import Meaning, Vocabulary

# Says whether a word, or what it stands for, is a kind of thing that a catalog's tools act on.
IsThing = Callable[[str, Meaning], bool]
_PHRASES_TRIED = 3


class Focus(NamedTuple):
    """What a clause is about.

    Attributes:
        weights: 1 for the position of the head, and less for the words that qualify it.
        is_thing: Whether the catalog has such things.
        wants_contents: Whether it is what the head holds that is asked for: "who is in group 7?"
    """

    weights: dict[int, float]
    is_thing: bool = False
    wants_contents: bool = False


def find_focus(part: Segment, vocabulary: Vocabulary, is_thing: IsThing) -> Focus:
    """Find the first noun phrase that names a thing of the catalog, or else the verb's object."""
    tokens = part.tokens
    if part.is_korean:
        return _korean_focus(part, vocabulary, is_thing)
    phrases = list(_phrases(tokens, part.verb))
    for phrase in phrases[:_PHRASES_TRIED]:
        things = [n for n in phrase if is_thing(tokens[n].text, tokens[n].meaning)]
        if things:
            # "The subnet of the network" is about a network, where subnets have no tools.
            weights = dict.fromkeys([*phrases[0], *phrase], 0.5) | {things[-1]: 1.0}
            return Focus(weights, True, _asks_for_contents(tokens[: phrases[0][0]]))
    return Focus(dict.fromkeys(phrases[0], 0.5) | {phrases[0][-1]: 1.0} if phrases else {})


def _asks_for_contents(opening: list[Token]) -> bool:
    texts = [token.text for token in opening if token.text not in grammar.DETERMINERS]
    return texts[-1:] in (["in"], ["inside"], ["on"]) and not {"what", "who"}.isdisjoint(texts)


def _phrases(tokens: list[Token], verb: int) -> Iterator[list[int]]:
    """Yield the runs of nouns and adjectives after the verb."""
    phrase: list[int] = []
    for position in range(verb + 1, len(tokens)):
        token = tokens[position]
        text = token.text
        if text in grammar.SHAPE_WORDS or token.spoken or token.negated or text == "s":
            continue
        if text in ("it", "them") and position == verb + 1:
            return
        is_noun = token.is_content and text not in grammar.ASIDES and not token.is_past
        is_noun = is_noun and not (token.inside and not phrase and tokens[position - 1].phrasal)
        follows_plural = bool(phrase) and is_plural(tokens[phrase[-1]].text)
        if phrase and (not is_noun or (follows_plural and not _extends_plural(text))):
            yield phrase
            phrase = []
        elif is_noun and (phrase or stem(text) not in grammar.GENERIC_TERMS):
            phrase.append(position)
    if phrase:
        yield phrase


def _extends_plural(text: str) -> bool:
    """Tell "sales report" from "orders open" and "orders waiting"."""
    return not text.endswith(("ing", "ly")) and text not in grammar.MODIFIERS and text != "open"


def _korean_focus(part: Segment, vocabulary: Vocabulary, is_thing: IsThing) -> Focus:
    nouns, things = [], []
    for position, token in enumerate(part.tokens[: part.verb if part.verb >= 0 else None]):
        if not token.is_content:
            continue
        if is_korean(token.text):
            meanings = [meaning for _, meaning in vocabulary.korean_pieces(token.text)]
            if not meanings or meanings[-1][0] in grammar.SHAPE_WORDS:
                continue
            known = is_thing("", meanings[-1])
        else:
            known = is_thing(token.text, token.meaning)
        nouns.append(position)
        things += [position] * known
    head = (things or nouns)[-1:]
    return Focus(
        dict.fromkeys(nouns[-2:] + things[-2:], 0.5) | dict.fromkeys(head, 1.0), bool(things)
    )
