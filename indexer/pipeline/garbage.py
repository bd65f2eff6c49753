"""Deleting derived data: on request; drafts within minutes; and daily, what has gone unused for `keep_unused_days`.

A draft is a version of a file that git has never been given.
"""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from pgrecall.base.progress import SILENT, Progress
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import DatabaseError
from pgrecall.projects import git
from pgrecall.projects.checkouts import Checkout, find_checkouts, machine_id
from pgrecall.projects.identity import checked_name, drop_checkout, unknown_project

INTERVAL = timedelta(days=1)
KEEP_DRAFTS = timedelta(seconds=90)
"""For an undo, and for searches under way. It is short, so that the service still runs when it is over."""


def collect_unused(db: Database, settings: Settings, now: datetime, progress: Progress = SILENT) -> list[str]:
    """Returns a note for each project that could not be collected. The next run tries it again."""
    keep = timedelta(days=settings.keep_unused_days)
    machine, notes = machine_id(settings.data_dir), []
    due = {"since": now - min(keep, INTERVAL), "draft_cutoff": now - KEEP_DRAFTS}
    for project, name, is_due in db.rows("upkeep.due_projects", machine=machine, **due):
        progress.stage("Deleting unused content")
        try:
            _collect(db, machine, project, name, now, cutoff=now - keep if is_due else None)
        except DatabaseError as error:
            notes.append(f"The unused content of {name} was not deleted. {error}")
    return notes


def _collect(db: Database, machine: str, project: int, name: str, now: datetime, cutoff: datetime | None) -> None:
    """Without `cutoff`, only drafts."""
    from .segments import compact_segments

    here = [checkout for checkout in find_checkouts(db, machine, project=name) if checkout.folder]
    unused = {"project": project, "machine": machine, "cutoff": now - KEEP_DRAFTS}
    blobs: dict[int, list[str]] = dict(db.rows("upkeep.unused_drafts", **unused))
    in_git = _known_to_git([blob for each in blobs.values() for blob in each], here)
    committed = {content for content, each in blobs.items() if not in_git.isdisjoint(each)}
    with db.transaction():
        db.rows("database.lift_statement_timeout")
        if db.value("upkeep.lock_unless_busy", project=project) is None:
            return
        db.rows("vectors.lock", project=project)
        if blobs:
            db.rows("upkeep.collect_drafts", **unused, drafts=[*blobs.keys() - committed], committed=[*committed])
        if cutoff:
            for checkout in here:
                assert checkout.folder
                gone = has_gone(checkout.folder)
                gone_since = db.value("upkeep.record_visit", checkout=checkout.id, gone=gone, now=now)
                if gone_since and gone_since <= cutoff:
                    drop_checkout(db, machine, checkout)
            db.rows("upkeep.drop_abandoned_checkouts", project=project, machine=machine, cutoff=cutoff, now=now)
            db.rows("upkeep.collect_unused", project=project, cutoff=cutoff, now=now)
        compact_segments(db, project)
    with db.transaction():
        db.rows("database.lift_statement_timeout")
        db.rows("checkouts.rebuild_stale_vector_indexes")


def blob_ids(data: bytes) -> list[str]:
    """How those start that git could give a file: with either hash, and with or without converting its line ends."""
    blobs = (b"blob %d\0%b" % (len(each), each) for each in {data, data.replace(b"\r\n", b"\n")})
    return sorted(hashlib.new(name, blob).hexdigest()[:16] for blob in blobs for name in ("sha1", "sha256"))


def _known_to_git(blobs: list[str], checkouts: Iterable[Checkout]) -> set[str]:
    """Committed, staged or stashed, in any of their repositories or submodules."""
    roots = {root for each in checkouts if blobs and each.folder and (root := git.find_root(each.folder))}
    inner = [(root, git.find_root(root / path)) for root in roots for path in git.submodule_paths(root)]
    roots |= {found for root, found in inner if found and found.is_relative_to(root)}
    asked, known = "".join(f"{blob}\n" for blob in blobs).encode(), set[str]()
    for root in {git.common_dir(root): root for root in roots}.values():
        with suppress(git.GitError):  # indexing reports it, and what goes can be read again
            answers = git.run_git(root, "cat-file", "--batch-check", stdin=asked).stdout.splitlines()
            known.update(blob for blob, answer in zip(blobs, answers, strict=True) if not answer.endswith(b" missing"))
    return known


def collect_garbage(db: Database, project: int, kept_recipe: str | None) -> None:
    for query in ("checkouts.collect_garbage", "checkouts.rebuild_stale_vector_indexes"):
        with db.transaction():
            db.rows("database.lift_statement_timeout")
            db.rows(query, project=project, recipe=kept_recipe)


def drop_vanished_checkouts(db: Database, machine: str, checkouts: Iterable[Checkout]) -> None:
    """So that the text of a deleted worktree can be collected."""
    for checkout in checkouts:
        if checkout.folder and has_gone(checkout.folder):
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
