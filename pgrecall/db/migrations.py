"""The schema as one script. The program runs the same text that `pgrecall db schema` prints."""

from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

import psycopg
from psycopg.pq import TransactionStatus

from pgrecall.db.database import Database, Request, Row
from pgrecall.db.queries import SQL_FOLDER, query_text
from pgrecall.errors import DatabaseError

_SCHEMA_CHANGED = frozenset({"22P02", "42P01", "3F000", "42501"})
"""How `database.recheck` fails: by its cast, or for want of a table, of the schema or of access to it."""


class NotAllowed(DatabaseError):
    """The role lacks a right that a script needs."""


@cache
def migration_files() -> dict[int, Path]:
    """By version, in order."""
    return {int(path.name[:4]): path for path in sorted((SQL_FOLDER / "migrations").glob("[0-9][0-9][0-9][0-9]_*.sql"))}


def latest_version() -> int:
    return max(migration_files())


def schema_script(versions: Collection[int] | None = None) -> str:
    """Applies whichever migrations a database lacks, of all or of `versions`, in one transaction and under a lock."""
    return query_text("database.transaction_script").format(body=schema_steps(versions))


def schema_steps(versions: Collection[int] | None = None) -> str:
    """The same, for a transaction that has begun."""
    steps = [query_text(f"database.{name}") for name in ("lift_statement_timeout", "lock_schema", "become_owner")]
    steps.append(_text(SQL_FOLDER / "bootstrap.sql"))
    for version, path in migration_files().items():
        if versions is None or version in versions:
            guarded = query_text("database.migration")
            steps.append(guarded.format(version=version, name=f"'{path.stem[5:]}'", body=_text(path)))
    return "\n\n".join([*steps, _text(SQL_FOLDER / "lockdown.sql")])


def applied_versions(database: Database) -> set[int]:
    """The same round trip tells the connection where pgvector is, its rights, and whether it may prepare statements."""
    with database.translated():
        try:
            state = database.connection.execute(query_text("database.schema_state")).fetchone()
        except (psycopg.errors.UndefinedTable, psycopg.errors.InvalidSchemaName):
            return set()
        except psycopg.errors.InsufficientPrivilege:
            role = database.value("database.quoted_role")
            raise DatabaseError(
                "This role has no access to pgrecall's schema. "
                f"Have the schema's owner run `SELECT pgrecall.grant_access({role}, 'member')`."
            ) from None
    if state is None:
        raise DatabaseError(f"pgvector has been dropped from {database.label}. Run `pgrecall db restore` on a backup.")
    database.vector_schema, versions, *session = state
    database.learn(*session)
    return set(versions)


def migrate(database: Database) -> None:
    known, applied = migration_files().keys(), applied_versions(database)
    if known - applied and max(applied, default=0) <= max(known):
        try:
            with database.transaction():
                apply_script(database, schema_steps(), "upgrade" if applied else "create")
        except NotAllowed as error:
            # Tables that an administrator made would be closed to this role, so it asks to make its own.
            needed = None if applied else database.value("database.needed_to_create")
            advice = f"`{needed}` in this database" if needed else "the output of `pgrecall db schema`"
            raise DatabaseError(f"{error} Have an administrator run {advice}.") from None
        applied = applied_versions(database)
    if max(applied) > max(known):
        raise DatabaseError(
            f"The database has schema version {max(applied)}, but this pgrecall knows only up to {max(known)}. "
            "Upgrade pgrecall; nothing was changed."
        )


class Unchecked(Database):
    """The check of its schema goes with its first query, and stops that if there is anything to migrate."""

    def __init__(self, connection: psycopg.Connection[Row], label: str, vector_schema: str = "") -> None:
        """`vector_schema` is where pgvector was last seen, if it has been."""
        super().__init__(connection, label)
        self.vector_schema, self._is_checked = vector_schema, False

    @property
    def connection(self) -> psycopg.Connection[Row]:
        if not self._is_checked:
            self._exchange([])
        return super().connection

    def _exchange(self, requests: Sequence[Request | str]) -> list[list[Row]]:
        if self._is_checked:
            return super()._exchange(requests)
        self._is_checked, deferred, self._deferred = True, self._deferred, []
        everything = [*deferred, *requests]
        if self.vector_schema or not any("{vector}" in query_text(r[0]) for r in everything if not isinstance(r, str)):
            expected = {"count": len(migration_files()), "latest": latest_version(), "schema": self.vector_schema}
            try:
                (state,), *rows = super()._exchange([("database.recheck", expected), *everything])
            except DatabaseError as error:
                is_outdated = getattr(error.__cause__, "sqlstate", None) in _SCHEMA_CHANGED
                if not (is_outdated and self._status == TransactionStatus.IDLE):
                    self._is_checked = bool(self.vector_schema)
                    raise
            else:
                self.vector_schema, *session = state
                self.learn(*session)
                return rows[len(deferred) :]
        depth, self._depth = self._depth, 0  # the caller's transaction has not begun
        try:
            migrate(self)
        except DatabaseError:
            self._is_checked = False  # a caller that carries on must not reach a schema that was refused
            raise
        finally:
            self._deferred, self._depth = deferred, depth
        return super()._exchange(requests)


def apply_script(database: Database, script: str, purpose: str = "create") -> None:
    with database.translated():
        try:
            database.connection.execute(script)
        except psycopg.errors.InsufficientPrivilege as error:
            raise NotAllowed(f"This role can't {purpose} pgrecall's schema: {error.diag.message_primary}.") from None
        except (psycopg.errors.FeatureNotSupported, psycopg.errors.UndefinedFile) as error:
            raise DatabaseError(
                f"Can't set up {database.label}: {error.diag.message_primary}. Install pgvector 0.8 or newer."
            ) from None


def _text(path: Path) -> str:
    return path.read_text("utf-8").strip()
