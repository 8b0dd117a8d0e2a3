"""The other retrievers. Each builder returns a function from a request and k to tool names.

A peer is imported inside its builder, so that only those that are run need be installed.
"""

import asyncio
import json
import os
import re
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Searcher = Callable[[str, int], list[str]]

_MINILM = "Xenova/all-MiniLM-L6-v2"


def _split(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+", " ", name)


def bm25s_index(tools: Sequence[Json]) -> Any:
    """Index the split name, description and arguments, with English stop words and stems."""
    import bm25s

    def text(tool: Json) -> str:
        arguments = (
            f"{_split(name)} {schema.get('description', '') if isinstance(schema, dict) else ''}"
            for name, schema in tool["inputSchema"].get("properties", {}).items()
        )
        return " ".join(
            [_split(tool["name"]), tool["description"], *arguments, *tool.get("more_texts", ())]
        )

    index = bm25s.BM25()
    tokens = bm25s.tokenize([text(tool) for tool in tools], **_bm25s_options())
    index.index(tokens, show_progress=False)
    return index


def _bm25s_options() -> Json:
    import Stemmer

    return {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}


def bm25s(tools: Sequence[Json]) -> Searcher:
    """Search the index that `bm25s_index` builds."""
    import bm25s

    index, options = bm25s_index(tools), _bm25s_options()

    def search(query: str, k: int) -> list[str]:
        tokens = bm25s.tokenize([query], return_ids=False, **options)
        rows, scores = index.retrieve(tokens, k=min(k, len(tools)), show_progress=False)
        return [tools[row]["name"] for row, score in zip(rows[0], scores[0], strict=True) if score]

    return search


def bm25s_with_word_lists(tools: Sequence[Json]) -> Searcher:
    """Use bm25s on requests that are expanded with our English and Korean word lists."""
    from benchmarks.word_lists import expander

    search, expand = bm25s(tools), expander()
    return lambda query, k: search(expand(query), k)


def ratel(tools: Sequence[Json]) -> Searcher:
    """Use ratel-ai's `ToolRegistry`, which is BM25 by default."""
    from ratel_ai import Tool, ToolRegistry

    registry = ToolRegistry()

    async def register() -> None:
        await registry.register(
            Tool(
                t["name"], t["name"], t["description"], t["inputSchema"], t.get("outputSchema", {})
            )
            for t in tools
        )

    asyncio.run(register())
    return lambda query, k: [hit.tool_id for hit in registry.search(query, k)]


def langchain(tools: Sequence[Json]) -> Searcher:
    """Use LangChain's `BM25ToolRetriever`, which builds its index on the first request."""
    from langchain.agents.middleware import BM25ToolRetriever
    from langchain_core.tools import StructuredTool

    wrapped = [
        StructuredTool(
            name=tool["name"],
            description=tool["description"],
            args_schema={"properties": {}, **tool["inputSchema"]},
        )
        for tool in tools
    ]
    with warnings.catch_warnings(action="ignore"):  # it announces that it is in beta
        retriever: Any = BM25ToolRetriever()

    def search(query: str, k: int) -> list[str]:
        retriever.k = k
        return [hit.tool.name for hit in retriever.retrieve(query, wrapped, None)]

    return search


def _graph_tool_call(catalog: Sequence[Json] | Path) -> Any:
    from graph_tool_call import ToolGraph

    graph = ToolGraph()
    if isinstance(catalog, Path):
        size = catalog.stat().st_size
        graph.ingest_openapi(str(catalog), skip_deprecated=False, max_response_bytes=size)
        return graph
    graph.ingest_mcp_tools(list(catalog))
    for tool in catalog:
        for needed in tool.get("depends_on", ()):
            if needed in graph.tools:
                graph.add_relation(tool["name"], needed, "requires")
    return graph


def graph_tool_call_scores(catalog: Sequence[Json] | Path) -> Searcher:
    """Use graph-tool-call's `retrieve_with_scores`, without embeddings."""
    graph = _graph_tool_call(catalog)
    return lambda query, k: [row.tool.name for row in graph.retrieve_with_scores(query, top_k=k)]


def graph_tool_call_graphify(catalog: Sequence[Json] | Path) -> Searcher:
    """Use graph-tool-call's `retrieve_graphify`, without embeddings."""
    from graph_tool_call.graphify import retrieve_graphify

    graph = _graph_tool_call(catalog)
    return lambda query, k: [
        row["name"] for row in retrieve_graphify(graph, query, top_k=k)["results"]
    ]


def minilm(tools: Sequence[Json]) -> Searcher:
    """Rank by the cosine of all-MiniLM-L6-v2 vectors of the split name and the description.

    A tool may have `more_texts`. The model cuts a long text, so their vectors are averaged in.
    """
    import numpy as np

    def vector(tool: Json) -> Any:
        texts = (f"{_split(tool['name'])}\n{tool['description']}", *tool.get("more_texts", ()))
        total = np.sum([_embed(text) for text in texts], axis=0)
        return total / np.linalg.norm(total)

    vectors = np.stack([vector(tool) for tool in tools])

    def search(query: str, k: int) -> list[str]:
        order = np.argsort(-(vectors @ _embed(query)), kind="stable")
        return [tools[row]["name"] for row in order[:k]]

    return search


@cache
def _minilm_model() -> tuple[Any, Any]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    # The file cuts a text at 128 tokens, and would pad every text to as many.
    settings = json.loads(Path(hf_hub_download(_MINILM, "tokenizer.json")).read_bytes())
    tokenizer = Tokenizer.from_str(json.dumps({**settings, "padding": None})).compile()
    return tokenizer, InferenceSession(hf_hub_download(_MINILM, "onnx/model.onnx"))


def _embed(text: str) -> Any:
    import numpy as np

    tokenizer, session = _minilm_model()
    ids = np.array([tokenizer.encode(text).ids])
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
    pooled = session.run(None, inputs)[0][0].mean(axis=0)
    return pooled / np.linalg.norm(pooled)
