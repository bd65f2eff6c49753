"""What goes on by itself while an agent is open: its checkouts are watched, and transcripts are synced on a timer."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from pgrecall.base.environment import acting_for
from pgrecall.base.locks import is_recent
from pgrecall.config import Settings
from pgrecall.errors import PgrecallError
from pgrecall.ops.requests import Call, Request

from .client import ask_service
from .protocol import Attend, SyncTranscripts

ATTEND_SECONDS = 20
_FIRST_SECONDS = 1
"""After start-up, when the client and its other servers are busy."""
_MOST_FOLDERS = 3
"""Besides its own. An agent may visit any number of worktrees."""


class Attendant(threading.Thread):
    """Tells the service, again and again, that its agent is still there. That also replaces a service that has died."""

    def __init__(self, call_at: Callable[[Request, str], Call]) -> None:
        super().__init__(daemon=True)
        self._call_at = call_at
        self._folders = deque[str](maxlen=_MOST_FOLDERS)
        self._moved = threading.Event()
        self._was_answered = False

    def visited(self, folder: str) -> None:
        """A call has been answered there, which may have made the folder's first index."""
        if folder and folder not in self._folders:
            self._folders.append(folder)
            self._moved.set()
        elif not (folder or self._was_answered):
            self._was_answered = True
            self._moved.set()

    def run(self) -> None:
        time.sleep(_FIRST_SECONDS)
        is_first = True
        while True:
            self._moved.clear()
            pause: float = ATTEND_SECONDS
            for folder in ["", *self._folders]:
                with suppress(PgrecallError, OSError):  # each call reports the cause, where the agent will see it
                    pause = min(pause, self._attend(folder, is_first) or pause)
            is_first = False
            self._moved.wait(pause)

    def _attend(self, folder: str, is_first: bool) -> float:
        call = self._call_at(Attend(is_first), folder)
        settings = call.settings()
        if not (settings.data_dir.is_dir() and ask_service(call)) and (poll := due_poll(call, settings, is_first)):
            from .worker import start_detached_worker

            start_detached_worker(poll)
        return settings.poll_interval_seconds


def due_poll(call: Call, settings: Settings, may_start: bool = False) -> Call | None:
    """The time of one file tells every process on the machine when any last polled for that database."""
    from pgrecall.db.embedded.server import EmbeddedServer
    from pgrecall.sessions.consent import may_sync_unasked, sync_marker

    if is_recent(marker := sync_marker(settings, "polled"), settings.poll_interval_seconds):
        return None
    with acting_for(call.environ):
        if not (settings.poll_interval_seconds and may_sync_unasked(settings)):
            return None
    if not (may_start or settings.database_url or EmbeddedServer(settings).address()):
        return None  # it would undo `pgrecall db stop`
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    marker.parent.mkdir(mode=0o700, exist_ok=True)
    marker.touch()
    return replace(call, request=SyncTranscripts(ask_agents=True), source="job")
