"""Reading and replacing other programs' files, so that nothing but the edit changes."""

import codecs
import os
import stat
from dataclasses import dataclass
from pathlib import Path

from pgrecall.base.whole_files import PRIVATE, drafts_of, replacing
from pgrecall.errors import PgrecallError

ORDINARY, EXECUTABLE = 0o666, 0o777
"""For new files, less the umask."""
BACKUP = ".pgrecall-backup"
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class LeftAlone(PgrecallError):
    """A file can't be read, understood or written, and is as it was."""


@dataclass(frozen=True)
class Form:
    """How a text was saved."""

    mark: bytes = b""
    newline: str = "\n"

    def encode(self, text: str) -> bytes:
        return self.mark + text.replace("\n", self.newline).encode(_MARKS.get(self.mark, "utf-8"), "surrogateescape")


def unpack(data: bytes) -> tuple[str, Form]:
    """The text, and the form that gives the same bytes back. Raises ValueError for what is not text."""
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    text = data.removeprefix(mark).decode(_MARKS.get(mark, "utf-8"), "surrogateescape")
    if "\0" in text:
        raise ValueError("it is not UTF-8 text")
    if text.count("\r\n") == text.count("\n") > 0:
        return text.replace("\r\n", "\n"), Form(mark, "\r\n")
    return text, Form(mark)


def read(path: Path) -> bytes | None:
    """None if there is no such file."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise LeftAlone(f"{path} is not a file. Move it away.")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise LeftAlone(f"Can't read {path}: {error.strerror}. Check the path and its permissions.") from None


def check_writable(path: Path) -> None:
    """A rename would replace a read-only file, which its owner has asked us not to do."""
    if os.path.exists(path) and not (os.access(path, os.W_OK) and path.stat().st_mode & stat.S_IWUSR):
        raise LeftAlone(f"{path} is read-only. Make it writable, then run the command again.")


def write(path: Path, data: bytes, mode: int = PRIVATE) -> None:
    """Whole or not at all. A link stays a link, and a file that exists keeps its mode and owner."""
    check_writable(path)
    try:
        Path(os.path.realpath(path)).parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, mode, keep_access=True) as file:
            file.write(data)
    except OSError as error:
        raise LeftAlone(f"Can't write {path}: {error.strerror}. Check its folder's permissions and space.") from None


def backup_place(data: bytes, name: str, folder: Path) -> Path:
    """A name that no earlier backup with other contents has."""
    path, number = folder / f"{name}{BACKUP}", 1
    while read(path) not in (None, data):
        number += 1
        path = folder / f"{name}{BACKUP}-{number}"
    return path


def back_up(data: bytes, path: Path) -> None:
    if read(path) is None:
        write(path, data)


def remove_drafts(*paths: Path) -> list[Path]:
    """Those that a kill has left."""
    drafts = [draft for path in paths for draft in drafts_of(path)]
    for draft in drafts:
        draft.unlink(missing_ok=True)
    return drafts
