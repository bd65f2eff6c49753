"""Telling from stamps alone, with no child process, that a folder still matches its index."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from pgrecall.code.snapshot import Snapshot
from pgrecall.config import Settings
from pgrecall.projects.freshness import all_unchanged, is_unchanged

ALWAYS_CHECKED = 1_000
"""With more paths than this, a check that passed holds for a moment, so that a burst of searches pays for one."""
CHECK_SHARE = 0.1
"""The most of a busy server's time that then goes into checks."""
LONGEST_REST_SECONDS = 2.0


@dataclass
class QuickCheck:
    folder: Path
    settings: Settings
    watched: dict[str, str]
    """The stamps that the indexer reported, of the folders and of the files that are not in the index."""
    _holds_until: float = 0

    def passes(self, snapshot: Snapshot, may_rest: bool) -> bool:
        began, work_began = time.monotonic(), time.thread_time()
        if may_rest and began < self._holds_until:
            return True
        prefix = os.path.join(self.folder, "")
        if not (
            all_unchanged(self.folder, self.watched.items())
            and all(map(is_unchanged, (prefix + path for path in snapshot.paths), snapshot.stamps))
        ):
            self._holds_until = 0
            return False
        if len(self.watched) + len(snapshot.paths) > ALWAYS_CHECKED:
            self._holds_until = began + min((time.thread_time() - work_began) / CHECK_SHARE, LONGEST_REST_SECONDS)
        return True
