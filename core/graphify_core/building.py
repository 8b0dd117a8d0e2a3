"""From sources and options to a collection, and from a collection to a fitted ranker."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypedDict

from pydantic import ValidationError

from graphify_core.analysis.vocabulary import load_vocabulary
from graphify_core.index.collection import Collection, is_collection, read_collection
from graphify_core.index.edges import build_network
from graphify_core.index.embedding import Embedding, embedding_booster
from graphify_core.index.index import Index
from graphify_core.ingest.overlay import OverlaySource, apply_overlay, read_overlays
from graphify_core.ingest.semantics import derive
from graphify_core.ingest.semantics.wording import read_wording
from graphify_core.ingest.sources import Document, catalog_from_document, merge_catalogs
from graphify_core.ingest.vocabulary_file import read_vocabulary
from graphify_core.model.catalog import Catalog
from graphify_core.model.edge import Edge
from graphify_core.model.errors import ArgumentError, did_you_mean, first_problem
from graphify_core.search.learning.apply import with_promotions
from graphify_core.search.ranker import Ranker
from graphify_core.search.signals.weights import WEIGHTS

Source = str | os.PathLike[str]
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
        progress: Called with the name of each stage of the build as it starts.
    """

    overlay: OverlaySource | None
    edges: Iterable[Edge | Mapping[str, str] | tuple[str, str]] | None
    vocabulary: Mapping[str, str] | Source | None
    weights: Mapping[str, float] | None
    embedding: Embedding | None
    progress: Progress | None


def check_options(options: GraphOptions) -> None:
    """Refuse a mistyped option, which would otherwise be ignored."""
    known = GraphOptions.__annotations__
    for key in options.keys() - known:
        raise ArgumentError(f"{key!r} is not an option of a graph.{did_you_mean(key, known)}")
    if (progress := options.get("progress")) is not None and not callable(progress):
        raise ArgumentError(f"progress must be a function, not {type(progress).__name__}.")


def merge_documents(documents: Sequence[Document]) -> tuple[Catalog, Collection]:
    """Join catalogs and saved collections; return their tools, and the settings that were saved."""
    catalogs = []
    saved = Collection()
    for document in documents:
        if is_collection(document):
            found = read_collection(document)
            catalogs.append((document.location, Catalog(found.tools, found.edges)))
            settings = {"vocabulary": saved.vocabulary | found.vocabulary}
            saved = saved.model_copy(update={"hidden": (*saved.hidden, *found.hidden)})
            saved = saved.model_copy(update={"learning": (*saved.learning, *found.learning)})
            saved = saved.model_copy(update={**settings, "weights": saved.weights | found.weights})
        else:
            catalogs.append((document.location, catalog_from_document(document)))
    return merge_catalogs(catalogs), saved


def collect(catalog: Catalog, saved: Collection, options: GraphOptions) -> Collection:
    """Lay the options over a catalog and any saved settings.

    Raises:
        ArgumentError: An option is malformed, or names an unknown tool or signal.
        SourceError: An overlay's file does.
    """
    vocabulary = options.get("vocabulary") or {}
    if isinstance(vocabulary, str | os.PathLike):
        vocabulary = read_vocabulary(vocabulary)
    try:
        collection = Collection(
            tools=tuple(sorted(catalog.tools, key=lambda tool: tool.name)),
            edges=(*catalog.edges, *map(as_edge, options.get("edges") or ())),
            vocabulary=saved.vocabulary,
            weights=saved.weights,
            hidden=tuple(sorted(set(saved.hidden))),
            learning=saved.learning,
        ).without(set(saved.hidden))
        own = Collection(vocabulary={**vocabulary}, weights={**(options.get("weights") or {})})
    except ValidationError as error:
        raise ArgumentError(f"Cannot build the graph: {first_problem(error)}") from None
    except TypeError:
        raise ArgumentError("vocabulary and weights must be mappings, and edges a list.") from None
    for overlay in read_overlays(options.get("overlay")):
        collection = apply_overlay(collection, overlay)
    return collection.model_copy(
        update={
            "vocabulary": collection.vocabulary | own.vocabulary,
            "weights": collection.weights | own.weights,
        }
    )


def as_edge(given: Any) -> Edge:
    """Return a manual edge from any of the forms that `edges` takes."""
    if isinstance(given, tuple | list) and len(given) == 2:
        given = {"source": given[0], "target": given[1]}
    edge = Edge.model_validate(given)
    reason = f"stated by the user: {edge.source} comes before {edge.target}"
    return edge if edge.evidence else edge.model_copy(update={"evidence": reason})


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the cycle collector, whose scans of a growing catalog find nothing and cost a third."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def fit(
    collection: Collection, progress: Progress | None = None, embedding: Embedding | None = None
) -> tuple[Collection, Ranker]:
    """Derive what is unstated, and fit the index and the edges."""
    report = progress or (lambda _: None)
    with collector_paused():
        report(f"Describing {len(collection.tools):,} tools")
        wordings = [read_wording(tool) for tool in collection.tools]
        tools = tuple(map(derive, collection.tools, wordings))
        report("Indexing")
        index = Index(tools, wordings, load_vocabulary(collection.vocabulary))
        report("Linking producers to consumers")
        stated = sorted(set(collection.edges), key=lambda edge: tuple(edge.model_dump().values()))
        network = build_network({tool.name: tool for tool in tools}, stated)
    boosters = {}
    if embedding is not None and collection.weights.get("embedding") != 0:
        boosters["embedding"] = embedding_booster(embedding, tools, report)
    ranker = Ranker(index, network, collection.weights, boosters, WEIGHTS)
    ranker = with_promotions(ranker, collection.learning)
    return collection.model_copy(update={"tools": tools, "edges": tuple(stated)}), ranker
