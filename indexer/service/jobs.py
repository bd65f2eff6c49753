"""The queue of background work. Jobs of one key take turns, and those who want the next turn share it."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from math import inf
from typing import Any, Generic, TypeVar

from pgrecall.base.progress import LatestProgress, Mirror, Progress
from pgrecall.errors import NotReady, PgrecallError
from pgrecall.projects.context import Context

T = TypeVar("T")
_LOOK_SECONDS = 0.1


@dataclass
class Job(Generic[T]):
    work: Callable[[Progress], T]
    progress: LatestProgress
    """That of whichever job of its key is running."""
    result: "Future[T]" = field(default_factory=Future)

    def awaited_by(self, context: Context) -> T:
        """Raises NotReady when the context's time is up. The job goes on."""
        until, mirror = time.monotonic() + (context.seconds_left() or inf), Mirror(context.progress)
        context.db.outdate(reads_again=True)
        with context.db.spared():
            while not wait([self.result], min(_LOOK_SECONDS, max(until - time.monotonic(), 0))).done:
                mirror.show(step := self.progress.step)
                if time.monotonic() > until:
                    raise NotReady(str(step or "Looking for changes"))
            mirror.show(None)
        return self.result.result()


class Jobs:
    def __init__(self) -> None:
        self._running: dict[Hashable, Job[Any]] = {}
        self._next: dict[Hashable, Job[Any]] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._running)

    def is_running(self, key: Hashable) -> bool:
        return key in self._running

    def start(self, key: Hashable, work: Callable[[Progress], T]) -> Job[T]:
        """A job that begins after now. One that began earlier may have missed what the asker has just done."""
        with self._lock:
            if running := self._running.get(key):
                return self._next.setdefault(key, Job(work, running.progress))
            job = self._running[key] = Job(work, LatestProgress())
        threading.Thread(target=self._run, args=(key, job), daemon=True).start()
        return job

    def _run(self, key: Hashable, first: Job[Any]) -> None:
        job: Job[Any] | None = first
        while job:
            try:
                job.result.set_result(job.work(job.progress))
            except Exception as error:  # noqa: BLE001 - raised again for each who waits
                if not isinstance(error, PgrecallError | OSError):
                    import traceback

                    traceback.print_exc()
                job.result.set_exception(error)
            job.progress.stage("")
            with self._lock:
                if job := self._next.pop(key, None):
                    self._running[key] = job
                else:
                    del self._running[key]
