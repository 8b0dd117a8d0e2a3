"""English behind the `Language` interface, whose docstrings say what each method is for."""

import re
from collections.abc import Container, Sequence

from graphify_core.analysis.english import lexicon, literals, nouns, small_talk, verbs
from graphify_core.analysis.english.inflection import stem
from graphify_core.analysis.english.negation import mark_negated
from graphify_core.analysis.english.phrases import PhraseDictionary
from graphify_core.analysis.language import IsEntity, Language
from graphify_core.analysis.tables import Row, read_rows
from graphify_core.analysis.tokens import QUALIFIER, Actions, Focus, Span, Token
from graphify_core.analysis.word import Word

_CONTRACTION = re.compile(r"(.+?)(n't|'s|'re|'ve|'ll|'d|'m)", re.IGNORECASE)
_SPELLED_OUT = {"n't": "not", "'re": "are", "'ve": "have", "'ll": "will", "'d": "would", "'m": "am"}
_BEFORE_NOT = {"ca": "can", "wo": "will"}
_LOOKAHEAD = 4  # how many tokens after a comma or a conjunction may show that a clause starts

# The weight of a word that says less about the tool than most.
_LITERAL = 0.25
_IN_PHRASE = 0.7
_PROPER_NOUN = 0.8
_ASIDE = 0.6


class English(Language):
    """A command starts with its verb, and words match by their Snowball stems."""

    stop_words = lexicon.STOP_WORDS
    assent = lexicon.CLASSES["assent"]
    small_talk_fillers = small_talk.FILLERS
    small_talk_samples = small_talk.SAMPLES
    small_talk = small_talk.PATTERN

    def __init__(self, entries: Sequence[Row]) -> None:
        self._phrases = PhraseDictionary([*read_rows(lexicon.FOLDER / "synonyms.tsv"), *entries])

    def split_contraction(self, raw: str) -> tuple[str, str] | None:
        """Split "can't" into "can" and "not", and "Ana's" into "Ana" and "s"."""
        match = _CONTRACTION.fullmatch(raw) if "'" in raw else None
        if not match:
            return None
        base, ending = match[1], match[2].lower()
        if ending == "n't":
            base = _BEFORE_NOT.get(base.lower(), base)
        return base, _SPELLED_OUT.get(ending, lexicon.POSSESSIVE)

    def annotate(self, tokens: list[Token]) -> None:
        """Mark the phrases of the dictionary, and the numbers that are dates or quantities."""
        self._phrases.mark(tokens)
        literals.classify_numbers(tokens)

    def ends_span(self, tokens: list[Token], position: int, so_far: list[Token]) -> bool:
        """End a span at a comma or a conjunction, if a new clause follows."""
        token = tokens[position]
        if token.text == ",":
            if len(so_far) == 1 and so_far[0].text == "no":
                return True  # an answer, which negates nothing after it
        elif token.text not in lexicon.CONJUNCTIONS or token.in_phrase:
            return False
        return verbs.starts_clause(tokens[position + 1 : position + 1 + _LOOKAHEAD])

    def parse_span(self, span: Span) -> None:
        """Find the literals first, since no verb is looked for in them."""
        literals.mark_literals(span)
        verbs.read_verb(span)
        mark_negated(span)
        span.actions = span.actions or verbs.implied_actions(span.texts)

    def find_focus(self, span: Span, is_entity: IsEntity) -> Focus:
        """Look among the noun phrases after the verb."""
        return nouns.find_focus(span, is_entity)

    def has_value(self, span: Span, position: int) -> bool:
        """Accept both "team acme-eu" and "the acme-eu team"."""
        is_beside = nouns.precedes_value(span.tokens, position) or nouns.follows_value(
            span, position
        )
        return is_beside and nouns.may_have_value(span, position)

    def read_word(self, span: Span, position: int, has_value: bool) -> Sequence[Word]:
        """Return one word. A stop word that starts a phrase keeps only the phrase's synonyms."""
        token = span.tokens[position]
        is_verb, focus = position == span.verb, span.focus.weights.get(position, 0.0)
        word = Word(
            token.text if token.is_content else "",
            token.synonyms,
            _weight(token, position),
            focus,
            is_verb,
            has_value,
            token.raw.removesuffix("s").isupper(),
            not is_verb and lexicon.is_past(token.text),
            not is_verb and nouns.is_definite(span.tokens, position),
            not lexicon.TOPIC_OPENERS.isdisjoint(span.texts[max(position - 3, 0) : position]),
            focus == QUALIFIER and token.raw.islower(),
        )
        return (word,)

    def asks_for_number(self, tokens: list[Token]) -> bool:
        """Accept "the number of users", but not "the number of the user"."""
        for first, second, third in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if first.text == "number" and second.text == "of" and third.is_content:
                return True
        return False

    def refused_actions(self, token: Token) -> Actions:
        """Accept a verb in any form, as in "without deleting it"."""
        return verbs.inflected_verb_actions(token)

    def refers_back(self, texts: list[str]) -> bool:
        """Look for an opening "and", or a word such as "it"; "is there" points to nothing."""
        before = ""
        for text in texts:
            if text in lexicon.ANAPHORS and not (text == "there" and before in lexicon.AUXILIARIES):
                return True
            before = text
        return texts[:1] == ["and"]

    def terms(self, word: str) -> tuple[str, ...]:
        """Return the stem."""
        return (stem(word),)

    def unknown_verb(
        self, parsed: Sequence[Word], written: Sequence[str], indexed: Container[str]
    ) -> Sequence[str]:
        """Return the first word, unless it describes a noun or the catalog has a synonym of it."""
        first = parsed[0]
        describes = first.definite or first.past or first.text in lexicon.MODIFIERS
        is_known = any(stem(synonym) in indexed for synonym in first.synonyms)
        return () if describes or is_known or first.weight < 1 else (first.text,)


def _weight(token: Token, position: int) -> float:
    weight = _LITERAL if token.is_literal else _IN_PHRASE if token.in_phrase else 1.0
    if position and token.raw.istitle():
        weight *= _PROPER_NOUN
    if token.text in lexicon.ASIDES:
        weight *= _ASIDE
    return weight
