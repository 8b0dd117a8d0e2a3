"""Tool retrieval for LangChain. It needs the `langchain` extra."""

from graphify_core.errors import needs_extra as _needs_extra

with _needs_extra("langchain"):
    from graphify_integrations.langchain.callback import ToolSelectorCallback
    from graphify_integrations.langchain.operations import openapi_tools
    from graphify_integrations.langchain.retriever import GraphifyRetriever

__all__ = ["GraphifyRetriever", "ToolSelectorCallback", "openapi_tools"]
