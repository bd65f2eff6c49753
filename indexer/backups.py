"""What `db backup` and `db restore` add to moving the data: this machine's identity, and what to tell the user."""

import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from pgrecall.base.progress import Progress
from pgrecall.base.text import shell_word
from pgrecall.base.whole_files import write_private
from pgrecall.config import Settings
from pgrecall.db.backup import archive, restoring, saving
from pgrecall.db.backup.archive import Manifest
from pgrecall.db.backup.restoring import RestoreResult
from pgrecall.db.connect import connect_as_is
from pgrecall.db.migrations import applied_versions, migrate
from pgrecall.errors import InputError
from pgrecall.projects.checkouts import machine_id


def back_up(settings: Settings, file: Path, replace: bool, progress: Progress) -> tuple[Manifest, list[str]]:
    """The schema is saved as it is, so that a backup can be taken before an upgrade."""
    if file.exists() and not file.is_file():
        raise InputError(f"{file} is not a file. Give the name of the file to write.")
    if file.exists() and not replace:
        raise InputError(f"{file} already exists. Give another name, or add --replace.")
    if not (file.parent.is_dir() and os.access(file.parent, os.W_OK)):
        raise InputError(f"{file.parent} is not a folder that you can write to. Give another.")
    with connect_as_is(settings, progress) as db:
        if not applied_versions(db):
            migrate(db)
        manifest = saving.back_up(db, file, machine_id(settings.data_dir), progress)
    return manifest, _partial(manifest)


def restore(
    settings: Settings, file: Path, replace: bool, owners: Mapping[str, str], progress: Progress
) -> tuple[Manifest, RestoreResult, list[str]]:
    machine_file = settings.data_dir / "machine-id"
    machine = machine_id(settings.data_dir) if machine_file.exists() else None
    undo = settings.data_dir.absolute() / "undo" / f"before-restore-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.zip"
    progress.stage("Checking the backup")
    with archive.reading(file) as backup, connect_as_is(settings, progress) as db:
        restored = restoring.restore(
            db, backup, restoring.RestoreOptions(undo if replace else None, machine, owners), progress
        )
    manifest = backup.manifest
    notes = [*_partial(manifest), *_outcomes(restored)]
    if manifest.machine and manifest.machine != machine and re.fullmatch(r"\w+", manifest.machine):
        # Folders are bound to their projects by machine. One that may be known to another database keeps its identity.
        if machine is None or (manifest.embedded and not settings.database_url):
            _take_identity(machine_file, manifest.machine)
            notes.append("This machine takes over the folders of the one that made the backup.")
        else:
            notes.append(
                "Another machine made the backup. If a folder with no git remote does not find its project, run "
                "`pgrecall index --project NAME` there."
            )
    return manifest, restored, notes


def _partial(manifest: Manifest) -> list[str]:
    if manifest.complete:
        return []
    return [
        f"The backup holds only what {manifest.role} can see: their own data and the team's shared data. "
        "For everyone's, back up as the role that owns the tables."
    ]


def _outcomes(restored: RestoreResult) -> list[str]:
    notes = [f"What belonged to {old} now belongs to {new}." for old, new in restored.owners.items()]
    if restored.absent_owners:
        notes.append(
            f"Some rows belong to roles that this server lacks: {', '.join(restored.absent_owners)}. "
            "Create and grant those roles, or restore again with --owner OLD=NEW."
        )
    if restored.unknown_tables:
        notes.append(f"Left out tables that are not pgrecall's: {', '.join(restored.unknown_tables)}.")
    if restored.undo:
        notes.append(f"To undo this, run `pgrecall db restore --replace {shell_word(str(restored.undo))}`.")
    return notes


def _take_identity(machine_file: Path, machine: str) -> None:
    if machine_file.exists():
        write_private(machine_file.with_suffix(".old"), machine_file.read_bytes())
    write_private(machine_file, machine.encode())
