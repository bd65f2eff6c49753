"""A watcher's slow work, on a thread of its own so that it never holds up an edit: vectors, then collection."""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from pgrecall.base.locks import Busy
from pgrecall.config import Settings
from pgrecall.errors import PgrecallError
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.models import can_embed_unasked

from ..pipeline.garbage import collect_unused
from ..pipeline.run import IndexRun
from .access import as_it_is_now, connect_if_running
from .alarm import Alarm

IDLE_SECONDS = 6 * 3600
REMOTE_DELAY_SECONDS = 2
"""An editor may save at every pause in typing, and a provider charges for each version."""
SOONEST_RETRY_SECONDS = 30
LATEST_RETRY_SECONDS = 600


class Chores(threading.Thread):
    def __init__(self, settings: Settings, checkout: Checkout, on_problem: Callable[[str], None]) -> None:
        super().__init__(daemon=True)
        self._settings, self._checkout, self._on_problem = settings, checkout, on_problem
        self._alarm = Alarm()
        self._alarm.ring_within(LATEST_RETRY_SECONDS)
        self.error: str | None = None
        """What stopped the last attempt."""

    def follow(self, settings: Settings, checkout: Checkout) -> None:
        self._settings, self._checkout = settings, checkout
        if can_embed_unasked(settings, checkout):
            self._alarm.ring_within(0 if settings.embedder == "local" else REMOTE_DELAY_SECONDS)

    def run(self) -> None:
        if sys.platform == "linux":  # elsewhere it would slow the whole process
            os.nice(10)
        while True:
            self._alarm.wait()
            try:
                self.error = self._work(self._settings)
            except (PgrecallError, OSError) as error:
                self.error = str(error)
            if self.error:
                self._on_problem(self.error)
                time.sleep(SOONEST_RETRY_SECONDS)
            self._alarm.ring_within(LATEST_RETRY_SECONDS if self.error else IDLE_SECONDS)

    def _work(self, settings: Settings) -> str | None:
        with connect_if_running(settings) as db:
            run = IndexRun(db, settings, as_it_is_now(db, settings, self._checkout))
            if can_embed_unasked(settings, run.checkout):
                with suppress(Busy):
                    run.update_vectors(wait=0)
            for note in collect_unused(db, settings, datetime.now(UTC)):
                self._on_problem(note)
        return run.tally.embedder_error
