"""Finding a session's place in a list of messages that may have been trimmed or summarised."""

from collections.abc import Sequence
from typing import Any

from graphify_core.analysis.small_talk import is_small_talk
from graphify_core.ingest.sources.names import digest
from graphify_core.session.messages import read_message
from graphify_core.session.state import SessionState

_TURNS_OF_CONTEXT = 10
_LONGEST_MARKED = 500


def unread(state: SessionState, messages: Sequence[Any]) -> int:
    """Return the position of the first unread message, and move the state's positions to match."""
    if not state.read:
        return 0
    # Dropping earlier messages moves the last one read towards the start.
    for end in range(min(state.read, len(messages)), 0, -1):
        if _mark(messages[end - 1]) == state.mark:
            shift = state.read - end
            state.requests = [at - shift for at in state.requests if at >= shift]
            return end
    state.requests = []
    return 0


def mark_read(state: SessionState, messages: Sequence[Any]) -> None:
    """Note that all the messages have been read."""
    state.read, state.mark = len(messages), _mark(messages[-1]) if messages else ""
    state.requests = state.requests[-_TURNS_OF_CONTEXT - 1 :]


def user_texts(state: SessionState, messages: Sequence[Any]) -> tuple[str, list[str]]:
    """Return the user's current message, and the earlier ones that asked for something."""
    found = (read_message(messages[at])[-1:] for at in state.requests[-_TURNS_OF_CONTEXT - 1 :])
    # A summary may stand where a message was.
    *earlier, current = [m[0].text if m and m[0].role == "user" else "" for m in found] or [""]
    return current, [text for text in earlier if text and not is_small_talk(text)]


def _mark(item: Any) -> str:
    parts = [(m.role, m.id, m.text[:_LONGEST_MARKED], len(m.text)) for m in read_message(item)]
    return digest(repr(parts))
