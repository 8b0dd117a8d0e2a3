"""A conversation as the provider sees it, with each delivery in front of the reply to it."""

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import islice
from typing import Self

from langchain_core.messages import AIMessage, BaseMessage

from graphify_core.session.lru import LRUCache
from graphify_integrations.langchain.delivery import Delivery, delivery_in
from graphify_integrations.langchain.dispatch import with_generic_calls
from graphify_integrations.langchain.providers import DISPATCH, Channel

_TRANSCRIPTS_KEPT = 128
_REPLIES_TRIED = 3


class Transcript:
    """The messages to send for one agent, and the tools that they leave its model with.

    Args:
        channel: How tools are delivered.
        agent: The agent's name.
        own: The names of the search tool and the generic tool, which are never in `tools`.

    Attributes:
        source: The conversation's messages that have been read.
        messages: The same, with the deliveries among them.
        listed: Our part of the fixed tool list, once it is known.
        tools: The definitions that the model has at the end, by name.
    """

    def __init__(self, channel: Channel, agent: str, own: Collection[str | None]) -> None:
        self.channel, self.agent, self._own = channel, agent, own
        self._strangers: frozenset[str] = frozenset()
        self.source: list[BaseMessage] = []
        self.messages: list[BaseMessage] = []
        self.listed: Mapping[str, str] | None = None
        self.tools: dict[str, str] = {}

    def copy(self) -> Self:
        """Return a transcript that can be advanced without changing this one."""
        other = copy(self)
        other.source, other.messages = list(self.source), list(self.messages)
        other.tools = dict(self.tools)
        return other

    def read(self, messages: Sequence[BaseMessage], is_indexed: Callable[[str], bool]) -> None:
        """Add the conversation's next messages. A reply must come together with its results."""
        self.source += messages
        for message in with_generic_calls(messages) if self.channel is DISPATCH else messages:
            delivery = delivery_in(message) if message.response_metadata else None
            if delivery and self._is_ours(delivery, is_indexed):
                if self.listed is None and delivery.listed is not None:
                    self.fix_list(delivery.listed)
                if not (self.channel.needs_user_turn and _is_empty(message)):
                    self.deliver(delivery)
            self.messages.append(message)

    def fix_list(self, listed: Mapping[str, str]) -> None:
        """Note the fixed tool list."""
        self.listed = listed
        self.tools = {k: v for k, v in listed.items() if k not in self._own} | self.tools

    def deliver(self, delivery: Delivery) -> Delivery:
        """Add as much of a delivery as is news and the provider takes here, and return that."""
        channel, tools = self.channel, self.tools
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

    def _is_ours(self, delivery: Delivery, is_indexed: Callable[[str], bool]) -> bool:
        """Another agent's deliveries count until one holds a tool that this agent lacks.

        So an agent can be renamed, and one Runnable can serve two nodes.
        """
        if delivery.agent != self.agent:
            names = (*(delivery.listed or ()), *delivery.added)
            if not all(name in self._own or is_indexed(name) for name in names):
                self._strangers |= {delivery.agent}
        return delivery.loading == self.channel.loading and delivery.agent not in self._strangers


class TranscriptCache:
    """Transcripts up to a conversation's last reply, so that the next call reads only the rest.

    One is used only if the conversation still starts with the very same message objects.
    """

    def __init__(self) -> None:
        self._held: LRUCache[Transcript] = LRUCache(_TRANSCRIPTS_KEPT)

    def read(
        self, empty: Transcript, messages: Sequence[BaseMessage], is_indexed: Callable[[str], bool]
    ) -> Transcript:
        """Return what an empty transcript would be after it had read a conversation."""
        backwards = reversed(range(len(messages)))
        replies = list(
            islice((at for at in backwards if isinstance(messages[at], AIMessage)), _REPLIES_TRIED)
        )
        keys = [(id(messages[at]), at, empty.agent, id(empty.channel)) for at in replies]
        held = filter(None, map(self._held.get, keys))
        valid = (each for each in held if all(map(operator.is_, each.source, messages)))
        transcript = next(valid, empty).copy()
        if replies and len(transcript.source) < replies[0]:
            transcript.read(messages[len(transcript.source) : replies[0]], is_indexed)
            self._held.put(keys[0], transcript.copy())
        transcript.read(messages[len(transcript.source) :], is_indexed)
        return transcript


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
