"""What the service does with a call, and which checkouts it watches for the agents that are open."""

import os
import threading
import time
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from pgrecall.base.environment import acting_for, real_path
from pgrecall.base.progress import Progress
from pgrecall.config import Settings
from pgrecall.db.embedded.server import has_database
from pgrecall.db.pools import Pools
from pgrecall.db.read_ahead import Habits
from pgrecall.errors import PgrecallError
from pgrecall.ops.requests import Answer, Call, RecallForPrompt, StartConversation
from pgrecall.ops.running import Runner
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.context import Context
from pgrecall.projects.identity import Target, locate
from pgrecall.projects.models import lacks_prefixes

from .attending import ATTEND_SECONDS, due_poll
from .protocol import Attend, CommandLine, Declining, DecliningAll, IndexFolder, SyncSessions
from .updating import is_watched, watch_lock
from .upkeep import Upkeep, asker_at
from .watcher import Observer, Watcher
from .wire import Declined

POOL_SIZE = 8
"""For each database. Supabase's smallest plans allow about 15 clients."""
_POOL_IDLE_SECONDS = 60
_REHEARSED_SECONDS = 600
_LEASE_SECONDS = 2.5 * ATTEND_SECONDS


@dataclass
class _Watch:
    watcher: Watcher
    thread: threading.Thread
    until: float


class Service(Upkeep):
    def __init__(self, data_dir: Path) -> None:
        super().__init__(Pools(POOL_SIZE, _POOL_IDLE_SECONDS))
        self._data_dir = data_dir
        self._runner = Runner(self.pools.connect, self, habits=Habits())
        self._began = time.monotonic()
        self._watches: dict[tuple[Path, Hashable], _Watch] = {}
        self._appointing = threading.Lock()
        self._rehearsed: dict[Hashable, float] = {}

    def carry_out(self, call: Call, progress: Progress) -> Answer:
        if isinstance(call.request, CommandLine):  # like an operation, it is found by name
            parsed: Answer = import_module("pgrecall.indexer.commands.root").parse_for(call, progress, self.carry_out)
            return parsed
        settings = call.settings()
        if not settings.watch or settings.data_dir != self._data_dir:  # or it would answer from another database
            raise Declined
        if isinstance(call.request, Attend):
            self._attend(call, settings, call.request.is_first)
            return Answer()
        if isinstance(call.request, IndexFolder):
            if settings.warnings or not self._is_routine(call, settings, call.request):
                raise Declined
            progress = Declining()  # work belongs in their terminal, where Ctrl-C stops what it spends
        if isinstance(call.request, SyncSessions):
            if settings.warnings or call.request.dry_run or call.request.rebuild:
                raise Declined
            progress = DecliningAll()
        answer = self._runner.perform(call, settings, progress)
        if isinstance(call.request, StartConversation) and settings.recall:
            self._prepare_recall(call, settings)
        if isinstance(call.request, RecallForPrompt) and (poll := due_poll(call, settings)):
            self.sync(poll)
        if call.request.WRITES:
            self.embed_memories_of(call, settings)
        return answer

    def describe(self, context: Context, checkout: Checkout | None) -> dict[str, Any]:
        return self.state() | ({"is_watched": is_watched(context.settings, checkout)} if checkout else {})

    def state(self) -> dict[str, Any]:
        work = {"watching": len({lock for lock, _ in [*self._watches]}), "jobs": len(self.jobs)}
        return {"running": True, "pid": os.getpid(), "seconds": round(time.monotonic() - self._began), **work}

    @property
    def is_busy(self) -> bool:
        return bool(len(self.jobs))

    def tidy(self) -> None:
        super().tidy()
        with self._appointing:
            for key, watch in [*self._watches.items()]:
                if time.monotonic() > watch.until or not watch.thread.is_alive():
                    self._watches.pop(key).watcher.stop()

    def close(self) -> None:
        with self._appointing:
            while self._watches:
                self._watches.popitem()[1].watcher.stop()
        super().close()

    def _prepare_recall(self, call: Call, settings: Settings) -> None:
        """The first prompt matters most, and its hook could not wait for the imports and the indexes to load."""
        key, now = (RecallForPrompt, settings, call.cwd), time.monotonic()
        self._rehearsed = {each: at for each, at in [*self._rehearsed.items()] if now - at < _REHEARSED_SECONDS}
        if self._rehearsed.setdefault(key, now) != now:
            return
        rehearsal = replace(call, request=RecallForPrompt("rehearsal", ""))
        runner = replace(self._runner, connect=partial(self.pools.connect, may_start=False))
        self.jobs.start(key, partial(runner.perform, rehearsal, settings))

    def _located(self, call: Call, settings: Settings, may_start: bool) -> Target | None:
        if has_database(settings):
            with (
                suppress(PgrecallError),
                acting_for(call.environ),
                self.pools.connect(settings, may_start=may_start) as db,
            ):
                return locate(db, settings, real_path(call.cwd))
        return None

    def _is_routine(self, call: Call, settings: Settings, request: IndexFolder) -> bool:
        """An `index` with no options, of a folder that has all its vectors. Most often it finds nothing to do."""
        is_plain = replace(request, is_exact=False, max_tokens=None) == IndexFolder()
        target = self._located(call, settings, may_start=False) if is_plain else None
        if not (target and target.folder and target.checkout) or target.checkout.pending:
            return False
        has_model = bool(target.checkout.model) == (settings.embedder != "none")
        has_model &= not lacks_prefixes(settings, target.checkout)
        return has_model and (not request.is_exact or target.folder == Path(call.cwd))

    def _attend(self, call: Call, settings: Settings, is_first: bool) -> None:
        if poll := due_poll(call, settings, may_start=is_first):
            self.sync(poll)
        target = None if "code" in settings.hidden_toolsets else self._located(call, settings, may_start=is_first)
        if not (target and target.folder and target.checkout and target.checkout.complete):
            return
        # An agent keeps alive only a watcher with its own settings and keys. Another's waits for the lock.
        with acting_for(call.environ):
            key = watch_lock(settings, target.checkout), asker_at(settings, target.folder)
        until = time.monotonic() + _LEASE_SECONDS
        with self._appointing:
            if (watch := self._watches.get(key)) and watch.thread.is_alive():
                watch.until = until
                return
            watcher = Watcher(self, replace(call, cwd=str(target.folder), deadline=None), target.checkout, Observer())
            self._watches[key] = _Watch(watcher, threading.Thread(target=_watch, args=(watcher,), daemon=True), until)
            self._watches[key].thread.start()


def _watch(watcher: Watcher) -> None:
    with suppress(PgrecallError, OSError):  # the next call meets the cause, and reports it
        watcher.run()
