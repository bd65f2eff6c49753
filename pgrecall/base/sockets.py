"""Unix sockets between one user's pgrecall processes. They only save time, so every caller can do without."""

import os
import socket
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

_LONGEST_PATH = 100


@contextmanager
def listening(data_dir: Path, name: str) -> Iterator[socket.socket | None]:
    """The caller holds a lock on the name, so a socket that is already there has been left behind."""
    with ExitStack() as stack:
        listener = None
        if path := socket_path(data_dir, name):
            with suppress(OSError):
                path.unlink(missing_ok=True)
                bound = stack.enter_context(socket.socket(socket.AF_UNIX))
                bound.bind(str(path))
                stack.callback(path.unlink, missing_ok=True)
                bound.listen()
                listener = bound
        yield listener


def dial(data_dir: Path, name: str, timeout: float) -> socket.socket | None:
    if (path := socket_path(data_dir, name)) is None:
        return None
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        connection.connect(str(path))
    except OSError:
        connection.close()
        return None
    return connection


def socket_path(data_dir: Path, name: str) -> Path | None:
    """In a folder that no other user can enter. None on Windows, or when there is no such folder."""
    if sys.platform == "win32":
        return None
    path = data_dir.absolute() / "sockets" / name
    if len(encoded := os.fsencode(path)) > _LONGEST_PATH:
        path = Path(f"/tmp/pgrecall-sockets-{os.getuid()}", sha256(encoded).hexdigest()[:24])
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        folder = path.parent.lstat()
    except OSError:
        return None
    is_private = stat.S_ISDIR(folder.st_mode) and folder.st_uid == os.getuid() and not folder.st_mode & 0o077
    return path if is_private else None
