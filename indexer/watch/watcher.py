"""Keeping one checkout current.

The watcher wakes when a server asks, when a notification arrives, and now and then in case one was lost. Each time it
compares stamps, and if any differs it runs the same update as `pgrecall index`, with a parser that is already up.
"""

import time
from contextlib import ExitStack, closing
from itertools import chain

from pgrecall.code.watchers import Post, indexing_digest
from pgrecall.config import Settings, load_settings
from pgrecall.db.connect import connect
from pgrecall.errors import PgrecallError
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.freshness import all_unchanged

from ..pipeline.contents import CHUNK_FILES
from ..pipeline.run import IndexRun
from ..repo.parsers import ParserPool
from ..reporting import ReportedProgress
from ..watch_list import WatchList, watch_list
from .access import Gone, as_it_is_now, connect_if_running
from .alarm import Alarm
from .askers import Askers
from .chores import Chores
from .events import FolderEvents

NOTIFIED_POLL_SECONDS = 30.0
"""Network drives and some container mounts send no notifications."""
POLL_SECONDS = 1.0
IDLE_SHARE = 0.005
"""Of a core: the most that goes into polling, or into updates that keep finding nothing."""
SHORTEST_CALM_SECONDS = 0.1
TAKE_OVER_SECONDS = 1.0


class Observer:
    """Listens to nothing. `index --watch` subclasses it."""

    def updated(self, run: IndexRun) -> None:
        """Keyword search has taken in some changes."""

    def note(self, message: str) -> None:
        """What the watcher is doing."""

    def problem(self, message: str) -> None:
        """Something that it carries on in spite of."""


class Watcher:
    def __init__(self, settings: Settings, checkout: Checkout, observer: Observer, *, by_user: bool) -> None:
        assert checkout.folder
        self._settings, self._checkout, self._folder = settings, checkout, checkout.folder
        self._observer, self._by_user = observer, by_user
        self._post = Post.of(settings, checkout)
        self._alarm = Alarm()
        self._askers = Askers(indexing_digest(settings), lambda: self._alarm.ring_within(0))
        self._events = FolderEvents(self._folder, self._hear, lambda: self._alarm.ring_within(self._calm_left()))
        self._chores = Chores(settings, checkout, self._mention)
        self._parsers = ParserPool()
        self._watched: WatchList | None = None
        self._mentioned: set[str] = set()
        self._calm_seconds = self._calm_until = 0.0

    def run(self) -> None:
        """Until interrupted, or Gone. If the checkout has a watcher, only the user's own waits to take over."""
        with ExitStack() as stack:
            if self._by_user and self._post.is_taken():
                self._observer.note("Another process is watching this folder. This one takes over when it ends.")
            try:
                patience = -1 if self._by_user else TAKE_OVER_SECONDS / 4
                stack.enter_context(self._post.lock().acquire(patience, poll_interval=TAKE_OVER_SECONDS / 5))
            except TimeoutError:
                return
            stack.enter_context(self._askers.accepted_at(self._post))
            stack.enter_context(closing(self._events))
            stack.callback(lambda: self._parsers.close())
            self._parsers.submit([])
            self._chores.start()
            self._observer.note(f"Watching {self._folder}. Press Ctrl-C to stop.")
            while self._chores.is_alive():
                self._look()
                self._alarm.wait()
        raise PgrecallError("Embedding failed unexpectedly, so watching has ended. Run `pgrecall index` to see why.")

    def _look(self) -> None:
        with self._askers.served() as asked:
            began = time.thread_time()
            is_current = not asked and self._stamps_hold()
            poll_seconds = (time.thread_time() - began) / IDLE_SHARE
            if not is_current:
                self._update_or_say_why(asked)
        if self._watched:
            self._events.follow(frozenset(self._watched.folders))
        if failure := self._events.failure:
            self._mention(
                f"No file notifications ({failure}), so edits are found by polling. "
                "On Linux, raise fs.inotify.max_user_watches and max_user_instances."
            )
        usual = POLL_SECONDS if failure or not is_current else NOTIFIED_POLL_SECONDS
        self._alarm.ring_within(max(usual, poll_seconds, self._calm_left()))

    def _stamps_hold(self) -> bool:
        watched = self._watched
        return bool(watched and all_unchanged(self._folder, chain(watched.others.items(), watched.indexed.items())))

    def _update_or_say_why(self, asked: bool) -> None:
        began, found_changes = time.monotonic(), False
        try:
            found_changes = self._update(asked)
        except Gone:
            raise
        except (PgrecallError, OSError) as error:
            self._askers.report(error=str(error))
            self._mention(str(error))
        if found_changes:
            self._calm_seconds = self._calm_until = 0
        elif not asked:
            # An ignored file that keeps coming and going, such as a database's journal, must not keep a core busy.
            longest = min((time.monotonic() - began) / IDLE_SHARE, NOTIFIED_POLL_SECONDS)
            was_quiet = began > self._calm_until + NOTIFIED_POLL_SECONDS
            self._calm_seconds = min(max(0 if was_quiet else 2 * self._calm_seconds, SHORTEST_CALM_SECONDS), longest)
            self._calm_until = time.monotonic() + self._calm_seconds

    def _update(self, asked: bool) -> bool:
        settings = load_settings(self._folder, self._settings.env_file)
        if Post.of(settings, self._checkout) != self._post:
            raise Gone("The settings now name another database, so watching has ended.")
        self._askers.digest = indexing_digest(settings)
        with connect(settings) if asked else connect_if_running(settings) as db:
            before = as_it_is_now(db, settings, self._checkout)
            run = IndexRun(db, settings, before, ReportedProgress(self._askers.report))
            scanned_ns = time.time_ns()
            run.update_keywords(parsers=self._parsers)
            if run.checkout.model is None:
                run.choose_model()
            self._watched = watch_list(db, run.checkout, self._folder, scanned_ns, self._watched)
        error = self._chores.error if run.checkout.pending else None
        self._askers.report(ready=True, watch=self._watched.others, error=error)
        self._chores.follow(settings, run.checkout)
        if run.tally.parsed > CHUNK_FILES:  # one parser is enough to keep
            self._parsers.close()
            self._parsers = ParserPool()
        if run.tally.changed or run.tally.removed:
            self._observer.updated(run)
        return run.checkout.version != before.version

    def _hear(self, path: str, came_or_went: bool) -> None:
        watched = self._watched
        if watched and path in watched.indexed:
            self._alarm.ring_within(0)
        elif came_or_went or (watched and path in watched.others):
            self._alarm.ring_within(self._calm_left())

    def _calm_left(self) -> float:
        return max(self._calm_until - time.monotonic(), 0)

    def _mention(self, problem: str) -> None:
        if problem not in self._mentioned:
            self._mentioned.add(problem)
            self._observer.problem(problem)
