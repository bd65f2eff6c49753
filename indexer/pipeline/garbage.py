"""Deleting derived data: on request, and once a day what no checkout has used for `keep_unused_days`."""

import os
from datetime import datetime, timedelta
from pathlib import Path

from pgrecall.base.progress import SILENT, Progress
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import DatabaseError
from pgrecall.projects.checkouts import Checkout, find_checkouts, machine_id
from pgrecall.projects.identity import checked_name, drop_checkout, unknown_project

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


def collect_garbage(db: Database, project: int, kept_recipe: str | None) -> None:
    for query in ("checkouts.collect_garbage", "checkouts.rebuild_stale_vector_indexes"):
        with db.transaction():
            db.rows("database.lift_statement_timeout")
            db.rows(query, project=project, recipe=kept_recipe)


def drop_vanished_checkouts(db: Database, machine: str, kept: Checkout) -> None:
    """Of the same project and on this machine, so that the text of a deleted worktree can be collected."""
    for checkout in find_checkouts(db, machine, project=kept.project):
        if checkout.folder and checkout.id != kept.id and has_gone(checkout.folder):
            drop_checkout(db, machine, checkout)


def has_gone(folder: Path) -> bool:
    try:
        os.stat(folder)
    except OSError as error:
        # A folder that can't be read is still there.
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def remove_project(db: Database, name: str) -> None:
    project = db.value("checkouts.project_id", name=checked_name(name))
    if project is None:
        raise unknown_project(db, name)
    with db.transaction():
        db.rows("database.lift_statement_timeout")
        db.rows("checkouts.delete_checkouts", project=project)
    collect_garbage(db, project, None)
