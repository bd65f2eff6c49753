"""Which sessions and turns a request is about.

Sessions belong to the project of their folder. Without one, they go by the name of their repository or folder.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pgrecall.base.environment import expand_home, real_path
from pgrecall.base.setting_values import parse_time
from pgrecall.base.text import is_plain, storable
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import NotFound, UsageError, did_you_mean
from pgrecall.projects.checkouts import machine_id
from pgrecall.projects.git import GitError
from pgrecall.projects.identity import Project, project_at
from pgrecall.sessions.records import ROLES

_ROLE_ALIASES = {"human": "user", "assistant": "agent"}


@dataclass(frozen=True)
class SessionFilter:
    agents: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    """Names, or absolute folders."""
    file: str | None = None
    """The sessions that touched a file or folder, named by any run of whole path components."""
    since: datetime | None = None
    roles: tuple[str, ...] = ()
    subagents: bool = True
    min_turns: int = 0


EVERYTHING = SessionFilter()


def parse_since(given: str | None, now: datetime) -> datetime | None:
    """A time without a zone is local."""
    if not (text := (given or "").strip()):
        return None
    try:
        return parse_time(text, now)
    except ValueError:
        raise UsageError(
            f"{text[:60]!r} is not a time. Use 30m, 24h, 7d, 2 weeks ago, yesterday or a date such as 2026-03-01."
        ) from None


def parse_roles(given: Iterable[str]) -> tuple[str, ...]:
    roles = tuple(_ROLE_ALIASES.get(name.lower(), name.lower()) for name in split_names(given))
    if unknown := [role for role in roles if role not in ROLES]:
        raise UsageError(f"{unknown[0][:60]!r} is not a role. Use {', '.join(ROLES)}.")
    return roles


def parse_projects(given: Iterable[str], cwd: Path) -> tuple[str, ...]:
    """`*` is every project, and what starts with a dot and a slash is a folder."""
    names = split_names(given)
    folders = {name: os.path.abspath(cwd / name) for name in names if re.match(r"\.\.?(/|$)", name)}
    return () if "*" in names else tuple(folders.get(name, name) for name in names)


def split_names(given: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for names in given for part in storable(names).split(",") if (name := part.strip()))


def chosen_sessions(db: Database, settings: Settings, scope: SessionFilter, hidden_too: bool = False) -> list[int]:
    """Latest first. Those of excluded agents and projects stay stored, but hidden."""
    attach_projects(db, settings)
    known: dict[str, str] = dict(db.steady("sessions.agent_names") if scope.agents or settings.exclude_agents else [])
    names, folders = split_projects(scope.projects)
    _check_projects(db, names)
    excluded_names, excluded_folders = split_projects(settings.exclude_projects)
    rows = db.steady(
        "sessions.chosen",
        agents=[_agent(name, known) for name in scope.agents] or None,
        any_project=not scope.projects,
        projects=names,
        folders=folders,
        file=_components(scope.file) if scope.file else None,
        since=scope.since,
        subagents=scope.subagents,
        min_turns=min(scope.min_turns, 2**31 - 1),
        hidden_too=hidden_too,
        excluded_agents=[known.get(_spelled_plainly(name), name) for name in settings.exclude_agents],
        excluded_projects=excluded_names,
        excluded_folders=excluded_folders,
    )
    return [session for (session,) in rows]


def has_transcripts(db: Database, settings: Settings, project: str) -> bool:
    try:
        return bool(chosen_sessions(db, settings, SessionFilter(projects=(project,))))
    except NotFound:
        return False


def _spelled_plainly(agent: str) -> str:
    return re.sub(r"[\s_]+", "-", agent.strip().lower())


def _agent(name: str, known: Mapping[str, str]) -> str:
    if found := known.get(name) or known.get(_spelled_plainly(name)):
        return found
    hint = did_you_mean(name.lower(), set(known.values())) or " `pgrecall sessions agents` lists them."
    raise NotFound(f"No agent is called {name[:60]!r}.{hint}")


def _check_projects(db: Database, names: Sequence[str]) -> None:
    known = [name for (name,) in db.steady("sessions.project_names")] if names else []
    if unknown := [name for name in names if name not in known]:
        hint = did_you_mean(unknown[0], known) or " Give its folder instead, or no project to see all."
        raise NotFound(f"No project is called {unknown[0][:60]!r}.{hint}")


def _components(path: str) -> str:
    plain = os.path.normpath(expand_home(storable(path).strip())).replace("\\", "/")
    return f"/{re.sub(r'^([.][.]/)+', '', plain).strip('/')}/"


def project_of(db: Database, settings: Settings, folder: str) -> Project | None:
    """A transcript may name any folder: one that is gone, unreadable, or on another system."""
    if os.path.isabs(folder) and is_plain(folder):
        with suppress(GitError, OSError, ValueError):
            return project_at(db, settings, real_path(folder))
    return None


def attach_projects(db: Database, settings: Settings) -> None:
    """Place the new sessions, and all of them again if folders have been bound to projects since the last time."""
    machine = machine_id(settings.data_dir)
    rows = db.steady("sessions.unplaced_folders", machine=machine)
    for folder, bindings, has_projects in rows if rows and db.writable else ():
        project = project_of(db, settings, folder) if has_projects else None
        db.rows("sessions.place", machine=machine, folder=folder, project=project and project.id, bindings=bindings)


def split_projects(given: Iterable[str]) -> tuple[list[str], list[str]]:
    """Names, and folders with a slash at the end."""
    expanded = [expand_home(name) for name in given]
    places = [spelling for name in expanded if os.path.isabs(name) for spelling in (name, os.path.realpath(name))]
    folders = [os.path.normpath(place).replace("\\", "/").rstrip("/") + "/" for place in places]
    return [name for name in expanded if not os.path.isabs(name)], folders
