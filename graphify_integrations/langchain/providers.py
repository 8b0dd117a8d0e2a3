"""How a tool reaches a model when the request's tool list must not change."""

import json
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableBinding, RunnableConfig, RunnableWithFallbacks
from langchain_core.runnables.configurable import DynamicRunnable

from graphify_core.model.errors import ArgumentError
from graphify_core.session.meta_tools import announcement_of
from graphify_core.session.options import Loading

_ANTHROPIC_EXTRAS = ("allowed_callers", "eager_input_streaming", "input_examples")
_MESSAGES_KEPT = 2048

Names = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Channel:
    """One way to deliver tools in the messages, and what it can express.

    Attributes:
        loading: The mode that uses it.
        deliver: Adds definitions, and names to withdraw or to call next, to some messages.
        takes: Says whether the provider accepts a definition.
        can_redefine: Whether a tool that the model has can be given another definition.
        can_remove: Whether such a tool can be withdrawn.
        needs_user_turn: Whether a delivery must follow a user's message or a tool's result.
    """

    loading: Loading
    deliver: Callable[[list[BaseMessage], Names, Names, Names], None]
    takes: Callable[[str], bool] = bool
    can_redefine: bool = False
    can_remove: bool = False
    needs_user_turn: bool = False


def _to_anthropic(messages: list[BaseMessage], added: Names, removed: Names, _: Names) -> None:
    messages.append(_anthropic_message(added, removed))


@lru_cache(_MESSAGES_KEPT)
def _anthropic_message(added: Names, removed: Names) -> SystemMessage:
    references = [{"type": "tool_reference", "name": name} for name in removed]
    tools = [{"type": "tool_definition", "definition": _anthropic_tool(text)} for text in added]
    return SystemMessage(
        [
            *({"type": "tool_removal", "tool": each} for each in references),
            *({"type": "tool_addition", "tool": each} for each in tools),
        ]
    )


def _anthropic_tool(text: str) -> dict[str, Any]:
    definition = json.loads(text)
    extras = definition.get("extras", {})
    return extras.get("provider_tool_definition") or {
        **{key: definition[key] for key in ("name", "description", "strict") if key in definition},
        "input_schema": definition.get("parameters") or {"type": "object", "properties": {}},
        **{key: extras[key] for key in _ANTHROPIC_EXTRAS if key in extras},
    }


@lru_cache(_MESSAGES_KEPT)
def _anthropic_takes(text: str) -> bool:
    """Leave out a tool that would fail the whole request, as `ChatAnthropic.bind_tools` does."""
    tool = _anthropic_tool(text)
    if refused := sorted(tool.get("input_schema", {}).keys() & {"allOf", "anyOf", "oneOf"}):
        warnings.warn(
            f"{tool['name']!r} is not offered, because Anthropic refuses a schema that has "
            f"{refused[0]} at its top level.",
            stacklevel=1,
        )
    return not refused


def _to_openai(messages: list[BaseMessage], added: Names, *_: Names) -> None:
    messages.append(_openai_message(added))


@lru_cache(_MESSAGES_KEPT)
def _openai_message(added: Names) -> SystemMessage:
    tools = [json.loads(text) for text in added]
    for tool in tools:
        extras = tool.pop("extras", {})
        tool.update({key: extras[key] for key in extras.keys() & {"async"}})
        if tool.setdefault("type", "function") == "function":
            tool.setdefault("strict", False)  # or else the API makes every parameter required
    return SystemMessage([{"type": "additional_tools", "role": "developer", "tools": tools}])


def _as_text(messages: list[BaseMessage], added: Names, _: Names, forced: Names) -> None:
    """Write at the end of the last message, since some models refuse a user's message there."""
    text = announcement_of(added, forced)
    if not messages or messages[-1].type not in ("human", "tool"):
        messages.append(HumanMessage(text))
        return
    before = messages[-1].content
    block = {"type": "text", "text": text}
    content = f"{before}\n\n{text}" if isinstance(before, str) else [*before, block]
    messages[-1] = messages[-1].model_copy(update={"content": content})


ANTHROPIC = Channel(
    "append",
    _to_anthropic,
    _anthropic_takes,
    can_redefine=True,
    can_remove=True,
    needs_user_turn=True,
)
OPENAI = Channel("append", _to_openai)
DISPATCH = Channel("dispatch", _as_text, can_redefine=True)
_BY_PACKAGE = {"langchain_anthropic": ANTHROPIC, "langchain_openai": OPENAI}


def channel_for(models: Sequence[Any], loading: str) -> Channel | None:
    """Return how to deliver tools to a model and its fallbacks; `None` if they are to be bound.

    Raises:
        ArgumentError: `loading` is `"append"`, and the model cannot take tools in that way.
    """
    if loading in ("bind", "dispatch"):
        return DISPATCH if loading == "dispatch" else None
    channels = [_own_channel(model) for model in models]
    channel = channels[0] if all(each is channels[0] for each in channels) else None
    if channel is None and loading == "append":
        raise ArgumentError(
            f"{' with '.join(type(model).__name__ for model in models)} cannot take tools in a "
            "message. loading='append' needs ChatAnthropic, or ChatOpenAI on the Responses API, "
            "with mid_conversation_tools in its profile, and no fallback of another kind. "
            "Use loading='dispatch' to keep the tool list fixed on any model."
        )
    return channel


def chat_models(model: Any, config: RunnableConfig | None = None) -> list[Any]:
    """Return the chat models that may answer a call, from under their wrappers."""
    if hasattr(type(model), "_generate"):
        return [model]
    if isinstance(model, RunnableBinding):
        return chat_models(model.bound, config)
    if isinstance(model, RunnableWithFallbacks):
        return [inner for each in model.runnables for inner in chat_models(each, config)]
    if isinstance(model, DynamicRunnable):
        return chat_models(model.prepare(config)[0], config)
    if type(model).__name__ == "_ConfigurableModel":  # from `init_chat_model`
        return chat_models(model._model(config), config)
    return [model]


def is_openai(model: Any) -> bool:
    """Say whether a chat model is a client of OpenAI's API."""
    return _channel_of_class(model.__class__) is OPENAI


def _own_channel(model: Any) -> Channel | None:
    profile = getattr(model, "profile", None) or {}
    return _channel_of_class(model.__class__) if profile.get("mid_conversation_tools") else None


@cache
def _channel_of_class(kind: Any) -> Channel | None:
    packages = (each.__module__.partition(".")[0] for each in kind.__mro__)
    return next(filter(None, map(_BY_PACKAGE.get, packages)), None)
