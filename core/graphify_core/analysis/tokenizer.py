"""The one tokenizer: text to words, and words to the terms that are indexed and searched."""

import re
import unicodedata
from functools import cache, lru_cache

from graphify_core.analysis.english.inflection import is_plural, singular, stem
from graphify_core.analysis.languages import TRANSLATED

__all__ = ["ANALYZER_VERSION", "is_plural", "normalise", "singular", "stem", "words"]

# Stored wherever terms are stored. Raise it with any change that gives some text other terms.
ANALYZER_VERSION = 1

# Ranges for a character class. Kana, Han and Thai are written without spaces between words.
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\u0e00-\u0e7f"
TRANSLATED_SCRIPTS = tuple("-".join(language.script) for language in TRANSLATED)
# A word ends where one of these scripts starts or stops, even without a space.
SEPARATE_SCRIPTS = (*TRANSLATED_SCRIPTS, _UNSPACED)
INDIC = "\u0900-\u0dff"  # these scripts have vowel signs, which `\w` does not match

_APOSTROPHE = "[\u00b4\u02b9\u02bc\u2018\u2019\u201b\u2032]"
# Accents, the soft hyphen, zero-width and direction marks, and variation selectors.
_UNSEEN = "[\u0300-\u036f\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]"

_LONGEST_RUN = 400  # so that the cache holds no large text
_CAMEL_CASE_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+\d*(?![a-z])|[A-Z]?[a-z][a-z\d]*|\d+")
_PUNCTUATION_TO_SPACE = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256))


def normalise(text: str) -> str:
    """Fold away accents, invisible characters, full-width forms and variants of the apostrophe."""
    if text.isascii():
        return text
    # Apostrophes come first, because decomposing turns an acute accent into a space.
    decomposed = unicodedata.normalize("NFKD", re.sub(_APOSTROPHE, "'", text))
    return unicodedata.normalize("NFC", re.sub(_UNSEEN, "", decomposed)).replace("\u2010", "-")


def words(text: str) -> list[str]:
    """Split prose or an identifier into lower-case words: `renewTLSCert` gives three."""
    if not text.isascii():
        return _unicode_words(normalise(text))
    runs = text.encode().translate(_PUNCTUATION_TO_SPACE).decode().split()
    if text.islower():
        return runs
    found = []
    for run in runs:
        if run.islower():
            found.append(run)
        else:
            found += _split_camel_case(run[:_LONGEST_RUN])
    return found


def _unicode_words(text: str) -> list[str]:
    found: list[str] = []
    for unspaced, run in _unicode_run().findall(text):
        if unspaced:
            # Most words of these scripts are two characters long, so each pair counts as a word.
            found += [unspaced[start : start + 2] for start in range(max(1, len(unspaced) - 1))]
        elif run.isascii() and not run.islower():
            found += _split_camel_case(run[:_LONGEST_RUN])
        else:
            found.append(run.casefold())
    return found


@cache
def _unicode_run() -> re.Pattern[str]:
    """Compile on first use, because wide character ranges take several milliseconds each."""
    translated = "|".join(f"[{script}]+" for script in TRANSLATED_SCRIPTS)
    other = rf"(?:[^\W_{''.join(SEPARATE_SCRIPTS)}]|[{INDIC}])+"
    return re.compile(f"([{_UNSPACED}]+)|({translated}|{other})")


@lru_cache(1 << 17)
def _split_camel_case(run: str) -> tuple[str, ...]:
    return tuple(map(str.lower, _CAMEL_CASE_PART.findall(run)))
