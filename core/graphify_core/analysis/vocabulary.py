"""Everyday phrases and Korean words, and the API words that they stand for."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import accumulate

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import is_korean, stem, words

_LONGEST_KOREAN = 10
_SUFFIXES = grammar.KOREAN_PARTICLES | grammar.KOREAN_ENDINGS
_PLURAL = "들"

Meaning = tuple[str, ...]


class Vocabulary:
    """A table from what people say to what catalogs say, best word first."""

    def __init__(self, entries: Iterable[tuple[str, str]]) -> None:
        self._phrases: dict[tuple[str, ...], Meaning] = {}
        self._literal: dict[str, Meaning] = {}
        self._openings: set[tuple[str, ...]] = set()
        self._korean: dict[str, Meaning] = {}
        self._spaced: set[str] = set()
        for phrase, meaning in entries:
            self._add(words(phrase), tuple(words(meaning)))
        self.korean_pieces = lru_cache(1 << 15)(self._korean_pieces)

    def _add(self, parts: Sequence[str], meaning: Meaning) -> None:
        if not parts or not meaning:
            return
        if all(map(is_korean, parts)):
            self._korean["".join(parts)] = meaning
            self._spaced.update(accumulate(parts[:-1]))
            return
        key = tuple(map(stem, parts))
        self._phrases[key] = meaning
        self._literal[" ".join(parts)] = meaning
        self._openings.update(key[:end] for end in range(1, len(key) + 1))

    def phrase_at(self, texts: Sequence[str], start: int) -> tuple[int, Meaning]:
        """Return the length and meaning of the longest phrase at `start`, or `(0, ())`."""
        key: tuple[str, ...] = (stem(texts[start]),)
        length, end = 0, start + 1
        while key in self._openings:
            length = len(key) if key in self._phrases else length
            key += (stem(texts[end]) if end < len(texts) else "",)
            end += 1
        return length, self.meaning(texts[start : start + length]) if length else ()

    def opens_phrase(self, word: str) -> bool:
        """Say whether any phrase starts with a word."""
        return (stem(word),) in self._openings

    def meaning(self, phrase: Sequence[str]) -> Meaning:
        """Look a phrase up as it is written, then by its stems."""
        return self._literal.get(" ".join(phrase)) or self._phrases.get(
            tuple(map(stem, phrase)), ()
        )

    def joins(self, first: str, second: str) -> bool:
        """Say whether a Korean entry runs from one word into the next."""
        return first in self._spaced and any(
            first + second[:end] in self._korean
            for end in range(1, min(len(second), _LONGEST_KOREAN) + 1)
        )

    def _korean_pieces(self, word: str) -> tuple[tuple[str, Meaning], ...]:
        """Split a Korean word into known stems by longest prefix, passing over the rest."""
        pieces: list[tuple[str, Meaning]] = []
        start = 0
        while start < len(word) and not (start and _is_suffix(word[start:])):
            piece = self._longest_korean(word[start:], inside=bool(start and not pieces))
            if piece:
                pieces.append((piece, self._korean[piece]))
            start += len(piece) or 1
        return tuple(pieces)

    def _longest_korean(self, text: str, *, inside: bool) -> str:
        for end in range(min(len(text), _LONGEST_KOREAN), 1, -1):
            if text[:end] in self._korean:
                return text[:end]
        if inside or text[0] not in self._korean:
            return ""
        # One syllable starts too many unrelated words to count unless what follows is known.
        rest = text[1:]
        is_verb = self._korean[text[0]][0] in grammar.VERBS and rest[:1] in "아어고는을은기지"
        return text[0] if is_verb or _is_suffix(rest) or rest[:2] in self._korean else ""

    def terms(self, word: str) -> tuple[str, ...]:
        """Return the terms that a word of a catalog is indexed under."""
        if word in grammar.STOP_WORDS or word.isdigit():
            return ()
        if not is_korean(word):
            return (stem(word),)
        meanings = (stem(each) for _, meaning in self.korean_pieces(word) for each in meaning)
        return (*korean_terms(word), *meanings)


def _is_suffix(text: str) -> bool:
    text = text.removeprefix(_PLURAL)
    return not text or text in grammar.KOREAN_PARTICLES or text in grammar.KOREAN_ENDINGS


def korean_stem(word: str) -> str:
    """Take the particle or verb ending off a Korean word."""
    return next((word[:end] for end in range(1, len(word)) if word[end:] in _SUFFIXES), word)


@lru_cache(1 << 15)
def korean_terms(word: str) -> tuple[str, ...]:
    """Return the syllable pairs of a word's stem, which match however a compound is spaced."""
    base = korean_stem(word)
    if len(base) == 1 and len(word) == 2:
        return (base, word)  # the last syllable of a short noun may only look like a particle
    base = base.removesuffix(_PLURAL) or base
    return tuple(base[start : start + 2] for start in range(max(1, len(base) - 1)))


def is_korean_plural(word: str) -> bool:
    """Say whether a Korean word carries the plural marker."""
    return _PLURAL in word and korean_stem(word).endswith(_PLURAL)


@cache
def _built_in() -> Vocabulary:
    return Vocabulary(_built_in_rows())


def _built_in_rows() -> list[tuple[str, str]]:
    return [*grammar.data_rows("en.tsv"), *grammar.data_rows("ko.tsv")]


def load_vocabulary(extra: Mapping[str, str] | None = None) -> Vocabulary:
    """Return the built-in vocabulary, with the user's own entries laid over it."""
    return Vocabulary([*_built_in_rows(), *extra.items()]) if extra else _built_in()
