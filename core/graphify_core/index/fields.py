"""From the forward index to the inverted one: what each term is to each tool."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import stem
from graphify_core.index import bm25f
from graphify_core.index.arrays import Flags, Floats, Ints, distinct, ranges, starts_of
from graphify_core.index.forward import ForwardIndex, Part
from graphify_core.index.postings import Channel, Postings


class Field(NamedTuple):
    """A field of BM25F: the parts that it joins, and whether a repeated term counts again."""

    parts: tuple[Part, ...]
    weight: float
    counts_repeats: bool = False


FIELDS = (
    Field((Part.NAME, Part.PATH, Part.RESOURCE, Part.ALIAS), 3.0),
    Field((Part.HEADLINE, Part.OPENING, Part.EXAMPLE, Part.KEYWORD), 2.0),
    Field((Part.DESCRIPTION,), 0.7, counts_repeats=True),
    Field((Part.ARGUMENTS,), 0.5),
    Field((Part.ARGUMENT_TEXT,), 0.25, counts_repeats=True),
    Field((Part.MODULE,), 0.7, counts_repeats=True),
    Field((Part.PRODUCES,), 0.15),
)
# The parts in which two adjacent terms are also indexed as one term, such as "pull request".
_PHRASES = (Part.NAME, Part.HEADLINE, Part.RESOURCE, Part.ALIAS, Part.EXAMPLE, Part.KEYWORD)
# `action_match` and `shape_match` already account for these, so they are no share of a name.
_NOT_NAMING = grammar.GENERIC_TERMS | set(map(stem, grammar.SHAPE_WORDS | grammar.NOT_DISTINCTIVE))


def build_postings(
    forward: ForwardIndex, terms_by_word: Sequence[Sequence[str]], tool_count: int
) -> Postings:
    """Invert a forward index. `terms_by_word` holds the terms of each of its words."""
    found = _Occurrences(forward, terms_by_word)
    pair_terms, pair_ids, pair_tools = found.pairs()
    terms = [*found.terms, *pair_terms]
    # A cell is one term of one tool. Cells are sorted by tool, and then by term.
    owners = np.concatenate([found.tool_ids, pair_tools]).astype(np.int64)
    keys, cells = np.unique(
        owners * len(terms) + np.concatenate([found.term_ids, pair_ids]), return_inverse=True
    )
    cell_tools, cell_terms = np.divmod(keys, max(len(terms), 1))
    cells, pair_cells = np.split(cells, [len(found.term_ids)])
    tool_starts = np.searchsorted(cell_tools, np.arange(tool_count + 1))
    idf = bm25f.fit_idf(cell_terms, tool_starts, len(terms))
    frequency = _frequency(found, cells, cell_tools)

    values = np.zeros((len(keys), len(Channel)), dtype=np.float32)
    values[:, Channel.TEXT] = idf[cell_terms] * bm25f.saturate(frequency)
    values[:, Channel.PRESENT] = frequency > 0
    values[pair_cells, Channel.PAIR] = 1
    _fill_channels(values, found, cells, idf[cell_terms])
    return Postings(terms, tool_starts, cell_terms.astype(np.int32), values)


class _Occurrences:
    """Every occurrence of a term in a text, as parallel arrays in the order of the text."""

    def __init__(self, forward: ForwardIndex, terms_by_word: Sequence[Sequence[str]]) -> None:
        token_texts = np.arange(len(forward.lengths), dtype=np.int32).repeat(forward.lengths)
        is_verb = forward.parts[token_texts] == Part.VERB
        # A verb is indexed by its stem even if it is a stop word, so it gets an entry of its own.
        verbs, verb_numbers = np.unique(forward.tokens[is_verb], return_inverse=True)
        entries = [*terms_by_word, *((stem(forward.words[each]),) for each in verbs.tolist())]
        tokens = forward.tokens.copy()
        tokens[is_verb] = len(terms_by_word) + verb_numbers

        counts = np.fromiter(map(len, entries), np.int32, len(entries))
        used = np.flatnonzero(np.bincount(tokens)).tolist()
        self.terms = sorted({term for entry in used for term in entries[entry]})
        ids = {term: term_id for term_id, term in enumerate(self.terms)}
        flat = np.array([ids.get(term, -1) for term in chain.from_iterable(entries)], np.int32)
        self.term_ids = flat[ranges(starts_of(counts)[tokens], counts[tokens])]
        self.texts = token_texts.repeat(counts[tokens])
        self.parts, self.tool_ids = forward.parts[self.texts], forward.tool_ids[self.texts]
        self.is_last = np.diff(self.texts, append=-1) != 0
        self.in_first_word = (np.diff(token_texts, prepend=-1) != 0).repeat(counts[tokens])
        self.is_naming = np.array([t not in _NOT_NAMING for t in self.terms], bool)[self.term_ids]

    def within(self, *parts: Part) -> Flags:
        """Flag the occurrences in some parts."""
        flags: Flags = np.logical_or.reduce([self.parts == int(part) for part in parts])
        return flags

    def pairs(self) -> tuple[list[str], Ints, Ints]:
        """Return the distinct pairs of adjacent terms, and each occurrence's term id and tool."""
        firsts, size = np.flatnonzero(self.within(*_PHRASES) & ~self.is_last), len(self.terms)
        codes = self.term_ids[firsts].astype(np.int64) * size + self.term_ids[firsts + 1]
        unique, numbers = np.unique(codes, return_inverse=True)
        left, right = (half.tolist() for half in np.divmod(unique, max(size, 1)))
        spelled = [f"{self.terms[a]} {self.terms[b]}" for a, b in zip(left, right, strict=True)]
        return spelled, size + numbers, self.tool_ids[firsts]


def _frequency(found: _Occurrences, cells: Ints, cell_tools: Ints) -> Floats:
    """Return each cell's term frequency, summed over the fields."""
    frequency = np.zeros(len(cell_tools))
    for field in FIELDS:
        held, counts = np.unique(cells[found.within(*field.parts)], return_counts=True)
        if len(held):
            counts = counts if field.counts_repeats else np.ones_like(counts)
            lengths = np.bincount(cell_tools[held], counts).astype(float)
            mean = float(lengths[lengths > 0].mean())
            own = lengths[cell_tools[held]]
            frequency[held] += bm25f.field_frequency(counts, own, mean, field.weight)
    return frequency


def _fill_channels(values: Floats, found: _Occurrences, cells: Ints, idf: Floats) -> None:
    """Fill in the channels that say which part of a tool holds a term."""
    within, naming = found.within, found.is_naming
    for channel, where in (
        (Channel.HEAD, within(Part.RESOURCE) & found.is_last),
        (Channel.ENTITY, within(Part.REQUIRED_ENTITY) & found.is_last),
        (Channel.VERB, within(Part.VERB) | (within(Part.HEADLINE) & found.in_first_word)),
    ):
        values[cells[where], channel] = 1
    for channel, part in ((Channel.CONSUMES, Part.ARGUMENTS), (Channel.PRODUCES, Part.PRODUCES)):
        held = cells[within(part)]
        values[held, channel] = idf[held]
    # A name such as `list_all` has only generic words, and then they do name it.
    all_generic = np.bincount(found.texts, naming)[found.texts] == 0
    for channel, where in (
        (Channel.NAME, within(Part.NAME, Part.ALIAS) & (naming | all_generic)),
        (Channel.HEADLINE, within(Part.HEADLINE, Part.EXAMPLE) & naming),
        (Channel.RESOURCE, within(Part.RESOURCE)),
        (Channel.MODULE, within(Part.MODULE)),
    ):
        keys = distinct(found.texts[where].astype(np.int64) * len(idf) + cells[where])
        texts, held = np.divmod(keys, max(len(idf), 1))
        weight = np.sqrt(idf[held])
        share = weight / np.bincount(texts, weight)[texts]
        np.maximum.at(values[:, channel], held, share.astype(np.float32))
