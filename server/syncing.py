"""Keeping transcripts synced: on a timer, before an answer, and on `refresh`. A child process does the reading."""

import threading
import time
from contextlib import suppress
from pathlib import Path

from pgrecall.base.processes import module_command
from pgrecall.config import Settings, load_settings
from pgrecall.errors import PgrecallError
from pgrecall.sessions.consent import is_nested, refusal

from .calls import Call
from .child import Child

FIRST_POLL_SECONDS = 3
"""After start-up, when the client and its other servers are busy."""
FRESH_SECONDS = 30
"""A sync holds for this long, so that a burst of calls pays for one."""
WAIT_SECONDS = 3.0
"""From the start of a call. It leaves time to search what there is."""
_NESTED = "Transcripts are not synced by this server, because a sync started its agent."


class _Runner:
    """At most one child of its kind at a time."""

    def __init__(self, *flags: str) -> None:
        self._flags = flags
        self._child: Child | None = None
        self._starting = threading.Lock()

    def child(self, settings: Settings, since: float) -> Child:
        """The one at work, else one that succeeded having started after `since`, else a new one."""
        with self._starting:
            last = self._child
            if last is None or (last.settled.is_set() and not (last.ready and last.started >= since)):
                options = [f"--env-file={settings.env_file}"] if settings.env_file else []
                command = module_command("pgrecall.indexer.transcripts.child", *options, *self._flags)
                last = self._child = Child((), command, by_hand="sessions sync")
            return last

    def awaited(self, call: Call, since: float, seconds: float) -> Child:
        # A child that began earlier may have missed a turn. The one after it can't have.
        for _ in range(2):
            child = self.child(call.settings, since)
            child.settled.wait(max(call.started + seconds - time.monotonic(), 0))
            if not child.ready or child.started >= since:
                break
        return child


_stores, _everything = _Runner(), _Runner("--acp")


def catch_up(call: Call) -> None:
    """Sync agents' files before an answer, as far as time allows. What is missing goes into the call's notes."""
    if reason := _why_not(call.settings):
        call.notes.append(reason)
    elif call.db.writable and not (child := _stores.awaited(call, call.started - FRESH_SECONDS, WAIT_SECONDS)).ready:
        call.notes.append(f"The latest turns may be missing. {child.error or f'{child.progress}; ask again soon.'}")


def refresh_transcripts(call: Call, seconds: float = WAIT_SECONDS) -> str:
    """Sync everything now, ACP agents too, waiting until `seconds` into the call. One line on how it went."""
    if reason := _why_not(call.settings):
        return reason
    child = _everything.awaited(call, call.started, seconds)
    return child.error or (f"{child.progress}." if child.ready else f"Still under way: {child.progress}.")


def _why_not(settings: Settings) -> str | None:
    return refusal(settings) or (_NESTED if is_nested() else None)


def start_polling(env_file: Path | None) -> None:
    threading.Thread(target=_poll, args=(env_file,), daemon=True).start()


def _poll(env_file: Path | None) -> None:
    pause: float = FIRST_POLL_SECONDS
    while True:
        time.sleep(pause)
        pause = 60
        with suppress(PgrecallError, OSError):  # each call reports a bad setting, where the agent will see it
            settings = load_settings(None, env_file)
            if settings.poll_interval_seconds and not _why_not(settings):
                pause = _poll_if_due(settings)


def _poll_if_due(settings: Settings) -> float:
    """Seconds until the next is due. The time of one file tells every server on the machine when any last polled."""
    marker, interval = settings.data_dir / "last-transcript-poll", settings.poll_interval_seconds
    with suppress(FileNotFoundError):
        if 0 <= (age := time.time() - marker.stat().st_mtime) < interval:
            return interval - age
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    marker.touch()
    _everything.child(settings, time.monotonic())
    return interval
