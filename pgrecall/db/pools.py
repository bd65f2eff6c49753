"""Connections for a process that serves many calls: a small pool for each database and login."""

import logging
import selectors
import threading
import time
from collections.abc import Hashable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any

from psycopg import Connection
from psycopg.pq import TransactionStatus
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from pgrecall.base.environment import libpq_variables
from pgrecall.base.progress import SILENT, LatestProgress, Mirror, Progress
from pgrecall.config import Settings
from pgrecall.db.connect import STOPPED, connect_as_is
from pgrecall.db.database import Database, Row
from pgrecall.db.embedded.server import EmbeddedServer
from pgrecall.db.migrations import Unchecked
from pgrecall.errors import DatabaseUnavailable

MOST_POOLS = 32
"""A password that is a short-lived token makes a new login every few minutes. The one used longest ago is closed."""
SPARE_SECONDS = 2.0
"""One connection that has not been needed goes in each such span, since a server may have few places."""
_IDLE = TransactionStatus.IDLE
_LOOK_SECONDS = 0.2
_STALLED_SECONDS = 1.0

# A failure reaches whoever asked, in our own words and without the password.
logging.getLogger("psycopg.pool").disabled = True


class _Connections:
    """After a failed login it makes do with what it has, as it must when others have taken the server's other places.

    With none left it closes, and the next asker meets the cause in making another.
    """

    def __init__(self, settings: Settings, first: Database, size: int, idle_seconds: float) -> None:
        self.label = first.label
        self.role = self.vector_schema = ""
        """As the latest check of the schema found them."""
        self._last_moved = time.monotonic()
        unused, asker = [first.connection], copy_context()

        def log_in() -> Connection[Row]:
            # On a full server, a free place is left to those who have none.
            is_spare = self._pool.get_stats()["pool_size"] > 1
            return connect_as_is(settings, may_start=False, waits_for_room=not is_spare).connection

        class Opener(Connection[Row]):
            @classmethod
            def connect(cls, *_: Any, **__: Any) -> Any:
                return unused.pop() if unused else asker.run(log_in)

        self._pool: ConnectionPool[Any] = ConnectionPool(
            connection_class=Opener,
            min_size=0,
            max_size=size,
            max_idle=min(idle_seconds, SPARE_SECONDS),
            reconnect_timeout=0,
            reconnect_failed=self._close_if_empty,
            num_workers=1,
            open=True,
        )
        if idle_seconds > SPARE_SECONDS:
            threading.Thread(target=self._keep_the_last, args=(idle_seconds,), daemon=True).start()

    @property
    def is_closed(self) -> bool:
        return self._pool.closed

    def take(self, progress: Progress) -> Connection[Row]:
        while True:
            with suppress(PoolTimeout):
                connection: Connection[Row] = self._pool.getconn(_STALLED_SECONDS)
                self._last_moved = time.monotonic()
                if not _was_hung_up_on(connection):
                    return connection
                connection.close()
                self.put_back(connection)
                raise PoolClosed
            # A queue that moves is only a busy moment.
            progress.stage("Waiting for the database" if time.monotonic() - self._last_moved > _STALLED_SECONDS else "")

    def put_back(self, connection: Connection[Row]) -> None:
        if connection.closed:  # the others are likely dead too, and the pool would log in for each
            self.close()
        self._pool.putconn(connection)

    def close(self) -> None:
        self._pool.close(timeout=0)

    def _keep_the_last(self, seconds: float) -> None:
        """For that long after its use, since a login takes many round trips. To the pool, a loan is a use."""
        while not self.is_closed:
            time.sleep(SPARE_SECONDS / 3)
            if time.monotonic() - self._last_moved < seconds and self._pool.get_stats()["pool_available"] == 1:
                with suppress(PoolTimeout, PoolClosed):
                    self._pool.putconn(self._pool.getconn(_LOOK_SECONDS))

    def _close_if_empty(self, pool: ConnectionPool[Any]) -> None:
        if not pool.get_stats()["pool_size"]:
            threading.Thread(target=self.close, daemon=True).start()


def _was_hung_up_on(connection: Connection[Row]) -> bool:
    """We listen for nothing, so all that a server can have said to an idle connection is goodbye."""
    with selectors.DefaultSelector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        return bool(selector.select(0))


class _Borrowed(Unchecked):
    """Borrowing costs no round trip, though the schema may have changed meanwhile."""

    def __init__(self, pool: _Connections, progress: Progress) -> None:
        super().__init__(pool.take(progress), pool.label, pool.vector_schema)
        self._pool, self._progress, self._is_held = pool, progress, True

    def __exit__(self, *_: object) -> None:
        if self._is_held:
            self._is_held = False
            self._pool.put_back(self._connection)

    @property
    def role(self) -> str:
        return self._pool.role or super().role

    def learn(self, server_pid: int, *rights: Any) -> None:
        super().learn(server_pid, *rights)
        self._pool.role, self._pool.vector_schema = super().role, self.vector_schema

    @contextmanager
    def spared(self) -> Iterator[None]:
        if self._status != _IDLE:
            yield
            return
        self.__exit__()
        try:
            yield
        finally:
            try:
                self._connection, self._is_held = self._pool.take(self._progress), True
            except PoolClosed:
                raise DatabaseUnavailable(
                    f"Lost the connection to {self.label}. Check that it is running, then try again."
                ) from None

    @contextmanager
    def translated(self) -> Iterator[None]:
        if not self._is_held:  # the connection may be another asker's by now
            raise DatabaseUnavailable(f"Lost the connection to {self.label}. Try again.")
        with super().translated():
            yield


class _Opening:
    """One attempt at a pool. All who ask meanwhile share it, so that a wrong password is tried once."""

    def __init__(self) -> None:
        self.pool: Future[_Connections] = Future()
        self.progress = LatestProgress()

    @property
    def is_spent(self) -> bool:
        return self.pool.done() and (self.pool.exception() is not None or self.pool.result().is_closed)

    def close(self) -> None:
        if self.pool.done() and not self.is_spent:
            self.pool.result().close()


class Pools:
    def __init__(self, size: int, idle_seconds: float) -> None:
        self._size, self._idle_seconds = size, idle_seconds
        self._openings: dict[Hashable, _Opening] = {}
        self._lock = threading.Lock()

    def connect(self, settings: Settings, progress: Progress = SILENT, may_start: bool = True) -> Database:
        """Like `db.connect.connect`, but leaving its `with` block gives the connection back."""
        for _ in range(3):
            with suppress(PoolClosed):
                return _Borrowed(self._pool_for(settings, progress, may_start), progress)
        raise DatabaseUnavailable("The database keeps dropping new connections. Run `pgrecall doctor`.")

    def close(self) -> None:
        with self._lock:
            openings, self._openings = self._openings, {}
        for opening in openings.values():
            opening.close()

    def _pool_for(self, settings: Settings, progress: Progress, may_start: bool) -> _Connections:
        key = (settings.database_url, libpq_variables()) if settings.database_url else settings.data_dir
        if not (may_start or settings.database_url or EmbeddedServer(settings).address()):
            raise DatabaseUnavailable(STOPPED)
        with self._lock:
            if (opening := self._openings.pop(key, None)) is None or opening.is_spent:
                opening = _Opening()
                opener = copy_context().run
                threading.Thread(target=opener, args=(self._open, settings, opening), daemon=True).start()
            self._openings[key] = opening
            if len(self._openings) > MOST_POOLS:
                self._openings.pop(next(iter(self._openings))).close()
        mirror = Mirror(progress)
        while not wait([opening.pool], _LOOK_SECONDS).done:
            mirror.show(opening.progress.step)
        mirror.show(None)
        return opening.pool.result()

    def _open(self, settings: Settings, opening: _Opening) -> None:
        try:
            opening.progress.stage("Connecting to the database")
            first = connect_as_is(settings, opening.progress)
            opening.pool.set_result(_Connections(settings, first, self._size, self._idle_seconds))
        except Exception as error:  # noqa: BLE001 - raised again for each who waits
            opening.pool.set_exception(error)
