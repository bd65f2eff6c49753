"""What a long-lived process keeps between calls, within a bound."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from cachetools import LRUCache

Key = TypeVar("Key", bound=Hashable)
Kept = TypeVar("Kept")


class Cache(Generic[Key, Kept]):
    """The least recently used go first. Threads may share one."""

    def __init__(self, room: int, size: Callable[[Kept], int] = lambda kept: 1) -> None:
        # One that is larger than the room is kept alone, or every call would make it again.
        self._kept: LRUCache[Key, Kept] = LRUCache(room, lambda kept: min(size(kept), room))
        self._lock = threading.Lock()

    def get(self, key: Key) -> Kept | None:
        with self._lock:
            return self._kept.get(key)

    def __setitem__(self, key: Key, kept: Kept) -> None:
        with self._lock:
            self._kept[key] = kept
