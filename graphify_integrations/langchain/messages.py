"""What the adapters read from LangChain's messages and tool outputs."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage, convert_to_messages


def as_messages(given: Sequence[Any]) -> Sequence[BaseMessage]:
    """Return messages as objects. Checking each type once is faster than converting each."""
    are_objects = all(issubclass(kind, BaseMessage) for kind in set(map(type, given)))
    return given if are_objects else convert_to_messages(given)


def fingerprint(message: Any) -> Hashable:
    """Return a cheap value that tells a message, in any of LangChain's forms, from others."""
    if not (own_id := getattr(message, "id", None)):
        return repr(getattr(message, "__dict__", message))
    content = message.content
    return own_id, content if isinstance(content, str) else len(content)


def succeeded(output: Any) -> bool:
    """Say whether a tool's output, which may be a LangGraph command, is free of errors."""
    if isinstance(output, list):
        return all(map(succeeded, output))
    if isinstance(update := getattr(output, "update", None), Mapping):
        return succeeded(update.get("messages"))
    return not (isinstance(output, ToolMessage) and output.status == "error")


def is_pause(error: BaseException) -> bool:
    """Say whether an exception is LangGraph's control flow, without importing LangGraph."""
    return any(kind.__name__ == "GraphBubbleUp" for kind in type(error).__mro__)
