"""Building a pipeline from a collection."""

from dataclasses import replace

from graphify_core.index.embedding import Embedder, ToolVectors
from graphify_core.index.index import Index, build_index
from graphify_core.ingest.options import Progress
from graphify_core.model.collection import Collection, Settings
from graphify_core.model.promotion import Learned
from graphify_core.search.pipeline import Pipeline


def build_pipeline(
    collection: Collection,
    embedder: Embedder | None = None,
    progress: Progress | None = None,
    previous: Index | None = None,
) -> Pipeline:
    """Index a collection, analysing only the tools that `previous` does not hold."""
    if progress:
        progress(f"Indexing {len(collection.tools):,} tools")
    index = build_index(collection.tools, collection.settings, previous)
    return pipeline_over(index, collection.settings, embedder, progress)


def pipeline_over(
    index: Index, settings: Settings, embedder: Embedder | None, progress: Progress | None
) -> Pipeline:
    """Return the pipeline for an index, embedding its tools if there is an embedder."""
    if embedder is None or settings.weights.get("embedding") == 0:
        return Pipeline(index, settings)
    return Pipeline(index, settings, ToolVectors(embedder, index, progress))


def rebuilt(pipeline: Pipeline, collection: Collection) -> Pipeline:
    """Return the same pipeline over a changed collection, reusing all that still holds."""
    embedder = pipeline.vectors.embedder if pipeline.vectors else None
    new = build_pipeline(collection, embedder, previous=pipeline.index)
    return replace(new, custom_stages=pipeline.custom_stages) if pipeline.custom_stages else new


def with_promotions(pipeline: Pipeline, learned: Learned) -> Pipeline:
    """Return a pipeline with these promotions and no others. The index is shared."""
    learning = (learned,) if learned.promotions else ()
    return replace(pipeline, settings=pipeline.settings.model_copy(update={"learning": learning}))
