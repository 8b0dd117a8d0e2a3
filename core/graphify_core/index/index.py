"""Everything that is fitted once for a catalog."""

from collections.abc import Iterator, Sequence
from typing import get_args

import numpy as np

from graphify_core.analysis import grammar
from graphify_core.analysis.request import ParsedQuery, parse_request
from graphify_core.analysis.tokenizer import is_plural
from graphify_core.analysis.vocabulary import Vocabulary
from graphify_core.index.expander import QueryExpander
from graphify_core.index.fields import Field, FieldReader
from graphify_core.index.postings import Ints, Postings
from graphify_core.ingest.semantics.contract import is_opaque
from graphify_core.ingest.semantics.resource import naming_words
from graphify_core.ingest.semantics.wording import Wording
from graphify_core.model.tool import Action, Shape, Tool

ACTIONS: tuple[Action, ...] = get_args(Action)
SHAPES: tuple[Shape, ...] = get_args(Shape)


class Index:
    """The tools in name order, with their terms and their facts as arrays.

    Attributes:
        tools: The tools; a tool's position is its row in every array.
        rows: The row of each tool's name.
        actions: Each tool's action, as a position in `ACTIONS`.
        shapes: Each tool's shape, as a position in `SHAPES`.
        many: Whether it reads or changes several things at once.
        ids_taken: The fewest ids that it requires in one argument: 0, 1, or 2 for a list.
        deprecated: Whether it is deprecated.
        modules: A number for its module.
        sibling_shapes: Whether any tool on the same kind of thing has each shape.
    """

    def __init__(
        self, tools: Sequence[Tool], wordings: Sequence[Wording], vocabulary: Vocabulary
    ) -> None:
        self.tools = tools
        self.vocabulary = vocabulary
        self.rows = {tool.name: row for row, tool in enumerate(tools)}
        reader = FieldReader(vocabulary)
        self.postings = Postings(_documents(reader, tools, wordings), len(tools))
        titles = [title for wording in wordings for title in (wording.name, wording.headline)]
        things = {word for tool in tools for word in tool.resource.split("_")[-1:] if word}
        self.lexicon = QueryExpander(self.postings.terms, reader.spellings, titles, things)
        self.actions = np.array([ACTIONS.index(tool.action) for tool in tools], dtype=np.intp)
        self.shapes = np.array([SHAPES.index(tool.shape) for tool in tools], dtype=np.intp)
        self.many = np.array(list(map(_is_many, tools, wordings)), dtype=np.intp)
        self.ids_taken = np.array(list(map(_ids_taken, tools)), dtype=float)
        self.deprecated = np.array([tool.deprecated for tool in tools], dtype=float)
        self.modules = _numbered([tool.metadata.module or tool.name for tool in tools])
        families = _numbered([tool.resource.rpartition("_")[2] or tool.name for tool in tools])
        offered = np.zeros((len(tools), len(SHAPES)), dtype=bool)
        offered[families, self.shapes] = True
        self.sibling_shapes = offered[families]
        self._spelled: dict[str, list[int]] = {}
        for row, tool in enumerate(tools):
            for key in {tool.name.casefold(), tool.safe_name.casefold()}:
                self._spelled.setdefault(key, []).append(row)

    def parse(self, text: str) -> ParsedQuery:
        """Read a request with this catalog's vocabulary and things."""
        return parse_request(text, self.vocabulary, self.lexicon.is_thing)

    def named(self, name: str) -> list[int]:
        """Return the rows of the tools with this name, ignoring case if none has it exactly."""
        rows = self._spelled.get(name.casefold(), [])
        exact = [row for row in rows if name in (self.tools[row].name, self.tools[row].safe_name)]
        return exact or rows


def _documents(
    reader: FieldReader, tools: Sequence[Tool], wordings: Sequence[Wording]
) -> Iterator[tuple[int, Field, list[str]]]:
    for row, (tool, wording) in enumerate(zip(tools, wordings, strict=True)):
        for field, terms in reader.read(tool, wording):
            yield row, field, terms


def _numbered(keys: Sequence[str]) -> Ints:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)


def _is_many(tool: Tool, wording: Wording) -> bool:
    if tool.shape != "mutation":
        return tool.shape in ("list", "count")
    if not grammar.BULK_WORDS.isdisjoint(wording.name):
        return True
    # A name made from a path is plural whatever it does, so there the summary decides.
    from_path = wording.name[:1] == (wording.method.lower(),)
    titles = [wording.headline[:4]] + [wording.name] * (not from_path)
    return any(is_plural(word) for title in titles for word in naming_words(title)[1:][-1:])


def _ids_taken(tool: Tool) -> int:
    fields = [f for f in tool.contract.consumes if f.required and is_opaque(f.field_name)]
    return min((2 if f.field_type == "array" else 1 for f in fields), default=0)
