"""The forward index: the words of every text of every tool.

Splitting text into words is the slow part of a build. The inverted index is made from this with
array operations alone, so changing a few tools only reads those tools again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice

import numpy as np

from graphify_core.analysis.tokenizer import words
from graphify_core.index.arrays import Flags, Ints, ranges, starts_of
from graphify_core.ingest.semantics.response import properties
from graphify_core.ingest.semantics.wording import Wording, first_sentence, headline
from graphify_core.model.facts import Facts
from graphify_core.model.tool import Tool

# Past these lengths a text is mostly caveats and examples, and one long tool would slow the build.
_LONGEST_DESCRIPTION = 2000
_LONGEST_FIELD_TEXT = 200
_MOST_FIELDS = 100
_MOST_CHOICES = 30
_WORD_ID = np.dtype("<i4")


class Part(IntEnum):
    """The part of a tool that a text comes from."""

    NAME = 0
    PATH = 1
    RESOURCE = 2
    HEADLINE = 3  # the summary, or else the description's first sentence
    OPENING = 4  # the description's first sentence, when there is a summary too
    DESCRIPTION = 5  # the rest of the description
    MODULE = 6
    ARGUMENTS = 7  # their names and allowed values
    ARGUMENT_TEXT = 8  # their descriptions, and the names of nested fields
    PRODUCES = 9
    VERB = 10
    # A tool has exactly one text of each part above, and any number of those below.
    REQUIRED_ENTITY = 11
    ALIAS = 12
    EXAMPLE = 13  # the user's own
    KEYWORD = 14  # the user's own
    GENERATED = 15  # a keyword or an example that a model wrote


_FIXED_PARTS = bytes(range(Part.VERB + 1))


@dataclass(frozen=True, slots=True)
class ForwardIndex:
    """Texts as runs of word ids, ordered by tool.

    Attributes:
        words: The word that each id stands for.
        tokens: The word ids of all the texts, one text after another.
        lengths: How many tokens each text has.
        parts: The `Part` of each text.
        tool_ids: The tool that each text belongs to.
    """

    words: list[str]
    tokens: Ints
    lengths: Ints
    parts: Ints
    tool_ids: Ints

    def only(self, kept: Flags) -> "ForwardIndex":
        """Return an index of some of the texts, with only their words."""
        if kept.all():
            return self
        used, tokens = np.unique(self.tokens[kept.repeat(self.lengths)], return_inverse=True)
        spelled = [self.words[word_id] for word_id in used.tolist()]
        rest = (self.lengths[kept], self.parts[kept], self.tool_ids[kept])
        return ForwardIndex(spelled, tokens.astype(np.int32), *rest)


class ForwardIndexWriter:
    """Builds a forward index from new tools, and from tools that an earlier one holds."""

    def __init__(self, previous: ForwardIndex | None = None) -> None:
        self._previous = previous
        self._word_ids = _WordIds(previous.words if previous else ())
        self._texts: list[bytes] = []
        self._parts = bytearray()
        self._tool_ids: list[int] = []
        self._kept: dict[int, int] = {}

    def keep(self, tool_id: int, previous_id: int) -> None:
        """Carry a tool over from the earlier index."""
        self._kept[previous_id] = tool_id

    def add(self, tool_id: int, tool: Tool, wording: Wording, facts: Facts) -> None:
        """Read a tool's texts."""
        texts = _fixed_texts(tool, wording, facts)
        self._parts += _FIXED_PARTS
        entities = [f.entity for f in facts.consumes[:_MOST_FIELDS] if f.required and f.entity]
        metadata, generated = tool.metadata, tool.metadata.generated
        for part, more in (
            (Part.REQUIRED_ENTITY, entities),
            (Part.ALIAS, metadata.aliases),
            (Part.EXAMPLE, [text for text in metadata.examples if text not in generated]),
            (Part.KEYWORD, [text for text in metadata.keywords if text not in generated]),
            (Part.GENERATED, generated),
        ):
            if more:
                texts += more
                self._parts.extend([part] * len(more))
        ids_of = self._word_ids.__getitem__
        self._texts += [b"".join(map(ids_of, text.split())) if text else b"" for text in texts]
        self._tool_ids += [tool_id] * len(texts)

    def finish(self) -> ForwardIndex:
        """Return the index. It is the same whichever tools were kept and whichever were read."""
        tokens = np.frombuffer(b"".join(self._texts), _WORD_ID)
        lengths = np.fromiter(map(len, self._texts), np.int32) // _WORD_ID.itemsize
        parts, tool_ids = np.frombuffer(self._parts, np.int8), np.array(self._tool_ids, np.int32)
        if old := self._previous:
            new_ids = np.full(old.tool_ids.max(initial=0) + 1, -1, np.int32)
            new_ids[list(self._kept)] = list(self._kept.values())
            tokens = np.concatenate([old.tokens, tokens])
            lengths = np.concatenate([old.lengths, lengths])
            parts = np.concatenate([old.parts, parts])
            tool_ids = np.concatenate([new_ids[old.tool_ids], tool_ids])
        texts = np.flatnonzero((tool_ids >= 0) & (lengths > 0))
        texts = texts[np.argsort(tool_ids[texts], kind="stable")]
        tokens = tokens[ranges(starts_of(lengths)[texts], lengths[texts])]
        spelled = list(self._word_ids.by_word)
        used = sorted(np.flatnonzero(np.bincount(tokens)).tolist(), key=spelled.__getitem__)
        renumbered = np.zeros(len(spelled), np.int32)
        renumbered[used] = np.arange(len(used))
        vocabulary = [spelled[word_id] for word_id in used]
        return ForwardIndex(
            vocabulary, renumbered[tokens], lengths[texts], parts[texts], tool_ids[texts]
        )


class _WordIds(dict[str, bytes]):
    """Maps a run of text without spaces to the packed ids of its words, tokenizing it only once."""

    def __init__(self, known: Sequence[str]) -> None:
        self.by_word = {word: word_id for word_id, word in enumerate(known)}

    def __missing__(self, run: str) -> bytes:
        by_word, packed = self.by_word, b""
        for word in words(run):
            packed += by_word.setdefault(word, len(by_word)).to_bytes(_WORD_ID.itemsize, "little")
        self[run] = packed
        return packed


def _fixed_texts(tool: Tool, wording: Wording, facts: Facts) -> list[str]:
    """Return the texts that every tool has, in the order of `Part`."""
    opening, line = first_sentence(tool.description), headline(tool)
    arguments = [f"{f.field_name} {f.entity}" for f in facts.consumes[:_MOST_FIELDS]]
    argument_texts = []
    for schema in islice(properties(tool.parameters).values(), _MOST_FIELDS):
        if isinstance(text := schema.get("description"), str):
            argument_texts.append(text[:_LONGEST_FIELD_TEXT])
        if isinstance(choices := schema.get("enum"), list):
            arguments += map(str, choices[:_MOST_CHOICES])
        if "properties" in schema:
            argument_texts += islice(properties(schema), _MOST_FIELDS)
    return [
        " ".join(wording.name),
        " ".join([word for step in wording.path for word in step.words]),
        facts.resource,
        line,
        "" if opening == line else opening,
        tool.description[len(opening) : _LONGEST_DESCRIPTION],
        " ".join((facts.module, *tool.tags[1:])),
        " ".join(arguments),
        " ".join(argument_texts),
        " ".join([f"{f.field_name} {f.entity}" for f in facts.produces]),
        wording.verb,
    ]
