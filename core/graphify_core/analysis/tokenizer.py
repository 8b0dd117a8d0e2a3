"""The one tokenizer: text to words, and words to the terms that are indexed and searched."""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import chain

import Stemmer

ANALYZER_VERSION = 1
HANGUL = "\uac00-\ud7a3"
UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\u0e00-\u0e7f"  # kana, Han and Thai

_RUN = re.compile(rf"[{HANGUL}]+|[{UNSPACED}]+|(?:[^\W_{HANGUL}{UNSPACED}]|[\u0900-\u0dff])+")
_ASCII_RUN = re.compile("[A-Za-z0-9]+")  # the same as `_RUN` on ASCII, and faster
_HUMP = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+\d*(?![a-z])|[A-Z]?[a-z][a-z\d]*|\d+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_IS_HANGUL = re.compile(f"[{HANGUL}]").match
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_IRREGULAR = {"people": "person", "children": "child", "indices": "index", "series": "series"}
_NOT_PLURAL = ("ss", "us", "sis", "news", "alias", "tls", "dns", "sms", "gas", "ios", "aws")
_FIELDS_OF_STUDY = ("ysics", "atics", "omics", "ytics", "thics", "litics", "onics", "etics")
_CACHE_SIZE = 1 << 17

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()  # a Snowball stemmer keeps its work in the instance


def normalise(text: str) -> str:
    """Fold away accents, full-width forms and curly apostrophes; keep the letter case."""
    if text.isascii():
        return text
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", plain).replace("\u2019", "'")


def words(text: str) -> list[str]:
    """Split prose or an identifier into lower-case words: `renewTLSCert` gives three."""
    runs = _ASCII_RUN.findall(text) if text.isascii() else _RUN.findall(normalise(text))
    return list(chain.from_iterable(map(_split, runs)))


@lru_cache(_CACHE_SIZE)
def _split(run: str) -> tuple[str, ...]:
    if _IS_UNSPACED(run):
        # These scripts mark no word ends, and most of their words are two characters long.
        return tuple(run[start : start + 2] for start in range(max(1, len(run) - 1)))
    if run.isascii() and not run.islower():
        return tuple(part.lower() for part in _HUMP.findall(run))
    return (run.casefold(),)


@lru_cache(_CACHE_SIZE)
def stem(word: str) -> str:
    """Return the term that a lower-case word is indexed under."""
    with _stemmer_lock:
        return str(_stemmer.stemWord(singular(word)))


@lru_cache(_CACHE_SIZE)
def singular(word: str) -> str:
    """Return the singular of an English noun; any other word comes back unchanged."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if len(word) < 3 or not word.endswith("s") or word.endswith(_NOT_PLURAL + _FIELDS_OF_STUDY):
        return word
    if word.endswith("ies") and len(word) > 4 and not word.endswith(("ovies", "okies", "alories")):
        return word[:-3] + "y"
    if word.endswith(("sses", "shes", "xes", "tuses", "iases", "nches", "tches", "rches")):
        return word[:-2]
    return word[:-1]


def is_plural(word: str) -> bool:
    """Say whether a word looks like an English plural."""
    return singular(word) != word


def is_korean(word: str) -> bool:
    """Say whether a word from `words` is written in Hangul."""
    return _IS_HANGUL(word) is not None
