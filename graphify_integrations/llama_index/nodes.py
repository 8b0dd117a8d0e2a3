"""A selection as LlamaIndex nodes, which is what postprocessors and instrumentation see."""

import asyncio
from collections.abc import Callable, Sequence

from llama_index.core import Settings
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from graphify_core.session.evidence import offered_rows
from graphify_core.session.selection import Selection


class ToolNodeRetriever(BaseRetriever):
    """Returns a node for each selected tool, with the evidence in its metadata."""

    def __init__(self, select: Callable[[str], Selection]) -> None:
        super().__init__(callback_manager=Settings.callback_manager)
        self._select = select

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return _nodes(self._select(query_bundle.query_str))

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return _nodes(await asyncio.to_thread(self._select, query_bundle.query_str))


def postprocessed(
    selection: Selection, postprocessors: Sequence[BaseNodePostprocessor]
) -> list[str]:
    """Pass a selection through LlamaIndex's retrieval, and return the safe names that remain."""
    bundle = QueryBundle(selection.text)
    nodes = ToolNodeRetriever(lambda _: selection).retrieve(bundle)
    for postprocessor in postprocessors if nodes else ():
        nodes = postprocessor.postprocess_nodes(nodes, query_bundle=bundle)
    return selection.snapshot.permitted((node.metadata["name"] for node in nodes), None)


def _nodes(selection: Selection) -> list[NodeWithScore]:
    return [
        NodeWithScore(
            node=TextNode(
                id_=evidence["name"],
                text=text,
                metadata=evidence,
                excluded_embed_metadata_keys=list(evidence),
                excluded_llm_metadata_keys=list(evidence),
            ),
            score=evidence["score"],
        )
        for text, evidence in offered_rows(selection)
    ]
