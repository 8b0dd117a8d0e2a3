"""The languages that have rules, and which of them a word belongs to."""

from graphify_core.analysis.english.language import English
from graphify_core.analysis.korean.language import Korean
from graphify_core.analysis.language import Language

# Index terms are in the default language, which also reads every script that no other claims.
DEFAULT: type[Language] = English
TRANSLATED: tuple[type[Language], ...] = (Korean,)
LANGUAGES = (DEFAULT, *TRANSLATED)


def language_of(word: str) -> type[Language]:
    """Return the language whose script a word starts with."""
    if not word.isascii():
        for language in TRANSLATED:
            first, last = language.script
            if first <= word[0] <= last:
                return language
    return DEFAULT


def is_translated(word: str) -> bool:
    """Say whether a word belongs to a language that is translated into English index terms."""
    return language_of(word) is not DEFAULT
