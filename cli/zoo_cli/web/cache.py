"""What the server remembers, in memory alone."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")
MOST_ENTRIES = 64


class Cache(Generic[T]):
    """Forgets the least recently used past `limit` bytes or `MOST_ENTRIES`. Safe for threads."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._entries: OrderedDict[Hashable, tuple[T, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: Hashable, value: T, size: int) -> T:
        if size > self.limit:
            return value
        with self._lock:
            self._entries[key] = value, size
            self._entries.move_to_end(key)
            while len(self._entries) > MOST_ENTRIES or self._bytes() > self.limit:
                self._entries.popitem(last=False)
        return value

    def _bytes(self) -> int:
        return sum(size for _, size in self._entries.values())
