"""Delivering tools in the messages, so that every request extends the one before it.

What a request delivered is stored in the `response_metadata` of the reply to it, and is put back
in front of that reply in each later request. The messages are thus the only record that is needed,
and a tool is in the model's context exactly when the reply that holds it is.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from langchain_core.messages import BaseMessage

from graphify_integrations.langchain.definitions import as_text
from graphify_integrations.langchain.providers import Channel

DELIVERY_KEY = "graphify_delivery"


@dataclass(frozen=True, slots=True)
class Delivery:
    """What one request gave a model. Definitions are JSON text, by the tool's name.

    Attributes:
        agent: The agent that made the request, since several may share the messages.
        loading: Its mode.
        listed: In a conversation's first request, our part of the fixed tool list.
        added: The tools that a message defined.
        removed: The names of the tools that it withdrew.
        forced: With dispatch, the tools that `tool_choice` named.
    """

    agent: str
    loading: str
    listed: Mapping[str, str] | None = None
    added: Mapping[str, str] = field(default_factory=dict)
    removed: tuple[str, ...] = ()
    forced: tuple[str, ...] = ()

    @property
    def has_message(self) -> bool:
        """Whether it puts anything in the messages."""
        return bool(self.added or self.removed or self.forced)

    def to_text(self) -> str:
        """Return it as text, which no store reorders and no stream merges; empty if it is."""
        if self.listed is None and not self.has_message:
            return ""
        data: dict[str, Any] = {"agent": self.agent, "loading": self.loading}
        if self.listed is not None:
            data["listed"] = list(map(json.loads, self.listed.values()))
        data["added"] = list(map(json.loads, self.added.values()))
        return json.dumps(data | {"removed": self.removed, "forced": self.forced})


def by_name(definitions: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """Return some definitions as text, by name."""
    return {each["name"]: as_text(each) for each in definitions}


@lru_cache(maxsize=2048)
def _read(text: str) -> Delivery | None:
    """Read what `to_text` gave. If it was damaged, its tools are only delivered again."""
    try:
        data = json.loads(text)
        listed = by_name(data["listed"]) if "listed" in data else None
        changes = by_name(data["added"]), tuple(data["removed"]), tuple(data["forced"])
        return Delivery(data["agent"], data["loading"], listed, *changes)
    except (ValueError, LookupError, TypeError):
        return None


def deliveries_in(
    messages: Sequence[BaseMessage], agent: str, loading: str, knows: Callable[[str], bool]
) -> dict[int, Delivery]:
    """Return an agent's deliveries by the position of the reply that holds each.

    Those made under another agent's name count if this agent `knows` all their tools, as it does
    when an agent is renamed, or one Runnable serves two nodes.
    """
    found = {
        at: delivery
        for at, message in enumerate(messages)
        if DELIVERY_KEY in message.response_metadata
        and (delivery := _read(str(message.response_metadata[DELIVERY_KEY])))
        and delivery.loading == loading
    }
    others: dict[str, set[str]] = defaultdict(set)
    for each in found.values():
        if each.agent != agent:
            others[each.agent].update(each.listed or (), each.added)
    foreign = {other for other, names in others.items() if not all(map(knows, names))}
    return {at: each for at, each in found.items() if each.agent not in foreign}


class Transcript:
    """The messages as the provider sees them, and the tools that they leave the model with.

    Attributes:
        messages: The messages, with the deliveries among them.
        tools: The definitions that the model has at their end, by name.
    """

    def __init__(self, channel: Channel, listed: Mapping[str, str]) -> None:
        self._channel = channel
        self.messages: list[BaseMessage] = []
        self.tools = dict(listed)

    def replay(self, messages: Sequence[BaseMessage], deliveries: Mapping[int, Delivery]) -> None:
        """Add a conversation's messages, with each delivery in front of its reply."""
        start = 0
        for at, delivery in deliveries.items():
            self.messages += messages[start:at]
            start = at
            if not (self._channel.needs_user_turn and _is_empty(messages[at])):
                self.deliver(delivery)
        self.messages += messages[start:]

    def deliver(self, delivery: Delivery) -> Delivery:
        """Add as much of a delivery as is news and the provider takes here, and return that."""
        channel, tools = self._channel, self.tools
        added = {
            name: text
            for name, text in delivery.added.items()
            if (name not in tools or (channel.can_redefine and tools[name] != text))
            and channel.takes(text)
        }
        removed = tuple(name for name in delivery.removed if channel.can_remove and name in tools)
        if channel.needs_user_turn and not _ends_with_user_turn(self.messages):
            added, removed = {}, ()
        if len(added) < len(delivery.added) or removed != delivery.removed:
            delivery = replace(delivery, added=added, removed=removed)
        if delivery.has_message:
            channel.deliver(self.messages, tuple(added.values()), removed, delivery.forced)
            tools.update(added)
            for name in removed:
                del tools[name]
        return delivery


def _ends_with_user_turn(messages: Sequence[BaseMessage]) -> bool:
    for message in reversed(messages):
        if message.type != "system":
            return message.type in ("human", "tool")
    return False


def _is_empty(reply: BaseMessage) -> bool:
    """Anthropic's client drops an empty reply, and a delivery may not stand without one."""
    if getattr(reply, "tool_calls", None):
        return False
    if isinstance(reply.content, str):
        return not reply.content
    blocks = ({"text": b, "type": "text"} if isinstance(b, str) else b for b in reply.content)
    return all(block.get("type") == "text" and not block["text"].strip() for block in blocks)
