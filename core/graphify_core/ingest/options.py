"""The options that every way of making a graph takes."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Protocol, TypedDict

from graphify_core.ingest.files import FilePath
from graphify_core.ingest.overlay import OverlaySource
from graphify_core.model.edge import Edge
from graphify_core.model.errors import ArgumentError, did_you_mean


class _LangChainEmbedding(Protocol):
    def embed_documents(self, texts: list[str], /) -> Any: ...
    def embed_query(self, text: str, /) -> Any: ...


class _LlamaIndexEmbedding(Protocol):
    def get_text_embedding_batch(self, texts: list[str], /) -> Any: ...
    def get_query_embedding(self, query: str, /) -> Any: ...


Embedding = (
    Literal["local"] | _LangChainEmbedding | _LlamaIndexEmbedding | Callable[[list[str]], Any]
)
Progress = Callable[[str], None]


class GraphOptions(TypedDict, total=False):
    """The options that every way of making a graph takes.

    Attributes:
        overlay: Your corrections to the catalog: the path of a YAML or JSON file, the same as a
            mapping, or a list of either. `vocabulary` and `weights` win over its own.
        edges: Manual edges, each an `Edge`, its fields as a dict, or `(first, then)`.
        vocabulary: Your own phrases and the catalog words that they stand for, as a mapping or
            the path of a two-column file.
        weights: A multiplier for the points of a signal, by its key in `score_breakdown`.
        embedding: Turns on the `embedding` signal: `"local"`, a LangChain or LlamaIndex embedding,
            or a function from a list of texts to their vectors. A collection does not store it.
        progress: Called with the name of each step of the build as it starts.
    """

    overlay: OverlaySource | None
    edges: Iterable[Edge | Mapping[str, str] | tuple[str, str]] | None
    vocabulary: Mapping[str, str] | FilePath | None
    weights: Mapping[str, float] | None
    embedding: Embedding | None
    progress: Progress | None


def check_options(options: GraphOptions) -> None:
    """Refuse a mistyped option, which would otherwise be ignored."""
    known = GraphOptions.__annotations__
    for key in options:
        if key not in known:
            raise ArgumentError(f"{key!r} is not an option of a graph.{did_you_mean(key, known)}")
    if (progress := options.get("progress")) is not None and not callable(progress):
        raise ArgumentError(f"progress must be a function, not {type(progress).__name__}.")
