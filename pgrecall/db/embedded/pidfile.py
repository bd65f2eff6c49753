"""What a server last said about itself in postmaster.pid. The file outlives a crash, so it proves nothing alone."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

NAME = "postmaster.pid"
ALIVE_FILE = "pgrecall.alive"
USER = DATABASE = "postgres"


@dataclass(frozen=True)
class PidFile:
    pid: int
    data_dir: str
    port: int
    host: str  # the socket folder
    ready: bool
    owner: int

    def describes(self, data_dir: Path) -> bool:
        """False in a copy of a running server's data, whose file still points at the original."""
        try:
            return os.path.samefile(self.data_dir, data_dir)
        except OSError:
            return False

    def has_private_socket_folder(self) -> bool:
        """Once the folder has been swept away, any user can make another of the same name."""
        try:
            folder = os.lstat(self.host)
        except OSError:
            return False
        return stat.S_ISDIR(folder.st_mode) and folder.st_uid == self.owner and not folder.st_mode & 0o077


def read(data_dir: Path) -> PidFile | None:
    """None if the file is missing, damaged or still being written."""
    try:
        with open(data_dir / NAME, "rb") as file:
            owner = os.fstat(file.fileno()).st_uid
            lines = [os.fsdecode(line) for line in file.read().splitlines()]
        pid, folder, _started, port, socket_folder, _listener, _memory, status = lines[:8]
        record = PidFile(int(pid), folder, int(port), socket_folder, status.strip() == "ready", owner)
    except (OSError, ValueError):
        return None
    return record if 0 < record.pid < 1 << 31 else None


def is_running(data_dir: Path) -> bool:
    """By the lock that each of its processes holds. Its pid may be reused, or hidden by a sandbox."""
    import fcntl

    try:
        with open(data_dir / ALIVE_FILE, "rb") as alive:
            fcntl.flock(alive, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def socket_path(host: str, port: int) -> str:
    return f"{host}/.s.PGSQL.{port}"


@dataclass(frozen=True)
class Address:
    """Keyword arguments for `psycopg.connect`."""

    host: str
    port: int
    user: str
    dbname: str


def address_of(data_dir: Path) -> Address | None:
    record = read(data_dir)
    if not (record and record.ready and record.describes(data_dir) and record.has_private_socket_folder()):
        return None
    try:
        os.stat(socket_path(record.host, record.port))
        return Address(record.host, record.port, USER, DATABASE) if is_running(data_dir) else None
    except OSError:
        return None
