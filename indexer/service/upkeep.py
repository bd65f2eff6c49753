"""The service's updater. It remembers what each folder looked like, and does the work in jobs that askers share."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

from pgrecall.base.environment import acting_for, environment, libpq_variables
from pgrecall.base.progress import Progress
from pgrecall.config import Settings
from pgrecall.db.connect import connect
from pgrecall.db.database import Database
from pgrecall.db.pools import Pools
from pgrecall.errors import DatabaseUnavailable, NotFound, NotReady, PgrecallError
from pgrecall.ops.requests import Answer, Call, Request
from pgrecall.ops.running import Runner
from pgrecall.projects.checkouts import Checkout, find_checkouts, machine_id, reload
from pgrecall.projects.context import Context, Depth
from pgrecall.projects.freshness import TICK_NS
from pgrecall.projects.git import git_variables
from pgrecall.projects.identity import Target, drop_replaced, locate, target_for
from pgrecall.projects.models import can_embed_unasked
from pgrecall.providers.local import is_downloaded

from ..pipeline.facts import update_facts
from ..pipeline.file_list import StoredFile, stored_files
from ..pipeline.garbage import KEEP_DRAFTS, collect_unused
from ..pipeline.run import IndexRun, is_embedding
from ..pipeline.scan import EarlierScan, FolderScan, recipe_for
from ..repo.parsers import ParserPool
from .jobs import Job, Jobs
from .lookout import TRUST_SECONDS, Lookout
from .protocol import Declining, DecliningAll, EmbedCode, EmbedMemories, IndexKeywords, ReadCommits, SyncTranscripts
from .updating import (
    FEW_WINDOWS,
    call_for,
    catch_up_unless,
    is_worth_waiting_for,
    leaves_commits,
    refuse_if_nested,
    settings_at,
    update_keywords,
    vectors_come_first,
    watch_lock,
)
from .watch_list import WatchList, watch_list
from .worker import perform_in_worker

RETRY_SECONDS = 30
"""Between a call's attempts at the vectors that an outage left pending."""
REMOTE_DELAY_SECONDS = 2
"""An editor may save at every pause in typing, and a provider charges for each version."""
GATHER_SECONDS = 0.5
"""So that a burst of saved memories is embedded together."""
MOST_KEEPERS = 48
"""Besides those of watchers. Each holds its folder's list of files."""
_WORKERS_OF_A_KIND = 2
_MOST_NOTIFIED = 16
"""Folders, besides those of watchers. Linux usually gives a user 128 queues, for all their programs."""
_DRAFTS_SECONDS = 30
"""Between collections, for as long as an edit may have left a draft."""
_COLLECT_SECONDS, _PARSER_KEPT_SECONDS, _KEEPER_KEPT_SECONDS = 3600, 60, 1800


class Gone(NotFound):
    """The folder, or its index, is no more."""


def asker_at(settings: Settings, folder: Path) -> Hashable:
    """Equal for those who would index the folder alike, in the same database and with the same keys."""
    return settings, folder, libpq_variables(), tuple(sorted(git_variables().items()))


class Keeper:
    """What is remembered of one folder's index, for one `asker_at` it."""

    def __init__(self, settings: Settings, folder: Path, has_room: Callable[[], bool]) -> None:
        self.settings, self.folder = settings, folder
        self.call = call_for(Request(), settings, folder)
        """Of the latest of them."""
        self.checkout: Checkout | None = None
        self.watched: WatchList | None = None
        self.scanned: FolderScan | None = None
        self.files: Mapping[str, StoredFile] | None = None
        self.edited: tuple[str, ...] = ()
        self.updating = threading.Lock()
        self.used = time.monotonic()
        self.next_collection = inf
        self.drafts_until = 0.0
        self.vector_failure: tuple[float, str] | None = None
        self.lookout = Lookout(folder, has_room)

    def is_current(self, checkout: Checkout | None, trust_seconds: float = TRUST_SECONDS) -> bool:
        return self.changed(checkout, trust_seconds) == set()

    def changed(self, checkout: Checkout | None, trust_seconds: float = TRUST_SECONDS) -> set[str] | None:
        """None if there is no telling."""
        watched = self.watched
        is_known = checkout and watched and watched.describes(checkout)
        return self.lookout.changed(watched, trust_seconds) if watched and is_known else None

    def inform(self, run: IndexRun, changed: set[str] | None) -> None:
        """Of what has not changed since the last update. The caller holds `updating`."""
        if changed is not None and (watched := self.watched) and self.scanned:
            has_same_listing = not any(map(watched.others.__contains__, changed))
            run.earlier = EarlierScan(self.scanned, watched.indexed.keys() - changed, has_same_listing)

    def prepare(self, run: IndexRun, changed: set[str] | None) -> None:
        """The stored list is handed over, so that after a failure it is read again."""
        self.inform(run, changed)
        run.files, self.files = None if changed is None else self.files, None

    def remember(self, db: Database, run: IndexRun, scanned_ns: int, changed: set[str] | None) -> None:
        self.checkout, self.scanned = run.checkout, run.scanned
        self.files = stored_files(db, run.checkout) if run.files is None else run.files
        earlier, self.watched = self.watched, watch_list(self.files, run.checkout, scanned_ns, self.watched, changed)
        if earlier and changed is not None:
            edited = changed | (self.watched.indexed.keys() - earlier.indexed.keys())
            self.edited = tuple(edited) if len(edited) <= FEW_WINDOWS else ()

    def let_settle(self, changed: set[str]) -> None:
        """The stamp of what was written this instant can't be trusted, and would cost a second update."""
        for path in changed:
            with suppress(OSError):
                age = time.time_ns() - os.lstat(self.folder / path).st_ctime_ns
                if 0 <= age < TICK_NS:
                    return time.sleep((TICK_NS - age) / 1e9)
        return None


class Upkeep:
    def __init__(self, pools: Pools) -> None:
        self.pools, self.jobs = pools, Jobs()
        self._keepers: dict[Hashable, Keeper] = {}
        self._lock = threading.Lock()
        self._parsers: ParserPool | None = None
        self._parser_users, self._last_parsed = 0, 0.0
        self._workers: defaultdict[type, threading.Semaphore] = defaultdict(
            partial(threading.Semaphore, _WORKERS_OF_A_KIND)
        )

    def update_index(self, context: Context, target: Target, depth: Depth) -> Checkout:
        assert target.folder
        keeper = self.keeper(settings_at(context, target.folder), target.folder, target.checkout)
        checkout = target.checkout
        if depth is Depth.THOROUGH or not keeper.is_current(checkout):
            checkout = self.update(keeper, depth is Depth.THOROUGH).awaited_by(context).checkout
        assert checkout
        if depth is Depth.KEYWORDS:
            return checkout
        job = self.embed(keeper, checkout, 0 if depth is Depth.THOROUGH else RETRY_SECONDS)
        if job and is_worth_waiting_for(context, target, checkout):
            embedded = None
            with suppress(NotReady):
                embedded = job.awaited_by(context)
            checkout = embedded or reload(context.db, machine_id(context.settings.data_dir), checkout.id)
        if checkout.pending and (failure := keeper.vector_failure):
            context.notes.append(failure[1])
        return checkout

    def read_facts(self, context: Context, checkout: Checkout) -> None:
        self._start_facts(context.settings, checkout).awaited_by(context)

    def _start_facts(self, settings: Settings, checkout: Checkout) -> Job[None]:
        environ = dict(environment())

        def work(progress: Progress) -> None:
            connected = partial(self.pools.connect, settings, progress, may_start=False)
            with acting_for(environ), connected() as db, self._parsing() as pool:
                update_facts(db, settings, checkout, pool, progress)

        return self.jobs.start(("facts", settings, libpq_variables(), checkout.id), work)

    def read_symbols(self, context: Context, texts: Sequence[tuple[str, str, str]]) -> Sequence[Sequence[Any]]:
        with context.db.spared(), self._parsing() as pool:
            return pool.symbols_of(texts)

    @contextmanager
    def _parsing(self) -> Iterator[ParserPool]:
        """All work shares the parsers. They are kept for a while after their last use."""
        with self._lock:
            pool = self._parsers = self._parsers or ParserPool()
            self._parser_users += 1
        try:
            yield pool
        finally:
            with self._lock:
                self._parser_users, self._last_parsed = self._parser_users - 1, time.monotonic()

    def sync_transcripts(self, context: Context, ask_agents: bool) -> str:
        refuse_if_nested(context)
        if not ask_agents and (summary := catch_up_unless(context, DecliningAll())):
            return summary
        return self.sync(call_for(SyncTranscripts(ask_agents), context.settings, context.cwd)).awaited_by(context).text

    def read_commits(self, context: Context, checkout: Checkout) -> None:
        key = ReadCommits, watch_lock(context.settings, checkout)
        if leaves_commits(context, checkout) and not self.jobs.is_running(key):
            call = call_for(ReadCommits(checkout.id), context.settings, checkout.folder or context.cwd)
            self.jobs.start(key, partial(self._in_worker, call))

    def embed_memories(self, context: Context) -> None:
        self.embed_memories_of(call_for(EmbedMemories(), context.settings, context.cwd), context.settings)

    def keeper(self, settings: Settings, folder: Path, checkout: Checkout | None) -> Keeper:
        asker = asker_at(settings, folder)
        key = (asker, checkout and checkout.project_id)
        with self._lock:
            if key not in self._keepers:  # a first index starts before there is a project
                self._keepers[key] = self._keepers.pop((asker, None), Keeper(settings, folder, self._has_room))
            keeper = self._keepers[key]
            keeper.checkout, keeper.used = checkout, time.monotonic()
            keeper.call = replace(keeper.call, environ=dict(environment()))
            return keeper

    def inform(self, run: IndexRun) -> None:
        """A person's `index`, which most often finds nothing to do, need not look at every file to learn that."""
        keeper = self.keeper(run.settings, run.folder, run.checkout)
        if keeper.updating.acquire(blocking=False):
            try:
                keeper.inform(run, keeper.changed(run.checkout))
            finally:
                keeper.updating.release()

    def _has_room(self) -> bool:
        return sum(bool(keeper.lookout.events) for keeper in [*self._keepers.values()]) < _MOST_NOTIFIED

    def update(self, keeper: Keeper, is_thorough: bool = False) -> Job[IndexRun]:
        return self.jobs.start((keeper, "keywords", is_thorough), partial(self._update, keeper, is_thorough))

    def embed(self, keeper: Keeper, checkout: Checkout, rest_after_failure: float) -> Job[Checkout | None] | None:
        """None if there is nothing that may be done now."""

        def is_resting() -> bool:
            failure = keeper.vector_failure
            return failure is not None and time.monotonic() < failure[0] + rest_after_failure

        def work(progress: Progress) -> Checkout | None:
            pending = (keeper.checkout or checkout).pending
            if is_resting() or is_embedding(keeper.settings, checkout):
                return None
            time.sleep(0 if keeper.settings.embedder == "local" else REMOTE_DELAY_SECONDS)
            call = replace(keeper.call, request=EmbedCode(checkout.id, does_the_rest=False, edited=keeper.edited))
            try:
                if pending > FEW_WINDOWS:
                    self._in_worker(call, progress)
                else:
                    self._in_thread(call, keeper.settings, progress)
                with keeper.updating, self._context(keeper, progress) as context:
                    keeper.checkout = latest = reload(context.db, machine_id(keeper.settings.data_dir), checkout.id)
                    if pending > FEW_WINDOWS and not latest.pending:
                        self._start_facts(keeper.settings, latest)
            except PgrecallError as error:
                is_passing = isinstance(error, DatabaseUnavailable | NotFound)
                keeper.vector_failure = None if is_passing else (time.monotonic(), str(error))
                return None
            keeper.vector_failure = None
            return latest

        if is_resting() or not can_embed_unasked(keeper.settings, checkout):
            return None
        return self.jobs.start((keeper, "vectors"), work)

    def sync(self, call: Call) -> Job[Answer]:
        """A few new lines are read sooner than a worker starts."""

        def work(progress: Progress) -> Answer:
            if call.request == SyncTranscripts(ask_agents=False):
                settings = call.settings()
                with acting_for(call.environ, call.cwd), self.pools.connect(settings, progress, may_start=False) as db:
                    if summary := catch_up_unless(Context(db, settings, Path(call.cwd)), Declining()):
                        return Answer(summary)
            return self._in_worker(call, progress)

        return self.jobs.start(_sync_key(call), work)

    def embed_memories_of(self, call: Call, settings: Settings) -> None:
        def work(progress: Progress) -> None:
            time.sleep(GATHER_SECONDS)
            self._in_thread(replace(call, request=EmbedMemories()), settings, progress)

        if settings.embedder != "none":
            with acting_for(call.environ):
                self.jobs.start((EmbedMemories, settings, libpq_variables()), work)

    def tidy(self) -> None:
        """Let go of what has not been used for a while."""
        now = time.monotonic()
        with self._lock:
            for rank, (key, keeper) in enumerate(sorted(self._keepers.items(), key=lambda item: -item[1].used)):
                is_spare = rank >= MOST_KEEPERS or now - keeper.used > _KEEPER_KEPT_SECONDS
                if is_spare or now - keeper.used > TRUST_SECONDS:
                    keeper.lookout.close()
                if is_spare and not keeper.lookout.events:
                    del self._keepers[key]
                self.collect_if_due(keeper)
            if self._parsers and not self._parser_users and now - self._last_parsed > _PARSER_KEPT_SECONDS:
                self._parsers.close()
                self._parsers = None

    def close(self) -> None:
        for keeper in [*self._keepers.values()]:
            keeper.lookout.close()
        if self._parsers:
            self._parsers.close()
        self.pools.close()

    @contextmanager
    def _context(self, keeper: Keeper, progress: Progress) -> Iterator[Context]:
        with acting_for(keeper.call.environ), self.pools.connect(keeper.settings, progress, may_start=False) as db:
            yield Context(db, keeper.settings, keeper.folder, progress=progress)

    def _update(self, keeper: Keeper, is_thorough: bool, progress: Progress) -> IndexRun:
        with keeper.updating, self._context(keeper, progress) as context:
            checkout = _as_it_is_now(context, keeper.checkout)
            changed = None if is_thorough else keeper.changed(checkout)
            if checkout and changed == set():  # the job before it has done the work
                return IndexRun(context.db, keeper.settings, checkout)
            if not (checkout and checkout.complete and checkout.recipe == recipe_for(checkout)):
                # A whole index would delay others' reads, and leave the service holding its memory.
                name = checkout.project if checkout else None
                with context.db.spared():
                    self._in_worker(replace(keeper.call, request=IndexKeywords(project=name)), progress)
                checkout, changed = _as_it_is_now(context, checkout), None
            if checkout is None or not (target := target_for(checkout)).folder:
                raise Gone(f"{keeper.folder} is not indexed. Run `pgrecall index` there.")
            keeper.let_settle(changed or set())
            scanned_ns = time.time_ns()
            with self._parsing() as pool:
                run = update_keywords(context, target, pool, partial(keeper.prepare, changed=changed))
            keeper.remember(context.db, run, scanned_ns, changed)
            if not vectors_come_first(keeper.settings, run.checkout):
                self._start_facts(keeper.settings, run.checkout)
        now = time.monotonic()
        keeper.drafts_until = now + KEEP_DRAFTS.total_seconds()
        keeper.next_collection = (
            0 if keeper.next_collection == inf else min(keeper.next_collection, now + _DRAFTS_SECONDS)
        )
        self.collect_if_due(keeper)
        return run

    def collect_if_due(self, keeper: Keeper) -> None:
        if (now := time.monotonic()) > keeper.next_collection:
            keeper.next_collection = now + (_DRAFTS_SECONDS if now < keeper.drafts_until else _COLLECT_SECONDS)
            self.jobs.start((keeper, "collection"), partial(self._collect, keeper))

    def _collect(self, keeper: Keeper, progress: Progress) -> None:
        with self._context(keeper, progress) as context:
            if context.db.writable:
                collect_unused(context.db, context.settings, context.now)

    def _in_worker(self, call: Call, progress: Progress) -> Answer:
        with self._lock:
            places = self._workers[type(call.request)]
        progress.stage("Starting a worker")
        with places:
            return perform_in_worker(call, progress)

    def _in_thread(self, call: Call, settings: Settings, progress: Progress) -> Answer:
        """On a connection of its own if a provider may keep it waiting, as it can for a minute."""
        opener = self.pools.connect if settings.embedder == "local" and is_downloaded(settings.cache_dir) else connect
        return Runner(partial(opener, may_start=False), None).perform(call, settings, progress)


def _sync_key(call: Call) -> Hashable:
    """Agents' variables say where their history is, from the asker's folder. Only askers alike in both share a sync."""
    return call.request, call.cwd, call.env_file, frozenset(call.environ.items())


def _as_it_is_now(context: Context, known: Checkout | None) -> Checkout | None:
    """A known checkout is never bound again, which would let a saved file undo `pgrecall remove`."""
    db, folder, machine = context.db, context.cwd, machine_id(context.settings.data_dir)
    if not os.path.isdir(folder):
        raise Gone(f"{folder} no longer exists.")
    if known is None:
        return locate(db, context.settings, folder).checkout
    for checkout in drop_replaced(db, machine, find_checkouts(db, machine, checkout_id=known.id)):
        if checkout.folder == folder:
            return checkout
    raise Gone(f"{folder} is no longer indexed. Run `pgrecall index` there.")
