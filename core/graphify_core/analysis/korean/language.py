"""Korean behind the `Language` interface, whose docstrings say what each method is for."""

from collections.abc import Container, Sequence
from functools import cached_property

from graphify_core.analysis.english import lexicon as english
from graphify_core.analysis.english import nouns as english_nouns
from graphify_core.analysis.english.inflection import stem
from graphify_core.analysis.korean.morphology import (
    CLASSES,
    StemDictionary,
    is_plural,
    syllable_pairs,
)
from graphify_core.analysis.language import IsEntity, Language
from graphify_core.analysis.tables import Row
from graphify_core.analysis.tokens import (
    HEAD,
    NO_VERB,
    QUALIFIER,
    READ,
    Actions,
    Focus,
    Span,
    Token,
)
from graphify_core.analysis.values import IDENTIFYING
from graphify_core.analysis.word import Word

_FIRST_SYLLABLE, _LAST_SYLLABLE = "\uac00", "\ud7a3"
_NEGATIONS = CLASSES["negation"]
_NEGATED_VERB_ENDING = "지"
_SEQUENCE_ENDINGS = ("고", "다음", "다음에", "뒤", "뒤에", "후", "후에")  # "and", "after"
_BACKGROUND_ENDINGS = ("는데", "은데", "니까")  # "given that", "because"
_REASON_ENDINGS = ("데", "니까")
_QUOTING_ENDING = "라고"
_AUXILIARY_STEMS = ("싶", "있", "계")  # "want to", "be doing"
_VALUES_BEFORE_NOUN = IDENTIFYING - {"slug"}
_SYLLABLE_PAIR = 0.7  # the weight of a word's own syllables, beside its translation


class Korean(Language):
    """A clause ends with its verb, and words match by translation and by syllable pairs."""

    script = (_FIRST_SYLLABLE, _LAST_SYLLABLE)
    stop_words = _NEGATIONS | CLASSES["anaphor"] | CLASSES["filler"] | CLASSES["question"]
    assent = CLASSES["assent"]
    small_talk = "안녕(?:하세요|하십니까)?|감사(?:합니다|해요)|고맙습니다|고마워요?|수고하셨습니다"

    def __init__(self, entries: Sequence[Row]) -> None:
        self._entries = entries

    @cached_property
    def _dictionary(self) -> StemDictionary:
        """Read the dictionary when the first Korean word is met."""
        return StemDictionary(self._entries)

    def joins(self, first: str, second: str) -> bool:
        """Join the words of a dictionary entry that is written with a space."""
        return self._dictionary.joins(first, second)

    def split_contraction(self, raw: str) -> tuple[str, str] | None:
        """Split a "do not" that was typed without the space before it."""
        verb, ending, negation = raw.rpartition(_NEGATED_VERB_ENDING)
        return (verb + ending, negation) if verb and negation in _NEGATIONS else None

    def ends_span(self, tokens: list[Token], position: int, so_far: list[Token]) -> bool:
        """End a span at a negation, or at an ending that links its clause to the next."""
        text = tokens[position].text
        if position + 1 == len(tokens):
            return False
        if text in _NEGATIONS or text.endswith(_BACKGROUND_ENDINGS):
            return True
        is_linked = text.endswith(_SEQUENCE_ENDINGS) and not text.endswith(_QUOTING_ENDING)
        has_auxiliary = tokens[position + 1].text.startswith(_AUXILIARY_STEMS)
        return is_linked and not has_auxiliary and bool(self._actions(text))

    def parse_span(self, span: Span) -> None:
        """Take the verb from the end, where a negation also stands, after the word it negates."""
        span.verb, span.actions = self._find_verb(span.tokens)
        is_inquiry = span.is_question or not CLASSES["question"].isdisjoint(span.texts)
        if is_inquiry and not (span.actions and _is_polite_request(span.texts)):
            span.verb, span.actions = NO_VERB, READ
        span.is_request = bool(span.actions) and not span.texts[-1].endswith(_REASON_ENDINGS)
        if span.texts[-1] in _NEGATIONS and len(span.tokens) > 1:
            for token in span.tokens:
                token.is_negated = token is span.tokens[-2] or token.is_identifier
            span.is_request = False

    def _find_verb(self, tokens: list[Token]) -> tuple[int, Actions]:
        content = [position for position, token in enumerate(tokens) if token.is_content]
        for position in reversed(content[-2:]):
            if actions := self._actions(tokens[position].text):
                return position, actions
        return NO_VERB, ()

    def _actions(self, word: str) -> Actions:
        """Return the actions of the last stem in a word that translates to a verb."""
        verbs = [each for each in self.translate(word) if each in english.VERBS]
        return english.VERBS[verbs[-1]] if verbs else ()

    def find_focus(self, span: Span, is_entity: IsEntity) -> Focus:
        """Take the last noun before the verb that names an entity, or else the last noun."""
        nouns, entities = [], []
        for position, token in enumerate(span.tokens):
            if position == span.verb:
                break
            if noun := self._as_noun(token):
                nouns.append(position)
                if is_entity(*noun):
                    entities.append(position)
        weights = dict.fromkeys(nouns[-2:] + entities[-2:], QUALIFIER)
        return Focus(weights | dict.fromkeys((entities or nouns)[-1:], HEAD), bool(entities))

    def _as_noun(self, token: Token) -> tuple[str, tuple[str, ...]] | None:
        """Return the English text and synonyms of a noun, or `None` for any other token."""
        if not token.is_content:
            return None
        if not _is_korean(token.text):
            return token.text, token.synonyms
        stems = self._dictionary.look_up(token.text)
        return ("", stems[-1]) if stems and stems[-1][0] not in english.SHAPE_WORDS else None

    def has_value(self, span: Span, position: int) -> bool:
        """Accept a value on either side. English words may stand between, as in "주문 id 7"."""
        follows = position > 0 and span.tokens[position - 1].value in _VALUES_BEFORE_NOUN
        is_beside = follows or english_nouns.precedes_value(span.tokens, position)
        return is_beside and english_nouns.may_have_value(span, position)

    def read_word(self, span: Span, position: int, has_value: bool) -> Sequence[Word]:
        """Return a word for each known stem, of which the last is the head, then syllable pairs."""
        text = span.texts[position]
        focus = span.focus.weights.get(position, 0.0)
        stems = self._dictionary.look_up(text)
        found = [Word("", synonyms, 1.0, focus * QUALIFIER) for synonyms in stems[:-1]]
        if stems:
            found.append(Word("", stems[-1], 1.0, focus, position == span.verb, has_value))
        return found + [Word(pair, (), _SYLLABLE_PAIR) for pair in syllable_pairs(text)]

    def marks_plural(self, tokens: list[Token]) -> bool:
        """Look for the plural marker on any word."""
        return any(is_plural(token.text) for token in tokens)

    def refers_back(self, texts: list[str]) -> bool:
        """Look for a word such as "그거"."""
        return not CLASSES["anaphor"].isdisjoint(texts)

    def terms(self, word: str) -> tuple[str, ...]:
        """Return the syllable pairs, then the stems of every translation."""
        translations = (each for synonyms in self._dictionary.look_up(word) for each in synonyms)
        return (*syllable_pairs(word), *map(stem, translations))

    def translate(self, word: str) -> tuple[str, ...]:
        """Return the first synonym of each known stem."""
        stems = self._dictionary.look_up(word) if _is_korean(word) else ()
        return tuple([synonyms[0] for synonyms in stems])

    def unknown_verb(
        self, parsed: Sequence[Word], written: Sequence[str], indexed: Container[str]
    ) -> Sequence[str]:
        """Return the syllable pairs of the last word, unless the dictionary knows it."""
        korean = filter(_is_korean, reversed(written))
        last = next((word for word in korean if parsed[-1].text in syllable_pairs(word)), "")
        return () if self._dictionary.look_up(last) else syllable_pairs(last)


def _is_korean(word: str) -> bool:
    return _FIRST_SYLLABLE <= word[:1] <= _LAST_SYLLABLE


def _is_polite_request(texts: list[str]) -> bool:
    """Say whether a question means "would you" or "can you", and so is a command."""
    return any(syllable in texts[-1] for syllable in "줄주줘") or "수" in texts
