"""Listing and reading a folder of Markdown notes, without following a link out of it."""

import os
import stat
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from pgrecall.base.decoding import decode, looks_binary

LARGEST_NOTE = 2 << 20
SUFFIXES = (".md", ".markdown")


class Skipped(NamedTuple):
    path: str
    reason: str
    is_harmless: bool = False
    """It is no note, or says nothing that is not read anyway."""


class UnreadableNote(Exception):
    """The message says why, without the path."""

    def as_skip(self, path: Path) -> Skipped:
        return Skipped(str(path), str(self), isinstance(self, NeedlessNote))


class NeedlessNote(UnreadableNote):
    """Nothing is lost without it."""


@dataclass(frozen=True)
class Listing:
    notes: list[Path] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


@dataclass(frozen=True)
class NoteFile:
    data: bytes
    modified_at: datetime

    @property
    def text(self) -> str:
        return decode(self.data)


def list_notes(folder: Path) -> Listing:
    """In order, with subfolders. Hidden ones, such as `.trash` and `.obsidian`, are skipped whole."""
    listing = Listing()

    def unlisted(error: OSError) -> None:
        listing.skipped.append(Skipped(str(error.filename), f"can't be read: {error.strerror}"))

    for parent, folders, files in os.walk(folder, onerror=unlisted):
        for names in (files, folders):
            skips = {name: _skip(os.path.join(parent, name), folder, names is folders) for name in names}
            listing.skipped.extend(filter(None, skips.values()))
            names[:] = sorted(name for name, skip in skips.items() if not skip)
        listing.notes.extend(Path(parent, name) for name in files)
    listing.skipped.sort()
    return listing


def read_note(path: Path) -> NoteFile:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableNote("not a regular file")
        if status.st_size > LARGEST_NOTE:
            raise UnreadableNote(f"larger than {LARGEST_NOTE >> 20} MB; split it")
        data = path.read_bytes()
    except OSError as error:
        raise UnreadableNote(f"can't be read: {error.strerror}") from None
    if looks_binary(data):
        raise UnreadableNote("not text")
    return NoteFile(data, datetime.fromtimestamp(status.st_mtime, UTC))


def _skip(path: str, root: Path, is_folder: bool) -> Skipped | None:
    name = os.path.basename(path)
    if name.startswith(".") or name in ("node_modules", "__MACOSX"):
        return Skipped(path, "hidden" if name.startswith(".") else "not a folder of notes", is_harmless=True)
    if not is_folder and not name.lower().endswith(SUFFIXES):
        return Skipped(path, "not Markdown", is_harmless=True)
    if os.path.islink(path):
        is_inside = Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root))
        return Skipped(path, "a link within the folder" if is_inside else "a link that leaves the folder", is_inside)
    return None
