"""The system's file notifications for some folders. Only Linux can show that it has delivered all of them."""

import errno
import os
import re
import select
import sys
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from inotify_simple import INotify

RETRY_SECONDS = 600
CAN_PROVE = sys.platform == "linux"
_LOCAL = frozenset({"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay"})
"""File systems that change only through this kernel, unlike a network's or a virtual machine's shared folder."""
_GATHER_SECONDS = 0.02
_UNWATCHABLE = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG)


class Listener(Protocol):
    def hear(self, path: str, came_or_went: bool) -> None:
        """The path is relative."""

    def miss(self) -> None:
        """Events may be missing."""


class FolderEvents(Protocol):
    failure: str | None
    """Why there are no notifications, if there are none."""

    def follow(self, folders: Collection[str]) -> Collection[str]:
        """Gives those of them in which every change so far has now been reported, and every later one will be."""

    def close(self) -> None: ...


def folder_events(root: Path, listener: Listener) -> FolderEvents:
    return (_KernelQueue if CAN_PROVE else _TreeEvents)(root, listener)


class _KernelQueue:
    """inotify queues an event before the change's system call returns, so whoever empties the queue has seen them all.

    It needs a watch for each folder, so ignored ones get none.
    """

    def __init__(self, root: Path, listener: Listener) -> None:
        from inotify_simple import INotify, flags

        self._root, self._listener, self._open, self._flags = root, listener, INotify, flags
        self._moves = int(flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO)
        self._losses = int(flags.DELETE_SELF | flags.MOVE_SELF | flags.UNMOUNT | flags.IGNORED)
        self._queue: INotify | None = None
        self._watches: dict[int, str] = {}
        self._folders: Collection[str] | None = None
        self._covered: Collection[str] = ()
        self._lock, self._retry_at, self._place = threading.Lock(), 0.0, _place_of(root)
        self.failure: str | None = None

    def follow(self, folders: Collection[str]) -> Collection[str]:
        with self._lock:
            self._drain()
            if (place := _place_of(self._root)) != self._place:  # nothing reports that a folder above it was swapped
                self._place, self._folders = place, None
            if folders is not self._folders and folders != self._folders and time.monotonic() >= self._retry_at:
                try:
                    self._watch(folders)
                    self.failure = None
                except OSError as error:  # what it did get is given back, for the user's editor
                    self._release()
                    self.failure = "OS file watch limit reached" if error.errno == errno.ENOSPC else error.strerror
                    self._retry_at = time.monotonic() + RETRY_SECONDS
                self._listener.miss()
            self._folders = folders if self._queue else None
            return self._covered

    def close(self) -> None:
        with self._lock:
            self._release()

    def _watch(self, folders: Collection[str]) -> None:
        if not (queue := self._queue):
            queue = self._queue = self._open()
            threading.Thread(target=self._listen, args=(queue,), daemon=True).start()
        flags, earlier, self._watches = self._flags, self._watches, {}
        # A write through a memory map is reported only when the file is closed.
        changes = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.DELETE_SELF | flags.MOVE_SELF
        wanted = self._moves | changes | flags.ONLYDIR | flags.DONT_FOLLOW
        try:
            for folder in sorted(folders):  # a parent first, so that it reports a child which is replaced meanwhile
                try:
                    self._watches.setdefault(queue.add_watch(os.path.join(self._root, folder), wanted), folder)
                except OSError as error:
                    if error.errno not in _UNWATCHABLE:
                        raise
        finally:
            self._forget(earlier.keys() - self._watches.keys())
        self._covered = frozenset(self._watches.values()) if _file_system(self._root) in _LOCAL else ()

    def _forget(self, watches: Collection[int]) -> None:
        for watch in watches:
            with suppress(OSError):  # it went with its folder
                assert self._queue
                self._queue.rm_watch(watch)

    def _release(self) -> None:
        """That wakes the queue's thread, which closes it."""
        self._forget(self._watches)
        self._queue, self._watches, self._folders, self._covered = None, {}, None, ()

    def _listen(self, queue: "INotify") -> None:
        """So that the queue seldom overflows, and a watcher hears of edits while nobody asks."""
        waiting = select.poll()
        waiting.register(queue)
        with queue:
            while self._queue is queue:
                waiting.poll(10_000)
                with self._lock:
                    self._drain()
                time.sleep(_GATHER_SECONDS)

    def _drain(self) -> None:
        for watch, mask, _, name in self._queue.read(timeout=0) if self._queue else ():
            folder = self._watches.get(watch)
            if watch < 0 or (folder is not None and mask & self._losses):  # an overflow, or a folder that has gone
                self._folders = None
                self._listener.miss()
            elif folder is not None:
                path, came_or_went = "/".join(filter(None, (folder, name))), bool(mask & self._moves)
                if path in (self._folders or ()) and (came_or_went or path not in self._covered):
                    self._folders = None  # its watch is on another folder, or may be had now
                self._listener.hear(path, came_or_went)


def _place_of(folder: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.lstat(folder)
        return status.st_dev, status.st_ino
    return None


def _file_system(folder: Path) -> str:
    kinds: dict[str, str] = {}
    with suppress(OSError):
        for line in Path("/proc/self/mounts").read_bytes().splitlines():
            _, place, kind, *_ = line.split(b" ")
            place = re.sub(rb"\\([0-7]{3})", lambda escape: bytes([int(escape[1], 8)]), place)
            kinds[os.fsdecode(place)] = os.fsdecode(kind)
    return next((kinds[str(place)] for place in (folder, *folder.parents) if str(place) in kinds), "")


class _TreeEvents:
    """One watch covers a tree, but its events come when the system pleases. They only make a watcher quick."""

    def __init__(self, root: Path, listener: Listener) -> None:
        self._root, self._listener = root, listener
        self._folders: Collection[str] = ()
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._retry_at = 0.0
        self.failure: str | None = None

    def follow(self, folders: Collection[str]) -> Collection[str]:
        self._folders = folders
        if not (self._thread and self._thread.is_alive()) and time.monotonic() >= self._retry_at:
            self._thread = threading.Thread(target=self._listen, daemon=True)
            self._thread.start()
        return ()

    def close(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join()

    def _listen(self) -> None:
        import watchfiles

        started = False
        try:
            for changes in watchfiles.watch(
                self._root,
                watch_filter=None,
                debounce=300,
                rust_timeout=200,
                yield_on_timeout=True,
                stop_event=self._stop,
                force_polling=False,
            ):
                if not started:
                    started, self.failure = True, None
                    self._listener.miss()
                for change, path in changes:
                    self._hear(Path(path), came_or_went=change != watchfiles.Change.modified)
        except (OSError, RuntimeError) as error:
            # A folder that has just gone, or a name that is not UTF-8, spoils only this attempt.
            if not (started or isinstance(error, FileNotFoundError) or "Unable to decode" in str(error)):
                self.failure, self._retry_at = str(error), time.monotonic() + RETRY_SECONDS
            self._listener.miss()

    def _hear(self, path: Path, came_or_went: bool) -> None:
        if path.is_relative_to(self._root):
            relative = "" if path == self._root else path.relative_to(self._root).as_posix()
            if relative.rpartition("/")[0] in self._folders:
                self._listener.hear(relative, came_or_went)
