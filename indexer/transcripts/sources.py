"""Listing the sources in an agent's store, and reading what is new in one: a file, a database or an ACP agent.

if not source.is_unchanged(stored_stamp):
    reading = Reading(source, stored_bookmark)
    for batch in reading:
        ...
    # Now store reading.stamp, .bookmark, .damage and .status, under (source.agent, source.key).
"""

import fnmatch
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from operator import attrgetter
from typing import ClassVar

from pgrecall.base.environment import environment
from pgrecall.base.text import one_line, shorten
from pgrecall.projects.freshness import UNTRUSTED, trusted_stamp

from .records import Batch, Damage, Status

READER_VERSION = 2
"""Raising it voids every stamp and bookmark, so that all is read again."""
MAX_DEPTH = 6
"""How many folders `**` stands for at most, which also ends a loop of links."""


class Unreadable(Exception):
    """The source is damaged or over a limit. The message finishes a sentence that starts with its path."""


class Unavailable(Unreadable):
    """It may be readable next time, without having changed."""


class UnknownSchema(Unreadable):
    """It is intact, but in a format that the reader doesn't know."""


@dataclass(frozen=True)
class Source:
    """It can be pickled, to be read in another process."""

    backend: ClassVar[str] = "native"
    agent: str
    key: str
    """Unique within the agent. It outlasts a move or compression of the file, where the agent does such things."""
    path: str
    reader: str
    """A module of `readers`, and after a colon its function unless that is `read`.

    Named, so that a sync with nothing to read imports none."""
    stamp: str = UNTRUSTED
    earlier: tuple[str, ...] = ()
    """More files of the same session, to be read before `path`."""
    title: str | None = None
    """From an index that the agent keeps elsewhere."""
    folders: tuple[str, ...] = field(default=(), repr=False)
    """Known working folders, for agents that record only a digest of theirs."""

    def read(self, reading: "Reading") -> Iterator[Batch]:
        module, _, function = self.reader.partition(":")
        read: Reader = getattr(import_module(f"{__package__}.readers.{module}"), function or "read")
        return read(reading)

    def is_unchanged(self, stored_stamp: str | None) -> bool:
        return self.stamp != UNTRUSTED and self.stamp == stored_stamp


class Reading:
    """One pass over a source, from where an earlier one left its bookmark. Iterating never raises."""

    def __init__(self, source: Source, bookmark: str | None = None) -> None:
        self.source = source
        self.stamp = source.stamp
        """Void after a failure that may pass, so that the source is tried again."""
        self.damage = Damage()
        """Of the whole source, not only of the part read now."""
        self.status: Status = "ok"
        version, _, place = (bookmark or "").partition(":")
        self.place = place if version == str(READER_VERSION) else ""
        """The reader's own note of how far it got."""

    @property
    def bookmark(self) -> str:
        """Valid once every batch is stored."""
        return f"{READER_VERSION}:{self.place}"

    def __iter__(self) -> Iterator[Batch]:
        try:
            yield from self.source.read(self)
        except FileNotFoundError:
            self.stamp = UNTRUSTED  # deleted or moved since it was listed
        except OSError as error:
            self.fail(Unavailable(f"can't be read: {error.strerror or error}"))
        except Unreadable as error:
            self.fail(error)
        except Exception as error:
            if environment().get("PGRECALL_DEBUG"):
                raise
            self.fail(Unreadable(f"stopped its reader with {type(error).__name__}. PGRECALL_DEBUG=1 shows where"))

    def count(self, error: Unreadable) -> None:
        """Counts a file that is lost, while the source has others to read."""
        unknown = isinstance(error, UnknownSchema)
        self.damage = Damage(0, int(not unknown), int(unknown), reason=self._say(error)) + self.damage

    def fail(self, error: Unreadable) -> None:
        self.count(error)
        self.status = "unsupported" if isinstance(error, UnknownSchema) else "failed"
        if isinstance(error, Unavailable):
            self.stamp = UNTRUSTED

    def decline(self, status: Status, problem: object) -> None:
        """For an ACP agent that gives no history, though nothing is damaged."""
        self.status, self.damage = status, Damage(reason=self._say(problem)) + self.damage

    def skip(self, problem: object, count: int = 1) -> None:
        """Counts a line or row that is lost, while the rest is read."""
        self.damage += Damage(lines=count, reason=self.damage.reason or self._say(problem))

    def skip_unknown(self) -> None:
        self.damage += Damage(unknown_records=1)

    def _say(self, problem: object) -> str:
        return one_line(f"{self.source.path} {shorten(str(problem), 300)}.")


Reader = Callable[[Reading], Iterator[Batch]]


def stamp_for(paths: Iterable[str]) -> str:
    """Changes when any of the files changes, appears or goes. None is opened."""
    now, parts = time.time_ns(), [str(READER_VERSION)]
    for path in paths:
        try:
            status = os.stat(path)
        except OSError:
            parts.append("-")
            continue
        if (stamp := trusted_stamp(status, now)) == UNTRUSTED:
            return UNTRUSTED
        # SQLite, run as root, resets the owner of a WAL that it only reads, which moves the ctime.
        parts.append(stamp.rpartition(":")[0] if path.endswith("-wal") else stamp)
    return "/".join(parts) if len(parts) < 5 else digest(*parts)


def digest(*values: object) -> str:
    """For a stamp or a fingerprint, which must not give away a title."""
    from hashlib import blake2b

    return blake2b(ascii(values).encode(), digest_size=8).hexdigest()


@dataclass(frozen=True)
class Store:
    root: str
    patterns: tuple[str, ...]
    """Globs under the root."""
    reader: str
    companions: Callable[[str], Iterable[str]] = lambda path: ()
    """Other files whose change is a change of the source."""
    key: Callable[[str], str] = lambda path: path
    """Files with one key are one source."""
    titles: Callable[[], Mapping[str, str]] = dict
    """By key."""


def list_sources(agent: str, stores: Iterable[Store], folders: tuple[str, ...]) -> list[Source]:
    groups: dict[str, tuple[Store, list[str]]] = {}
    titles: dict[str, str] = {}
    for store in stores:
        titles.update(store.titles())
        for pattern in store.patterns:
            for path in matching(store.root, pattern.split("/")):
                groups.setdefault(store.key(path), (store, []))[1].append(path)
    sources = []
    for key, (store, found) in groups.items():
        paths = found if len(found) == 1 else _in_order(found)
        stamp = stamp_for([*paths, *store.companions(paths[-1])])
        if (title := titles.get(key)) and stamp != UNTRUSTED:
            stamp += f"/{digest(title)}"
        sources.append(Source(agent, _storable(key), paths[-1], store.reader, stamp, (*paths[:-1],), title, folders))
    return sources


def _in_order(paths: Sequence[str]) -> list[str]:
    """Each once, and no compressed file that has a plain twin."""
    twins = {f"{os.path.basename(path)}.zst" for path in paths}
    return sorted((path for path in dict.fromkeys(paths) if os.path.basename(path) not in twins), key=os.path.basename)


def _storable(key: str) -> str:
    """A file's name need not be UTF-8."""
    return key if key.isascii() else key.encode(errors="backslashreplace").decode()


@cache
def _matcher(glob: str) -> Callable[[str], object]:
    return re.compile(fnmatch.translate(glob)).match


def matching(folder: str, globs: Sequence[str], depth: int = MAX_DEPTH) -> Iterator[str]:
    """Regular files only: opening a pipe would never return."""
    glob, *rest = globs
    if "*" not in glob:
        path = os.path.join(folder, glob)
        if rest:
            yield from matching(path, rest)
        elif os.path.isfile(path):
            yield path
        return
    if glob == "**":
        yield from matching(folder, rest)
        rest, depth = list(globs), depth - 1
    matches = _matcher(glob)
    for entry in entries(folder) if depth >= 0 else ():
        try:
            if not matches(entry.name):
                continue
            if rest and entry.is_dir():
                yield from matching(entry.path, rest, depth)
            elif not rest and entry.is_file():
                yield entry.path
        except OSError:
            continue  # a link to itself


def entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return sorted(found, key=attrgetter("name"))
    except OSError:
        return []
