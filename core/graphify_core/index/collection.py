"""The saved form of a graph: versioned JSON, written atomically."""

import json
import os
from collections.abc import Set
from typing import Annotated, Any

from pydantic import Field, ValidationError, model_validator

from graphify_core.ingest.files import write_atomically
from graphify_core.ingest.sources.document import COLLECTION_FORMAT, Document
from graphify_core.model.base import Model
from graphify_core.model.edge import Edge
from graphify_core.model.errors import CollectionError, did_you_mean, first_problem
from graphify_core.model.promotion import Learned
from graphify_core.model.tool import Tool
from graphify_core.search.sheet import KEYS

VERSION = 1

_SCALABLE = tuple(key for key in KEYS if key != "exact_name")


class Collection(Model):
    """Everything that decides a graph's ranking. The index is fitted again from it.

    Attributes:
        tools: The tools, in name order, with their derived metadata.
        edges: The edges that a source or the user stated.
        vocabulary: The user's own phrases, and the catalog words that they stand for.
        weights: A multiplier for the points of each signal named.
        hidden: Every name of the tools that an overlay took out.
        learning: The promoted suggestions, even of tools that have gone, by store.
    """

    tools: tuple[Tool, ...] = ()
    edges: tuple[Edge, ...] = ()
    vocabulary: dict[str, str] = Field(default_factory=dict)
    weights: dict[str, Annotated[float, Field(ge=0, le=100)]] = Field(default_factory=dict)
    hidden: tuple[str, ...] = ()
    learning: tuple[Learned, ...] = ()

    def without(self, names: Set[str]) -> "Collection":
        """Return the collection without some tools and their edges."""
        tools = tuple(tool for tool in self.tools if tool.name not in names)
        edges = tuple(edge for edge in self.edges if names.isdisjoint((edge.source, edge.target)))
        return self.model_copy(update={"tools": tools, "edges": edges})

    @model_validator(mode="after")
    def _check_names(self) -> "Collection":
        names = {tool.name for tool in self.tools}
        if len(names) < len(self.tools):
            raise ValueError("two tools have the same name")
        for name in (end for edge in self.edges for end in (edge.source, edge.target)):
            if name not in names:
                raise ValueError(
                    f"an edge names {name!r}, which is no tool.{did_you_mean(name, names)}"
                )
        for key in self.weights:
            if key not in _SCALABLE:
                hint = did_you_mean(key, _SCALABLE) or f" Choose from {', '.join(_SCALABLE)}."
                raise ValueError(f"weights names {key!r}, which is no signal with a weight.{hint}")
        return self


def is_collection(document: Document) -> bool:
    """Say whether a document is one of our collections."""
    return isinstance(document.data, dict) and document.data.get("format") == COLLECTION_FORMAT


def read_collection(document: Document) -> Collection:
    """Check a collection's version and contents.

    Raises:
        CollectionError: It is damaged, or comes from a newer release.
    """
    data: dict[str, Any] = dict(document.data)
    del data["format"]
    version = data.pop("format_version", None)
    if isinstance(version, int) and version > VERSION:
        raise CollectionError(
            f"{document.location} is a version {version} collection, and this release reads up to "
            f"version {VERSION}. Upgrade graphify-integrations, or build the collection again."
        )
    problem = "it has no valid format_version" if version != VERSION else "it has no tools key"
    if version == VERSION and "tools" in data:
        try:
            return Collection.model_validate(data)
        except ValidationError as error:
            problem = first_problem(error)
    raise CollectionError(
        f"{document.location} is a damaged collection ({problem}). Build it again from its source."
    )


def write_collection(collection: Collection, path: str | os.PathLike[str]) -> None:
    """Write a collection, so that a crash leaves either the old file or the new one.

    Raises:
        CollectionError: The file cannot be written.
    """
    body = collection.model_dump(mode="json", exclude_defaults=True, fallback=str)
    text = json.dumps(
        {"format": COLLECTION_FORMAT, "format_version": VERSION, "tools": [], **body},
        separators=(",", ":"),
    )
    write_atomically(path, text, CollectionError, private=bool(collection.learning))  # holds a key
