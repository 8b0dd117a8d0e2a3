"""Every language's rules and synonyms, with a user's own synonyms added."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from graphify_core.analysis import grammar
from graphify_core.analysis.language import Language
from graphify_core.analysis.languages import DEFAULT, LANGUAGES, language_of
from graphify_core.analysis.tables import Row
from graphify_core.analysis.tokenizer import words
from graphify_core.analysis.word import Synonyms

__all__ = ["Synonyms", "Vocabulary", "load_vocabulary"]


class Vocabulary:
    """One instance of each language, which maps what people say to the words that APIs use.

    Attributes:
        default: The language of the index terms, and of all ASCII text.
    """

    def __init__(self, entries: Iterable[Row] = ()) -> None:
        """Add pairs of a phrase and its synonyms; each replaces a built-in one for that phrase."""
        rows: dict[type[Language], list[Row]] = {language: [] for language in LANGUAGES}
        for phrase, synonyms in entries:
            phrase_words, synonym_words = words(phrase), words(synonyms)
            if phrase_words and synonym_words:
                used = set(map(language_of, phrase_words))
                language = used.pop() if len(used) == 1 else DEFAULT
                rows[language].append((" ".join(phrase_words), " ".join(synonym_words)))
        self._languages = {language: language(rows[language]) for language in LANGUAGES}
        self.default = self._languages[DEFAULT]

    def language_of(self, word: str) -> Language:
        """Return the language that reads a word."""
        return self.default if word.isascii() else self._languages[language_of(word)]

    def languages_in(self, text: str) -> Sequence[Language]:
        """Return the languages that a text may hold."""
        return (self.default,) if text.isascii() else tuple(self._languages.values())

    def terms(self, word: str) -> tuple[str, ...]:
        """Return the terms that a word of a catalog is indexed under."""
        if word in grammar.STOP_WORDS or word.isdigit():
            return ()
        return self.language_of(word).terms(word)


@cache
def _built_in() -> Vocabulary:
    return Vocabulary()


def load_vocabulary(extra: Mapping[str, str] | None = None) -> Vocabulary:
    """Return the built-in vocabulary, with the user's own entries added."""
    return Vocabulary(extra.items()) if extra else _built_in()
