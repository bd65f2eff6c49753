"""Sessions belong to the project of their folder. Without one, they go by the name of their repository or folder."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pgrecall.base.environment import expand_home
from pgrecall.base.text import is_plain
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import machine_id
from pgrecall.projects.git import GitError
from pgrecall.projects.identity import Project, project_at


def project_of(db: Database, settings: Settings, folder: str) -> Project | None:
    """A transcript may name any folder: one that is gone, unreadable, or on another system."""
    if os.path.isabs(folder) and is_plain(folder):
        with suppress(GitError, OSError, ValueError):
            return project_at(db, settings, Path(os.path.realpath(folder)))
    return None


def attach_projects(db: Database, settings: Settings) -> None:
    """Place the new sessions, and all of them again if folders have been bound to projects since the last time."""
    machine = machine_id(settings.data_dir)
    rows = db.rows("sessions.unplaced_folders", machine=machine)
    for folder, bindings, has_projects in rows if rows and db.writable else ():
        project = project_of(db, settings, folder) if has_projects else None
        db.rows("sessions.place", machine=machine, folder=folder, project=project and project.id, bindings=bindings)


def split_projects(given: Iterable[str]) -> tuple[list[str], list[str]]:
    """Names, and folders with a slash at the end."""
    expanded = [expand_home(name) for name in given]
    places = [spelling for name in expanded if os.path.isabs(name) for spelling in (name, os.path.realpath(name))]
    folders = [os.path.normpath(place).replace("\\", "/").rstrip("/") + "/" for place in places]
    return [name for name in expanded if not os.path.isabs(name)], folders
