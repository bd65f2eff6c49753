"""Reading in one round trip what a call would ask for in many.

Calls of one kind read the same few things: the folder's checkouts, the memories' scopes, the caches' versions. Each
step depends on the last one's answer, but that answer seldom changes. So a call's first `Database.steady` query takes
along those of the call before it. No answer outlives its call, so Postgres stays the authority.
"""

import json
import os
import threading
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

from pgrecall.base.environment import libpq_variables
from pgrecall.base.whole_files import read_json
from pgrecall.db.queries import only_reads, query_text
from pgrecall.errors import DatabaseError

if TYPE_CHECKING:
    from pgrecall.config import Settings
    from pgrecall.db.database import Database, Request, Row

_MOST_QUERIES, _MOST_HABITS = 60, 256
_LASTING = frozenset({"search.is_cited", "projects.subfolders"})
"""Nothing that a reading call does or waits for changes what they say."""
_HARMLESS = frozenset({"session_sync.save_agents"})
"""Writes that change nothing that is read ahead."""
_WITH_TEXT = frozenset({"memory_index.postings"})
"""Their parameters are words of memories, which no file may keep past a `forget` or a `db redact`."""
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
        keys = [*map(_key_of, requests)]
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
    """A distant database's are kept on disk too, for a service that has just started and for callers without one."""

    def __init__(self) -> None:
        self._latest: dict[Hashable, Mapping[_Key, Request]] = {}
        self._lock = threading.Lock()

    @contextmanager
    def reading_ahead(
        self, db: "Database", settings: "Settings", operation: str, folder: str, now: datetime
    ) -> Iterator[None]:
        """The first call in a folder goes by the latest elsewhere, which is most often of the same project."""
        login = settings.database_url, libpq_variables()  # another role may read more
        keys = [(login, operation, place) for place in (folder, None)]
        files = [_file_of(settings, key) for key in keys if settings.database_url]
        with self._lock:
            here, elsewhere = map(self._latest.get, keys)
        here = here or (_stored(files[0]) if files else None)
        db.ahead = ahead = ReadAhead(here or elsewhere or (_stored(files[1]) if files else {}), now)
        try:
            yield
        except DatabaseError:  # which something that was only expected may have caused
            here = None
            raise
        finally:
            db.ahead = None
            with self._lock:
                for key in keys:
                    self._latest.pop(key, None)
                    self._latest[key] = ahead.asked
                while len(self._latest) > _MOST_HABITS:
                    del self._latest[next(iter(self._latest))]
            if files and not ahead.asked.keys() <= (here or {}).keys():
                _store(files, ahead.asked.values())


def _key_of(request: "Request") -> _Key:
    return request[0], repr({**request[1], "now": None})


def _file_of(settings: "Settings", key: object) -> Path:
    return settings.data_dir / "habits" / f"{sha256(ascii(key).encode()).hexdigest()[:16]}.json"


def _edition(query: str) -> int:
    """A query that an upgrade has changed may want other parameters."""
    return crc32(query_text(query).encode())


def _store(files: Sequence[Path], requests: Iterable["Request"]) -> None:
    """In place: a file that is cut short only costs the next call its head start."""
    entries = []
    for query, given in requests:
        values = {name: None if name == "now" else value for name, value in given.items()}
        with suppress(TypeError):
            if query not in _WITH_TEXT and json.loads(json.dumps(values)) == values:
                entries.append((query, _edition(query), values))
    with suppress(OSError):
        files[0].parent.mkdir(mode=0o700, exist_ok=True)
        for file in files:
            file.write_text(json.dumps({"requests": entries}))
        for old in sorted(files[0].parent.iterdir(), key=os.path.getmtime)[:-_MOST_HABITS]:
            old.unlink()


def _stored(file: Path) -> dict[_Key, "Request"]:
    """Empty if it is missing or damaged, or names a query that has gone."""
    with suppress(OSError, LookupError, TypeError, ValueError):
        entries = read_json(file)["requests"]
        requests = [(query, given) for query, edition, given in entries if edition == _edition(query)]
        return {_key_of(request): request for request in requests if only_reads(request[0])}
    return {}
