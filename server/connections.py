"""The server's database connections, opened on first use and kept between calls."""

import threading
from typing import TYPE_CHECKING

from pgrecall.base.progress import LatestProgress
from pgrecall.config import Settings
from pgrecall.errors import PgrecallError

if TYPE_CHECKING:
    from pgrecall.db.database import Database


class Connections:
    def __init__(self) -> None:
        self._idle: list[tuple[object, Database]] = []
        self._taking = threading.Lock()
        self._opening = threading.Lock()
        self._progress = LatestProgress()
        self._failure = ""

    def describe(self) -> str:
        """What opening one is waiting for, if anything. A failure may have come too late for its own call."""
        step = self._progress.describe()
        return f"{step} (the last try failed: {self._failure})" if step and self._failure else step

    def take_idle(self, settings: Settings) -> "Database | None":
        with self._taking:
            while self._idle:
                address, db = self._idle.pop()
                if address == _address(settings):
                    return db
                db.connection.close()
        return None

    def open(self, settings: Settings, patience: float) -> "Database | None":
        """One at a time, since it may mean a download. None if another call is still at it after `patience`."""
        if not self._opening.acquire(timeout=max(patience, 0)):
            return None
        try:
            self._progress.stage("Connecting to the database")
            from pgrecall.db.connect import connect

            db = connect(settings, self._progress)
        except PgrecallError as error:
            self._failure = str(error).rstrip(".")
            raise
        else:
            self._failure = ""
            return db
        finally:
            self._progress.stage("")
            self._opening.release()

    def put_back(self, settings: Settings, db: "Database") -> None:
        if not db.connection.closed:
            with self._taking:
                self._idle.append((_address(settings), db))


def _address(settings: Settings) -> object:
    return settings.database_url or settings.data_dir
