"""One indexer at a time per checkout. A file lock, since a folder is on one machine and a kill releases it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from hashlib import sha256
from typing import Literal

from pgrecall.base.progress import SILENT, Progress
from pgrecall.code.checkouts import Checkout
from pgrecall.config import Settings
from pgrecall.errors import PgrecallError

FOREVER = -1.0


class Busy(PgrecallError):
    """Another process is doing this half of the work."""


def turn(
    settings: Settings, checkout: Checkout, half: Literal["keywords", "vectors"], wait: float, progress: Progress
) -> AbstractContextManager[bool]:
    name = sha256(f"{checkout.project_id} {checkout.folder}".encode()).hexdigest()[:16]
    return locked(settings, f"{name}.{half}", wait, progress)


def is_embedding(settings: Settings, checkout: Checkout) -> bool:
    try:
        with turn(settings, checkout, "vectors", 0, SILENT):
            return False
    except Busy:
        return True


@contextmanager
def locked(settings: Settings, name: str, wait: float, progress: Progress) -> Iterator[bool]:
    """Yields whether it had to wait. Raises Busy after `wait` seconds."""
    from filelock import FileLock, Timeout

    lock = FileLock(settings.data_dir / "locks" / name)
    waited = False
    try:
        lock.acquire(timeout=0)
    except Timeout:
        waited = True
        progress.stage("Waiting for another indexer")
        try:
            lock.acquire(timeout=wait)
        except Timeout:
            raise Busy("Another indexer is still at work here.") from None
    try:
        yield waited
    finally:
        lock.release()
