"""The first step of parsing: a request to tokens, with values told apart from words."""

import re
from functools import cache
from itertools import zip_longest

from graphify_core.analysis.grammar import STOP_WORDS
from graphify_core.analysis.languages import is_translated
from graphify_core.analysis.tokenizer import (
    INDIC,
    SEPARATE_SCRIPTS,
    TRANSLATED_SCRIPTS,
    is_plural,
    words,
)
from graphify_core.analysis.tokens import Token
from graphify_core.analysis.values import LONGEST_VALUE, is_identifier, value_kind
from graphify_core.analysis.vocabulary import Vocabulary

_MOST_TOKENS = 1000  # of a longer request, the first and last half as many are read


def scan(text: str, vocabulary: Vocabulary) -> list[Token]:
    """Split a normalised request into tokens, and let each language annotate them."""
    tokens: list[Token] = []
    for plain, quoted, other, punctuation in _token_pattern(text.isascii()).findall(text):
        if len(plain) > LONGEST_VALUE:
            continue  # no tool has such a word, and caches would keep it
        if plain:
            word = plain.lower()
            tokens.append(Token(word, plain, word not in STOP_WORDS))
        elif punctuation:
            tokens.append(Token(punctuation.strip() or ".", punctuation, is_punctuation=True))
        elif quoted:
            tokens.append(_value(quoted[1:-1].strip(), value_kind(quoted[1:-1]) or "text"))
        elif tokens and vocabulary.language_of(other).joins(tokens[-1].text, other):
            joined = tokens[-1].text + other
            tokens[-1] = _word(joined, joined)
        else:
            tokens += _read(other, vocabulary)
    del tokens[_MOST_TOKENS // 2 : max(len(tokens) - _MOST_TOKENS // 2, 0)]
    if "name" in [token.value for token in tokens]:
        tokens = _with_adjectives_split(tokens)
    for language in vocabulary.languages_in(text):
        language.annotate(tokens)
    return tokens


@cache
def _token_pattern(is_ascii: bool) -> re.Pattern[str]:
    """Compile the pattern of one token. ASCII text needs no wide ranges, which compile slowly."""
    letter, script_runs, translated = r"\w", "", ""
    if not is_ascii:
        letter = rf"(?:[^\W{''.join(SEPARATE_SCRIPTS)}]|[{INDIC}])"
        script_runs = "".join(f"[{script}]+|" for script in SEPARATE_SCRIPTS)
        translated = "".join(TRANSLATED_SCRIPTS)  # a suffix in these may follow a URL directly
    return re.compile(
        rf"""(?P<plain>[A-Za-z][a-z]*+)(?:\ (?!-)|(?=[.,?!]?(?:\s|$)))
        |(?P<quoted>"[^"\n]{{1,400}}"|\u201c[^\u201d\n]{{1,400}}\u201d|`[^`\n]{{1,400}}`
            |\u300c[^\u300d\n]{{1,400}}\u300d
            |(?<!\w)['\u2018](?:[^'\n]|(?<=[a-z])'(?=[a-z])){{1,400}}'(?![A-Za-z]))
        |(?P<other>{script_runs}
            (?:https?://|[A-Za-z]:\\|\\\\)[^\s{translated}]*[^\s{translated}.,;!?)]
            |(?:[#@$\u20ac\u00a3+]|[.~]{{0,2}}/)?{letter}+
                (?:(?:[-./:@#+&'=]|(?<=\d),(?=\d)){letter}+)*%?)
        |(?P<punctuation>[.?!;:,\n\u3002\u3001\u2014\u2013]|\s-\s)""",
        re.VERBOSE,
    )


def _read(raw: str, vocabulary: Vocabulary) -> list[Token]:
    """Read a run of characters that may be a contraction, a value, or one or more words."""
    if len(raw) > LONGEST_VALUE:
        return [_word(word, word) for word in words(raw) if len(word) <= LONGEST_VALUE]
    if raw.isascii() and raw.isalpha() and (raw.islower() or raw.istitle()):
        return [_word(raw.lower(), raw)]
    if parts := vocabulary.language_of(raw).split_contraction(raw):
        return [*_read(parts[0], vocabulary), _word(parts[1], "")]
    if kind := value_kind(raw):
        return [_value(raw, kind)]
    return [_word(word, raw) for word in words(raw)]


def _word(text: str, raw: str) -> Token:
    return Token(text, raw, text not in STOP_WORDS, "", is_identifier(raw), is_translated(text))


def _value(raw: str, kind: str) -> Token:
    return Token("", raw, value=kind, is_identifier=is_identifier(raw))


def _with_adjectives_split(tokens: list[Token]) -> list[Token]:
    """Read "read-only tokens" as words: before a plural, a hyphenated word is not a name."""
    result = []
    for token, after in zip_longest(tokens, tokens[1:]):
        is_hyphenated = token.value == "name" and token.raw.replace("-", "").isalpha()
        if is_hyphenated and after and after.is_content and is_plural(after.text):
            result += [_word(word, token.raw) for word in words(token.raw)]
        else:
            result.append(token)
    return result
