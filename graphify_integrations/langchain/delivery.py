"""Delivering tools in the messages, so that every request extends the one before it.

What a request delivered is stored in the `response_metadata` of the reply to it, and is put back
in front of that reply in each later request. The messages are thus the only record that is needed,
and a tool is in the model's context exactly when the reply that holds it is.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from langchain_core.messages import BaseMessage

from graphify_integrations.langchain.definitions import as_text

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


def delivery_in(reply: BaseMessage) -> Delivery | None:
    """Return the delivery that a reply holds. If it is damaged, its tools are delivered again."""
    text = reply.response_metadata.get(DELIVERY_KEY)
    return _read(text) if isinstance(text, str) else None


@lru_cache(maxsize=2048)
def _read(text: str) -> Delivery | None:
    try:
        data = json.loads(text)
        listed = by_name(data["listed"]) if "listed" in data else None
        changes = by_name(data["added"]), tuple(data["removed"]), tuple(data["forced"])
        return Delivery(data["agent"], data["loading"], listed, *changes)
    except (ValueError, LookupError, TypeError):
        return None
