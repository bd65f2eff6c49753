"""Sharing a large sync among processes. Each reads and indexes its own sources, and they take turns to write."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress

from pgrecall.base.environment import as_started, environment
from pgrecall.base.processes import (
    collect_garbage_rarely,
    exit_with_parent,
    limit_blas_threads,
    module_command,
    usable_cores,
)
from pgrecall.config import Settings
from pgrecall.db.connect import connect
from pgrecall.db.database import Database

from .parsing.logs import bytes_read
from .planning import SourceJob, Tally
from .sources import Reading

BYTES_PER_WORKER = 12 << 20
"""Less than this is read before another process would have started."""
BRIEF_BYTES, BRIEF_SOURCES = 256 << 10, 8


def is_brief(jobs: Sequence[SourceJob]) -> bool:
    """A few new lines of plain logs, as in the middle of any conversation. Reading them beats starting a worker."""
    if len(jobs) > BRIEF_SOURCES or not all(j.source.path.endswith(".jsonl") and not j.source.earlier for j in jobs):
        return False
    return sum(_time_and_size(job)[1] for job in jobs) <= BRIEF_BYTES


def take_all(
    db: Database, settings: Settings, jobs: Sequence[SourceJob], processes: int, on_stored: Callable[[Tally], None]
) -> None:
    """The share of a worker that fails is left unread, and so out of the tallies."""
    own, *others = _shares(jobs, processes)
    telling = threading.Lock()

    def tell(tally: Tally) -> None:
        with telling:
            on_stored(tally)

    with ExitStack() as stack:
        threads = []
        for share in others:
            pipe = subprocess.PIPE
            worker = subprocess.Popen(
                module_command(__name__), stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment()
            )
            stack.callback(_end, worker)
            threads.append(threading.Thread(target=_attend, args=(worker, settings, share, tell), daemon=True))
            threads[-1].start()
        from .intake import Intake

        Intake(db, settings, tell).take(own)
        for thread in threads:
            thread.join()


def _shares(jobs: Sequence[SourceJob], processes: int) -> list[list[SourceJob]]:
    """Of about equal size, each with the latest sources first, since a search may not wait for the rest."""
    measured = sorted(((*_time_and_size(job), job) for job in jobs), key=lambda entry: -entry[0])
    count = max(min(sum(size for _, size, _ in measured) // BYTES_PER_WORKER, usable_cores(), processes), 1)
    shares: list[list[SourceJob]] = [[] for _ in range(count)]
    sizes = [0] + [BYTES_PER_WORKER // 4] * (count - 1)  # this process reads while the others start
    for _, size, job in measured:
        least = sizes.index(min(sizes))
        shares[least].append(job)
        sizes[least] += size
    return [share for share in shares if share] or [[]]


def _time_and_size(job: SourceJob) -> tuple[float, int]:
    """The size of its unread part. A log that has shrunk is read anew, and of a database little is new."""
    try:
        status = os.stat(job.source.path)
    except OSError:
        return 0, 0
    reading = Reading(job.source, job.bookmark)
    is_shared = reading.place and not job.source.path.endswith(".jsonl")
    read = status.st_size if is_shared else bytes_read(reading)
    return status.st_mtime, status.st_size - read if status.st_size >= read else status.st_size


def _attend(
    worker: "subprocess.Popen[bytes]", settings: Settings, jobs: list[SourceJob], tell: Callable[[Tally], None]
) -> None:
    assert worker.stdin and worker.stdout
    with suppress(OSError, ValueError, EOFError, pickle.UnpicklingError):
        pickle.dump((settings, jobs), worker.stdin)
        worker.stdin.flush()
        while True:
            tell(pickle.load(worker.stdout))


def _end(worker: "subprocess.Popen[bytes]") -> None:
    with suppress(BrokenPipeError), worker:
        worker.kill()


def _work() -> None:
    limit_blas_threads()
    collect_garbage_rarely()
    from .intake import Intake

    def report(tally: Tally) -> None:
        pickle.dump(tally, sys.stdout.buffer)
        sys.stdout.buffer.flush()

    settings, jobs = pickle.load(sys.stdin.buffer)
    exit_with_parent()
    with as_started(), connect(settings) as db:
        Intake(db, settings, report).take(jobs)
    os._exit(0)  # the sync is waiting, and there is nothing to tidy


if __name__ == "__main__":
    _work()
