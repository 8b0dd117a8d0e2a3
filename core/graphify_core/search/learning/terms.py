"""What learning keeps of a request: its words without its values, as keyed hashes.

The hashes are stored, so `hashed` must give the same result for ever.
"""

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


@lru_cache(1 << 14)
def hashed(key: bytes, text: str) -> str:
    """Return the keyed hash of a term."""
    return blake2b(text.encode(errors="replace"), key=key, digest_size=_HASH_BYTES).hexdigest()


def request_terms(request: ParsedQuery) -> Iterator[tuple[Word, Mapping[str, str]]]:
    """Yield each word that is no value, with the spelling of its term and of its meaning's."""
    for word in islice(filter(_counts, request.words), _MOST_WORDS):
        yield word, _spellings(word.text, *word.synonyms[:1])


def term_weight(term: str) -> float:
    """Return what a term counts for when two requests are compared."""
    return GENERIC_WEIGHT if term in grammar.GENERIC_TERMS else 1.0


@lru_cache(1 << 14)
def _spellings(*spellings: str) -> Mapping[str, str]:
    return {stem(each): each for each in spellings if each}


def _counts(word: Word) -> bool:
    return word.weight > _VALUE_WEIGHT and word.text not in grammar.ASSENT
