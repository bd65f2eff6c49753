"""Writing a file whole or not at all: a kill or a full disk leaves the old one or the new one."""

import glob
import json
import os
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

PRIVATE = 0o600


@contextmanager
def replacing(path: Path, mode: int = PRIVATE, keep_access: bool = False) -> Iterator[BinaryIO]:
    """A draft that takes the file's place once the block has ended. A link stays a link.

    With `keep_access`, a file that exists keeps its mode and owner. Otherwise it gets `mode`, less the umask.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.partial")
    earlier = target.stat() if keep_access and target.exists() else None
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, PRIVATE if earlier else mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if earlier:
            with suppress(PermissionError, AttributeError):  # only root can give a file away; Windows has no chown
                os.chown(draft, earlier.st_uid, earlier.st_gid)
            draft.chmod(stat.S_IMODE(earlier.st_mode))
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()
    _flush_folder(target.parent)


def drafts_of(path: Path) -> list[Path]:
    """What writers of that file left when they were killed, or are writing now."""
    target = Path(os.path.realpath(path))
    return list(target.parent.glob(f".{glob.escape(target.name[:50])}.{'[0-9a-f]' * 8}.partial"))


def output_file(path: Path) -> AbstractContextManager[BinaryIO]:
    """Where a user has asked for output, which may be a pipe or a device, and so not to be replaced."""
    return path.open("wb") if path.exists() and not path.is_file() else replacing(path)


def write_private(path: Path, data: bytes) -> None:
    """Its folder is made if need be."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(data)


def write_json(path: Path, value: dict[str, Any]) -> None:
    write_private(path, json.dumps(value).encode())


def read_json(path: Path) -> dict[str, Any]:
    """Empty if the file is missing or damaged."""
    try:
        value = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def _flush_folder(folder: Path) -> None:
    with suppress(OSError):  # not every system can
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
