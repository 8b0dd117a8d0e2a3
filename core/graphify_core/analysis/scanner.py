"""A request as a row of tokens, with the values that it holds told apart from its words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import (
    HANGUL,
    UNSPACED,
    is_korean,
    is_plural,
    normalise,
    words,
)
from graphify_core.analysis.vocabulary import Meaning, Vocabulary

_LETTER = rf"(?:[^\W{HANGUL}{UNSPACED}]|[\u0900-\u0dff])"
_TOKEN = re.compile(
    rf"""(?P<quoted>"[^"\n]{{1,400}}"|\u201c[^\u201d\n]{{1,400}}\u201d|`[^`\n]{{1,400}}`
        |\u300c[^\u300d\n]{{1,400}}\u300d
        |(?<!\w)['\u2018](?:[^'\n]|(?<=[a-z])'(?=[a-z])){{1,400}}'(?![A-Za-z]))
    |(?P<text>[{HANGUL}]+|[{UNSPACED}]+
        |(?:https?://|[A-Za-z]:\\|\\\\)[^\s{HANGUL}]*[^\s{HANGUL}.,;!?)]
        |(?:[#@$\u20ac\u00a3+]|[.~]{{0,2}}/)?{_LETTER}+
            (?:(?:[-./:@#+&'=]|(?<=\d),(?=\d)){_LETTER}+)*%?)
    |(?P<pause>[.?!;:,\n\u3002\u3001\u2014\u2013]|\s-\s)""",
    re.VERBOSE,
)
# The first pattern that fits the whole token names its kind.
_VALUE = re.compile(
    r"""(?P<url>https?://.+|www\..+|[\w.-]+\.(?:com|org|net|io|dev|co|ai|app)(?:/.*)?)
    |(?P<email>[^@]+@[^@]+\.\w+)
    |(?P<mention>@.+)
    |(?P<address>\d{1,3}(?:\.\d{1,3}){3}(?:[:/]\d+)?)
    |(?P<money>[$\u20ac\u00a3]\d.*)
    |(?P<percent>[\d.]+%)
    |(?P<date>\d{4}-\d\d-\d\d.*|\d\d?/\d\d?/\d{2,4}|\d\d?(?:st|nd|rd|th))
    |(?P<time>\d\d?(?::\d\d)+(?:[ap]m)?|\d\d?[ap]m)
    |(?P<phone>\+\d[\d-]{6,}|\d{3}-\d{3,4}-\d{4})
    |(?P<reference>[^#]*\#\d+)
    |(?P<version>v\d+(?:\.\d+)+.*|\d+(?:\.\d+){2,}.*)
    |(?P<quantity>\d+[.,][\d.,]+|\d+(?:\.\d+)?-?[a-z]{1,5})
    |(?P<number>\d+)
    |(?P<path>[.~]*/.+|(?:[a-z]:|\\)\\.+|[^/]+/[^/]+/.+)
    |(?P<file>.{2,}\.[a-z][a-z\d]{1,3})
    |(?P<slug>[^/]{2,}/[^/]{2,})
    |(?P<id>(?=.*\d).{4,}|.+[:#=].+)
    |(?P<name>.+[-_].+|(?-i:[A-Z]{8,}))""",
    re.VERBOSE | re.IGNORECASE,
)
_IDENTIFIER = re.compile(
    r"^[$_]+[A-Za-z]|[^\W_][_./:#-]+[^\W_]|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}|[A-Za-z]\d"
)
_CONTRACTION = re.compile(r"(.+?)(n't|'s|'re|'ve|'ll|'d|'m)", re.IGNORECASE)
# Korean's "do not", typed without the space before it.
_KOREAN_BAN = re.compile(f"([{HANGUL}]+지)({'|'.join(sorted(grammar.NEGATIONS))})")
_SPELLED_OUT = {"n't": "not", "'re": "are", "'ve": "have", "'ll": "will", "'d": "would", "'m": "am"}
_LONGEST_TOKEN = 400  # anything longer is no name or value, and is read word by word
_NEGATED_STEMS = {"ca": "can", "wo": "will"}


@dataclass(slots=True)
class Token:
    """A word, a value or a pause. The parser fills in the rest as it reads.

    Attributes:
        text: The lower-case word or the punctuation mark; empty for a value.
        raw: The token as it was typed.
        value: The kind of value, such as `email`; empty for anything else.
        pause: Whether it is punctuation.
        meaning: What the vocabulary says that the phrase starting here stands for.
        phrasal: Whether that phrase has several words.
        inside: Whether it is a later word of such a phrase.
        spoken: Whether it is text that the user supplies, such as a title or a message.
        negated: Whether the user rules it out.
        is_content: Whether it is a word that can describe a tool.
    """

    text: str
    raw: str
    value: str = ""
    pause: bool = False
    meaning: Meaning = ()
    phrasal: bool = False
    inside: bool = False
    spoken: bool = False
    negated: bool = False
    is_content: bool = field(init=False)

    def __post_init__(self) -> None:
        self.is_content = bool(self.text) and not self.pause and self.text not in grammar.STOP_WORDS

    @property
    def is_past(self) -> bool:
        """Whether it is the past form of a verb."""
        text = self.text
        return text in grammar.PAST or (len(text) > 4 and text[-2:] == "ed" and text[-3] != "e")

    @property
    def identifier(self) -> str:
        """The token, if it is written as code is, so that it could be a tool's name."""
        if self.raw == self.text and self.raw.isalpha():
            return ""
        return self.raw if _IDENTIFIER.search(self.raw) else ""


def scan(text: str, vocabulary: Vocabulary) -> list[Token]:
    """Split a request into tokens, and mark the phrases that the vocabulary knows."""
    tokens: list[Token] = []
    for match in _TOKEN.finditer(normalise(text)):
        raw = match.group()
        if match.lastgroup == "pause":
            tokens.append(Token(raw.strip() or ".", raw, pause=True))
        elif match.lastgroup == "quoted":
            tokens.append(Token("", raw[1:-1].strip(), value=_kind(raw[1:-1]) or "text"))
        elif raw.isascii() and raw.isalpha() and (raw.islower() or raw.istitle()):
            tokens.append(Token(raw.lower(), raw))
        elif tokens and _continues(tokens[-1], raw, vocabulary):
            tokens[-1] = Token(tokens[-1].text + raw, tokens[-1].text + raw)
        else:
            tokens.extend(_read(raw))
    kinds = {token.value for token in tokens}
    if "name" in kinds:
        tokens = list(_with_adjectives_split(tokens))
    _mark_phrases(tokens, vocabulary)
    if "number" in kinds:
        _mark_amounts(tokens)
    return tokens


def _continues(last: Token, raw: str, vocabulary: Vocabulary) -> bool:
    return is_korean(raw) and is_korean(last.text) and vocabulary.joins(last.text, raw)


def _kind(raw: str) -> str:
    match = None if " " in raw or len(raw) > _LONGEST_TOKEN else _VALUE.fullmatch(raw)
    return (match.lastgroup or "") if match else ""


def _read(raw: str) -> Iterator[Token]:
    if len(raw) > _LONGEST_TOKEN:
        yield from (Token(word, word) for word in words(raw))
    elif contraction := _CONTRACTION.fullmatch(raw):
        base, ending = contraction.group(1), contraction.group(2).lower()
        yield from _read(_NEGATED_STEMS.get(base.lower(), base) if ending == "n't" else base)
        yield Token(_SPELLED_OUT.get(ending, "s"), "")
    elif ban := _KOREAN_BAN.fullmatch(raw):
        yield from (Token(word, word) for word in ban.groups())
    elif kind := _kind(raw):
        yield Token("", raw, value=kind)
    else:
        yield from (Token(word, raw) for word in words(raw))


def _with_adjectives_split(tokens: list[Token]) -> Iterator[Token]:
    """Read "read-only tokens" as words: before a plural, a hyphenated word names no one thing."""
    for token, after in zip_longest(tokens, tokens[1:]):
        describes = token.value == "name" and after and after.is_content and is_plural(after.text)
        if describes and token.raw.replace("-", "").isalpha():
            yield from (Token(word, token.raw) for word in words(token.raw))
        else:
            yield token


def _mark_amounts(tokens: list[Token]) -> None:
    """Tell the numbers that date or count something from those that identify it."""
    blank = Token("", "")
    for before, token, after in zip([blank, *tokens], tokens, [*tokens[1:], blank], strict=False):
        if token.value != "number" or is_korean(after.text):
            continue
        follows_noun = before.is_content or before.text in grammar.IDENTIFIER_WORDS
        is_year = len(token.raw) == 4 and token.raw[:2] in ("19", "20") and not follows_noun
        if is_year or before.text in grammar.MONTHS or after.text in grammar.MONTHS:
            token.value = "date"
        elif len(token.raw) < 4 and (not follows_noun or is_plural(after.text)):
            token.value = "quantity" if after.is_content else token.value


def _mark_phrases(tokens: list[Token], vocabulary: Vocabulary) -> None:
    texts = [token.text for token in tokens]
    for start, token in enumerate(tokens):
        if token.inside or token.pause or not vocabulary.opens_phrase(token.text):
            continue
        length, token.meaning = vocabulary.phrase_at(texts, start)
        token.phrasal = length > 1
        for later in tokens[start + 1 : start + length]:
            later.inside = True
        if length < 2 and token.is_content:
            _mark_split_verb(tokens, start, vocabulary)


def _mark_split_verb(tokens: list[Token], start: int, vocabulary: Vocabulary) -> None:
    """Find a phrasal verb with its object in the middle, as in "turn the alarm off"."""
    verb = tokens[start]
    for position, later in enumerate(tokens[start + 2 : start + 7], start + 2):
        if later.pause or later.text in grammar.CONJUNCTIONS:
            return
        # "on" and "in" are prepositions unless they end the sentence.
        ends = position + 1 == len(tokens) or tokens[position + 1].pause
        is_particle = later.text in grammar.PARTICLES or (ends and later.text in ("on", "in"))
        if is_particle and (meaning := vocabulary.meaning((verb.text, later.text))):
            verb.meaning = meaning
            verb.phrasal = later.inside = True
