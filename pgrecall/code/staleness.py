"""Which of a checkout's indexed files are no longer as the index has them."""

import os
from collections.abc import Iterable

from pgrecall.base.text import shorten
from pgrecall.code.snapshot import Snapshot
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.freshness import has_changed


def changed_paths(checkout: Checkout, snapshot: Snapshot, files: Iterable[int] | None = None) -> list[str]:
    """Among `files`, or among all."""
    if checkout.folder is None:
        return []
    prefix, indexed_at = os.path.join(checkout.folder, ""), checkout.indexed_at.timestamp()
    return [
        snapshot.paths[file]
        for file in (range(len(snapshot.paths)) if files is None else files)
        if has_changed(prefix + snapshot.paths[file], snapshot.stamps[file], indexed_at)
    ]


def changed_notes(paths: list[str]) -> list[str]:
    return [f"Changed on disk since it was indexed: {shorten(', '.join(paths), 200)}."] if paths else []
