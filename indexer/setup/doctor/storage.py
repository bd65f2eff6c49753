"""`doctor`'s checks of the database, the embedder, the index and the agents' transcripts."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pgrecall import gate
from pgrecall.base.progress import Progress
from pgrecall.base.text import plural, shell_word
from pgrecall.config import Settings
from pgrecall.db.connect import connect
from pgrecall.db.database import READ_ONLY_WAY_OUT, Database
from pgrecall.db.migrations import latest_version
from pgrecall.db.refusals import allow_another_try
from pgrecall.projects import git
from pgrecall.projects.checkouts import Checkout, find_checkouts, machine_id
from pgrecall.projects.identity import bound_checkout, enclosing_folders
from pgrecall.projects.models import mismatch
from pgrecall.providers.local import is_downloaded
from pgrecall.sessions.consent import refusal
from pgrecall.sessions.statuses import agent_statuses

from ...pipeline.run import is_embedding
from ...pipeline.scan import recipe_for, rules_for, scan
from ...transcripts.agents import discover
from ..after_git import checkouts_in
from ..steps import Finding, attempt, from_message

EMBEDDER_SECONDS = 30
OLDEST_PGVECTOR, SOUND_PGVECTOR = (0, 8, 0), (0, 8, 4)
_AGENT_FIXES = {
    "needs_auth": "Log in to that agent, then run `pgrecall sessions sync`.",
    "unsupported": "Update that agent or pgrecall, or add it to PGRECALL_EXCLUDE_AGENTS.",
    "empty": "If you have used that agent here, check where it keeps its history.",
}
_DAMAGE_FIX = "Repair or remove what is named, then run `pgrecall sessions sync`. The rest is searchable."


def check_database(settings: Settings, folder: Path, progress: Progress) -> Iterator[Finding]:
    """And what needs it."""
    allow_another_try()
    with connect(settings, progress) as db:
        ((postgres, pgvector, size),) = db.rows("database.server_status")
        state = f"Postgres {postgres}, schema {latest_version()}, {size / 1e6:,.1f} MB"
        yield Finding("database", "ok", f"Connected to {db.label}: {state}{'' if db.writable else ', read-only'}.")
        if not db.writable and db.value("database.is_frozen"):
            yield Finding("database", "warning", "It takes no writes.", READ_ONLY_WAY_OUT)
        yield check_pgvector(pgvector, embedded=not (settings.database_url or settings.postgres_bin))
        yield from attempt("index", partial(_check_index, db, settings, folder))
        yield from attempt("transcripts", partial(_check_agents, db, settings))


def check_pgvector(version: str, embedded: bool) -> Finding:
    numbers = tuple(map(int, re.findall(r"\d+", version)))
    if numbers >= SOUND_PGVECTOR:
        return Finding("pgvector", "ok", f"{version}.")
    fix = "Install a newer one on the server, then run `ALTER EXTENSION vector UPDATE`."
    if embedded:
        fix = "`pgrecall upgrade` takes a newer one once conda-forge has it."
    if numbers < OLDEST_PGVECTOR:
        return Finding("pgvector", "failed", f"{version} is older than 0.8.", fix)
    cure = "so pgrecall rebuilds the index after a large delete, and searches exactly if it fails"
    return Finding("pgvector", "warning", f"{version}. Before 0.8.4, a vacuum can damage an HNSW index, {cure}.", fix)


def check_embedder(settings: Settings) -> Iterator[Finding]:
    if (model := gate.configured_model(settings)) is None:
        yield Finding("embedder", "ok", "None, so search is by keyword.")
        return
    if settings.embedder == "local" and not is_downloaded(settings.cache_dir):
        yield Finding("embedder", "warning", f"{model} is not downloaded yet.", "Run `pgrecall index`.")
        return
    yield Finding("embedder", "ok", gate.check_embedder(settings, EMBEDDER_SECONDS))


def _check_index(db: Database, settings: Settings, folder: Path) -> Iterator[Finding]:
    root, folders = git.find_root(folder), enclosing_folders(folder)
    here = bound_checkout(find_checkouts(db, machine_id(settings.data_dir), folders=folders), folders)
    checkouts = [here] if here else checkouts_in(db, settings, root) if root else []
    if not checkouts:
        fix = "Run `pgrecall index`." if root else None
        yield Finding("index", "warning" if root else "skipped", f"{root or folder} is not indexed.", fix)
    for checkout in checkouts:
        yield _check_checkout(settings, checkout)


def _check_checkout(settings: Settings, checkout: Checkout) -> Finding:
    assert checkout.folder
    if reason := mismatch(settings, checkout):
        return from_message("index", "failed", reason)
    fix = f"Run `pgrecall index {shell_word(str(checkout.folder))}`."
    if not checkout.complete:
        return Finding("index", "warning", f"The first index of {checkout.project} is unfinished.", fix)
    state = f"{checkout.project}, {plural(checkout.files, 'file')},"
    now = scan(checkout.folder, rules_for(checkout, settings), recipe_for(checkout)).fingerprint
    if now is None or now != checkout.fingerprint:
        return Finding("index", "warning", f"{state} is behind the disk. The next search catches up.", fix)
    if checkout.pending and is_embedding(settings, checkout):
        return Finding("index", "ok", f"{state} is up to date, and its vectors are being made.")
    if checkout.pending:
        return Finding("index", "warning", f"{state} still lacks {plural(checkout.pending, 'vector')}.", fix)
    return Finding("index", "ok", f"{state} is up to date.")


def _check_agents(db: Database, settings: Settings) -> Iterator[Finding]:
    """As of the last sync. This one starts no agent."""
    if reason := refusal(settings):
        yield Finding("transcripts", "skipped", reason)
        return
    statuses = {status.agent: status for status in agent_statuses(db, settings) if status.is_present}
    for status in statuses.values():
        state = f"{status.agent} is {status.status}: {plural(status.sessions, 'session')}."
        if status.problem:
            detail, fix = f"{state} {status.problem}", _AGENT_FIXES.get(status.status, _DAMAGE_FIX)
            yield Finding("transcripts", "failed" if status.status == "failed" else "warning", detail, fix)
        else:
            yield Finding("transcripts", "ok", state)
    unread = [found for found in discover(settings) if found.name not in statuses]
    for found in unread:
        where = f"{plural(len(found.sources), 'source')} in {', '.join(found.stores)}"
        yield Finding("transcripts", "ok", f"{found.name} is not synced yet: {where}.")
    if not (statuses or unread):
        yield Finding("transcripts", "ok", "No agent's history was found on this machine.")
