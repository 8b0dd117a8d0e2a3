"""With `loading="dispatch"`, the agent holds the real call and the provider sees the generic one.

The generic call's arguments are kept in the reply's `response_metadata`, so that it can be sent
back exactly as the model made it. The reply's content blocks are never changed.
"""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage

from graphify_core.session.messages import DISPATCH_NAME, ToolCall, unwrap_dispatch

_DISPATCHED_KEY = "graphify_dispatched"


def with_real_calls(reply: AIMessage, offered_name: Callable[[str], str | None]) -> AIMessage:
    """Replace each generic call by the call inside it. One that names no tool stays as it is."""
    calls, made = list(reply.tool_calls), {}
    for at, call in enumerate(reply.tool_calls):
        real = unwrap_dispatch(ToolCall(call["name"], call["args"]))
        if real.name != call["name"] and (name := offered_name(real.name)):
            calls[at] = {**call, "name": name, "args": dict(real.arguments)}
            made[call["id"] or str(at)] = call["args"]
    if not made:
        return reply
    metadata = {**reply.response_metadata, _DISPATCHED_KEY: json.dumps(made)}
    update: dict[str, Any] = {"tool_calls": calls, "response_metadata": metadata}
    if isinstance(reply, AIMessageChunk):  # a sum of chunks reads its calls from these
        texts = [{**call, "args": json.dumps(call["args"])} for call in calls]
        update["tool_call_chunks"] = [
            {"type": "tool_call_chunk", "index": None, **{k: c[k] for k in ("name", "args", "id")}}
            for c in (*texts, *reply.invalid_tool_calls)
        ]
    return reply.model_copy(update=update)


def with_generic_calls(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Undo `with_real_calls`. A result is renamed too, as Gemini matches it to its call by name."""
    restored = list(messages)
    made: Mapping[str, Any] = {}
    for at, message in enumerate(messages):
        if _DISPATCHED_KEY in message.response_metadata and isinstance(message, AIMessage):
            made = json.loads(message.response_metadata[_DISPATCHED_KEY])
            calls = list(message.tool_calls)
            for place, call in enumerate(calls):
                if (key := call["id"] or str(place)) in made:
                    calls[place] = {**call, "name": DISPATCH_NAME, "args": made[key]}
            restored[at] = message.model_copy(update={"tool_calls": calls})
        elif message.type != "tool":
            made = {}
        elif getattr(message, "tool_call_id", None) in made:
            restored[at] = message.model_copy(update={"name": DISPATCH_NAME})
    return restored


def generic_choice(tool_choice: Any, names: Collection[str]) -> Any:
    """Put the generic tool in the place of some tools, in a `tool_choice` of any form."""
    if isinstance(tool_choice, Mapping):
        return {
            key: value if key in ("type", "mode") else generic_choice(value, names)
            for key, value in tool_choice.items()
        }
    if isinstance(tool_choice, list | tuple):
        parts = [generic_choice(part, names) for part in tool_choice]
        return [part for at, part in enumerate(parts) if part not in parts[:at]]
    return DISPATCH_NAME if isinstance(tool_choice, str) and tool_choice in names else tool_choice
