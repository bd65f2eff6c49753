"""Telling from stamps alone which sources must be read, and recording which agents were looked for."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import blake2b

from pgrecall.base.text import storable
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import machine_id

from .agents import AGENTS, FoundAgent, canonical_name
from .sources import Source


@dataclass(frozen=True)
class SourceJob:
    id: bytes
    source: Source
    bookmark: str | None
    exclusions: str | None
    """The setting that has kept some of its sessions out, if one has."""


@dataclass
class Tally:
    sources: set[bytes] = field(default_factory=set)
    """Those read to their end."""
    sessions: set[tuple[str, str]] = field(default_factory=set)
    """Those that are new or changed."""
    turns: int = 0

    def add(self, other: "Tally") -> None:
        self.sources |= other.sources
        self.sessions |= other.sessions
        self.turns += other.turns


@dataclass(frozen=True)
class SyncPlan:
    jobs: list[SourceJob]
    vanished: list[bytes]


def exclusions_of(settings: Settings) -> str:
    return json.dumps(sorted(settings.exclude_projects))


def plan(db: Database, settings: Settings, found: Sequence[FoundAgent], backend: str, afresh: bool = False) -> SyncPlan:
    machine, exclusions = machine_id(settings.data_dir), exclusions_of(settings)
    stored = {row[0]: row for row in db.steady("session_sync.sources", machine=machine, backend=backend)}
    changed = {}
    for source in (source for agent in found for source in agent.sources):
        id = blake2b(f"{machine} {source.agent} {source.key}".encode(), digest_size=16).digest()
        _, _, stamp, excluded_by = stored.pop(id, (None,) * 4)
        is_valid = excluded_by in (None, exclusions) and not afresh
        if not (is_valid and source.is_unchanged(stamp)):
            changed[id] = source, is_valid, excluded_by
    bookmarks: dict[bytes, str] = dict(db.rows("session_sync.bookmarks", ids=list(changed)) if changed else [])
    jobs = [
        SourceJob(id, source, bookmarks.get(id) if is_valid else None, by)
        for id, (source, is_valid, by) in changed.items()
    ]
    # A file that is still there may have been listed under other settings, such as another CLAUDE_CONFIG_DIR.
    return SyncPlan(
        jobs, [id for id, path, _, _ in stored.values() if os.path.isabs(path) and not os.path.exists(path)]
    )


def record_agents(db: Database, settings: Settings, found: Sequence[FoundAgent], backend: str) -> None:
    """Also those that are absent or off, so that a filter can tell them from a misspelling."""
    off = _turned_off(settings)
    by_acp = _set_up_for_acp(settings) - off
    aliases = {agent.name: agent.aliases for agent in AGENTS}
    places = {name: list[str]() for name in aliases if backend == "native" and name not in by_acp}
    places |= {each.name: list(map(storable, each.stores)) for each in found}
    rows = [
        {"agent": name, "aliases": aliases.get(name, ()), "enabled": name not in off, "stores": stores}
        for name, stores in places.items()
    ]
    machine = machine_id(settings.data_dir)
    db.rows("session_sync.save_agents", machine=machine, rows=json.dumps(rows), backend=backend)


def new_acp_agents(db: Database, settings: Settings) -> set[str]:
    """Those that the user has set up, and that have never been asked."""
    if not (wanted := _set_up_for_acp(settings) - _turned_off(settings)):
        return wanted
    return wanted - {name for (name,) in db.steady("session_sync.acp_agents", machine=machine_id(settings.data_dir))}


def _turned_off(settings: Settings) -> set[str]:
    disabled = (given.name for given in settings.agents if given.enabled is False)
    return set(map(canonical_name, (*settings.exclude_agents, *disabled)))


def _set_up_for_acp(settings: Settings) -> set[str]:
    with_readers = {agent.name for agent in AGENTS}
    backends = {canonical_name(given.name): given.backend for given in settings.agents}
    return {name for name, backend in backends.items() if backend == "acp" or name not in with_readers}
