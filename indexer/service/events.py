"""The system's file notifications for some folders. They only make a watcher quick: it compares stamps in any case."""

import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import watchfiles

from pgrecall.base.text import is_plain

RETRY_SECONDS = 600
_BY_FOLDER = sys.platform == "linux"
"""inotify needs a watch for each folder, so ignored ones get none. Elsewhere one watch covers a tree for nothing."""


class FolderEvents:
    def __init__(self, root: Path, on_event: Callable[[str, bool], None], on_gap: Callable[[], None]) -> None:
        """`on_event` gets a relative path, and whether it came or went. `on_gap` means that events may be missing."""
        self._root, self._on_event, self._on_gap = root, on_event, on_gap
        self._folders: frozenset[str] | None = None
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._retry_at = 0.0
        self.failure: str | None = None
        """Why there are no notifications, if there are none."""

    def follow(self, folders: frozenset[str]) -> None:
        if folders == self._folders or time.monotonic() < self._retry_at:
            return
        self.close()  # first, so that the old watches don't count against the system's limit
        self._folders, self._stop = folders, threading.Event()
        self._thread = threading.Thread(target=self._listen, args=(folders,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join()

    def _listen(self, folders: frozenset[str]) -> None:
        places = [self._root / folder for folder in folders] if _BY_FOLDER else [self._root]
        started = False
        try:
            for changes in watchfiles.watch(
                *(place for place in places if os.access(place, os.R_OK) and is_plain(str(place))),
                watch_filter=None,
                debounce=300,
                rust_timeout=200,
                yield_on_timeout=True,
                stop_event=self._stop,
                recursive=not _BY_FOLDER,
                force_polling=False,
                ignore_permission_denied=False,  # it would hide that the watches have run out, too
            ):
                if not started:
                    started, self.failure = True, None
                    self._on_gap()
                for change, path in changes:
                    self._hear(folders, Path(path), came_or_went=change != watchfiles.Change.modified)
        except (OSError, RuntimeError) as error:
            # A folder that has just gone, or a name that is not UTF-8, spoils only this attempt.
            if not (started or isinstance(error, FileNotFoundError) or "Unable to decode" in str(error)):
                self.failure, self._retry_at = str(error), time.monotonic() + RETRY_SECONDS
            self._folders = None
            self._on_gap()

    def _hear(self, folders: frozenset[str], path: Path, came_or_went: bool) -> None:
        if not path.is_relative_to(self._root):
            return
        relative = "" if path == self._root else path.relative_to(self._root).as_posix()
        if came_or_went and relative in folders:
            self._folders = None  # its watch went with it, even if another folder has taken its name
        if relative.rpartition("/")[0] in folders:
            self._on_event(relative, came_or_went)
