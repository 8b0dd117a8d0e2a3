"""The catalog's own terms that a word of a request may stand for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import islice, pairwise

from rapidfuzz import process
from rapidfuzz.distance import OSA

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import is_korean, singular, stem
from graphify_core.analysis.vocabulary import Meaning

Alternatives = tuple[tuple[int, float], ...]

_SHORTEST_PART = 3
_SHORTEST_RELATIVE = 4
_SHORTEST_TYPO = 5
_LONGEST_WORD = 40
_MOST_RELATIVES = 4

# How much a term counts when it is not the word itself.
_SYNONYM = 0.6
_SYNONYM_OF_KNOWN = 0.42  # the catalog has the word too
_LATER_SYNONYM = 0.8  # times the one before it
_RELATIVE = 0.5
_GUESS = 0.7


class QueryExpander:
    """Looks words up exactly, by meaning, as parts of longer words, as typos and as initials."""

    def __init__(
        self,
        terms: Mapping[str, int],
        spellings: Mapping[str, Sequence[str]],
        titles: Iterable[Sequence[str]],
        things: Iterable[str],
    ) -> None:
        """Index a catalog's words.

        Args:
            terms: The column of each indexed term.
            spellings: The catalog's words as they are written, with their terms.
            titles: The words of each name and summary.
            things: The last word of each resource.
        """
        self._things = frozenset(map(stem, things))
        self.terms = terms
        self._spelling: dict[int, str] = {}
        self._singulars = frozenset(map(singular, spellings))
        self._by_initial: dict[str, list[str]] = defaultdict(list)
        for word in sorted(spellings, key=lambda word: (len(word), word)):
            if (column := terms.get(stem(word))) is not None:
                self._spelling.setdefault(column, word)
                self._by_initial[word[0]].append(word)
        for word in sorted(filter(is_korean, spellings), key=lambda word: (len(word), word)):
            # An English term that only a Korean word brought in is shown as that word.
            for term in filter(terms.__contains__, filter(str.isascii, spellings[word])):
                self._spelling.setdefault(terms[term], word)
        self._names = sorted(terms, key=terms.__getitem__)
        titles = set(map(tuple, titles))
        leading = set(map(stem, set().union(*titles))) & terms.keys()
        self._leading = frozenset(leading)
        self._joined = "\n".join(["", *sorted(leading, key=lambda term: (len(term), term)), ""])
        self._initialisms = _initialisms(titles)
        self.alternatives = lru_cache(1 << 14)(self._alternatives)

    def spell(self, column: int, said: str = "") -> str:
        """Return a term in the catalog's own letters, cut to the word `said` if it starts so."""
        word = self._spelling.get(column) or self._names[column]
        return said if said and word.startswith(said) and stem(said) == stem(word) else word

    def is_thing(self, text: str, meaning: Meaning) -> bool:
        """Say whether some tool acts on things that a word names or stands for."""
        return not self._things.isdisjoint(map(stem, (text, *meaning[:2])))

    def has_word(self, text: str) -> bool:
        """Say whether the catalog holds a word, or its singular or plural."""
        return text in self._singulars or (text[-1] == "s" and singular(text) in self._singulars)

    def is_acronym(self, letters: str) -> bool:
        """Say whether names or summaries hold these letters as a term that is no known word."""
        return letters in self._leading and letters not in grammar.VERBS

    def _alternatives(self, text: str, meaning: Meaning, capitals: bool) -> Alternatives:
        term = stem(text) if text else ""
        found = {term: 1.0} if term and term in self.terms else {}
        strength = 1.0 if not text else _SYNONYM_OF_KNOWN if found else _SYNONYM
        if text.removesuffix("s") == "".join(word[0] for word in meaning):
            strength = 1.0  # initials say no more and no less than the words that they stand for
        meant = [stem(word) for word in meaning]
        for position, each in enumerate(dict.fromkeys(t for t in meant if t in self.terms)):
            found.setdefault(each, strength * _LATER_SYNONYM**position)
        if text.isascii() and 1 < len(text) <= _LONGEST_WORD:
            if not found:
                found = self._guesses(text, capitals, is_word=bool(meaning))
            for each in self._relatives(term):
                closeness = min(len(each), len(term)) / max(len(each), len(term))
                found.setdefault(each, _RELATIVE * closeness**0.5)
        return tuple((self.terms[each], weight) for each, weight in found.items())

    def _guesses(self, text: str, capitals: bool, *, is_word: bool) -> dict[str, float]:
        initials = text.removesuffix("s") if text not in self._initialisms else text
        if (capitals or not set("aeiou") & set(text)) and initials in self._initialisms:
            return {t: _GUESS for t in self._initialisms[initials] if t in self.terms}
        if is_word or stem(text) in grammar.VERB_STEMS:
            return {}
        if parts := self._parts(text):
            return dict.fromkeys(parts, _GUESS)
        if len(text) < _SHORTEST_TYPO:
            return {}
        near = process.extractOne(
            text,
            self._by_initial.get(text[0], ()),
            scorer=OSA.distance,
            score_cutoff=1 + (len(text) > 8),
        )
        return {stem(near[0]): _GUESS} if near else {}

    def _parts(self, text: str, most: int = 4) -> list[str]:
        """Split run-together words, as in `renewtlscert`, into words of names and summaries."""
        if stem(text) in self._leading:
            return [stem(text)]
        for end in range(len(text) - _SHORTEST_PART, _SHORTEST_PART - 1, -1) if most > 1 else ():
            first = text[:end]
            is_known = self.has_word(first) and stem(first) in self._leading
            if is_known and (rest := self._parts(text[end:], most - 1)):
                return [stem(first), *rest]
        return []

    def _relatives(self, term: str) -> list[str]:
        """Find terms of names and summaries that start or end with this one, or start it."""
        if len(term) < _SHORTEST_RELATIVE:
            return []
        joined = self._joined
        longer: list[str] = []
        at = joined.find(term)
        while at >= 0 and len(longer) < _MOST_RELATIVES:
            start, end = joined.rfind("\n", 0, at) + 1, joined.find("\n", at)
            before, after = at - start, end - at - len(term)
            if (before == 0 and after > 0) or (before >= _SHORTEST_PART and after <= 1):
                longer.append(joined[start:end])
            at = joined.find(term, end)
        shorter = (term[:end] for end in range(len(term) - 1, _SHORTEST_RELATIVE - 1, -1))
        return [*longer, *islice((each for each in shorter if each in self._leading), 1)]


def _initialisms(titles: Iterable[Sequence[str]]) -> dict[str, tuple[str, ...]]:
    """Map initials to the commonest run of two or three nouns that has them."""
    spoken = [word for title in titles for word in (*title, "")]
    as_noun = {
        word: ""
        if word in grammar.STOP_WORDS or stem(word) in grammar.GENERIC_TERMS
        else stem(word)
        for word in set(spoken)
    }
    nouns = list(map(as_noun.__getitem__, spoken))
    runs: Counter[tuple[str, ...]] = Counter(pairwise(nouns))
    runs.update(zip(nouns, nouns[1:], nouns[2:], strict=False))
    by_use = sorted((count, run) for run, count in runs.items() if all(run))
    return {"".join(term[0] for term in run): run for _, run in by_use}
