"""Following a checkout's edits as they happen, so that a search seldom has to wait for them. No answer relies on it.

The watcher wakes when a notification arrives, and now and then in case one was lost. Each time it compares stamps, and
if any differs it runs the same update as a search would.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

from pgrecall.base.environment import acting_for
from pgrecall.base.locks import Busy, locked
from pgrecall.errors import PgrecallError
from pgrecall.ops.requests import Call
from pgrecall.projects.checkouts import Checkout

from ..pipeline.run import IndexRun
from .updating import watch_lock
from .upkeep import RETRY_SECONDS, Gone, Keeper, Upkeep

NOTIFIED_POLL_SECONDS = 30.0
"""Network drives and some container mounts send no notifications."""
POLL_SECONDS = 1.0
IDLE_SHARE = 0.005
"""Of a core: the most that goes into polling, or into updates that keep finding nothing."""
SHORTEST_CALM_SECONDS = 0.1
SETTLING_SECONDS = 0.05
"""For a save to end, which is several changes."""
UNASKED_RETRY_SECONDS = 600
"""Between attempts at the vectors that an outage left pending, while nothing is edited."""


class Observer:
    """Listens to nothing. `index --watch` subclasses it."""

    def updated(self, run: IndexRun) -> None:
        """Keyword search has taken in some changes."""

    def note(self, message: str) -> None:
        """What the watcher is doing."""

    def problem(self, message: str) -> None:
        """Something that it carries on in spite of."""


class _Alarm:
    """A time to wake, which any thread may bring forward."""

    def __init__(self) -> None:
        self._due = inf
        self._changed = threading.Condition()

    def ring_within(self, seconds: float) -> None:
        with self._changed:
            self._due = min(self._due, time.monotonic() + seconds)
            self._changed.notify()

    def wait(self) -> None:
        with self._changed:
            while (left := self._due - time.monotonic()) > 0:
                self._changed.wait(min(left, threading.TIMEOUT_MAX))
            self._due = inf


class Watcher:
    def __init__(self, upkeep: Upkeep, call: Call, checkout: Checkout, observer: Observer) -> None:
        """It works with the settings and the consent of `call`, which is made in the checkout's folder."""
        assert checkout.folder
        self._upkeep, self._call, self._checkout, self._folder = upkeep, call, checkout, checkout.folder
        self._observer, self._lock_file = observer, watch_lock(call.settings(), checkout)
        self._alarm = _Alarm()
        self._keeper: Keeper | None = None
        self._mentioned: set[str] = set()
        self._calm_seconds = self._calm_until = 0.0
        self._is_wanted = True

    def run(self) -> None:
        """Until stopped, or Gone. If the checkout has a watcher, it waits to take over."""
        while self._is_wanted:
            try:
                with locked(self._lock_file, wait=0), self._listening():
                    self._observer.note(f"Watching {self._folder}. Press Ctrl-C to stop.")
                    while self._is_wanted:
                        self._look()
                        self._alarm.wait()
            except Busy:
                if self._is_news(
                    waiting := "Another process is watching this folder. This one takes over when it ends."
                ):
                    self._observer.note(waiting)
                time.sleep(POLL_SECONDS)

    def stop(self) -> None:
        self._is_wanted = False
        self._alarm.ring_within(0)

    @contextmanager
    def _listening(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._turn_to(None)

    def _turn_to(self, keeper: Keeper | None) -> None:
        earlier, self._keeper = self._keeper, keeper
        if earlier and earlier is not keeper:
            earlier.lookout.listeners.discard(self)
            earlier.lookout.close()
        if keeper:
            keeper.lookout.listeners.add(self)

    def _look(self) -> None:
        began, is_current, poll_seconds = time.monotonic(), False, 0.0
        try:
            keeper, work_began = self._keeper_now(), time.thread_time()
            is_current = keeper.is_current(self._checkout, NOTIFIED_POLL_SECONDS)
            poll_seconds = (time.thread_time() - work_began) / IDLE_SHARE
            if not is_current:
                self._calm_down(began, found_changes=self._update(keeper))
            self._upkeep.collect_if_due(keeper)
            rest = UNASKED_RETRY_SECONDS if is_current else RETRY_SECONDS
            if self._is_wanted and (job := self._upkeep.embed(keeper, self._checkout, rest)):
                job.result.add_done_callback(
                    lambda _: self._mention(keeper.vector_failure and keeper.vector_failure[1])
                )
        except Gone:
            raise
        except (PgrecallError, OSError) as error:
            if not self._folder.is_dir():
                raise Gone(f"{self._folder} no longer exists.") from None
            self._mention(str(error))
            self._calm_down(began, found_changes=False)
        if self._keeper and (watched := self._keeper.watched):
            self._keeper.lookout.follow(watched)
        events = self._keeper and self._keeper.lookout.events
        if failure := events and events.failure:
            self._mention(
                f"No file notifications ({failure}), so edits are found by polling. "
                "On Linux, raise fs.inotify.max_user_watches and max_user_instances."
            )
        usual = POLL_SECONDS if failure or not is_current else NOTIFIED_POLL_SECONDS
        self._alarm.ring_within(max(usual, poll_seconds, self._calm_left()))

    def _keeper_now(self) -> Keeper:
        settings = self._call.settings()
        if watch_lock(settings, self._checkout) != self._lock_file:
            raise Gone("The settings now name another database.")
        if self._keeper and (latest := self._keeper.checkout) and latest.id == self._checkout.id:
            self._checkout = latest  # a search may have done the update
        with acting_for(self._call.environ):
            self._turn_to(keeper := self._upkeep.keeper(settings, self._folder, self._checkout))
        return keeper

    def _update(self, keeper: Keeper) -> bool:
        before, run = self._checkout, self._upkeep.update(keeper).result.result()
        self._checkout = run.checkout
        if run.tally.changed or run.tally.removed:
            self._observer.updated(run)
        return run.checkout.version != before.version

    def _calm_down(self, began: float, found_changes: bool) -> None:
        """An ignored file that keeps coming and going, such as a database's journal, must not keep a core busy."""
        if found_changes:
            self._calm_seconds = self._calm_until = 0
            return
        longest = min((time.monotonic() - began) / IDLE_SHARE, NOTIFIED_POLL_SECONDS)
        was_quiet = began > self._calm_until + NOTIFIED_POLL_SECONDS
        self._calm_seconds = min(max(0 if was_quiet else 2 * self._calm_seconds, SHORTEST_CALM_SECONDS), longest)
        self._calm_until = time.monotonic() + self._calm_seconds

    def hear(self, path: str, came_or_went: bool) -> None:
        watched = self._keeper and self._keeper.watched
        if not watched or path in watched.indexed:
            self._alarm.ring_within(SETTLING_SECONDS if watched else self._calm_left())
        elif came_or_went or path in watched.others:
            self._alarm.ring_within(self._calm_left())

    def miss(self) -> None:
        self._alarm.ring_within(self._calm_left())

    def _calm_left(self) -> float:
        return max(self._calm_until - time.monotonic(), SETTLING_SECONDS)

    def _is_news(self, message: str) -> bool:
        is_news = message not in self._mentioned
        self._mentioned.add(message)
        return is_news

    def _mention(self, problem: str | None) -> None:
        if problem and self._is_news(problem):
            self._observer.problem(problem)
