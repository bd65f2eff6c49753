"""Bringing the server up from whatever state it was left in, and down again. One process does so at a time."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from pgrecall.base.locks import locked
from pgrecall.base.own_folders import postgres_sockets, service_sockets
from pgrecall.base.progress import SILENT, Progress
from pgrecall.config import Settings
from pgrecall.db.embedded import cluster, major_upgrade, pidfile, processes, programs
from pgrecall.db.embedded.pidfile import Address, address_of
from pgrecall.db.embedded.processes import Readiness, ping
from pgrecall.db.embedded.programs import Programs
from pgrecall.db.embedded.server import cap_log
from pgrecall.errors import DatabaseUnavailable, PgrecallError

PATIENCE_SECONDS = 120
_ROOM_TO_START = 16 << 20
"""One segment of the write-ahead log."""
# Errors, their details and their statements all quote what users searched for. `log` ranks above `error`.
_LOG_OPTIONS = {
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
    "log_autovacuum_min_duration": "-1",
}


def start(data_dir: Path, log_file: Path, settings: Settings, progress: Progress) -> Address:
    if set(str(data_dir)) & set("\r\n"):
        raise DatabaseUnavailable("Postgres can't use a folder with a line break in its path. Set PGRECALL_HOME.")
    _refuse_in_sandbox(data_dir)
    with _in_charge(data_dir.parent, progress):
        major_upgrade.recover(data_dir, partial(_halt, log_file=log_file))
        if address := _await_ready(data_dir, log_file):
            return address
        postgres = _prepare(data_dir, log_file, settings, progress)
        progress.stage("Starting Postgres")
        return _launch(data_dir, postgres, log_file)


def stop(data_dir: Path, log_file: Path) -> bool:
    _refuse_in_sandbox(data_dir)
    with _in_charge(data_dir.parent, SILENT):
        was_running = _halt(data_dir, log_file)
        major_upgrade.recover(data_dir, partial(_halt, log_file=log_file))
        return was_running


def _refuse_in_sandbox(data_dir: Path) -> None:
    """From there a healthy server would seem to be stuck, or to have lost its socket."""
    if processes.is_sandboxed(pidfile.read(data_dir)):
        folders = " and ".join(map(str, (postgres_sockets(), service_sockets(data_dir.parent))))
        raise DatabaseUnavailable(
            "A sandbox refuses this command Unix sockets, so it can't reach the embedded Postgres. Use pgrecall's MCP "
            f"tools, or run it outside the sandbox, or in Claude Code on macOS add {folders} to "
            "`sandbox.network.allowUnixSockets`."
        )


def _halt(data_dir: Path, log_file: Path) -> bool:
    was_running = False
    record = pidfile.read(data_dir)
    for _ in _while_running(data_dir, log_file, "stop"):
        was_running = True
        if current := pidfile.read(data_dir):
            record = current
            processes.interrupt(record.pid)
    if record and record.describes(data_dir):
        processes.clean_up(record)
    return was_running


@contextmanager
def _in_charge(home: Path, progress: Progress) -> Iterator[None]:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(home / "postgres.lock", progress=progress, holder="another process to start Postgres"):
            yield
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror or error
        raise DatabaseUnavailable(
            f"Postgres can't use {error.filename or home}: {cause}. Fix that, or set PGRECALL_HOME to another folder."
        ) from error


def _while_running(data_dir: Path, log_file: Path, goal: str) -> Iterator[None]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while pidfile.is_running(data_dir):
        if time.monotonic() > deadline:
            raise DatabaseUnavailable(
                f"Postgres is running in {data_dir} but did not {goal} within {PATIENCE_SECONDS} seconds. "
                f"See {log_file}, then try again or end its processes."
            )
        yield
        time.sleep(0.02)


def _await_ready(data_dir: Path, log_file: Path) -> Address | None:
    """None once no process is left."""
    for _ in _while_running(data_dir, log_file, "answer"):
        record = pidfile.read(data_dir)
        if not record or not record.ready:
            continue
        address = address_of(data_dir)
        answer = ping(address.host, address.port) if address else Readiness.NOBODY
        if answer is Readiness.READY:
            return address
        if answer is Readiness.NOBODY:
            # Its socket has been removed, and only a restart makes another.
            processes.interrupt(record.pid)
            processes.clean_up(record)
    return None


def _prepare(data_dir: Path, log_file: Path, settings: Settings, progress: Progress) -> Programs:
    """Create or upgrade the data as needed. Returns the programs that can run it."""
    major = cluster.major_version(data_dir)
    if major and major < programs.wanted_major(settings, major):
        return _upgraded(data_dir, log_file, settings, major, progress)
    postgres = programs.find(settings, major, progress)
    if major is None:
        progress.stage("Creating the database")
        cluster.create(data_dir, postgres)
    return postgres


def _upgraded(data_dir: Path, log_file: Path, settings: Settings, major: int, progress: Progress) -> Programs:
    old = programs.downloaded(settings, major, progress)
    try:
        new = programs.find(settings, major, progress)
        progress.note(f"Moving the database from Postgres {major} to {new.major}.")
        run, halt = partial(_launch, log_file=log_file), partial(_halt, log_file=log_file)
        kept = major_upgrade.upgrade(data_dir, old, new, run, halt, progress)
    except (PgrecallError, OSError) as error:
        if cluster.major_version(data_dir) != major:
            raise
        progress.note(f"The database stays on Postgres {major} until its next start. {error}")
        return old
    progress.note(f"The data of Postgres {major} is kept in {kept}. Delete it when you no longer want it.")
    return new


def _launch(data_dir: Path, postgres: Programs, log_file: Path) -> Address:
    _forget_dead_server(data_dir)
    cap_log(log_file)
    logged = len(_read_log(log_file))
    options = [f"--{name}={value}" for name, value in _LOG_OPTIONS.items()]
    sockets = processes.launch(postgres, data_dir, log_file, options)
    if address := _await_ready(data_dir, log_file):
        return address
    shutil.rmtree(sockets, ignore_errors=True)
    reason = programs.failure_reason(_read_log(log_file)[logged:].decode(errors="replace"))
    if shutil.disk_usage(data_dir).free < _ROOM_TO_START:  # the log may have had no room to say so
        raise DatabaseUnavailable(f"Postgres did not start: {reason}. Free some disk space for {data_dir}.")
    raise DatabaseUnavailable(f"Postgres did not start: {reason}. See {log_file}, or set PGRECALL_DATABASE_URL.")


def _forget_dead_server(data_dir: Path) -> None:
    """Postgres would take any process that now has the old pid for a running server."""
    record = pidfile.read(data_dir)
    if record and record.describes(data_dir):
        if _started_by_hand(record):
            raise DatabaseUnavailable(
                f"A Postgres that pgrecall did not start (pid {record.pid}) is using {data_dir}. Stop it with pg_ctl."
            )
        processes.clean_up(record)
    (data_dir / pidfile.NAME).unlink(missing_ok=True)


def _started_by_hand(record: pidfile.PidFile) -> bool:
    return processes.is_postgres(record.pid) and ping(record.host, record.port) is not Readiness.NOBODY


def _read_log(log_file: Path) -> bytes:
    return log_file.read_bytes() if log_file.exists() else b""
