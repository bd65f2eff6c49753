"""Taking turns between processes. The system frees the lock when its holder dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from pgrecall.base.progress import Progress


@contextmanager
def exclusively(path: Path, progress: Progress, waiting: str) -> Iterator[None]:
    lock = FileLock(path, mode=0o600)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        progress.stage(waiting)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
