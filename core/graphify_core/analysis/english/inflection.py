"""The forms of English words. A change to `stem` or `singular` needs a new `ANALYZER_VERSION`."""

import threading
from collections.abc import Collection
from functools import lru_cache

import Stemmer

_IRREGULAR = {"people": "person", "children": "child", "indices": "index", "series": "series"}
_NOT_PLURAL = (
    *("ss", "us", "sis", "news", "alias", "tls", "dns", "sms", "gas", "ios", "aws"),
    *("ysics", "atics", "omics", "ytics", "thics", "litics", "onics", "etics"),
)
_CACHE_SIZE = 1 << 17

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()  # a Snowball stemmer keeps its work in the instance


@lru_cache(_CACHE_SIZE)
def stem(word: str) -> str:
    """Return the term that a lower-case word is indexed under."""
    with _stemmer_lock:
        term: str = _stemmer.stemWord(singular(word))
    return term


def stem_all(words: Collection[str]) -> dict[str, str]:
    """Return the `stem` of each word. For thousands of new words this is twice as fast."""
    with _stemmer_lock:
        return dict(zip(words, _stemmer.stemWords(map(singular, words)), strict=True))


@lru_cache(_CACHE_SIZE)
def singular(word: str) -> str:
    """Return the singular of an English noun; any other word comes back unchanged."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if len(word) < 3 or word[-1] != "s" or word.endswith(_NOT_PLURAL):
        return word
    if word.endswith("ies") and len(word) > 4 and not word.endswith(("ovies", "okies", "alories")):
        return word[:-3] + "y"
    if word.endswith(("sses", "shes", "xes", "tuses", "iases", "nches", "tches", "rches")):
        return word[:-2]
    return word[:-1]


def is_plural(word: str) -> bool:
    """Say whether a word looks like an English plural."""
    return singular(word) != word


def is_adverb(word: str) -> bool:
    """Say whether a word looks like an adverb."""
    return word.endswith("ly")
