"""What selection reads from LangChain's messages."""

from collections.abc import Iterable, Mapping
from typing import Any

from graphify_core.session.conversation import Turn
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from graphify_core.ingest.sources.values import as_mapping

# The key, in a reply's artifact, of the tools that the reply told the model about.
FOUND = "graphify_found"


def turns_of(messages: Iterable[BaseMessage]) -> list[Turn]:
    """Split a conversation at the user's messages."""
    turns = [Turn("", is_request=False)]
    for message in messages:
        if isinstance(message, HumanMessage) or getattr(message, "role", "") in ("user", "human"):
            is_summary = message.additional_kwargs.get("lc_source") == "summarization"
            turns.append(Turn(_text(message), message.id or "", is_request=not is_summary))
        elif isinstance(message, AIMessage):
            turns[-1].called += [call["name"] for call in message.tool_calls]
        elif isinstance(message, ToolMessage):
            turns[-1].found += as_mapping(message.artifact).get(FOUND, ())
            if message.status == "error" and message.name in turns[-1].called:
                turns[-1].called.remove(message.name)
    return turns if turns[0].called or turns[0].found else turns[1:] or turns


def _text(message: BaseMessage) -> str:
    """Join the text blocks. `message.text` would run their words together."""
    blocks = [message.content] if isinstance(message.content, str) else message.content
    texts = (
        block if isinstance(block, str) else str(block.get("text", ""))
        for block in blocks
        if isinstance(block, str) or block.get("type") in ("text", "input_text")
    )
    return "\n".join(texts)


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
