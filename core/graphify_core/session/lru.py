"""A thread-safe LRU cache."""

from collections.abc import Hashable
from threading import Lock
from typing import Generic, Self, TypeVar

import cachetools

V = TypeVar("V")


class LRUCache(Generic[V]):
    """The `LRUCache` of cachetools, behind a lock."""

    def __init__(self, size: int = 1024) -> None:
        self._items: cachetools.LRUCache[Hashable, V] = cachetools.LRUCache(size)
        self._lock = Lock()

    def get(self, key: Hashable) -> V | None:
        """Return a key's value, if it is still held."""
        with self._lock:
            return self._items.get(key)

    def put(self, key: Hashable, value: V) -> V:
        """Hold a value, and return it."""
        with self._lock:
            self._items[key] = value
        return value

    def pop(self, key: Hashable) -> V | None:
        """Forget a key, and return its value if it was still held."""
        with self._lock:
            return self._items.pop(key, None)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # frameworks copy the objects that hold it, and a lock cannot be copied
