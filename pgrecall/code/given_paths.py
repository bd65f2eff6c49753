"""Paths as people and agents give them: absolute, or relative to the checkout or to the current folder."""

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from unicodedata import normalize

from pgrecall.base.text import shorten, storable
from pgrecall.code.snapshot import Snapshot
from pgrecall.db.database import Database
from pgrecall.errors import NotFound, did_you_mean
from pgrecall.projects.checkouts import Checkout


def readings(given: str, checkout: Checkout, cwd: Path | None) -> list[str]:
    """What `given` may mean inside the checkout, likeliest first. Its root is the empty string."""
    given = storable(given.strip())
    found = [posixpath.normpath(spelling.strip("/") or ".") for spelling in (given, given.replace("\\", "/"))]
    if given and checkout.folder and (cwd or os.path.isabs(given)):
        full = Path(os.path.realpath(os.path.join(cwd or "", given)))
        if full.is_relative_to(checkout.folder):
            found.insert(0, full.relative_to(checkout.folder).as_posix())
    found += [normalize(form, path) for path in found for form in ("NFC", "NFD")]
    return list(dict.fromkeys("" if path == "." else path for path in found))


def indexed_file(db: Database, checkout: Checkout, snapshot: Snapshot, given: str, cwd: Path | None) -> int:
    # A hit's heading may be passed on whole, with its lines.
    paths = readings(given, checkout, cwd) + readings(re.sub(r":\d+(-\d+)?( .*)?$", "", given.strip()), checkout, cwd)
    paths = [snapshot.as_stored(path) for path in paths]
    for path in paths:
        if (file := snapshot.file_at(path)) is not None:
            return file
    for path in paths:
        if reason := db.value("browse.skip_reason", **checkout.keys, path=path):
            raise NotFound(f"{path} is not indexed: {reason}.")
    for path in paths:
        if not path or any(known.startswith(f"{path}/") for known in snapshot.paths):
            raise NotFound(f"{path or 'The root'} is a folder. Give a file, or open the folder in the map.")
    raise not_found("file", paths[0], checkout, snapshot.paths)


def not_found(what: str, path: str, checkout: Checkout, known: Iterable[str]) -> NotFound:
    from difflib import get_close_matches

    path = shorten(path, 300)
    by_name: dict[str, list[str]] = {}
    for candidate in known:
        by_name.setdefault(posixpath.basename(candidate).lower(), []).append(candidate)
    # By name first: comparing whole paths is slow, and favours any file in the same folder.
    name = posixpath.basename(path).lower()
    names = [name] if name in by_name else get_close_matches(name, by_name, n=5, cutoff=0.6)
    close = [candidate for name in names for candidate in by_name[name][:200]]
    hint = did_you_mean(path, close, cutoff=0) or " The map lists what is indexed."
    return NotFound(f"{checkout.project} has no indexed {what} {path!r}.{hint}")
