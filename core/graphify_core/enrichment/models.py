"""What a user may pass as the model, behind one function from a prompt to text."""

import inspect
from collections.abc import Callable
from typing import Any, Protocol

from graphify_core.ingest.sources.values import as_list, as_mapping
from graphify_core.model.errors import ArgumentError


class _LangChainModel(Protocol):
    def invoke(self, prompt: str, /) -> Any: ...


class _LlamaIndexModel(Protocol):
    def complete(self, prompt: str, /) -> Any: ...


Complete = Callable[[str], str]
LanguageModel = _LangChainModel | _LlamaIndexModel | Complete


def as_complete(model: Any) -> Complete:
    """Recognise a model by its methods, since the core imports no framework.

    Raises:
        ArgumentError: It is none of the accepted kinds.
    """
    call = getattr(model, "invoke", None) or getattr(model, "complete", model)
    if inspect.iscoroutinefunction(call):
        raise ArgumentError("model must be an ordinary function, not an async one.")
    if isinstance(model, type) or not callable(call):
        hint = " LangChain's init_chat_model makes one from a name." if type(model) is str else ""
        raise ArgumentError(
            "model must be an instance of a LangChain chat model or LlamaIndex LLM, or an ordinary "
            f"function from a prompt to text, not {type(model).__name__}.{hint}"
        )
    return lambda prompt: _text(call(prompt))


def _text(reply: Any) -> str:
    """Return the text of a string, a LangChain message or a LlamaIndex completion."""
    content = reply.content if hasattr(reply, "content") else getattr(reply, "text", reply)
    if not isinstance(content, str | list | None):
        raise TypeError(f"expected text, not {type(reply).__name__}")
    # Blocks of reasoning have no "text" key.
    parts = (as_mapping(block).get("text", block) for block in as_list(content))
    return "".join(part for part in parts if isinstance(part, str))
