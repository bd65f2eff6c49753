"""A place where an agent keeps history, and listing the sources in it."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter

from pgrecall.projects.freshness import UNTRUSTED

from .sources import Source, digest, stamp_for

MAX_DEPTH = 6
"""How many folders `**` stands for at most, which also ends a loop of links."""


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
