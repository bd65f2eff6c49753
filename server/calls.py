"""Having a tool's request carried out off the event loop, and answering in time whatever it is waiting for."""

import asyncio
import logging
import os
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from mcp.server.mcpserver.exceptions import ToolError

from pgrecall.base.environment import absolute_path, environment
from pgrecall.base.progress import LatestProgress, Progress
from pgrecall.base.text import one_line, shorten
from pgrecall.errors import NotReady, PgrecallError, explain
from pgrecall.indexer.service.attending import Attendant
from pgrecall.indexer.service.client import ask
from pgrecall.indexer.service.worker import perform_in_worker
from pgrecall.ops.requests import Answer, ApplyCleanup, Call, Request, RestoreCleanup

if TYPE_CHECKING:
    from pgrecall.ops.running import Runner

WAIT_SECONDS = 3.0
"""For the index or the transcripts to catch up. It leaves time to search what there is."""
HELD_SECONDS = 4.0
"""A read that one thing has held up for this long says what. One that is only in a busy queue is waited for."""
LONGEST_SECONDS = 45.0
KEPT_SECONDS = 60
"""A report that nobody has collected by then is made again. What it paid for is cached."""
_LOOK_SECONDS = 0.25
_THREADS, _WORKERS = 16, 2
_CONNECTIONS, _IDLE_SECONDS = 2, 1
"""Without the service, each open agent has a pool of its own, so that is small and soon empty."""


@dataclass
class _Running:
    answer: "Future[Answer]"
    progress: LatestProgress
    ended: float | None = field(default=None, init=False)


class Calls:
    def __init__(self, env_file: Path | None) -> None:
        self._environ, self._env_file = environment(), env_file and absolute_path(env_file)
        # Cursor's CLI passes `${workspaceFolder}` as it is.
        given = self._environ.get("CLAUDE_PROJECT_DIR", "")
        self._home = given if os.path.isdir(given) else "."
        with suppress(FileNotFoundError):  # each call says so
            self._home = os.path.abspath(self._home)
        self._threads, self._workers = ThreadPoolExecutor(_THREADS), ThreadPoolExecutor(_WORKERS)
        self._uncollected: dict[tuple[Request, str], _Running] = {}
        self._runner: Runner | None = None
        self._making_runner = threading.Lock()
        self.attendant = Attendant(self.call_at)

    def call_at(self, request: Request, cwd: str = "") -> Call:
        folder = os.path.normpath(os.path.join(self._home, os.path.expanduser(cwd)))
        return Call(request, folder, self._environ, self._env_file, "mcp", deadline=time.monotonic() + WAIT_SECONDS)

    async def answer(self, request: Request, cwd: str = "") -> str:
        """Work goes on after its deadline, so that a download, an index or a report is ready for the next call."""
        try:
            text = (await self._awaited(self.call_at(request, cwd))).text
        except NotReady as waiting:
            return f"Not ready yet: {one_line(shorten(str(waiting), 300))}. Try again in a few seconds."
        except PgrecallError as error:
            raise ToolError(one_line(shorten(str(error), 1000))) from None
        except OSError as error:
            raise ToolError(one_line(shorten(explain(error), 1000))) from None
        except Exception as error:
            logging.exception("A tool call failed")
            raise ToolError(f"Unexpected {type(error).__name__}; the server's log has the details.") from error
        self.attendant.visited(cwd)
        return text

    async def _awaited(self, call: Call) -> Answer:
        began, key = time.monotonic(), (call.request, call.cwd)
        changes = call.request.WRITES or isinstance(call.request, ApplyCleanup | RestoreCleanup)
        self._uncollected = {k: r for k, r in self._uncollected.items() if began - (r.ended or began) < KEPT_SECONDS}
        if changes:
            self._uncollected.clear()  # they tell of what there was before
        running = self._uncollected.pop(key, None) or self._start(call)
        answer = asyncio.wrap_future(running.answer)
        answer.add_done_callback(asyncio.Future.exception)  # so that a late failure is not logged as a lost one
        while not (await asyncio.wait([answer], timeout=_LOOK_SECONDS))[0]:
            now, step = time.monotonic(), running.progress.step
            held_since = began if call.request.IS_HEAVY else step.since if step else now
            if changes and now - began > LONGEST_SECONDS:
                raise PgrecallError(
                    f"Not confirmed after {LONGEST_SECONDS:.0f} seconds: {step or 'Waiting for the database'}. It may "
                    "yet be stored, so check before you repeat it."
                )
            if not changes and (now - held_since > HELD_SECONDS or now - began > LONGEST_SECONDS):
                if call.request.IS_HEAVY:
                    self._uncollected[key] = running
                raise NotReady(str(step or "Still at work"))
        return answer.result()

    def _start(self, call: Call) -> _Running:
        progress = LatestProgress()
        if call.request.IS_HEAVY:
            running = _Running(self._workers.submit(perform_in_worker, call, progress), progress)
        else:
            running = _Running(self._threads.submit(ask, call, progress, partial(self._here, call, progress)), progress)
        running.answer.add_done_callback(lambda _: setattr(running, "ended", time.monotonic()))
        return running

    def _here(self, call: Call, progress: Progress) -> Answer:
        with self._making_runner:
            if self._runner is None:
                from pgrecall.db.pools import Pools
                from pgrecall.db.read_ahead import Habits
                from pgrecall.indexer.service.updating import LocalUpdater
                from pgrecall.ops.running import Runner

                self._runner = Runner(Pools(_CONNECTIONS, _IDLE_SECONDS).connect, LocalUpdater(), habits=Habits())
        return self._runner.perform(call, call.settings(), progress)
