"""Read a file of an untrusted folder: never through a link, never outside the folder, never blocking."""

import errno
import os
import stat
from pathlib import Path

_FLAGS = os.O_RDONLY | sum(getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))
_FOLDER = getattr(os, "O_DIRECTORY", 0)
_OPENS_BY_HANDLE = os.open in os.supports_dir_fd


class Refused(OSError):
    """The path is not a plain file inside the folder. `strerror` says what it is."""


class FileTooLarge(OSError):
    """The file is over the limit."""


def read_inside(folder: Path, path: str, limit: int) -> bytes:
    """The bytes at a relative posix path. Every failure is an OSError."""
    parts = path.split("/")
    if ".." in parts or "" in parts or "\0" in path:
        raise Refused(errno.EINVAL, "not a path inside the folder")
    descriptor = _open_by_handle(folder, parts) if _OPENS_BY_HANDLE else _open_by_name(folder, parts)
    with open(descriptor, "rb", buffering=0) as file:
        status = os.fstat(descriptor)
        _require_plain(status)
        if status.st_size > limit:
            raise FileTooLarge(errno.EFBIG, "too large")
        return file.read(status.st_size) or b""


def _require_plain(status: os.stat_result) -> None:
    if stat.S_ISLNK(status.st_mode):
        raise Refused(errno.ELOOP, "symbolic link")
    if not stat.S_ISREG(status.st_mode):
        raise Refused(errno.EINVAL, "not a regular file")


def _open_by_handle(folder: Path, parts: list[str]) -> int:
    """Step down one folder at a time, so that none can be swapped for a link between a check and the read."""
    parent = os.open(folder, os.O_RDONLY | _FOLDER)
    try:
        for name in parts[:-1]:
            try:
                child = os.open(name, _FLAGS | _FOLDER, dir_fd=parent)
            except OSError:
                if stat.S_ISLNK(os.lstat(name, dir_fd=parent).st_mode):
                    raise Refused(errno.ELOOP, "symbolic link") from None
                raise
            os.close(parent)
            parent = child
        # Merely opening a device can have effects.
        _require_plain(os.lstat(parts[-1], dir_fd=parent))
        return os.open(parts[-1], _FLAGS, dir_fd=parent)
    finally:
        os.close(parent)


def _open_by_name(folder: Path, parts: list[str]) -> int:
    target = Path(os.path.realpath(folder), *parts)
    if Path(os.path.realpath(target)) != target:
        raise Refused(errno.ELOOP, "symbolic link")
    _require_plain(os.lstat(target))
    return os.open(target, _FLAGS)
