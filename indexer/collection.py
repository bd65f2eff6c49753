"""Deleting what no checkout has used for `keep_unused_days`. Each project is visited about once a day."""

from datetime import datetime, timedelta

from pgrecall.base.progress import SILENT, Progress
from pgrecall.code.checkouts import find_checkouts, machine_id
from pgrecall.code.projects import drop_checkout
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import DatabaseError

from .removal import has_gone

INTERVAL = timedelta(days=1)


def collect_unused(db: Database, settings: Settings, now: datetime, progress: Progress = SILENT) -> list[str]:
    """Returns a note for each project that could not be collected. The next run tries it again."""
    keep = timedelta(days=settings.keep_unused_days)
    machine, notes = machine_id(settings.data_dir), []
    for project, name in db.rows("upkeep.due_projects", machine=machine, since=now - min(keep, INTERVAL)):
        progress.stage("Deleting unused content")
        try:
            _collect(db, machine, project, name, now, cutoff=now - keep)
        except DatabaseError as error:
            notes.append(f"The unused content of {name} was not deleted. {error}")
    return notes


def _collect(db: Database, machine: str, project: int, name: str, now: datetime, cutoff: datetime) -> None:
    from .segments import compact_segments

    with db.transaction():
        db.rows("database.lift_statement_timeout")
        if db.value("upkeep.lock_unless_busy", project=project) is None:
            return
        db.rows("vectors.lock", project=project)  # or a vector could go just as an indexer links a window to it
        for checkout in find_checkouts(db, machine, project=name):
            if checkout.folder:
                gone = has_gone(checkout.folder)
                gone_since = db.value("upkeep.record_visit", checkout=checkout.id, gone=gone, now=now)
                if gone_since and gone_since <= cutoff:
                    drop_checkout(db, machine, checkout)
        db.rows("upkeep.collect_unused", project=project, cutoff=cutoff, now=now)
        compact_segments(db, project)
    with db.transaction():
        db.rows("database.lift_statement_timeout")
        db.rows("checkouts.rebuild_stale_vector_indexes")
