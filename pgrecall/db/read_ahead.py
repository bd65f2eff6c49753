"""Reading in one round trip what a call would ask for in many.

Calls of one kind read the same few things: the folder's checkouts, the memories' scopes, the caches' versions.
Each step depends on the last one's answer, but that answer seldom changes. So a call begins by repeating, all at once,
the `Database.steady` queries of the call before it. No answer outlives its call, so nothing here can be stale.
"""

import re
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from pgrecall.db.queries import query_text

if TYPE_CHECKING:
    from pgrecall.db.database import Database, Request, Row

_MOST_QUERIES, _MOST_HABITS = 40, 256
_Key = tuple[str, str]


class ReadAhead:
    """Of one call."""

    def __init__(self, expected: Mapping[_Key, "Request"]) -> None:
        self.asked: dict[_Key, Request] = {}
        self.found: dict[_Key, list[Row]] = {}
        self._names = {query for query, _ in expected}

    def rows(self, read: Callable[..., list["Row"]], query: str, parameters: Mapping[str, object]) -> list["Row"]:
        key = query, repr(parameters)
        if len(self.asked) < _MOST_QUERIES:
            self.asked[key] = query, parameters
        if key not in self.found:
            self.found[key] = read(query, **parameters)
        return [*self.found[key]]

    def sending(self, query: str) -> bool:
        """Whether it is sent often enough to be worth preparing."""
        if _writes(query):
            self.outdate()
        return query in self._names

    def outdate(self) -> None:
        self.found.clear()


class Habits:
    def __init__(self) -> None:
        self._latest: dict[Hashable, Mapping[_Key, Request]] = {}
        self._lock = threading.Lock()

    @contextmanager
    def reading_ahead(self, db: "Database", kind: Hashable, folder: str) -> Iterator[None]:
        """The first call in a folder goes by the latest elsewhere, which is most often of the same project."""
        keys, asked = ((kind, folder), (kind, None)), {}
        with self._lock:
            expected = next(filter(None, map(self._latest.get, keys)), {})
        db.ahead = ahead = ReadAhead(expected)
        try:
            if len(expected) > 1:
                ahead.found = dict(zip(expected, db.batch([*expected.values()]), strict=True))
            asked = ahead.asked  # if that failed, the next call does without it
            yield
        finally:
            db.ahead = None
            with self._lock:
                for key in keys:
                    self._latest.pop(key, None)
                    self._latest[key] = asked
                while len(self._latest) > _MOST_HABITS:
                    del self._latest[next(iter(self._latest))]


@cache
def _writes(query: str) -> bool:
    return bool(re.search(r"\b(?:INSERT|UPDATE|DELETE)\b", query_text(query)))
