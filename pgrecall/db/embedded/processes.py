"""The server's processes: starting them, and asking whether they run and answer.

Every one of them inherits a lock on ALIVE_FILE. Unlike a pid, that can't be stale or reused, and it also covers
backends that outlive a killed postmaster.
"""

import errno
import fcntl
import os
import re
import shutil
import signal
import socket
import stat
import struct
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from pgrecall.base.environment import environment
from pgrecall.base.own_folders import postgres_sockets
from pgrecall.db.embedded import programs, unprivileged
from pgrecall.db.embedded.pidfile import ALIVE_FILE, DATABASE, USER, PidFile, socket_path
from pgrecall.db.embedded.programs import Programs
from pgrecall.errors import DatabaseUnavailable

_SOCKET_PREFIX = "pgrecall-socket-"
_PROTOCOL_3 = 3 << 16
_TERMINATE = b"X\0\0\0\4"
_CANNOT_CONNECT_NOW = b"\0C57P03\0"


def launch(postgres: Programs, data_dir: Path, log_file: Path, options: Sequence[str]) -> Path:
    """Return the socket folder at once. `is_running` is true from now until the server exits."""
    account = unprivileged.for_server(postgres, data_dir)
    with open(data_dir / ALIVE_FILE, "ab", opener=_private) as alive, open(log_file, "ab", opener=_private) as output:
        account.give(data_dir)
        fcntl.flock(alive, fcntl.LOCK_EX)
        sockets = _new_socket_folder()
        account.give(sockets)
        server = [*account.wrapper, postgres.path("postgres"), "-D", str(data_dir), *options]
        server += ["--listen_addresses=", f"--unix_socket_directories={sockets}", "--unix_socket_permissions=0700"]
        if postgres.accepts(data_dir, "timezone", "UTC", account.wrapper):
            server.append("--timezone=UTC")  # the one zone that psycopg knows without the system's zone files
        # The shell exits at once, so the server is not our child: killing our process tree spares it.
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "sh", *server],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[alive.fileno()],
            env=programs.clean_environment(),
            cwd="/",
            start_new_session=True,
        )
    return sockets


def is_postgres(pid: int) -> bool:
    return _program_of(pid) == "postgres"


def interrupt(pid: int) -> None:
    """Ask for a fast shutdown. The pid may be stale, or another container's, so check whose it is."""
    if is_postgres(pid):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGINT)


def clean_up(record: PidFile) -> None:
    """Remove a stopped server's socket folder."""
    if os.path.basename(record.host).startswith(_SOCKET_PREFIX) and record.has_private_socket_folder():
        shutil.rmtree(record.host, ignore_errors=True)


def _private(path: str, flags: int) -> int:
    opened = os.open(path, flags | os.O_NOFOLLOW, 0o600)
    try:
        # In a process with closed standard streams, the file could land on one and be replaced in the child.
        return fcntl.fcntl(opened, fcntl.F_DUPFD_CLOEXEC, 3)
    finally:
        os.close(opened)


def _new_socket_folder() -> Path:
    """Random, so that nobody can take the name first. Short and plain: a socket's path holds about 100 bytes."""
    for parent in (_usual_parent(), "/tmp", environment().get("TMPDIR", ""), "/var/tmp", "/dev/shm"):
        if re.fullmatch(r"/[\w/.-]{1,60}", parent, re.ASCII):
            with suppress(OSError):
                return Path(tempfile.mkdtemp(prefix=_SOCKET_PREFIX, dir=parent))
    raise DatabaseUnavailable("Can't make a folder for Postgres's socket in /tmp. Set TMPDIR to a short writable path.")


def _usual_parent() -> str:
    """Always the same, so that a sandbox can allow it. Empty if another user has taken the name."""
    with suppress(OSError):
        (folder := postgres_sockets()).mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
        if stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not found.st_mode & 0o022:
            folder.chmod(0o711)  # under root, Postgres is another user
            return str(folder)
    return ""


def is_sandboxed(record: PidFile | None) -> bool:
    """Linux's sandboxes refuse any Unix socket, and macOS's a connection. A folder's mode would give EACCES."""
    try:
        with socket.socket(socket.AF_UNIX) as link:
            if record and record.has_private_socket_folder():
                link.settimeout(2)
                link.connect(socket_path(record.host, record.port))
    except OSError as error:
        return error.errno == errno.EPERM
    return False


def _program_of(pid: int) -> str:
    if not os.path.isdir("/proc/self"):
        return os.path.basename(programs.run(["ps", "-o", "ucomm=", "-p", str(pid)]).stdout.strip())
    try:
        return os.fsdecode(Path(f"/proc/{pid}/comm").read_bytes()).strip()
    except OSError:
        return ""


class Readiness(Enum):
    READY = auto()
    NOT_YET = auto()  # starting, recovering, stopping or slow
    NOBODY = auto()


def ping(host: str, port: int) -> Readiness:
    """Whether it takes connections. libpq's own ping would obey PGHOSTADDR, PGSERVICE and the like."""
    parameters = f"user\0{USER}\0database\0{DATABASE}\0\0".encode()
    try:
        with socket.socket(socket.AF_UNIX) as link:
            link.settimeout(2)
            link.connect(socket_path(host, port))
            link.sendall(struct.pack("!ii", 8 + len(parameters), _PROTOCOL_3) + parameters)
            reply = link.recv(1 << 16)
            if reply.startswith(b"R") and b"Z\0\0\0\5" in reply:
                link.sendall(_TERMINATE)
    except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
        return Readiness.NOBODY
    except OSError:
        return Readiness.NOT_YET
    # Any other refusal, such as too many clients, comes from a working server; the caller's connection reports it.
    return Readiness.NOT_YET if not reply or _CANNOT_CONNECT_NOW in reply else Readiness.READY
