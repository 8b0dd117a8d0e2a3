"""What a session remembers between model calls."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, fields
from typing import Any, Self

from graphify_core.model.errors import ArgumentError


@dataclass
class SessionState:
    """Plain data that a checkpointer can store. It is traced too, so it holds no user's text.

    Every value is replaced, and never changed in place, so copies can share their values.

    Attributes:
        read: How many of the messages have been read.
        mark: A digest of the last of those, to find it again if earlier ones are dropped.
        requests: The positions of the user's last few messages.
        turn: An id for the user's current turn.
        catalog: A digest of the names in the catalog at the last selection.
        selection: The id of the last selection that was recorded.
        bound: The safe names of the tools in the model's context, in the order that they came.
        fixed: With `loading="append"` or `"dispatch"`, the tool list of the first request.
        found: The tools that searches have found in this turn, the latest last.
        after_search: Those of them that were not in the model's context before.
        pending: The tool behind each call of the model's last reply, by the call's id.
        history: The tools that succeeded in earlier turns, the latest last.
        called: The same for this turn.
        recency: How recently each tool was called, from 1 down.
        request: How strongly the user's current message points to each tool.
        carried: From when the user speaks until the model replies, how much of the strengths
            below is to be kept. `None` at other times.
        mentions: The strengths for the other messages, by signal.
        known_fields: How recently a value was seen for each of the catalog's fields.
    """

    read: int = 0
    mark: str = ""
    requests: list[int] = field(default_factory=list)
    turn: str = ""
    catalog: str = ""
    selection: str = ""
    bound: list[str] = field(default_factory=list)
    fixed: list[dict[str, Any]] | None = None
    found: list[str] = field(default_factory=list)
    after_search: list[str] = field(default_factory=list)
    pending: dict[str, str] = field(default_factory=dict)
    history: list[str] = field(default_factory=list)
    called: list[str] = field(default_factory=list)
    recency: dict[str, float] = field(default_factory=dict)
    request: dict[str, float] = field(default_factory=dict)
    carried: float | None = None
    mentions: dict[str, dict[str, float]] = field(default_factory=dict)
    known_fields: dict[str, float] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any] | None) -> Self:
        """Read what `to_dict` gave, or what the first release's middleware checkpointed."""
        if not isinstance(data, Mapping | None):
            raise ArgumentError(f"state must be a session's state, not {type(data).__name__}.")
        given = {k: v for k, v in (data or {}).items() if v is not None or k == "carried"}
        state = cls(**{key: value for key, value in given.items() if key in _KEYS})
        # The first release kept each name with a step number.
        state.bound = [each if isinstance(each, str) else each[0] for each in state.bound]
        return state

    def to_dict(self) -> dict[str, Any]:
        """Return the state as JSON data."""
        return dict(vars(self))

    def copy(self) -> Self:
        """Return a state that can be advanced without changing this one."""
        return copy(self)


_KEYS = frozenset(each.name for each in fields(SessionState))
