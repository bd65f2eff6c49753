"""Starting pgrecall's own modules as child processes."""

import gc
import os
import sys
import threading

from pgrecall.base.environment import environment


def module_command(module: str, *arguments: str) -> list[str]:
    # -P keeps the current folder off the import path: it may be an untrusted repository with a `numpy.py`.
    return [sys.executable, "-P", "-m", module, *arguments]


def start_detached(command: list[str]) -> None:
    import subprocess

    nothing = subprocess.DEVNULL
    subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing, env=environment(), start_new_session=True)


def exit_with_parent() -> None:
    """For a child whose parent holds its stdin open. The pipe closes however the parent ends."""
    # On Windows, a read that is waiting on stdin itself would hang the import of numpy.
    pipe, nothing = os.dup(0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)

    def wait() -> None:
        while os.read(pipe, 1):
            pass
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def collect_garbage_rarely() -> None:
    """Importing and parsing make millions of objects and almost no cycles, so Python's usual pace is wasted on them."""
    gc.set_threshold(200_000)


def return_free_memory() -> None:
    """glibc keeps what was freed, such as the buffers of loading a model, until it is asked."""
    import ctypes

    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def limit_blas_threads() -> None:
    """Call before numpy is imported. Our arrays are small, and idle BLAS threads spin."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # noqa: TID251 - the library reads the process's own
