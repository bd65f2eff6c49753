"""Whether a folder is still as its watch list has it. That precedes every answer about code.

The stamps decide. Where the system shows that it has reported every change, only the paths that it named are compared,
and those that it can't vouch for. So the check takes as long for a large checkout as for a small one.
"""

import os
import stat
import threading
import time
from collections.abc import Callable, Collection
from pathlib import Path

from pgrecall.projects.freshness import stamp_of

from .events import CAN_PROVE, FolderEvents, Listener, folder_events
from .watch_list import WatchList

FEW_PATHS = 300
"""They are compared in a millisecond, which is not worth the system's watches."""
TRUST_SECONDS = 120
"""Between comparisons of everything. Nothing reports a new mount, or a write through a new hard link elsewhere."""


class Lookout:
    def __init__(self, folder: Path, has_room: Callable[[], bool]) -> None:
        """`has_room` says whether it may take notifications when no watcher wants them."""
        self._folder, self._has_room = folder, has_room
        self.listeners: set[Listener] = set()
        self.events: FolderEvents | None = None
        self._compared: WatchList | None = None
        self._suspects: set[str] | None = None
        """All that may differ from `_compared`. None is everything."""
        self._swept_at = self._held_at = 0.0
        self._checking, self._hearing = threading.RLock(), threading.Lock()

    def changed(self, watched: WatchList, trust_seconds: float = TRUST_SECONDS) -> set[str] | None:
        """The paths whose stamps differ, or None if stamps can't tell.

        Calls that come together share a check that finds nothing, if it began after they came.
        """
        asked = time.monotonic()
        with self._checking:
            if self._held_at >= asked and watched is self._compared:
                return set()
            began = time.monotonic()
            if began > self._swept_at + trust_seconds:
                self._suspect(None)
            changed = self._check(watched) if watched.is_sufficient() else None
            self._held_at = began if changed == set() else 0
            return changed

    def follow(self, watched: WatchList) -> Collection[str]:
        """Gives the folders whose changes have all been heard."""
        with self._checking:
            is_worth_it = CAN_PROVE and len(watched.stamps) > FEW_PATHS
            if not self.events and (self.listeners or (is_worth_it and self._has_room())):
                self.events = folder_events(self._folder, self)
            return self.events.follow(watched.tree.names) if self.events else ()

    def close(self) -> None:
        """Gives up the notifications, unless a watcher still wants them or a check is under way."""
        if self.events and not self.listeners and self._checking.acquire(blocking=False):
            events, self.events = self.events, None
            self._checking.release()
            if events:
                events.close()

    def hear(self, path: str, came_or_went: bool) -> None:
        if came_or_went and _is_hard_link(self._folder / path):
            self._suspect(None)  # nothing reports a write through it under the file's other names
        with self._hearing:
            if self._compared and self._suspects is not None:
                changed = (path, path.rpartition("/")[0]) if came_or_went else (path,)
                self._suspects.update(filter(self._compared.stamps.__contains__, changed))
        for listener in self.listeners.copy():
            listener.hear(path, came_or_went)

    def miss(self) -> None:
        self._suspect(None)
        for listener in self.listeners.copy():
            listener.miss()

    def _suspect(self, paths: set[str] | None) -> None:
        with self._hearing:
            self._suspects = None if paths is None or self._suspects is None else self._suspects | paths

    def _check(self, watched: WatchList) -> set[str]:
        covered = self.follow(watched)
        with self._hearing:
            suspects, earlier = self._suspects, self._compared
            self._suspects, self._compared = set() if covered else None, watched
        if not covered:
            return watched.changed()
        if suspects is None or earlier is None:
            suspects, self._swept_at = set(watched.stamps), time.monotonic()
        elif earlier is not watched:
            suspects.update(path for path, stamp in watched.stamps.items() if earlier.stamps.get(path) != stamp)
        changed, unheard = self._compare(watched, {*filter(watched.stamps.__contains__, suspects)}, covered)
        self._suspect(changed | unheard)
        return changed

    def _compare(self, watched: WatchList, paths: set[str], covered: Collection[str]) -> tuple[set[str], set[str]]:
        """Those that have changed, and those that could with no event and so are compared every time."""
        prefix, changed, unheard = os.path.join(self._folder, ""), set[str](), set[str]()
        try:
            device = os.lstat(prefix).st_dev
        except OSError:
            return paths | {""}, unheard
        for path in paths:
            try:
                status = os.lstat(path if (is_outside := path.startswith("/")) else prefix + path)
            except OSError:
                changed.add(path)
                continue
            is_heard = path in covered if stat.S_ISDIR(status.st_mode) else status.st_nlink == 1
            if stamp_of(status) != watched.stamps[path].partition("/")[0]:
                changed.add(path)
            elif is_outside or not (is_heard and status.st_dev == device and path.rpartition("/")[0] in covered):
                unheard.add(path)
        return changed, unheard


def _is_hard_link(path: Path) -> bool:
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return status.st_nlink > 1 and stat.S_ISREG(status.st_mode)
