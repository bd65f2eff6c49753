"""Writing a backup from one snapshot, while others go on working."""

from datetime import UTC, datetime
from pathlib import Path

from pgrecall.base.progress import SILENT, Progress
from pgrecall.db.backup import archive
from pgrecall.db.backup.archive import Manifest, SavedTable
from pgrecall.db.backup.tables import Table, copy_out, tables_of
from pgrecall.db.database import Database
from pgrecall.db.opening import EMBEDDED
from pgrecall.db.queries import query_text


def back_up(db: Database, path: Path, machine: str | None, progress: Progress = SILENT) -> Manifest:
    with db.transaction():
        db.execute(query_text("backup.begin_snapshot"))
        db.rows("database.lift_transaction_timeouts")
        return write_backup(db, path, machine, progress)


def write_backup(db: Database, path: Path, machine: str | None, progress: Progress) -> Manifest:
    """Inside a transaction in which the tables don't change."""
    tables = tables_of(db)
    for table in tables:
        table.run(db, "backup.keep_table")
    ((migrations, role, complete, sequences, vector_indexes),) = db.rows("backup.state")
    progress.stage("Backing up", len(tables), "tables")
    saved = []
    with archive.writing(path) as writer:
        for table in tables:
            with writer.table(table.name) as stream:
                tally = copy_out(db, table, stream.write)
            saved.append(SavedTable(table.name, [*table.columns], tally.rows, tally.checksum))
            progress.advance()
        manifest = Manifest(
            created_at=datetime.now(UTC).isoformat(timespec="seconds"),
            migrations=migrations,
            role=role,
            complete=complete,
            embedded=db.label == EMBEDDED,
            machine=machine,
            owners=_owners(db, tables),
            tables=saved,
            sequences=sequences or {},
            vector_indexes=vector_indexes,
        )
        writer.finish(manifest)
    return manifest


def _owners(db: Database, tables: list[Table]) -> list[str]:
    columns = [Table(table.name, [column]) for table in tables for column in table.owner_columns]
    return sorted({owner for column in columns for (owner,) in column.run(db, "backup.owners")})
