"""`ToolSearchRetriever`: the ranker behind LangChain's own `ToolSearchMiddleware`."""

from collections.abc import Sequence
from typing import Any, Unpack

from langchain.agents.middleware.tool_search import SearchHit
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool

from graphify_core.agents.policy import Policy, checked_policy
from graphify_core.agents.selection import choose
from graphify_core.agents.toolbox import GraphSource, Metadata, Toolbox
from graphify_core.building import GraphOptions
from graphify_core.ranking.options import positive
from graphify_integrations.langchain.runs import publish
from graphify_integrations.langchain.tools import LANGCHAIN


class ToolSearchRetriever:
    """Ranks the tools that `ToolSearchMiddleware` passes with each search.

    A catalog is indexed when it is first seen. In an async run, LangChain searches in a thread.

    Args:
        k: The most tools that a search finds.
        graph: A graph to use, or a function that returns the current one. A tool that it does not
            hold is never found.
        allow: The names of the tools that may be found, or a predicate on a `Tool` and, if it
            takes one, the runtime context. It does not stop a tool from being run.
        metadata: What you state about a tool, by its name.
        **options: See `GraphOptions`.

    Raises:
        ArgumentError: An argument has the wrong type or is out of range.

    Example:
        >>> ToolSearchMiddleware(retriever=ToolSearchRetriever(), searchable_tools=tools)
    """

    def __init__(
        self,
        *,
        k: int = 5,
        graph: GraphSource | None = None,
        allow: Policy | None = None,
        metadata: Metadata | None = None,
        **options: Unpack[GraphOptions],
    ) -> None:
        self._k = positive("k", k)
        self._policy = checked_policy(allow)
        self._toolbox = Toolbox(LANGCHAIN, None, graph, metadata, options)

    def retrieve(
        self, query: str, tools: Sequence[BaseTool], runtime: Any = None
    ) -> list[SearchHit]:
        """Return the tools that fit the model's query, best first, and trace the evidence."""
        snapshot = self._toolbox.snapshot(tools)
        allow = self._policy(getattr(runtime, "context", None))
        selection = choose(snapshot, query, self._k, allow=allow, trigger="search")
        publish(selection, ensure_config())
        rows = selection.ranking.rows
        return [SearchHit(snapshot.entry(row.tool.name).given, row.score) for row in rows]
