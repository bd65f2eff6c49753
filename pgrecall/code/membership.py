"""The project of a folder or a name, for what needs no index: memories, tasks and transcripts."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

from pgrecall.base.text import one_line
from pgrecall.code import git
from pgrecall.code.checkouts import Checkout, find_checkouts, machine_id
from pgrecall.code.projects import (
    bound_checkout,
    checked_name,
    drop_replaced,
    enclosing_folders,
    known_project,
    project_keys,
    unknown_project,
)
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import InputError, NotFound, did_you_mean


@dataclass(frozen=True)
class Project:
    id: int
    name: str
    checkout: Checkout | None = None
    """The one that holds the folder by which the project was found, if that folder is indexed."""


def project_named(db: Database, name: str) -> Project | None:
    found = db.value("checkouts.project_id", name=checked_name(name))
    return None if found is None else Project(found, name.strip())


def project_at(db: Database, settings: Settings, folder: Path) -> Project | None:
    """The folder need not exist any more. A project that no folder has claimed belongs to one of its name."""
    if found := _claimed_project_at(db, settings, folder):
        return found
    name = default_name(git.find_root(folder) or folder)
    return project_named(db, name) if (name,) in db.rows("checkouts.unclaimed_names") else None


def _claimed_project_at(db: Database, settings: Settings, folder: Path) -> Project | None:
    machine, folders = machine_id(settings.data_dir), enclosing_folders(folder)
    if here := bound_checkout(drop_replaced(db, machine, find_checkouts(db, machine, folders=folders)), folders):
        return Project(here.project_id, here.project, here)
    # Outside git, a note made in the home folder must not claim everything below it.
    too_wide = (Path.home().resolve(), Path(folder.anchor))
    outer = [] if git.find_root(folder) else [parent for parent in folders[1:] if parent not in too_wide]
    for candidate in (folder, *outer):
        if known := known_project(db, machine, candidate):
            return project_named(db, known[0])
    return None


def existing_project(db: Database, settings: Settings, folder: Path, name: str | None) -> Project | None:
    """The named project, or else the folder's. None if the folder, by whatever name, has none yet."""
    if name and (found := project_named(db, name)):
        return found
    here = project_at(db, settings, folder)
    if name and (here or name.strip() != default_name(git.find_root(folder) or folder)):
        raise unknown_project(db, name)
    return here


def ensure_project_called(
    db: Database, settings: Settings, folder: Path, name: str | None, notes: list[str]
) -> Project:
    """Like `existing_project`, but it makes what is missing. A new name may be a slip, so `notes` says so."""
    try:
        return (name and existing_project(db, settings, folder, name)) or ensure_project_at(db, settings, folder)
    except NotFound:
        assert name
        others = [known for (known,) in db.rows("checkouts.project_names")]
        notes.append(f"{name.strip()} is a new project.{did_you_mean(name, others)}")
        return ensure_project_named(db, name)


def default_name(root: Path) -> str:
    return _tidy(git.identify(root).name)


def ensure_project_at(db: Database, settings: Settings, folder: Path, name: str | None = None) -> Project:
    """Like `project_at`, but it makes the project that `index` would. `name` replaces the name that would give it."""
    if found := _claimed_project_at(db, settings, folder):
        return found
    with db.transaction():
        db.rows("checkouts.lock_bindings")
        if found := _claimed_project_at(db, settings, folder):
            return found
        root = git.find_root(folder) or folder
        project = ensure_project_named(db, unused_name(db, name or git.identify(root).name))
        claim_keys(db, machine_id(settings.data_dir), project.id, root)
        return project


def ensure_project_named(db: Database, name: str) -> Project:
    if found := project_named(db, name):
        return found
    with db.transaction():
        db.rows("checkouts.lock_bindings")
        return Project(db.value("checkouts.ensure_project", name=new_name(name)), name.strip())


def new_name(name: str) -> str:
    if name.strip() == "*" or "," in name:
        raise InputError(f"{name!r} can't be a project name: `*` and commas select several projects. Use another.")
    return checked_name(name)


def claim_keys(db: Database, machine: str, project_id: int, folder: Path, take_over: bool = False) -> None:
    """Let other worktrees and clones find the project. A remote is the team's, so it is never taken over."""
    (keys,) = project_keys(machine, git.find_root(folder) or folder, [folder])
    db.rows("checkouts.claim_key", key=keys.local, project=project_id, take_over=take_over)
    if keys.remote:
        db.rows("checkouts.claim_key", key=keys.remote, project=project_id, take_over=False)


def unused_name(db: Database, wanted: str) -> str:
    """Or that of a project that was made by name alone, whose memories the folder then takes over."""
    wanted = _tidy(wanted)
    taken = {name for (name,) in {*db.rows("checkouts.project_names")} - {*db.rows("checkouts.unclaimed_names")}}
    return next(name for n in count(1) if (name := f"{wanted}-{n}" if n > 1 else wanted) not in taken)


def _tidy(name: str) -> str:
    name = one_line(name).replace(",", "-").strip()[:190]
    return "project" if name in ("", "*") else name
