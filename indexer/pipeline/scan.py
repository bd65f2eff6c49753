"""What a folder holds now, from names and file times alone. This is all the work of a run that changes nothing."""

import os
import time
from collections.abc import Container
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from pgrecall.code.fields import WINDOW_LINES, WINDOW_STRIDE
from pgrecall.config import Settings
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.freshness import UNTRUSTED, trusted_stamp
from pgrecall.search.terms import TERMS_VERSION

from ..repo.listing import Listing, list_files
from ..repo.selection import FileRules, skip_by_name

READER_VERSION = 5
"""Raise it with any change to what is read from a file or derived from it. Each checkout then rebuilds itself."""
LONGEST_PATH = 2_000
"""Bytes. A path is part of an index key, which Postgres limits to about 2,700."""


@dataclass(frozen=True)
class FolderScan:
    stamps: dict[str, str]
    """For every path. A file whose stored stamp is the same, and not UNTRUSTED, need not be read."""
    skips: dict[str, str]
    """The reason, for each path that its name rules out."""
    fingerprint: bytes | None
    salt: str
    listing: Listing


@dataclass(frozen=True)
class EarlierScan:
    """With what is known to hold of it still, which saves looking."""

    scan: FolderScan
    untouched: Container[str]
    has_same_listing: bool


def recipe_for(checkout: Checkout) -> str:
    versions = f"reader {READER_VERSION}, terms {TERMS_VERSION}"
    return f"{versions}, windows {WINDOW_LINES}/{WINDOW_STRIDE}, generation {checkout.generation}"


def content_hash(recipe: str, language: str, component: str, text: bytes) -> bytes:
    digest = sha256(f"{recipe}\0{language}\0{component}\0".encode())
    digest.update(text)
    return digest.digest()[:20]


def rules_for(checkout: Checkout, settings: Settings) -> FileRules:
    options = checkout.options
    return FileRules(
        extensions=options.extensions,
        max_file_size=options.max_file_size or settings.max_file_size,
        force_include=settings.force_include + options.force_include,
        vouched_for=tuple(pattern.removeprefix("./").lstrip("/") for pattern in options.force_include),
        encoding=settings.encoding,
    )


def scan(folder: Path, rules: FileRules, recipe: str, earlier: EarlierScan | None = None) -> FolderScan:
    salt = "/" + sha256(f"{recipe} {rules!r}".encode()).hexdigest()[:8]
    earlier = earlier if earlier and earlier.scan.salt == salt else None
    listing = earlier.scan.listing if earlier and earlier.has_same_listing else list_files(folder)
    known, untouched = (earlier.scan.stamps, earlier.untouched) if earlier else ({}, ())
    skips = {_storable(path): reason for path, reason in listing.left_out.items()}
    stamps = {path: reason + salt for path, reason in skips.items()}
    prefix = os.path.join(folder, "")
    now = time.time_ns()
    for path in listing.paths:
        if earlier and (stamp := known.get(path)) and (stamp == salt or path in untouched):
            stamps[path] = stamp
            if stamp == salt:  # its name rules it out
                skips[path] = earlier.scan.skips[path]
            continue
        if (stored := _storable(path)) != path:
            skips[stored], stamps[stored] = f"the path is over {LONGEST_PATH:,} bytes; shorten it", salt
            continue
        if skip := skip_by_name(path, rules):
            skips[path], stamps[path] = skip.reason, salt
            continue
        try:
            stamp = trusted_stamp(os.lstat(prefix + path), now)
        except (FileNotFoundError, NotADirectoryError):
            continue  # git still lists a tracked file that has been deleted
        except OSError:
            stamp = UNTRUSTED
        stamps[path] = stamp and stamp + salt
    everything = "\0".join([salt, *stamps, *stamps.values()]).encode()
    fingerprint = None if UNTRUSTED in stamps.values() else sha256(everything).digest()
    return FolderScan(stamps, skips, fingerprint, salt, listing)


def _storable(path: str) -> str:
    if len(encoded := path.encode()) <= LONGEST_PATH:
        return path
    return f"{path[:100]}…{sha256(encoded).hexdigest()[:8]}…{path[-100:]}"
