"""Running a tool's work off the event loop, and answering in time whatever it is waiting for."""

import asyncio
import logging
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from mcp.server.mcpserver.exceptions import ToolError

from pgrecall.base.text import one_line, shorten
from pgrecall.config import Settings, load_settings
from pgrecall.errors import DatabaseError, DatabaseUnavailable, PgrecallError, explain

from .connections import Connections

if TYPE_CHECKING:
    from pgrecall.db.database import Database

DEADLINE_SECONDS = 4.5
WRITE_SECONDS = 45.0
_THREADS = 8


class NotReady(Exception):
    """There is nothing to answer from yet. The message says what is under way."""


@dataclass
class Call:
    settings: Settings
    db: "Database"
    cwd: Path
    started: float
    notes: list[str] = field(default_factory=list)


class Calls:
    def __init__(self, env_file: Path | None) -> None:
        self.env_file = env_file and env_file.absolute()
        self._threads = ThreadPoolExecutor(_THREADS)
        self._connections = Connections()

    async def answer(
        self, cwd: str, work: Callable[[Call], str], *, writes: bool = False, seconds: float = DEADLINE_SECONDS
    ) -> str:
        """Work that has begun goes on after the deadline, so that a download or a cache is ready for the next call.

        Work that `writes` is never repeated, and is waited for, since its caller must know whether it was done.
        """
        seconds = max(seconds, WRITE_SECONDS) if writes else seconds
        running = asyncio.wrap_future(self._threads.submit(self._run, cwd, work, time.monotonic(), writes, seconds))
        try:
            await asyncio.wait([running], timeout=seconds)
            if not running.done() and writes:
                raise PgrecallError(
                    f"Not confirmed after {seconds:.0f} seconds: {self._not_ready()}. It may yet be stored, so check "
                    "before you repeat it."
                )
            if not running.done():
                raise self._not_ready()
            return running.result()
        except NotReady as waiting:
            return f"Not ready yet: {one_line(shorten(str(waiting), 300))}. Try again in a few seconds."
        except PgrecallError as error:
            raise ToolError(one_line(shorten(str(error), 1000))) from None
        except OSError as error:
            raise ToolError(one_line(shorten(explain(error), 1000))) from None
        except Exception as error:
            logging.exception("A tool call failed")
            raise ToolError(f"Unexpected {type(error).__name__}; the server's log has the details.") from error
        finally:
            running.cancel()

    def _not_ready(self) -> NotReady:
        return NotReady(self._connections.describe() or "Waiting for the database or the embedder")

    def _run(self, given: str, work: Callable[[Call], str], started: float, writes: bool, seconds: float) -> str:
        from pgrecall.projects.identity import existing_folder

        home = os.environ.get("CLAUDE_PROJECT_DIR") or "."
        cwd = existing_folder(os.path.join(home, os.path.expanduser(given)) if given else home)
        settings = load_settings(cwd, self.env_file)
        while True:
            idle = self._connections.take_idle(settings)
            db = idle or self._connections.open(settings, started + seconds - time.monotonic())
            if db is None:
                raise self._not_ready()
            may_retry = idle is not None
            try:
                if writes and idle:
                    db.rows("database.schema_state")  # finds a dead connection while a retry is still safe
                may_retry &= not writes
                return work(Call(settings, db, cwd, started, [*settings.warnings]))
            except DatabaseError as error:
                # The database may have been restarted or rebuilt meanwhile.
                db.connection.close()
                if may_retry:
                    continue
                if writes and isinstance(error, DatabaseUnavailable):  # perhaps between the commit and its reply
                    raise DatabaseUnavailable(f"{error} It may have been stored, so look before you do.") from error
                raise
            finally:
                self._connections.put_back(settings, db)
