"""Reading another program's SQLite database, perhaps while it writes, without leaving a trace beside it."""

import json
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import astuple
from pathlib import Path
from typing import Any

from pgrecall.db.queries import query_text

from ..records import Batch, Damage
from ..sources import Reading, Unavailable, UnknownSchema, Unreadable
from .files import MAX_DOCUMENT
from .values import Json, parse

BUSY_SECONDS = 2.0
MAX_COPIED = 2 << 30


class SqliteFile:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_DOCUMENT)
        self.tables = {row["name"] for row in self.rows("tables")}

    def rows(self, query: str, *parameters: object) -> Iterator[Json]:
        """By column name, so that a column which a release lacks is just a missing key."""
        cursor = self._connection.execute(query_text(query if "." in query else f"agent_stores.{query}"), parameters)
        names = [column[0] for column in cursor.description]
        return (dict(zip(names, row, strict=True)) for row in cursor)

    def row(self, query: str, *parameters: object) -> Json:
        return next(iter(list(self.rows(query, *parameters))), {})

    def columns(self, table: str) -> set[str]:
        return {row["name"] for row in self.rows("columns", table)}

    def require(self, table: str, *columns: str) -> None:
        if table not in self.tables:
            raise UnknownSchema(f"has an unknown schema, without the table {table}. A newer pgrecall may read it")
        if missing := ", ".join(sorted({*columns} - self.columns(table))):
            raise UnknownSchema(f"has an unknown schema, without {missing} in {table}. A newer pgrecall may read it")

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Keep it short: the agent can't fold its WAL back meanwhile."""
        self._connection.execute(query_text("agent_stores.begin"))
        try:
            yield
        finally:
            self._connection.rollback()


def json_in(cell: Any) -> Any:
    """None for a cell that holds no JSON."""
    try:
        return parse(cell) if isinstance(cell, str | bytes) else None
    except ValueError:
        return None


@contextmanager
def opened(path: str) -> Iterator[SqliteFile]:
    """Even a read-only open creates `-wal` and `-shm` for a database in WAL mode, unless both are there already."""
    path = os.path.realpath(path)
    with open(path, "rb") as file:
        uses_wal = file.read(20)[18:] == b"\2\2"
    before = _state(path)
    try:
        with ExitStack() as stack:
            if not uses_wal or (os.path.exists(f"{path}-wal") and os.path.exists(f"{path}-shm")):
                yield SqliteFile(stack.enter_context(_connect(path, "mode=ro")))
            elif len(before) > 1 and before[1][0]:
                copy = _copy(path, stack.enter_context(tempfile.TemporaryDirectory(prefix="pgrecall-")), before)
                yield SqliteFile(stack.enter_context(_connect(copy, "mode=ro")))
            else:
                yield SqliteFile(stack.enter_context(_connect(path, "mode=ro&immutable=1")))
                _check_still(path, before[:1])
    except sqlite3.Error as error:
        raise _translated(error) from None


def _translated(error: sqlite3.Error) -> Unreadable:
    if str(error).startswith("no such "):
        return UnknownSchema(f"has an unknown schema ({error}). A newer pgrecall may read it")
    if isinstance(error, sqlite3.OperationalError):
        return Unavailable(f"can't be read now ({error}). The next sync tries again")
    return Unreadable(f"is damaged ({error})")


def _connect(path: str, options: str) -> closing[sqlite3.Connection]:
    uri = f"{Path(path).as_uri()}?{options}"
    return closing(sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None))


def _state(path: str) -> list[tuple[int, int]]:
    found = (os.stat(file) for file in (path, f"{path}-wal") if os.path.exists(file))
    return [(status.st_size, status.st_mtime_ns) for status in found]


def _check_still(path: str, before: list[tuple[int, int]]) -> None:
    if _state(path)[: len(before)] != before:
        raise Unavailable("changed while it was read. The next sync tries again")


def _copy(path: str, folder: str, before: list[tuple[int, int]]) -> str:
    """For a WAL that a crash or a backup left without its `-shm`."""
    if sum(size for size, _ in before) > MAX_COPIED:
        raise Unreadable(f"has a leftover WAL, and is over the {MAX_COPIED >> 30} GB that is copied. Start its agent")
    copy = os.path.join(folder, "copy.db")
    for suffix in ("", "-wal"):
        shutil.copyfile(path + suffix, copy + suffix)
    _check_still(path, before)
    return copy


class Changes:
    """Skips the sessions of a shared source whose fingerprint is the same as last time."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._before: Json = json.loads(reading.place or "{}")
        self._now: Json = {}

    def read(
        self, fingerprints: Mapping[str, str | None], read_one: Callable[[str], Iterator[Batch]]
    ) -> Iterator[Batch]:
        """A session without a fingerprint is always read. One that is damaged costs only itself."""
        reading = self._reading
        for name, fingerprint in fingerprints.items():
            known, *tally = self._before.get(name, [None])
            others, reading.damage = (
                reading.damage,
                Damage(*tally) if fingerprint and fingerprint == known else Damage(),
            )
            try:
                if not fingerprint or fingerprint != known:
                    yield from self._guarded(read_one, name)
                self._now[name] = [fingerprint, *(astuple(reading.damage) if reading.damage != Damage() else ())]
            finally:
                reading.damage = others + reading.damage

    def _guarded(self, read_one: Callable[[str], Iterator[Batch]], name: str) -> Iterator[Batch]:
        try:
            yield from read_one(name)
        except (Unavailable, sqlite3.OperationalError):
            raise
        except UnknownSchema as error:
            self._reading.count(UnknownSchema(f"has a session, {name}, that {error}"))
        except (Unreadable, sqlite3.DatabaseError) as error:
            problem = error if isinstance(error, Unreadable) else f"is damaged ({error})"
            self._reading.skip(f"has a session, {name}, that {problem}")

    def keep(self) -> None:
        """Call once the source is closed, which may still show that what was read can't be trusted."""
        self._reading.place = json.dumps(self._now, separators=(",", ":"))


def is_database(path: str) -> bool:
    with open(path, "rb") as file:
        return path.endswith(".db") or file.read(16) == b"SQLite format 3\0"
