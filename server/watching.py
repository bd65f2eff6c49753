"""Seeing to it that the checkouts in use have a watcher, which may be any server's, and asking it for a refresh."""

import subprocess
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress

from pgrecall.base.processes import module_command
from pgrecall.base.sockets import dial
from pgrecall.code.watchers import NOTHING_TO_WATCH, Post, indexing_digest
from pgrecall.config import Settings
from pgrecall.projects.checkouts import Checkout

MOST_WATCHED = 3
"""A watcher takes memory, and an agent may visit any number of worktrees."""
TAKE_OVER_SECONDS = 2.0
LONGEST_PAUSE_SECONDS = 300.0
GREETING_SECONDS = 1.0
"""A watcher that is silent for this long has been suspended, as by Ctrl-Z."""


class _Deputy(threading.Thread):
    """Starts a watcher whenever the checkout has none. The watcher ends when its stdin closes, so with this server."""

    def __init__(self, post: Post, command: list[str]) -> None:
        super().__init__(daemon=True)
        self._post, self._command = post, command
        self._dismissed = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None

    def run(self) -> None:
        pause = TAKE_OVER_SECONDS
        with suppress(OSError):  # the next call tries again, and meets the cause itself
            while True:
                status = 0 if self._post.is_taken() else self._watch()
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS) if status else TAKE_OVER_SECONDS
                if status == NOTHING_TO_WATCH or self._dismissed.wait(pause):
                    return

    def _watch(self) -> int:
        with subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as self._process:
            return 0 if self._dismissed.is_set() else self._process.wait()

    def dismiss(self) -> None:
        self._dismissed.set()
        if self._process and self._process.stdin:
            self._process.stdin.close()


_deputies: OrderedDict[Post, _Deputy] = OrderedDict()
_appointing = threading.Lock()


def keep_watched(settings: Settings, checkout: Checkout) -> None:
    """Also ends the watching of the checkout used longest ago, or of all if the setting has been turned off."""
    post = Post.of(settings, checkout)
    with _appointing:
        if settings.watch and checkout.complete:
            if post not in _deputies or not _deputies[post].is_alive():
                options = {"--folder": checkout.folder, "--checkout": checkout.id, "--env-file": settings.env_file}
                command = module_command("pgrecall.indexer.watch", *(f"{k}={v}" for k, v in options.items() if v))
                _deputies[post] = _Deputy(post, command)
                _deputies[post].start()
            _deputies.move_to_end(post)
        while len(_deputies) > (MOST_WATCHED if settings.watch else 0):
            _deputies.popitem(last=False)[1].dismiss()


def ask_watcher(settings: Settings, checkout: Checkout) -> Iterator[bytes]:
    """The lines of a refresh that begins after this call. There are none if no watcher takes it on."""
    if (connection := dial(settings.data_dir, Post.of(settings, checkout).name, GREETING_SECONDS)) is None:
        return
    with suppress(OSError), connection, connection.makefile("rb") as lines:
        connection.sendall(f"{indexing_digest(settings)}\n".encode())
        yield lines.readline()
        connection.settimeout(None)
        yield from lines
