"""One connection, which runs named queries and translates the driver's errors.

It keeps no session state, so it is safe behind a transaction pooler. Only where there is no pooler are the search
queries prepared.
"""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, Self, TypeAlias

import psycopg
from psycopg import sql
from psycopg.pq import TransactionStatus

from pgrecall.db.queries import query_text
from pgrecall.db.read_ahead import ReadAhead
from pgrecall.errors import DatabaseError, DatabaseUnavailable

Row: TypeAlias = tuple[Any, ...]
Request: TypeAlias = tuple[str, Mapping[str, object]]

_WAYS_OUT = {
    "42501": "This role is read-only or has no access here; docs/team.md lists the grants.",
    "53100": "Free some disk space, then run the command again.",
    "25006": "Connect to a database that accepts writes.",
}


class Database:
    def __init__(self, connection: psycopg.Connection[Row], label: str) -> None:
        self.connection = connection
        self.label = label
        """Where the database is, without credentials."""
        self.vector_schema = "public"
        self.round_trips = 0
        self.waiting_since: float | None = None
        """When the query that is now unanswered was sent, on the monotonic clock."""
        self.ahead: ReadAhead | None = None
        self._is_atomic = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    @cached_property
    def writable(self) -> bool:
        """False for a read-only role, for which a reading command skips what it would record in passing."""
        return bool(self.steady("database.writable")[0][0])

    @cached_property
    def role(self) -> str:
        return str(self.steady("database.role")[0][0])

    def rows(self, query: str, /, **parameters: object) -> list[Row]:
        with self._round_trip():
            cursor = self._send(query, parameters)
            return cursor.fetchall() if cursor.description else []

    def steady(self, query: str, /, **parameters: object) -> list[Row]:
        """`rows`, for what call after call reads with the same parameters. It may be as it was when the call began."""
        return self.ahead.rows(self.rows, query, parameters) if self.ahead else self.rows(query, **parameters)

    def outdate(self) -> None:
        """What was read ahead may no longer be true: this call has written, or has waited for another that does."""
        if self.ahead:
            self.ahead.outdate()

    def value(self, query: str, /, **parameters: object) -> Any:
        """The first column of the first row, or None when there is no row."""
        rows = self.rows(query, **parameters)
        return rows[0][0] if rows else None

    def execute(self, statement: str | sql.Composed) -> list[Row]:
        """For SQL that has been composed from a named query, or by one."""
        with self._round_trip():
            cursor = self.connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def batch(self, requests: Sequence[Request]) -> list[list[Row]]:
        """The rows of several queries, in one round trip."""
        with self._round_trip():
            with self.connection.pipeline():
                cursors = [self._send(query, parameters) for query, parameters in requests]
            return [cursor.fetchall() for cursor in cursors]

    def copy(self, table: str, columns: Mapping[str, str], rows: Iterable[Row]) -> None:
        """Write with binary COPY, inside a transaction. `columns` maps each name to the type to send it as."""
        target = sql.Identifier("pgrecall", table)
        names = sql.SQL(", ").join(map(sql.Identifier, columns))

        def statement(query: str, table: sql.Identifier) -> sql.Composed:
            return sql.SQL(query_text(query)).format(table=table, columns=names)

        staged = self._bound_by_policies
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
        self.outdate()
        try:
            with self.translated(), self.connection.transaction():
                yield
        finally:
            self.outdate()

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """One transaction around a whole operation, which only an `interlude` breaks."""
        self.rows("database.begin")
        self._is_atomic = True
        try:
            yield
            if self.connection.info.transaction_status == TransactionStatus.INERROR:  # COMMIT would only roll back
                raise DatabaseError("Postgres refused a part of the request, so nothing was stored. Try again.")
            self.rows("database.commit")
        except BaseException:
            with suppress(DatabaseError):
                self.rows("database.rollback")
            raise
        finally:
            self._is_atomic = False

    @contextmanager
    def interlude(self) -> Iterator[None]:
        """For work that must be kept whatever becomes of an `atomic` operation. It commits what came before it."""
        if not self._is_atomic:
            yield
            return
        self.rows("database.commit")
        self._is_atomic = False
        try:
            yield
        finally:
            self._is_atomic = True
            self.rows("database.begin")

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
            if self.connection.broken or self.connection.closed:
                raise DatabaseUnavailable(
                    f"Lost the connection to {self.label} ({reason}). Check that it is running, then try again."
                ) from error
            way_out = _WAYS_OUT.get(error.sqlstate or "") or error.diag.message_hint or "Try again."
            raise DatabaseError(f"Postgres refused the request: {reason}. {way_out}") from error

    def _send(self, query: str, parameters: Mapping[str, object]) -> psycopg.Cursor[Row]:
        text, is_hot = query_text(query), query.startswith("search.")
        if "{vector}" in text:
            text = text.replace("{vector}", sql.Identifier(self.vector_schema).as_string())
        values = {name: _array_literal(value) for name, value in parameters.items()} if is_hot else parameters
        is_steady = bool(self.ahead and self.ahead.sending(query))
        return self.connection.execute(text, values or None, binary=True, prepare=is_hot or is_steady)

    @cached_property
    def _bound_by_policies(self) -> bool:
        return bool(self.value("database.row_security_active"))


def _array_literal(value: object) -> object:
    """A list of integers as text, for a query that casts it. The driver would convert each element in Python."""
    if isinstance(value, list) and value and type(value[0]) is int:
        return f"{{{','.join(map(str, value))}}}"
    return value
