"""Bringing the index and the transcripts up to date in the asker's own process. The service's jobs do the same work."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pgrecall.base.environment import environment
from pgrecall.base.locks import FOREVER, Busy, is_locked, is_recent, locked
from pgrecall.base.progress import SILENT, Progress
from pgrecall.base.text import plural
from pgrecall.config import Settings, load_settings
from pgrecall.db.database import Database
from pgrecall.errors import EmbedderUnavailable, NotFound, NotReady, SettingError
from pgrecall.ops.requests import Call, Request
from pgrecall.ops.running import Reply
from pgrecall.projects.checkouts import Checkout, machine_id, reload
from pgrecall.projects.context import Context, Depth
from pgrecall.projects.git import GitError
from pgrecall.projects.identity import Target, locate
from pgrecall.projects.models import can_embed_unasked
from pgrecall.providers.local import is_downloaded
from pgrecall.sessions.consent import is_nested

from ..pipeline import binding
from ..pipeline.garbage import KEEP_DRAFTS, collect_unused
from ..pipeline.run import IndexRun, is_embedding
from .protocol import (
    Declining,
    EmbedCode,
    EmbedMemories,
    IndexKeywords,
    ReadCommits,
    ReadFacts,
    SyncSessions,
    SyncTranscripts,
)
from .wire import Declined
from .worker import start_detached_worker

if TYPE_CHECKING:
    from ..repo.parsers import ParserPool
    from ..transcripts.sync import Sync

FEW_WINDOWS, FEW_IN_A_HURRY = 300, 32
"""A search waits for this many of the local model's vectors, and leaves more to the background."""
FEW_COMMITS, FEW_COMMITS_FOR_A_HOOK = 100, 5
"""Likewise."""
_OTHER_INDEXER_SECONDS, _OTHER_SYNC_SECONDS = 5, 10
"""How long a person waits for another process, before an answer from what there is."""
_DETACH_REST_SECONDS = 10
FEW_LINES, LINES_A_SECOND = 2_000, 10_000
"""Of files whose facts are to be read: what is not worth a process, and what a slow machine manages."""


class LocalUpdater:
    def __init__(self, may_be_cut_short: bool = False) -> None:
        """Such a process may end before a long sync does, so a worker is there to go on."""
        self._may_be_cut_short = may_be_cut_short
        self._detached: dict[object, float] = {}

    def update_index(self, context: Context, target: Target, depth: Depth) -> Checkout:
        with context.db.reading_anew():
            return self._updated(context, target, depth)

    def _updated(self, context: Context, target: Target, depth: Depth) -> Checkout:
        run = update_keywords(context, target)
        if run.tally.parsed and context.source != "hook":
            _collect_now_and_then(context)
        if depth is not Depth.KEYWORDS and can_embed_unasked(run.settings, run.checkout):
            if is_worth_waiting_for(context, target, run.checkout):
                with suppress(Busy):
                    run.update_vectors(wait=0, patient=False)
                context.notes += filter(None, [run.tally.embedder_error])
            elif not is_embedding(run.settings, run.checkout):
                self._detach(context, EmbedCode(run.checkout.id), run.folder, depth is Depth.THOROUGH)
        return run.checkout

    def read_facts(self, context: Context, checkout: Checkout) -> None:
        """In a process of its own if it may take longer than the asker has."""
        from ..pipeline.facts import lacking_facts, update_facts

        db, wait = context.db, context.seconds_left()
        if wait and db.writable and sum(lacking_facts(db, checkout).values()) > LINES_A_SECOND * wait:
            self._detach(context, ReadFacts(checkout.id), context.cwd)
            return
        with db.reading_anew(), parser_pool() as pool:
            update_facts(db, context.settings, checkout, pool, context.progress, wait or FOREVER)

    def read_symbols(self, context: Context, texts: Sequence[tuple[str, str, str]]) -> Sequence[Sequence[Any]]:
        with parser_pool() as pool:
            return pool.symbols_of(texts)

    def sync_transcripts(self, context: Context, ask_agents: bool) -> str:
        refuse_if_nested(context)
        if not ask_agents and (summary := catch_up_unless(context, Declining())):
            return summary
        if self._may_be_cut_short:
            self._detach(context, SyncTranscripts(ask_agents), context.cwd)
        sync = transcript_sync(context, context.seconds_left() or _OTHER_SYNC_SECONDS)
        with context.db.reading_anew():
            sync.everything() if ask_agents else sync.catch_up()
        return sync.summary

    def read_commits(self, context: Context, checkout: Checkout) -> None:
        if leaves_commits(context, checkout):
            self._detach(context, ReadCommits(checkout.id), checkout.folder or context.cwd)

    def embed_memories(self, context: Context) -> None:
        self._detach(context, EmbedMemories(), context.cwd)

    def describe(self, context: Context, checkout: Checkout | None) -> dict[str, Any]:
        return {"running": False} | ({"is_watched": is_watched(context.settings, checkout)} if checkout else {})

    def _detach(self, context: Context, request: Request, folder: Path, at_once: bool = False) -> None:
        """Once for a burst of calls."""
        key, now = (request, context.settings), time.monotonic()
        self._detached = {each: until for each, until in [*self._detached.items()] if now < until}
        if at_once or key not in self._detached:
            self._detached[key] = now + _DETACH_REST_SECONDS
            start_detached_worker(call_for(request, context.settings, folder))


def _collect_now_and_then(context: Context) -> None:
    """With no service and no `index`, nothing else would."""
    marker = context.settings.data_dir / "locks" / "collected"
    if not is_recent(marker, KEEP_DRAFTS.total_seconds()):
        marker.touch()
        context.notes += collect_unused(context.db, context.settings, context.now, context.progress)


def parser_pool() -> "ParserPool":
    from ..repo.parsers import ParserPool

    return ParserPool()


def vectors_come_first(settings: Settings, checkout: Checkout) -> bool:
    """The local model has work for every core. Facts and commits then wait for it, unless someone asks for them."""
    return settings.embedder == "local" and checkout.pending > FEW_WINDOWS and can_embed_unasked(settings, checkout)


def finish_facts(context: Context, run: IndexRun, pool: "ParserPool", in_background: bool) -> None:
    """In the background means in a process that outlives the command, unless that would take longer to start."""
    from ..pipeline.facts import lacking_facts, update_facts

    if not in_background:
        update_facts(context.db, run.settings, run.checkout, pool, context.progress)
    elif (lines := sum(lacking_facts(context.db, run.checkout).values())) > FEW_LINES:
        start_detached_worker(call_for(ReadFacts(run.checkout.id), run.settings, run.folder))
    elif lines:
        with suppress(Busy):
            update_facts(context.db, run.settings, run.checkout, pool, context.progress, wait=0)


def start_embedding(run: IndexRun) -> None:
    """In a process that outlives the command."""
    if not is_embedding(run.settings, run.checkout):
        start_detached_worker(call_for(EmbedCode(run.checkout.id), run.settings, run.folder))


def leaves_commits(context: Context, checkout: Checkout) -> bool:
    """Reads the newest few. True if there are more, which nobody is reading."""
    from ..pipeline.commits import update_commits

    most = FEW_COMMITS_FOR_A_HOOK if context.source == "hook" else FEW_COMMITS
    left = update_commits(context.db, checkout, most, context.progress)
    return left > 0 and not is_locked(_commits_lock(context.settings, checkout))


def start_reading_commits(db: Database, run: IndexRun, progress: Progress = SILENT) -> None:
    """For `index`, `init` and the git hooks. The index itself is whole even if git can't read the history."""
    try:
        LocalUpdater().read_commits(Context(db, run.settings, run.folder, progress=progress), run.checkout)
    except GitError as error:
        run.tally.notes.append(f"The commits were not read. {error}")


def _commits_lock(settings: Settings, checkout: Checkout) -> Path:
    return watch_lock(settings, checkout).with_suffix(".commits")


def call_for(request: Request, settings: Settings, folder: Path) -> Call:
    """For background work, which keeps the settings and the consent of whoever is asking now."""
    return Call(request, str(folder), dict(environment()), settings.env_file, "job")


def settings_at(context: Context, folder: Path) -> Settings:
    """A folder's own config files say how it is indexed."""
    return context.settings if folder == context.cwd else load_settings(folder, context.settings.env_file)


def update_keywords(
    context: Context,
    target: Target,
    parsers: "ParserPool | None" = None,
    prepare: Callable[[IndexRun], object] = lambda run: None,
) -> IndexRun:
    assert target.folder
    db, settings, progress = context.db, settings_at(context, target.folder), context.progress
    if target.checkout:
        run = IndexRun(db, settings, target.checkout, progress)
    else:
        progress.stage("Looking for files")
        run = IndexRun.start(db, settings, binding.IndexChoice(target.folder, exact=False, by_user=False), progress)
    prepare(run)
    has_hits = run.checkout.files or run.checkout.complete
    try:
        run.update_keywords(
            wait=context.seconds_left() or (_OTHER_INDEXER_SECONDS if has_hits else FOREVER), parsers=parsers
        )
    except Busy as busy:
        raise busy if has_hits else NotReady("Another indexer is making the first index") from None
    if run.checkout.model is None:
        run.choose_model()
    return run


def is_worth_waiting_for(context: Context, target: Target, checkout: Checkout) -> bool:
    """A remote embedder may take a minute to fail, and on a machine with no network so may each download."""
    settings, is_person = context.settings, context.deadline is None
    at_hand = is_downloaded(settings.cache_dir) or (is_person and target.checkout is None)
    return (
        settings.embedder == "local" and at_hand and checkout.pending <= (FEW_WINDOWS if is_person else FEW_IN_A_HURRY)
    )


def refuse_if_nested(context: Context) -> None:
    if context.source == "mcp" and is_nested():
        raise SettingError("Transcripts are not synced by this server, because a sync started its agent.")


def transcript_sync(context: Context, wait: float) -> "Sync":
    from ..transcripts.sync import Sync

    return Sync(context.db, context.settings, context.progress, wait)


def sync_sessions(context: Context, request: SyncSessions) -> Reply:
    from pgrecall.sessions.statuses import agent_statuses, status_as_json

    sync = transcript_sync(context, FOREVER)
    sync.preview(request.rebuild) if request.dry_run else sync.everything(request.rebuild)
    statuses = [status for status in agent_statuses(context.db, context.settings) if status.is_present]
    counts = {"sources": len(sync.tally.sources), "sessions": len(sync.tally.sessions), "turns": sync.tally.turns}
    context.notes += [f"{status.agent}: {status.problem}" for status in statuses if status.problem]
    amounts = ", ".join(plural(count, noun[:-1]) for noun, count in counts.items())
    text = f"Would read {amounts}." if request.dry_run else "Rebuilt the index. " * request.rebuild + f"{sync.summary}."
    fields = counts | {"dry_run": request.dry_run, "agents": list(map(status_as_json, statuses))}
    return Reply(lambda budget: text, lambda: fields)


def catch_up_unless(context: Context, declining: Progress) -> str | None:
    """The sync's summary, or None if `declining` finds it too much work or another sync is under way."""
    with suppress(Declined, Busy):
        sync = transcript_sync(replace(context, progress=declining), wait=0)
        sync.catch_up()
        return sync.summary
    return None


def watch_lock(settings: Settings, checkout: Checkout) -> Path:
    """Its holder is the checkout's one watcher."""
    identity = f"{settings.database_url} {checkout.id} {checkout.folder}"
    return settings.data_dir / "locks" / f"{sha256(identity.encode()).hexdigest()[:16]}.watch"


def is_watched(settings: Settings, checkout: Checkout) -> bool:
    return is_locked(watch_lock(settings, checkout))


# The operations of background work.


def index_keywords(context: Context, request: IndexKeywords) -> Reply:
    if (target := locate(context.db, context.settings, context.cwd, request.project)).folder:
        update_keywords(context, target)
    return Reply(lambda budget: "")


def read_facts(context: Context, request: ReadFacts) -> Reply:
    from ..pipeline.facts import update_facts

    checkout = reload(context.db, machine_id(context.settings.data_dir), request.checkout)
    with parser_pool() as pool:
        update_facts(context.db, context.settings, checkout, pool, context.progress)
    return Reply(lambda budget: "")


def embed_code(context: Context, request: EmbedCode) -> Reply:
    db, settings = context.db, context.settings
    checkout = reload(db, machine_id(settings.data_dir), request.checkout)
    if not checkout.folder:
        raise NotFound(f"{checkout.project} no longer has a folder on this machine.")
    run = IndexRun(db, settings, checkout, context.progress)
    if can_embed_unasked(settings, run.checkout):
        try:
            run.update_vectors(wait=0, likely=request.edited)
        except Busy:  # whoever has the turn does the rest too
            return Reply(lambda budget: "")
    if request.does_the_rest and vectors_come_first(settings, checkout):
        with parser_pool() as pool:
            finish_facts(context, run, pool, in_background=True)
        start_reading_commits(db, run)
    if run.tally.embedder_error:
        raise EmbedderUnavailable(run.tally.embedder_error)
    context.notes += collect_unused(db, settings, context.now) if request.does_the_rest else []
    return Reply(lambda budget: "")


def read_commits(context: Context, request: ReadCommits) -> Reply:
    from ..pipeline.commits import update_commits

    checkout = reload(context.db, machine_id(context.settings.data_dir), request.checkout)
    with suppress(Busy), locked(_commits_lock(context.settings, checkout), wait=0):
        while update_commits(context.db, checkout, None, context.progress):  # again if HEAD has moved meanwhile
            pass
    return Reply(lambda budget: "")


def embed_memories(context: Context, request: EmbedMemories) -> Reply:
    from pgrecall.memory.index.vectors import embed_pending
    from pgrecall.memory.scopes import read_scopes

    embed_pending(context.db, context.settings, read_scopes(context.db, everywhere=True))
    return Reply(lambda budget: "")


def sync_transcripts(context: Context, request: SyncTranscripts) -> Reply:
    sync = transcript_sync(context, _OTHER_SYNC_SECONDS)
    sync.everything() if request.ask_agents else sync.catch_up()
    return Reply(lambda budget: sync.summary)
