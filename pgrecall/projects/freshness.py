"""Telling from a file's size and times, without reading it, that it has not changed."""

import os
from collections.abc import Mapping
from itertools import compress
from operator import attrgetter, ne
from pathlib import Path

from pgrecall.base.text import shorten
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout

UNTRUSTED = ""
_SECOND = 1_000_000_000
TICK_NS = _SECOND // 50


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size:x}:{status.st_mtime_ns:x}:{status.st_ctime_ns:x}"


def trusted_stamp(status: os.stat_result, now_ns: int) -> str:
    """A file written within the last clock tick could be written again and keep its stamp."""
    tick = 2 * _SECOND if status.st_ctime_ns % _SECOND == 0 else TICK_NS
    return UNTRUSTED if abs(now_ns - status.st_ctime_ns) < tick else stamp_of(status)


def is_unchanged(path: str, stored: str) -> bool:
    """`stored` is a stamp, then a slash and a digest of the rules under which the file was read."""
    try:
        return stamp_of(os.lstat(path)) == stored.partition("/")[0]
    except OSError:
        return False


class StampCheck:
    """`is_unchanged` for many files, prepared once. It precedes every answer, so its loop stays in C."""

    def __init__(self, folder: Path, stamps: Mapping[str, str]) -> None:
        prefix, self._stamps = os.path.join(folder, ""), stamps
        self._paths = [os.fsencode(path if os.path.isabs(path) else prefix + path) for path in stamps]
        parts = (stamp.partition("/")[0].split(":") for stamp in stamps.values())
        self._expected = [tuple([int(number, 16) for number in numbers if number]) for numbers in parts]

    def changed(self) -> set[str]:
        found = map(attrgetter("st_size", "st_mtime_ns", "st_ctime_ns"), map(os.lstat, self._paths))
        try:
            return set(compress(self._stamps, map(ne, found, self._expected)))
        except OSError:  # one has gone
            stamps = zip(self._stamps.items(), self._paths, strict=True)
            return {path for (path, stamp), place in stamps if not is_unchanged(os.fsdecode(place), stamp)}


def has_changed(path: str, stored: str, indexed_at: float) -> bool:
    """Known to differ, where `not is_unchanged` also covers a stamp that can't be trusted."""
    if stored != UNTRUSTED:
        return not is_unchanged(path, stored)
    try:
        return os.lstat(path).st_ctime > indexed_at
    except OSError:
        return True


def changed_on_disk(db: Database, checkout: Checkout) -> list[str]:
    """The indexed files that are no longer as the index has them."""
    if checkout.folder is None:
        return []
    prefix, indexed_at = os.path.join(checkout.folder, ""), checkout.indexed_at.timestamp()
    files = db.rows("checkouts.stored_files", **checkout.keys)
    return sorted(
        path for path, content, _, stamp in files if content and has_changed(prefix + path, stamp, indexed_at)
    )


def changed_notes(paths: list[str]) -> list[str]:
    return [f"Changed on disk since it was indexed: {shorten(', '.join(paths), 200)}."] if paths else []
