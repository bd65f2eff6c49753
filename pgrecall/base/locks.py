"""One holder at a time, among processes and among the threads of each. The system frees a lock when its holder dies.

A lock is not reentrant: its holder must not ask for it again.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pgrecall.base.progress import SILENT, Progress
from pgrecall.errors import PgrecallError

FOREVER = -1.0


class Busy(PgrecallError):
    """Someone else holds the lock."""


@contextmanager
def locked(
    path: Path, wait: float = FOREVER, progress: Progress = SILENT, holder: str = "another process"
) -> Iterator[bool]:
    """Yields whether it had to wait. Raises Busy after `wait` seconds. `holder` says who else might have it."""
    from filelock import FileLock, Timeout

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A new object opens the file anew, which is what makes threads exclude each other.
    lock = FileLock(path, mode=0o600)
    waited = False
    try:
        lock.acquire(timeout=0)
    except Timeout:
        waited = True
        progress.stage(f"Waiting for {holder}")
        try:
            lock.acquire(timeout=wait)
        except Timeout:
            raise Busy(f"{holder[0].upper()}{holder[1:]} is still at work here. Try again when it is done.") from None
    try:
        yield waited
    finally:
        lock.release()


def is_recent(marker: Path, seconds: float) -> bool:
    """Whether any process has touched it within that time."""
    try:
        return 0 <= time.time() - marker.stat().st_mtime < seconds
    except FileNotFoundError:
        return False


def is_locked(path: Path) -> bool:
    try:
        with locked(path, wait=0):
            return False
    except Busy:
        return True
