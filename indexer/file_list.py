"""Bringing a checkout's file list, and so keyword search, up to date with its folder.

New contents are stored first and the list changes in one transaction, so the old index answers until then.
Only a first index, which has nothing older to show, lists its files as it goes.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pgrecall.base.progress import Progress
from pgrecall.code.checkouts import Checkout
from pgrecall.code.stamps import UNTRUSTED
from pgrecall.db.database import Database

from .repo.selection import FileRules, Skip
from .scan import Scan, recipe_for
from .siblings import same_as_in_sibling

if TYPE_CHECKING:
    from .repo.parsers import ParserPool

_COLUMNS = {
    "project_id": "int4",
    "checkout_id": "int8",
    "path": "text",
    "content_hash": "bytea",
    "skip_reason": "text",
    "stamp": "text",
}
_ENOUGH_TO_MISLEAD_THE_PLANNER = 500


class _File(NamedTuple):
    content_hash: bytes | None
    skip_reason: str | None
    stamp: str

    @classmethod
    def of(cls, outcome: bytes | Skip, stamp: str) -> "_File":
        return cls(None, outcome.reason, stamp) if isinstance(outcome, Skip) else cls(outcome, None, stamp)


@dataclass(frozen=True)
class Changes:
    changed: int = 0
    removed: int = 0
    parsed: int = 0


def update_file_list(
    db: Database,
    checkout: Checkout,
    folder: Path,
    rules: FileRules,
    scan: Scan,
    progress: Progress,
    parsers: "ParserPool | None" = None,
) -> Changes:
    before = {path: _File(*row) for path, *row in db.rows("checkouts.stored_files", **checkout.keys)}
    stale = [
        path
        for path, stamp in scan.stamps.items()
        if stamp == UNTRUSTED or path not in before or before[path].stamp != stamp
    ]
    updates = {path: _File(None, scan.skips[path], scan.stamps[path]) for path in stale if path in scan.skips}
    unread = [path for path in stale if path not in scan.skips]
    listed = dict(before)
    recipe = recipe_for(checkout)
    rebuilding = checkout.complete and checkout.recipe != recipe

    progress.stage("Indexing", len(unread), "files")
    if not before:
        known = same_as_in_sibling(db, checkout, folder, rules, scan)
        updates |= {path: _File(digest, None, scan.stamps[path]) for path, digest in known.items()}
        unread = [path for path in unread if path not in known]
        progress.advance(len(known))
    parsed = 0
    if unread:
        from .contents import ContentWriter  # with numpy, which would be a sixth of a new worktree's time

        writer = ContentWriter(db, checkout.project_id, recipe, folder, rules, progress, parsers)
        for outcomes in writer.store(unread):
            updates |= {path: _File.of(outcome, scan.stamps[path]) for path, outcome in outcomes.items()}
            if not checkout.complete and unread[-1] not in outcomes:
                with db.transaction():
                    _write(db, checkout, listed, updates, gone=[])
                    _record(db, checkout, complete=False, fingerprint=None)
        parsed = writer.parsed
    if parsed > _ENOUGH_TO_MISLEAD_THE_PLANNER:
        db.rows("checkouts.refresh_statistics")

    with db.transaction():
        _write(db, checkout, listed, updates, gone=[path for path in listed if path not in scan.stamps])
        _record(db, checkout, complete=True, fingerprint=scan.fingerprint)
        if checkout.model_id:
            if rebuilding:
                from .vectors import reuse_vectors

                reuse_vectors(db, checkout)
            db.rows("vectors.recount", **checkout.keys, model=checkout.model_id)

    old, new = (
        {path: file.content_hash for path, file in files.items() if file.content_hash} for files in (before, listed)
    )
    changed = sum(old.get(path) != digest for path, digest in new.items())
    return Changes(changed, len(old.keys() - new.keys()), parsed)


def _record(db: Database, checkout: Checkout, *, complete: bool, fingerprint: bytes | None) -> None:
    state = {"complete": complete, "fingerprint": fingerprint, "recipe": recipe_for(checkout)}
    db.rows("checkouts.record_file_list", **checkout.keys, **state)


def _write(
    db: Database, checkout: Checkout, listed: dict[str, _File], updates: dict[str, _File], gone: list[str]
) -> None:
    """Apply `updates` and `gone` to the database and to `listed`, and empty `updates`."""
    if replaced := [*gone, *(updates.keys() & listed.keys())]:
        db.rows("checkouts.delete_files", **checkout.keys, paths=replaced)
    db.copy("files", _COLUMNS, ((checkout.project_id, checkout.id, path, *file) for path, file in updates.items()))
    for path in gone:
        del listed[path]
    listed.update(updates)
    updates.clear()
