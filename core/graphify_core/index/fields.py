"""The terms of each part of a tool."""

from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import chain, filterfalse, islice, pairwise

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import stem, words
from graphify_core.analysis.vocabulary import Vocabulary
from graphify_core.ingest.semantics.response import properties
from graphify_core.ingest.semantics.wording import Wording, first_sentence, headline
from graphify_core.model.tool import Tool

# Past these lengths a text is caveats and examples, and one long tool would slow the build.
_LONGEST_DESCRIPTION = 2000
_LONGEST_FIELD_TEXT = 200
_MOST_FIELDS = 100
_MOST_CHOICES = 30
_NOT_NAMING = grammar.GENERIC_TERMS | {stem(w) for w in (*grammar.SHAPE_WORDS, "id", "api")}


class Field(IntEnum):
    """A part of a tool that is counted apart from the rest."""

    NAME = 0
    SUMMARY = 1
    DESCRIPTION = 2
    ARGUMENTS = 3
    ARGUMENT_TEXT = 4
    MODULE = 5
    PRODUCES = 6
    TITLE = 7
    HEADLINE = 8
    RESOURCE = 9
    HEAD = 10
    VERB = 11
    ENTITIES = 12
    PAIRS = 13


class _Chunks(dict[str, tuple[str, ...]]):
    """The terms of each stretch of text between spaces, worked out when it is first met."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.by_word: dict[str, tuple[str, ...]] = {}

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        found: list[str] = []
        for word in words(chunk):
            if word not in self.by_word:
                self.by_word[word] = self._vocabulary.terms(word)
            found += self.by_word[word]
        self[chunk] = tuple(found)
        return self[chunk]


class FieldReader:
    """Turns tools into rows of terms, remembering the short texts that catalogs repeat."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._chunks = _Chunks(vocabulary)
        self._short = lru_cache(1 << 16)(self._terms)

    @property
    def spellings(self) -> dict[str, tuple[str, ...]]:
        """Every word read so far, as it was written, with its terms."""
        return {word: terms for word, terms in self._chunks.by_word.items() if terms}

    def _terms(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self._chunks.__getitem__, text.split())))

    def read(self, tool: Tool, wording: Wording) -> Iterator[tuple[Field, list[str]]]:
        """Yield each field's terms; `TITLE` again for each alias, `HEADLINE` for each example."""
        terms, short, metadata = self._terms, self._short, tool.metadata
        name = terms(" ".join(wording.name))
        path = [term for step in wording.path for term in short(" ".join(step.words))]
        aliases = [terms(alias) for alias in metadata.aliases]
        examples = [terms(example) for example in metadata.examples]
        opening, line = first_sentence(tool.description), headline(tool)
        lead = terms(line)
        summary = lead if opening == line else lead + terms(opening)
        resource = short(tool.resource)

        yield Field.NAME, list(dict.fromkeys(chain(name, path, resource, *aliases)))
        yield Field.SUMMARY, list(dict.fromkeys(chain(summary, *examples)))
        yield Field.DESCRIPTION, terms(tool.description[len(opening) : _LONGEST_DESCRIPTION])
        yield Field.MODULE, short(" ".join((metadata.module or "", *tool.tags[1:])))
        yield from self._contract(tool)
        yield from ((Field.TITLE, _naming(title) or title) for title in (name, *aliases))
        yield from ((Field.HEADLINE, _naming(line)) for line in (lead, *examples))
        yield Field.RESOURCE, resource
        yield Field.HEAD, resource[-1:]
        # A verb may be translated, so it must not be noted as one of the catalog's spellings.
        verb = [stem(wording.verb)] if wording.verb else []
        yield Field.VERB, verb + short(" ".join(wording.headline[:1]))
        phrases = (name, lead, resource, *aliases, *examples)
        yield Field.PAIRS, list(map(" ".join, chain.from_iterable(map(pairwise, phrases))))

    def _contract(self, tool: Tool) -> Iterator[tuple[Field, list[str]]]:
        short, contract, chunk = self._short, tool.contract, self._chunks
        consumes = contract.consumes[:_MOST_FIELDS]
        names = [term for f in consumes for term in chunk[f.field_name] + chunk[f.entity]]
        texts: list[str] = []
        for schema in islice(properties(tool.parameters).values(), _MOST_FIELDS):
            if isinstance(text := schema.get("description"), str):
                texts += short(text[:_LONGEST_FIELD_TEXT])
            if isinstance(choices := schema.get("enum"), list):
                names += short(" ".join(map(str, choices[:_MOST_CHOICES])))
            if "properties" in schema:
                texts += short(" ".join(islice(properties(schema), _MOST_FIELDS)))
        yield Field.ARGUMENTS, list(dict.fromkeys(names))
        yield Field.ARGUMENT_TEXT, texts
        produced = [chunk[f.field_name] + chunk[f.entity] for f in contract.produces]
        yield Field.PRODUCES, list(dict.fromkeys(chain.from_iterable(produced)))
        yield Field.ENTITIES, [t for f in consumes if f.required for t in chunk[f.entity][-1:]]


def _naming(terms: list[str]) -> list[str]:
    """Leave out the words that action and shape already account for."""
    return list(filterfalse(_NOT_NAMING.__contains__, terms))
