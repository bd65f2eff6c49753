"""Reading in one round trip what a call would ask for in many.

Calls of one kind read the same few things: the folder's checkouts, the memories' scopes, the caches' versions. Each
step depends on the last one's answer, but that answer seldom changes. So a call's first `Database.steady` query takes
along those of the call before it. No answer outlives its call, so Postgres stays the authority.
"""

import threading
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

from pgrecall.db.queries import only_reads

if TYPE_CHECKING:
    from pgrecall.db.database import Database, Request, Row

_MOST_QUERIES, _MOST_HABITS = 60, 256
_LASTING = frozenset({"search.is_cited", "projects.subfolders"})
"""Nothing that a reading call does or waits for changes what they say."""
_HARMLESS = frozenset({"session_sync.save_agents"})
"""Writes that change nothing that is read ahead."""
_Key = tuple[str, str]


class ReadAhead:
    """Of one call."""

    def __init__(self, expected: Mapping[_Key, "Request"], now: datetime) -> None:
        self.asked: dict[_Key, Request] = {}
        self.routines = 0
        """While any is under way, every query is taken for steady."""
        self.queries = {query for query, _ in expected}
        self._expected = {
            key: (query, {**given, "now": now} if "now" in given else given) for key, (query, given) in expected.items()
        }
        self._found: dict[_Key, list[Row]] = {}
        self._is_due = True

    def read(self, db: "Database", requests: Sequence["Request"]) -> list[list["Row"]]:
        keys = [(query, repr({**given, "now": None})) for query, given in requests]
        asked, found = dict(zip(keys, requests, strict=True)), self._found
        if not found.keys() >= asked.keys():
            wanted, self._is_due = (self._expected | asked) if self._is_due else asked, False
            missing = {key: request for key, request in wanted.items() if key not in found}
            found.update(zip(missing, db.send([*missing.values()]), strict=True))
        if len(self.asked) < _MOST_QUERIES:  # only now, since one that fails would fail the next asker's call too
            self.asked |= asked
        return [[*found[key]] for key in keys]

    def notice(self, query: str) -> None:
        """It is being sent."""
        if not (only_reads(query) or query in _HARMLESS):
            self.outdate()

    def outdate(self, reads_again: bool = False) -> None:
        self._found = {key: rows for key, rows in self._found.items() if key[0] in _LASTING}
        self._is_due |= reads_again


class Habits:
    def __init__(self) -> None:
        self._latest: dict[Hashable, Mapping[_Key, Request]] = {}
        self._lock = threading.Lock()

    @contextmanager
    def reading_ahead(self, db: "Database", kind: Hashable, folder: str, now: datetime) -> Iterator[None]:
        """The first call in a folder goes by the latest elsewhere, which is most often of the same project."""
        keys = (kind, folder), (kind, None)
        with self._lock:
            expected = next(filter(None, map(self._latest.get, keys)), {})
        db.ahead = ahead = ReadAhead(expected, now)
        try:
            yield
        finally:
            db.ahead = None
            with self._lock:
                for key in keys:
                    self._latest.pop(key, None)
                    self._latest[key] = ahead.asked
                while len(self._latest) > _MOST_HABITS:
                    del self._latest[next(iter(self._latest))]
