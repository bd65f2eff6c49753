"""One connection, which runs named queries and translates the driver's errors.

It keeps no session state, so it is safe behind a transaction pooler. Only where there is no pooler are the search
queries prepared.

A query is one round trip. What needs no answer, such as BEGIN or a savepoint, travels with the next query, in a
pipeline that has a single Sync: Supabase's transaction pooler can hang on several.
"""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any, Self, TypeAlias
from weakref import WeakKeyDictionary

import psycopg
from psycopg import sql
from psycopg.pq import TransactionStatus

from pgrecall.db.arrays import integer_array
from pgrecall.db.queries import only_reads, query_text
from pgrecall.db.read_ahead import ReadAhead
from pgrecall.errors import DatabaseError, DatabaseUnavailable

Row: TypeAlias = tuple[Any, ...]
Request: TypeAlias = tuple[str, Mapping[str, object]]

_HOT = ("search.", "database.recheck")
READ_ONLY_WAY_OUT = (
    "On Supabase that means over the quota, 500 MB on the free plan: run `pgrecall remove PROJECT`, or upgrade. "
    "Elsewhere, connect to a database that accepts writes."
)
_WAYS_OUT = {
    "42501": "This role is read-only or has no access here; docs/team.md lists the grants.",
    "53100": "Free some disk space, then run the command again.",
    "25006": READ_ONLY_WAY_OUT,
}

_logins: "WeakKeyDictionary[psycopg.Connection[Row], str]" = WeakKeyDictionary()
"""The driver takes as long to compose one as Postgres does to answer a query."""

# After a failed query it would warn that the rest of the pipeline was skipped.
logging.getLogger("psycopg").disabled = True


@dataclass(frozen=True)
class Rights:
    role: str
    writable: bool
    is_bound_by_policies: bool


class Database:
    def __init__(self, connection: psycopg.Connection[Row], label: str) -> None:
        self._connection = connection
        self.label = label
        """Where the database is, without credentials."""
        self.vector_schema = "public"
        self.rights: Rights | None = None
        """They come with the check of the schema."""
        self.frees_space = False
        """Its transactions may write even where that is off by default, as in a full Supabase project."""
        self.round_trips = 0
        self.waiting_since: float | None = None
        """When the query that is now unanswered was sent, on the monotonic clock."""
        self.ahead: ReadAhead | None = None
        self.gatherer: Callable[[Sequence[Request]], list[list[Row]]] | None = None
        """Within `together`, it takes the reading queries."""
        self._turn = threading.RLock()  # a lease is renewed from another thread
        self._deferred: list[Request | str] = []
        self._depth = self._savepoints = 0
        self._is_atomic = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    @property
    def connection(self) -> psycopg.Connection[Row]:
        """The driver's, in the transaction that the caller has begun."""
        if self._deferred:
            self._exchange([])
        return self._connection

    @property
    def login(self) -> str:
        """The server, the database and the role, under which what was read may be kept."""
        if (login := _logins.get(self._connection)) is None:
            with self.translated():
                login = _logins[self._connection] = self._connection.info.dsn
        return login

    @property
    def writable(self) -> bool:
        """False for a read-only role, for which a reading command skips what it would record in passing."""
        return self._known_rights().writable

    @property
    def role(self) -> str:
        return self._known_rights().role

    def learn(self, server_pid: int, *rights: Any) -> None:
        self.rights = Rights(*rights)
        if server_pid == self._connection.info.backend_pid:  # a pooler makes up the pid that it tells its clients
            self._connection.prepare_threshold = sys.maxsize  # so that only the queries that ask for it are prepared

    def rows(self, query: str, /, **parameters: object) -> list[Row]:
        return self.batch([(query, parameters)])[0]

    def defer(self, query: str, /, **parameters: object) -> None:
        """For a write whose rows nobody reads. In a transaction it goes, and may fail, with what is sent next."""
        self.outdate()
        self._deferred.append((query, parameters))
        if not self._depth:
            self._exchange([])

    def steady(self, query: str, /, **parameters: object) -> list[Row]:
        """`rows`, for what call after call reads with the same parameters. It may be as it was when the call began."""
        return self.steady_batch([(query, parameters)])[0]

    def steady_batch(self, requests: Sequence[Request]) -> list[list[Row]]:
        return self.ahead.read(self, requests) if self.ahead else self.send(requests)

    @contextmanager
    def routine(self) -> Iterator[None]:
        """For work all of whose queries are `steady`. Not within `together`, where it would cover the others too."""
        if ahead := self.ahead:
            ahead.routines += 1
        try:
            yield
        finally:
            if ahead:
                ahead.routines -= 1

    def outdate(self, reads_again: bool = False) -> None:
        """What was read ahead may no longer be true: this call has written, or waits for another that does."""
        if self.ahead:
            self.ahead.outdate(reads_again)

    @contextmanager
    def reading_anew(self) -> Iterator[None]:
        """For work that may wait for another process, and must then see what that one did."""
        ahead, self.ahead, trips = self.ahead, None, self.round_trips
        try:
            yield
        finally:
            self.ahead = ahead
            if self.round_trips != trips:  # it can't have seen or done anything without one
                self.outdate(reads_again=True)

    def steady_value(self, query: str, /, **parameters: object) -> Any:
        rows = self.steady(query, **parameters)
        return rows[0][0] if rows else None

    def value(self, query: str, /, **parameters: object) -> Any:
        """The first column of the first row, or None when there is no row."""
        rows = self.rows(query, **parameters)
        return rows[0][0] if rows else None

    def execute(self, statement: str | sql.Composed) -> list[Row]:
        """For SQL that has been composed from a named query, or by one."""
        connection = self.connection
        with self._turn, self._round_trip():
            return _rows_of(connection.execute(statement))

    def batch(self, requests: Sequence[Request]) -> list[list[Row]]:
        """The rows of several queries, in one round trip."""
        if self.ahead and self.ahead.routines and all(only_reads(query) for query, _ in requests):
            return self.ahead.read(self, requests)
        return self.send(requests)

    def send(self, requests: Sequence[Request]) -> list[list[Row]]:
        """`batch`, whatever has been read ahead."""
        if not requests:
            return []
        if self.gatherer and not self._depth and all(only_reads(query) for query, _ in requests):
            return self.gatherer(requests)
        return self._exchange(requests)

    def copy(self, table: str, columns: Mapping[str, str], rows: Iterable[Row]) -> None:
        """Write with binary COPY, inside a transaction. `columns` maps each name to the type to send it as."""
        target = sql.Identifier("pgrecall", table)
        names = sql.SQL(", ").join(map(sql.Identifier, columns))

        def statement(query: str, table: sql.Identifier) -> sql.Composed:
            return sql.SQL(query_text(query)).format(table=table, columns=names)

        staged = self._known_rights().is_bound_by_policies
        with self.translated(), self.connection.cursor() as cursor:
            if staged:
                cursor.execute(statement("database.create_staging", target))
            destination = sql.Identifier("pg_temp", "staging") if staged else target
            with cursor.copy(statement("database.copy_in", destination)) as stream:
                stream.set_types(list(columns.values()))
                for row in rows:
                    stream.write_row(row)
            if staged:
                cursor.execute(statement("database.drain_staging", target))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Or within one, a savepoint."""
        names = ("begin_writing" if self.frees_space else "begin", "commit", "rollback")
        steps = [query_text(f"database.{name}") for name in names]
        if self._depth or self._status != TransactionStatus.IDLE:
            self._savepoints += 1
            names = ("savepoint", "release_savepoint", "rollback_to_savepoint")
            steps = [query_text(f"database.{name}").format(number=self._savepoints) for name in names]
        begin, end, undo = steps
        self.outdate()
        self._deferred.append(begin)
        self._depth += 1
        try:
            yield
            self._end(begin, end, may_wait=self._depth > 1)
        except BaseException:
            self._undo(begin, undo)
            raise
        finally:
            self._depth -= 1
            self.outdate()

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """One transaction around a whole operation, which only an `interlude` breaks."""
        with self.transaction():
            self._is_atomic = True
            try:
                yield
            finally:
                self._is_atomic = False

    @contextmanager
    def interlude(self) -> Iterator[None]:
        """For work that must be kept whatever becomes of an `atomic` operation. It commits what came before it."""
        if not self._is_atomic:
            yield
            return
        begin, depth = query_text("database.begin"), self._depth
        self._end(begin, query_text("database.commit"), may_wait=False)
        self._is_atomic, self._depth = False, 0
        try:
            yield
        finally:
            self._is_atomic, self._depth = True, depth
            self._deferred.append(begin)

    @contextmanager
    def spared(self) -> Iterator[None]:
        """For a wait with no query in it. A pooled connection serves others meanwhile."""
        yield

    @contextmanager
    def _round_trip(self) -> Iterator[None]:
        self.round_trips += 1
        self.waiting_since = time.monotonic()
        try:
            with self.translated():
                yield
        finally:
            self.waiting_since = None

    @contextmanager
    def translated(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            reason = (error.diag.message_primary or str(error)).strip().partition("\n")[0].rstrip(".")
            if self._connection.broken or self._connection.closed:
                raise DatabaseUnavailable(
                    f"Lost the connection to {self.label} ({reason}). Check that it is running, then try again."
                ) from error
            way_out = _WAYS_OUT.get(error.sqlstate or "") or error.diag.message_hint or "Try again."
            raise DatabaseError(f"Postgres refused the request: {reason}. {way_out}") from error

    @property
    def _status(self) -> TransactionStatus:
        return TransactionStatus(self._connection.pgconn.transaction_status)

    def _known_rights(self) -> Rights:
        if self.rights is None:
            self.rights = Rights(*self.steady("database.rights")[0])
        return self.rights

    def _end(self, begin: str, end: str, may_wait: bool) -> None:
        if self._deferred[-1:] == [begin]:  # nothing was done in it
            self._deferred.pop()
            return
        if self._status == TransactionStatus.INERROR:  # COMMIT would roll back, and say nothing
            raise DatabaseError("Postgres refused a part of the request, so nothing was stored. Try again.")
        self._deferred.append(end)
        if not may_wait:
            self._exchange([])

    def _undo(self, begin: str, undo: str) -> None:
        if begin in self._deferred:
            del self._deferred[self._deferred.index(begin) :]
            return
        self._deferred.clear()
        if self._status != TransactionStatus.IDLE:
            with suppress(DatabaseError):
                self.execute(undo)

    def _exchange(self, requests: Sequence[Request | str]) -> list[list[Row]]:
        """One round trip, for what has been deferred and then these."""
        with self._turn, self._round_trip():
            deferred, self._deferred = self._deferred, []
            everything = [*deferred, *requests]
            # Outside a pipeline, the driver would wait for a statement to be prepared before it sent the values.
            is_plain = len(everything) == 1 and not self._may_be_prepared(everything[0])
            with nullcontext() if is_plain else self._connection.pipeline():
                cursors = [self._send(request) for request in everything]
            return [_rows_of(cursor) for cursor in cursors[len(deferred) :]]

    def _may_be_prepared(self, request: Request | str) -> bool:
        if isinstance(request, str) or self._connection.prepare_threshold is None:
            return False
        return request[0].startswith(_HOT) or bool(self.ahead and request[0] in self.ahead.queries)

    def _send(self, request: Request | str) -> psycopg.Cursor[Row]:
        if isinstance(request, str):
            return self._connection.execute(request, prepare=False)
        query, parameters = request
        text, is_hot = query_text(query), query.startswith(_HOT)
        if "{vector}" in text:
            text = text.replace("{vector}", sql.Identifier(self.vector_schema).as_string())
        values = {name: _array_literal(value) for name, value in parameters.items()} if is_hot else parameters
        if self.ahead and not query.startswith(_HOT):
            self.ahead.notice(query)
        return self._connection.execute(text, values or None, binary=True, prepare=self._may_be_prepared(request))


def _rows_of(cursor: psycopg.Cursor[Row]) -> list[Row]:
    """`cursor.description` would make an object for each column."""
    return cursor.fetchall() if cursor.pgresult and cursor.pgresult.nfields else []


def _array_literal(value: object) -> object:
    return integer_array(value) if isinstance(value, list) and value and type(value[0]) is int else value
