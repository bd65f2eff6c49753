"""A process for one call: work that would delay others' reads, or that must outlive the command that wanted it."""

import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from hashlib import sha256
from pathlib import Path

from pgrecall.base.environment import as_started
from pgrecall.base.locks import Busy, is_locked, is_recent, locked
from pgrecall.base.processes import collect_garbage_rarely, exit_with_parent, limit_blas_threads, module_command
from pgrecall.base.progress import Progress
from pgrecall.errors import PgrecallError
from pgrecall.ops.requests import Answer, Call

from .client import perform_here
from .protocol import BEAT_SECONDS, Channel, EmbedCode, ReadCommits, ReadFacts
from .wire import Declined, encoded, hear

_MODULE = f"{__package__}.worker"
_DETACHED = "--detached"
_STARTING_SECONDS = 20
"""After which a worker that has not begun is taken for dead."""


def perform_in_worker(call: Call, progress: Progress) -> Answer:
    """The worker ends with this process, however that ends."""
    pipe = subprocess.PIPE
    with subprocess.Popen(module_command(_MODULE), stdin=pipe, stdout=pipe, cwd="/", env=call.environ) as worker:
        assert worker.stdin and worker.stdout
        try:
            worker.stdin.write(encoded(call.as_message()))
            worker.stdin.flush()
            return Answer(**hear(worker.stdout, progress))
        except (Declined, BrokenPipeError):
            raise PgrecallError(
                "A worker ended before its work did. Run the same from a terminal to see why."
            ) from None


def start_detached_worker(call: Call) -> None:
    """Not if any process has started one for the same work, which has yet to begin it or will see it through."""
    settings = call.settings()
    work = sha256(ascii((call.request, settings.database_url, settings.embedder)).encode()).hexdigest()[:16]
    post = settings.data_dir / "locks" / f"{work}.worker"
    with suppress(Busy), locked(post.with_suffix(".starter"), wait=0):
        starting = post.with_suffix(".starting")
        if not (is_recent(starting, _STARTING_SECONDS) or is_locked(post)):
            starting.touch()
            _start_detached(call, post)


def _start_detached(call: Call, post: Path) -> None:
    nowhere, command = subprocess.DEVNULL, module_command(_MODULE, _DETACHED, str(post))
    worker = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=nowhere,
        stderr=nowhere,
        cwd="/",
        env=call.environ,
        start_new_session=True,
    )
    assert worker.stdin
    with suppress(BrokenPipeError), worker.stdin:
        worker.stdin.write(encoded(call.as_message()))
    threading.Thread(target=worker.wait, daemon=True).start()


def _beat(channel: Channel) -> None:
    while True:
        time.sleep(BEAT_SECONDS)
        channel.beat()


def _work() -> None:
    limit_blas_threads()
    collect_garbage_rarely()
    line, answers = sys.stdin.buffer.readline(), open(os.dup(1), "wb")  # noqa: SIM115 - it lasts as long as the process
    os.dup2(2, 1)  # a library may print something of its own
    if _DETACHED not in sys.argv:
        exit_with_parent()

    def write(message: bytes) -> None:
        answers.write(message)
        answers.flush()

    channel = Channel(write)
    threading.Thread(target=_beat, args=(channel,), daemon=True).start()

    def carry_out(call: Call) -> Answer:
        is_long = isinstance(call.request, EmbedCode | ReadCommits | ReadFacts)
        with ExitStack() as holding:
            if _DETACHED in sys.argv:
                post = Path(sys.argv[-1])
                if is_long:
                    holding.enter_context(locked(post))
                post.with_suffix(".starting").unlink(missing_ok=True)
            if is_long and hasattr(os, "nice"):
                os.nice(10)
            return perform_here(call, channel)

    with as_started():
        channel.serve(line, carry_out)
    os._exit(0)  # there is nothing to tidy, and its parent waits


if __name__ == "__main__":
    _work()
