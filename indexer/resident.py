"""A process that stays for a few minutes to run repeated commands, most of whose time is imports and the model.

It only ever gives a quick success. A command that fails, or has work worth a progress bar, gets no reply, and the
process that asked then runs it as if there were no resident.
"""

import io
import json
import os
import socket
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from pgrecall.base.processes import collect_garbage_rarely, limit_blas_threads
from pgrecall.base.sockets import listening
from pgrecall.config import Settings, load_settings
from pgrecall.db.embedded.server import EmbeddedServer

from .commands.output import TerminalProgress
from .commands.root import cli
from .shortcut import IDLE_SECONDS, NAME, is_repeatable, is_turned_on

CHECK_SECONDS = 0.5


class _TooLong(BaseException):
    """Not an Exception, so that no handler on the way up takes it for a failure to report."""


class _GivingUp(TerminalProgress):
    def stage(self, label: str, total: int | None = None, unit: str = "") -> None:
        raise _TooLong


def _run(cwd: str, arguments: list[str]) -> list[str] | None:
    stdout, stderr = io.StringIO(), io.StringIO()
    try:
        with chdir(cwd), redirect_stdout(stdout), redirect_stderr(stderr):
            status = cli.main(arguments, "pgrecall", standalone_mode=False, obj=_GivingUp())
    except (_TooLong, Exception):  # noqa: BLE001 - the process that asked meets it again, and reports it
        return None
    return None if status else [stdout.getvalue(), stderr.getvalue()]


class _Resident:
    def __init__(self, settings: Settings, setup: str, lock_file: Path) -> None:
        self._settings, self._setup, self._lock_file = settings, setup, lock_file
        self._lock_inode = lock_file.stat().st_ino
        self._started, self._asked = time.time(), time.monotonic()

    def serve(self, listener: socket.socket) -> None:
        listener.settimeout(CHECK_SECONDS)
        while self._is_wanted():
            with suppress(OSError, ValueError), listener.accept()[0] as connection:
                if not self._is_wanted() or self._is_outdated() or not is_turned_on():
                    return
                self._answer(connection)

    def _answer(self, connection: socket.socket) -> None:
        connection.settimeout(CHECK_SECONDS)
        with connection.makefile("rb") as lines:
            request = json.loads(lines.readline())
        if request["setup"] == self._setup and is_repeatable(request["arguments"]):
            connection.sendall(b"\n")
            if output := _run(request["cwd"], request["arguments"]):
                connection.sendall(json.dumps(output).encode() + b"\n")
            self._asked = time.monotonic()

    def _is_wanted(self) -> bool:
        """Not once it is idle, its data folder has been deleted, or the embedded server has been stopped."""
        try:
            at_home = self._lock_file.stat().st_ino == self._lock_inode
        except OSError:
            return False
        has_database = self._settings.database_url or EmbeddedServer(self._settings).address()
        return bool(at_home and has_database) and time.monotonic() - self._asked < IDLE_SECONDS

    def _is_outdated(self) -> bool:
        """Whether pgrecall has been upgraded or edited under it."""
        files = [getattr(module, "__file__", None) for name, module in [*sys.modules.items()] if "pgrecall" in name]
        return any(not os.path.exists(file) or os.stat(file).st_ctime > self._started for file in files if file)


def main() -> None:
    limit_blas_threads()
    collect_garbage_rarely()
    settings = load_settings()
    os.chdir(settings.data_dir)  # so that it keeps no folder of the user's in use
    lock_file = settings.data_dir / "locks" / NAME
    with suppress(Timeout), FileLock(lock_file, timeout=0), listening(settings.data_dir, NAME) as listener:
        if listener:
            _Resident(settings, sys.argv[1], lock_file).serve(listener)


if __name__ == "__main__":
    main()
