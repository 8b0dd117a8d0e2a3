"""Remembering sessions for an adapter whose caller keeps only the messages."""

from collections.abc import Hashable, Iterable
from itertools import accumulate

from graphify_core.session.lru import LRUCache
from graphify_core.session.state import SessionState

_MOST_NEW_MESSAGES = 64


class StateCache:
    """Session states by the messages that they have read. Threads can share it.

    It only saves time: a conversation that is not held is replayed from its last messages.
    """

    def __init__(self) -> None:
        self._states: LRUCache[SessionState] = LRUCache()

    def find(
        self, fingerprints: Iterable[Hashable], scope: Hashable = None
    ) -> tuple[SessionState, int]:
        """Return the state for the longest known start of a conversation, and the key of it all.

        Args:
            fingerprints: For each message, a cheap value that differs if the message does.
            scope: Whatever else the state depends on, such as who is asking.
        """
        keys = list(
            accumulate(fingerprints, lambda key, each: hash((key, each)), initial=hash(scope))
        )
        # The whole conversation is not looked up, so that asking again selects again.
        held = filter(None, map(self._states.get, keys[-2:-_MOST_NEW_MESSAGES:-1]))
        return next(held, SessionState()).copy(), keys[-1]

    def keep(self, key: int, state: SessionState) -> None:
        """Remember a state under the key that `find` gave."""
        self._states.put(key, state.copy())
