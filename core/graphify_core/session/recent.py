"""A bounded memory, for facts about runs that may never say when they end."""

from collections import OrderedDict
from collections.abc import Hashable
from threading import Lock
from typing import Generic, Self, TypeVar

V = TypeVar("V")


class Recent(Generic[V]):
    """A mapping that forgets its least recently used keys. Threads can share it."""

    def __init__(self, size: int = 1024) -> None:
        self._size = size
        self._items: OrderedDict[Hashable, V] = OrderedDict()
        self._lock = Lock()

    def get(self, key: Hashable) -> V | None:
        """Return a key's value, if it is still held."""
        with self._lock:
            if key in self._items:
                self._items.move_to_end(key)
            return self._items.get(key)

    def put(self, key: Hashable, value: V) -> V:
        """Hold a value, and return it."""
        with self._lock:
            self._items[key] = value
            self._items.move_to_end(key)
            if len(self._items) > self._size:
                self._items.popitem(last=False)
        return value

    def pop(self, key: Hashable) -> V | None:
        """Forget a key, and return its value if it was still held."""
        with self._lock:
            return self._items.pop(key, None)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # frameworks copy the objects that hold it, and a lock cannot be copied
