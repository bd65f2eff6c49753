"""Moving the data to a newer major version of Postgres, through a backup and a verified restore.

The new database is made beside the old one, and takes its place by two renames once both are stopped. The old one is
kept. After a kill at any point, `recover` leaves one of them in place, whole.
"""

import os
import shutil
from collections.abc import Callable
from itertools import count
from pathlib import Path

from pgrecall.base.progress import Progress
from pgrecall.db.embedded import cluster
from pgrecall.db.embedded.pidfile import Address
from pgrecall.db.embedded.programs import Programs
from pgrecall.db.embedded.server import upgrade_folder

_BUILDING, _FINISHED = "building", "finished"


def upgrade(
    data_dir: Path,
    old: Programs,
    new: Programs,
    run: Callable[[Path, Programs], Address],
    halt: Callable[[Path], object],
    progress: Progress,
) -> Path:
    """Returns where the old data is kept. `run` starts a server in a folder, and `halt` stops it."""
    data_dir, work = data_dir.resolve(), upgrade_folder(data_dir)
    # While this folder exists, clients wait for their turn instead of writing to the old server.
    work.mkdir(mode=0o700)
    try:
        cluster.create(work / _BUILDING, new)
        _move_data(run(data_dir, old), run(work / _BUILDING, new), work / "backup", progress)
        halt(data_dir)
        halt(work / _BUILDING)
        (work / _BUILDING).rename(work / _FINISHED)
        names = (f"{data_dir.name}-{old.major}.old{f'-{n}' if n > 1 else ''}" for n in count(1))
        return data_dir.rename(next(path for path in map(data_dir.with_name, names) if not path.exists()))
    finally:
        recover(data_dir, halt)


def recover(data_dir: Path, halt: Callable[[Path], object]) -> None:
    """Finish an upgrade that had moved the old data away, and forget one that had not."""
    data_dir, work = data_dir.resolve(), upgrade_folder(data_dir)
    if not work.exists():
        return
    halt(work / _BUILDING)
    halt(data_dir)
    if (work / _FINISHED).exists() and not data_dir.exists():
        (work / _FINISHED).rename(data_dir)
    # Renamed first, since an initdb whose starter was killed may still be writing in it.
    work.rename(work.with_name(f".{work.name}-{os.urandom(4).hex()}"))
    for discarded in work.parent.glob(f".{work.name}-*"):
        shutil.rmtree(discarded, ignore_errors=True)


def _move_data(source: Address, target: Address, file: Path, progress: Progress) -> None:
    from pgrecall.db.backup import archive, restoring, saving
    from pgrecall.db.migrations import applied_versions
    from pgrecall.db.opening import open_address

    with open_address(source) as db:
        if not applied_versions(db):
            return
        saving.back_up(db, file, None, progress)
    with open_address(target) as db, archive.reading(file) as backup:
        restoring.restore(db, backup, restoring.RestoreOptions(), progress)
