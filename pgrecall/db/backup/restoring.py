"""Making a database hold exactly what a backup does, in one transaction.

The schema is built as the backup had it, loaded, read back against the checksums, and then migrated.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import psycopg

from pgrecall.base.progress import SILENT, Progress
from pgrecall.db.backup.archive import Backup, Manifest, SavedTable
from pgrecall.db.backup.saving import write_backup
from pgrecall.db.backup.tables import Table, TableTally, copy_in, copy_out, tables_of
from pgrecall.db.database import Database
from pgrecall.db.migrations import apply_script, migration_files, schema_steps
from pgrecall.errors import DatabaseError, DatabaseUnavailable, InputError, did_you_mean


@dataclass(frozen=True)
class RestoreOptions:
    undo: Path | None = None
    """Where to save the data that the backup replaces. Without it, only an empty database is restored into."""
    machine: str | None = None
    """For that file."""
    owners: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class RestoreResult:
    undo: Path | None
    owners: dict[str, str]
    """The roles whose rows now belong to another."""
    absent_owners: list[str]
    """Those that own rows, but are not roles of this server."""
    unknown_tables: list[str]


def restore(db: Database, backup: Backup, choices: RestoreOptions, progress: Progress = SILENT) -> RestoreResult:
    manifest = backup.manifest
    if unknown := set(manifest.migrations) - migration_files().keys():
        raise InputError(f"The backup has schema version {max(unknown)}. Upgrade pgrecall; nothing was changed.")
    try:
        with db.transaction():
            restorer, table_owner = _take_charge(db)
            access = db.rows("backup.access") if db.value("backup.exists", name="access") else []
            owners = _new_owners(manifest, choices.owners, restorer, {table_owner, *(role for role, _ in access)})
            undo = _clear(db, choices, progress)
            apply_script(db, schema_steps(manifest.migrations))
            unknown_tables = _load(db, backup, owners, progress)
            apply_script(db, schema_steps())
            for role, level in access:
                db.rows("backup.grant_access", role=role, level=level)
            _prepare_for_searches(db, manifest, progress)
            absent = db.rows("backup.missing_roles", roles=[owners.get(owner, owner) for owner in manifest.owners])
    except DatabaseUnavailable:
        raise
    except DatabaseError as error:
        if isinstance(error.__cause__, psycopg.errors.UniqueViolation):
            raise InputError(
                f"Two owners' rows clash as one role's ({error.__cause__.diag.constraint_name}). Nothing was changed. "
                "Give each owner a name of their own with --owner OLD=NEW."
            ) from error
        raise DatabaseError(f"{error} Nothing was changed.") from error
    return RestoreResult(undo, owners, [role for (role,) in absent], unknown_tables)


def _take_charge(db: Database) -> tuple[str, str]:
    """Returns who is restoring, and who owns the tables."""
    for query in ("lift_statement_timeout", "lift_transaction_timeouts", "lock_schema"):
        db.rows(f"database.{query}")
    ((restorer, table_owner, allowed),) = db.rows("backup.may_restore")
    if not allowed:
        raise DatabaseError(
            f"A restore replaces everyone's data, so only {table_owner} may do it. Connect as that role, or set "
            "PGRECALL_DATABASE_URL=embedded to restore into a database of your own."
        )
    db.rows("database.become_owner")
    return restorer, table_owner


def _new_owners(manifest: Manifest, chosen: Mapping[str, str], restorer: str, people: set[str]) -> dict[str, str]:
    """By default the rows of whoever made the backup go to whoever restores it, unless those are two people."""
    for old in chosen.keys() - {*manifest.owners, manifest.role}:
        known = did_you_mean(old, manifest.owners) or f" Its owners: {', '.join(manifest.owners) or 'none'}."
        raise InputError(f"Nothing in the backup belongs to {old!r}.{known} Correct --owner.")
    # In a member's backup, the restorer's name can be only on what was published.
    has_own_rows = manifest.complete and restorer in manifest.owners and chosen.get(restorer, restorer) == restorer
    two_people = manifest.role in people or has_own_rows or restorer in chosen.values()
    default = {} if two_people else {manifest.role: restorer}
    return {old: new for old, new in (default | dict(chosen)).items() if old != new}


def _clear(db: Database, choices: RestoreOptions, progress: Progress) -> Path | None:
    """Empty the schema. Returns the undo file, if there was data to keep."""
    if db.value("backup.exists", name="migrations"):
        Table("migrations", ()).run(db, "backup.seize_table")
    tables = tables_of(db)
    for table in tables:
        table.run(db, "backup.seize_table")
    has_data = any(table.run(db, "backup.has_rows")[0][0] for table in tables)
    if has_data and not choices.undo:
        raise InputError(
            f"There is already data in {db.label}. Add --replace to save it to an undo file and restore over it."
        )
    if dependents := [name for (name,) in db.rows("backup.outside_dependents")]:
        raise InputError(
            f"A restore would drop what depends on pgrecall's tables: {', '.join(dependents[:5])}. "
            "Drop those first, and create them again afterwards."
        )
    undo = choices.undo if has_data else None
    if undo:
        undo.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_backup(db, undo, choices.machine, progress)
    for (statement,) in db.rows("backup.drop_statements"):
        db.execute(statement)
    return undo


def _load(db: Database, backup: Backup, owners: Mapping[str, str], progress: Progress) -> list[str]:
    """Returns the backup's tables that no migration makes, which someone has added to the schema by hand."""
    tables, saved = {table.name: table for table in tables_of(db)}, backup.manifest.tables
    if missing := tables.keys() - {table.name for table in saved}:
        raise InputError(f"The backup lacks the table {min(missing)}. Nothing was changed; use another backup.")
    obstacles = db.rows("backup.obstacles")
    for removal, _ in obstacles:
        db.execute(removal)
    progress.stage("Restoring", len(tables), "tables")
    for table in saved:
        if table.name in tables:
            _load_table(db, backup, table, replace(tables[table.name], columns=table.columns), owners)
            progress.advance()
    progress.stage("Building indexes")
    for _, comeback in reversed(obstacles):
        db.execute(comeback)
    for (statement,) in db.rows("backup.sequence_statements", values=json.dumps(backup.manifest.sequences)):
        db.execute(statement)
    return [table.name for table in saved if table.name not in tables]


def _load_table(db: Database, backup: Backup, saved: SavedTable, table: Table, owners: Mapping[str, str]) -> None:
    table.run(db, "backup.empty_table")
    expected = TableTally(saved.rows, saved.checksum)
    with backup.table(saved.name) as source:
        copy_in(db, table, source, owners, expected)
    found = copy_out(db, table)
    if (found.rows, found.checksum) != (expected.rows, expected.checksum):
        raise InputError(
            f"The table {table.name} does not match its checksum once loaded ({found.rows:,} rows of {saved.rows:,}). "
            "Nothing was changed; use another copy of the backup."
        )


def _prepare_for_searches(db: Database, manifest: Manifest, progress: Progress) -> None:
    progress.stage("Building the vector indexes")
    db.rows("vectors.reserve_memory")
    for (statement,) in db.rows("backup.vector_index_statements", indexes=manifest.vector_indexes):
        db.execute(statement)
    for table in tables_of(db):
        table.run(db, "backup.analyze")
