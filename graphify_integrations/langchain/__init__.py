"""Tool retrieval for LangChain. It needs the `langchain` extra."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from graphify_core.model.errors import needs_extra as _needs_extra

with _needs_extra("langchain"):
    from graphify_integrations.langchain.callback import ToolSelectorCallback
    from graphify_integrations.langchain.mcp_servers import mcp_tools
    from graphify_integrations.langchain.operations import openapi_tools
    from graphify_integrations.langchain.retriever import GraphifyRetriever
    from graphify_integrations.langchain.runnable import ToolSelectorRunnable

__all__ = [
    "GraphifyRetriever",
    "ToolSearchRetriever",
    "ToolSelectorCallback",
    "ToolSelectorMiddleware",
    "ToolSelectorRunnable",
    "mcp_tools",
    "openapi_tools",
]

if TYPE_CHECKING:
    from graphify_integrations.langchain.middleware import ToolSelectorMiddleware
    from graphify_integrations.langchain.tool_search import ToolSearchRetriever
else:
    # These two need the langchain package; the others work with langchain-core alone.
    _ON_DEMAND = {"ToolSearchRetriever": "tool_search", "ToolSelectorMiddleware": "middleware"}

    def __getattr__(name: str) -> object:
        if name not in _ON_DEMAND:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        with _needs_extra("langchain"):
            return getattr(_import_module(f"{__name__}.{_ON_DEMAND[name]}"), name)
