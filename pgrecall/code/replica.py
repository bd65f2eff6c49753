"""Reading from a streaming replica when it has the checkouts as the primary has them, and else from the primary."""

import socket
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeVar

from pgrecall.base.environment import libpq_variables
from pgrecall.db.database import Database
from pgrecall.db.migrations import applied_versions, migration_files
from pgrecall.db.opening import open_url
from pgrecall.errors import DatabaseError, DatabaseUnavailable
from pgrecall.projects.checkouts import Checkout

ANSWER_SECONDS = 2
REST_SECONDS = 30
"""After the replica fails, searches go without it for this long rather than each wait for it."""
MOST_IDLE = 4
T = TypeVar("T")

_idle: list[tuple[Hashable, Database]] = []
"""By login. The one used last comes last."""
_resting_until: dict[Hashable, float] = {}
_lock = threading.Lock()


class TooSlow(DatabaseUnavailable):
    """Trying again at once would only double the wait."""


def read_from_replica(url: str, checkouts: Sequence[Checkout], read: Callable[[Database], T]) -> T | None:
    """None if the replica is behind or resting. Raises DatabaseError when it fails, and then rests it."""
    login = url, libpq_variables()
    if time.monotonic() < _resting_until.get(login, 0):
        return None
    try:
        while kept := _take_idle(login):
            try:
                return _read(login, kept, checkouts, read)
            except DatabaseUnavailable as error:
                # Otherwise the replica may only have been restarted.
                if isinstance(error, TooSlow):
                    raise
        return _read(login, open_replica(url), checkouts, read)
    except DatabaseError:
        with _lock:
            for rested in [known for known, until in _resting_until.items() if until < time.monotonic()]:
                del _resting_until[rested]
            _resting_until[login] = time.monotonic() + REST_SECONDS
        raise


def open_replica(url: str) -> Database:
    return open_url(url, "PGRECALL_READ_DATABASE_URL", seconds=ANSWER_SECONDS, waits_for_room=False)


def _take_idle(login: Hashable) -> Database | None:
    with _lock:
        position = max((position for position, (known, _) in enumerate(_idle) if known == login), default=None)
        return None if position is None else _idle.pop(position)[1]


def _keep_idle(login: Hashable, replica: Database) -> None:
    with _lock:
        _idle.append((login, replica))
        if len(_idle) > MOST_IDLE:
            _idle.pop(0)[1].connection.close()


def _read(login: Hashable, replica: Database, checkouts: Sequence[Checkout], read: Callable[[Database], T]) -> T | None:
    try:
        with _deadline(replica):
            caught_up = _has_caught_up(replica, checkouts)
        result = read(replica) if caught_up else None
    except BaseException:
        replica.connection.close()
        raise
    _keep_idle(login, replica)
    return result


def _has_caught_up(replica: Database, checkouts: Sequence[Checkout]) -> bool:
    if applied_versions(replica) != migration_files().keys():
        return False
    states = {row[0]: row[1:] for row in replica.rows("database.checkout_states", ids=[c.id for c in checkouts])}
    return all(
        c.id in states and states[c.id][:3] == (c.bound_at, c.version, c.model_id) and states[c.id][3] >= c.embedded
        for c in checkouts
    )


@contextmanager
def _deadline(replica: Database) -> Iterator[None]:
    """A frozen server's kernel still answers keepalives, so only hanging up ends the wait."""
    with replica.translated(), socket.socket(fileno=socket.dup(replica.connection.fileno())) as link:

        def hang_up() -> None:
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(ANSWER_SECONDS, hang_up)
        started = time.monotonic()
        timer.start()
        try:
            yield
        except DatabaseUnavailable:
            if time.monotonic() - started < ANSWER_SECONDS:
                raise
            raise TooSlow(f"{replica.label} did not answer within {ANSWER_SECONDS} seconds.") from None
        finally:
            timer.cancel()
            timer.join()
