"""What learning keeps of a request: its words without its values, as keyed hashes.

The hashes are stored, so `hashed` must give the same result for ever.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from hashlib import blake2b
from itertools import islice

from graphify_core.analysis import grammar
from graphify_core.analysis.request import ParsedQuery
from graphify_core.analysis.tokenizer import stem
from graphify_core.analysis.word import Word

GENERIC_WEIGHT = 0.3  # "get" and "show" say little about which tool is meant

_HASH_BYTES = 8
_MOST_WORDS = 100
_VALUE_WEIGHT = 0.5  # a word that weighs no more is part of a value, a title or a message
# Ranking gives doubtful text the benefit of the doubt. What is stored cannot, so these go further.
_QUOTED = re.compile(
    '"[^"]*"|`[^`]*`|\u201c[^\u201c\u201d]*\u201d|\u00ab[^\u00ab\u00bb]*\u00bb'
    "|\u201e[^\u201e\u201c]*\u201c|\u300c[^\u300c\u300d]*\u300d"
)
_UNSPACED = re.compile(r"\S+")
_ASCII_RUN = re.compile("[!-~]+")
_SYMBOL_INSIDE = re.compile(r"\w[,.:'()-]*[!$%&*;<>?@\[\]^{|}~][!-/:-@\[-`{-~]*\w", re.ASCII)
_STAND_IN = '"0"'


@lru_cache(1 << 14)
def hashed(key: bytes, text: str) -> str:
    """Return the keyed hash of a term."""
    return blake2b(text.encode(errors="replace"), key=key, digest_size=_HASH_BYTES).hexdigest()


def masked(text: str) -> str:
    """Replace quotations, Windows paths, and runs such as `Xk9$mPq` that may be passwords."""
    text = _QUOTED.sub(_STAND_IN, text)
    text = _UNSPACED.sub(lambda run: _STAND_IN if "\\" in run[0] else run[0], text)
    return _ASCII_RUN.sub(lambda run: _STAND_IN if _SYMBOL_INSIDE.search(run[0]) else run[0], text)


def request_terms(request: ParsedQuery) -> Iterator[tuple[Word, Mapping[str, str]]]:
    """Yield each word that is no value, with the spelling of its term and of its meaning's."""
    for word in islice(filter(_counts, request.words), _MOST_WORDS):
        yield word, _spellings(word.text, *word.meaning[:1])


def term_weight(term: str) -> float:
    """Return what a term counts for when two requests are compared."""
    return GENERIC_WEIGHT if term in grammar.GENERIC_TERMS else 1.0


@lru_cache(1 << 14)
def _spellings(*spellings: str) -> Mapping[str, str]:
    return {stem(each): each for each in spellings if each}


def _counts(word: Word) -> bool:
    return word.weight > _VALUE_WEIGHT and word.text not in grammar.ASSENT
