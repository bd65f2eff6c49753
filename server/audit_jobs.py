"""Reports that outlast a tool call. Each is made on a thread of its own, and the same request again collects it."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pgrecall.base.progress import LatestProgress, Progress

from .calls import Call, NotReady
from .memory_calls import caller_of
from .syncing import catch_up

if TYPE_CHECKING:
    from pgrecall.audit.records import Report
    from pgrecall.memory.caller import Caller

WAIT_SECONDS = 4.0
"""From the start of a call."""
KEPT_SECONDS = 60
"""A report that nobody has collected by then is made again. What it paid for is cached."""


@dataclass
class _Job:
    result: "Future[Report]" = field(default_factory=Future)
    progress: LatestProgress = field(default_factory=LatestProgress)
    finished: float | None = None


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[Hashable, _Job] = {}
        self._lock = threading.Lock()

    def report(self, call: Call, project: str, may_call: bool = False) -> "Report":
        from pgrecall.audit.auditing import Spending, audit

        return self._collect(call, project, may_call, lambda caller, shown: audit(caller, Spending(may_call), shown))

    def score(self, call: Call, text: str, kind: str, project: str) -> "Report":
        from pgrecall.audit.auditing import Spending, score_text

        def work(caller: "Caller", progress: Progress) -> "Report":
            return score_text(caller, text, kind, Spending(may_call=True), progress)

        return self._collect(call, project, (text, kind), work)

    def _collect(
        self, call: Call, project: str, request: Hashable, work: "Callable[[Caller, Progress], Report]"
    ) -> "Report":
        key, now = (call.cwd, project, request), time.monotonic()
        with self._lock:
            self._jobs = {k: job for k, job in self._jobs.items() if now - (job.finished or now) < KEPT_SECONDS}
            if not (job := self._jobs.get(key)):
                job = self._jobs[key] = _Job()
                threading.Thread(target=_run, args=(job, call, project, work), name="audit", daemon=True).start()
        if not wait([job.result], max(call.started + WAIT_SECONDS - now, 0)).done:
            raise NotReady(f"{job.progress.describe() or 'Syncing transcripts'}; it goes on meanwhile")
        with self._lock:
            self._jobs.pop(key, None)
        return job.result.result()


def _run(job: _Job, asked: Call, project: str, work: "Callable[[Caller, Progress], Report]") -> None:
    from pgrecall.db.connect import connect

    try:
        # The call's own connection goes back to the pool when the call is answered.
        with connect(asked.settings) as db:
            call = Call(asked.settings, db, asked.cwd, time.monotonic(), [*asked.notes])
            if "sessions" not in call.settings.hidden_toolsets:
                catch_up(call)
            call.started = time.monotonic()
            job.result.set_result(work(caller_of(call, project), job.progress))
    except Exception as error:  # noqa: BLE001 - raised again in the call that collects it
        job.result.set_exception(error)
    job.finished = time.monotonic()
