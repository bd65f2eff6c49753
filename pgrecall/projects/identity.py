"""Which project a folder belongs to, and which checkout answers for it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from pgrecall.base.text import is_plain, one_line, shell_word
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import InputError, NotFound, UsageError, did_you_mean
from pgrecall.projects import git
from pgrecall.projects.checkouts import Checkout, find_checkouts, machine_id
from pgrecall.projects.repository import Keys, Repository, key_of, repository_at


@dataclass(frozen=True)
class Target:
    """Where a command that reads the index should look."""

    checkout: Checkout | None
    """None when `folder` must be indexed first."""
    folder: Path | None
    """The folder on this machine to bring up to date, if there is one."""
    notes: tuple[str, ...] = ()


def checked_name(project: str) -> str:
    if not (project.strip() and is_plain(project) and len(project) <= 200):
        raise UsageError(f"{project[:60]!r} can't be a project name. Use 1 to 200 printable characters.")
    return project.strip()


def enclosing_folders(folder: Path) -> list[Path]:
    """`folder` and its parents, stopping at a repository's root: a nested worktree is not its parent's business."""
    chain = [folder, *folder.parents]
    root = git.find_root(folder)
    return chain[: chain.index(root) + 1] if root else chain


def _too_wide(folder: Path) -> tuple[Path, Path]:
    """Where a client starts its servers when it has no folder for them."""
    return Path.home().resolve(), Path(folder.anchor)


def bound_checkout(checkouts: Sequence[Checkout], folders: Sequence[Path]) -> Checkout | None:
    """The longest matching folder wins, then the latest binding."""
    inside = [checkout for checkout in checkouts if checkout.folder in folders]
    return max(inside, key=lambda checkout: (len(str(checkout.folder)), checkout.bound_at), default=None)


def drop_checkout(db: Database, machine: str, checkout: Checkout) -> None:
    assert checkout.folder
    inner = Path(checkout.options.subfolder)
    root = [checkout.folder, *checkout.folder.parents][len(inner.parts)]
    places = (root, root / ".git")
    keys = [key_of(f"{machine}:{place}", path.as_posix()) for place in places for path in (inner, *inner.parents)]
    db.rows("checkouts.drop_checkout", **checkout.keys, keys=keys)


def drop_replaced(db: Database, machine: str, checkouts: Sequence[Checkout]) -> list[Checkout]:
    """Drop the checkouts whose folder now holds another repository, and return the rest."""
    kept = []
    for checkout in checkouts:
        earlier = now = Repository.parse(checkout.repository)
        if checkout.folder and os.path.isdir(checkout.folder):
            # A repository that git can't read is reported when it is indexed, and must not hide other projects.
            with suppress(git.GitError):
                now = repository_at(checkout.folder, earlier)
        if now == earlier:
            kept.append(checkout)
        elif now.replaces(earlier):
            drop_checkout(db, machine, checkout)
        else:
            db.rows("checkouts.record_repository", checkout=checkout.id, repository=str(now))
            kept.append(replace(checkout, repository=str(now)))
            if checkout.folder and not earlier.stamp:  # after `git init`, it can be followed when it moves
                Keys(machine, checkout.folder).look_up(db, [checkout.folder])
    return kept


def known_project(db: Database, machine: str, folder: Path) -> tuple[str, Path] | None:
    """The project that another worktree or clone has made of this folder, and the matching folder here."""
    folders = enclosing_folders(folder) if git.find_root(folder) else [folder]
    keys = Keys(machine, folder)
    names = keys.look_up(db, folders)
    for candidate in folders:
        if name := names.get(keys.local(candidate)) or names.get(keys.remote(candidate)):
            return name, candidate
    return None


def claim_keys(db: Database, machine: str, project_id: int, folder: Path, take_over: bool = False) -> None:
    """Let other worktrees and clones find the project. A remote is the team's, so it is never taken over."""
    keys = Keys(machine, folder)
    db.defer("checkouts.claim_key", key=keys.local(folder), project=project_id, take_over=take_over)
    if take_over:
        db.rows("projects.leave_place", machine=machine, root=str(keys.home), project=project_id)
    if remote := keys.remote(folder):
        db.defer("checkouts.claim_key", key=remote, project=project_id, take_over=False)
    else:
        keys.look_up(db, [folder])


def locate(db: Database, settings: Settings, cwd: Path, project: str | None = None) -> Target:
    project = checked_name(project) if project else None
    machine = machine_id(settings.data_dir)
    folders = enclosing_folders(cwd)
    checkouts = drop_replaced(db, machine, find_checkouts(db, machine, folders=folders))
    if here := bound_checkout([checkout for checkout in checkouts if project in (None, checkout.project)], folders):
        return Target(here, here.folder)

    root = git.find_root(cwd)
    known = known_project(db, machine, cwd) if root and not bound_checkout(checkouts, folders) else None
    if project and not (known and known[0] == project):
        return _elsewhere(db, drop_replaced(db, machine, find_checkouts(db, machine, project=project)), project)

    folder = known[1] if known else root
    if folder and not settings.database_url and folder not in _too_wide(folder):
        return Target(None, folder)
    command = f"`pgrecall index --path {shell_word(str(folder or cwd))}`"
    if known and (stand_in := _best([c for c in find_checkouts(db, machine, project=known[0]) if c.complete])):
        return Target(stand_in, None, (f"This folder is not indexed, so its own edits are not seen. Run {command}.",))
    names = [name for (name,) in db.rows("checkouts.project_names")]
    choices = f", or name a project: {', '.join(names[:10])}" if names else ""
    raise NotFound(f"{folder or cwd} is not indexed. Run {command}{choices}.")


def _elsewhere(db: Database, checkouts: Sequence[Checkout], project: str) -> Target:
    checkout = _best(checkouts)
    if checkout is None:
        raise unknown_project(db, project)
    return target_for(checkout)


def target_for(checkout: Checkout) -> Target:
    if checkout.folder and not os.path.isdir(checkout.folder):
        return Target(checkout, None, (f"{checkout.folder} no longer exists; this is its last index.",))
    return Target(checkout, checkout.folder)


def _best(checkouts: Sequence[Checkout]) -> Checkout | None:
    def preference(checkout: Checkout) -> tuple[object, ...]:
        on_disk = checkout.folder is not None and os.path.isdir(checkout.folder)
        root = git.find_root(checkout.folder) if checkout.folder else None
        is_main = not (root and git.is_linked_worktree(root))
        breadth = -len(checkout.options.subfolder)
        return checkout.complete, on_disk, checkout.published, breadth, is_main, checkout.indexed_at

    return max(checkouts, key=preference, default=None)


def list_projects(db: Database, settings: Settings, cwd: Path) -> list[Checkout]:
    """For each project, by name, the checkout that a search from `cwd` would use."""
    by_project: dict[str, list[Checkout]] = {}
    machine = machine_id(settings.data_dir)
    for checkout in drop_replaced(db, machine, find_checkouts(db, machine, everything=True)):
        by_project.setdefault(checkout.project, []).append(checkout)
    folders = enclosing_folders(cwd)
    chosen = (bound_checkout(group, folders) or _best(group) for _, group in sorted(by_project.items()))
    return [checkout for checkout in chosen if checkout]


def unknown_project(db: Database, project: str) -> NotFound:
    names = [name for (name,) in db.rows("checkouts.project_names")]
    if project in names:
        return NotFound(f"The project {project!r} has no index that you can see. Run `pgrecall index` in its folder.")
    hint = did_you_mean(project, names) or (f" Projects: {', '.join(names[:10])}." if names else "")
    return NotFound(f"No project is called {project!r}.{hint} `pgrecall index` adds one; `pgrecall list` shows all.")


@dataclass(frozen=True)
class Project:
    id: int
    name: str
    checkout: Checkout | None = None
    """The one that holds the folder by which the project was found, if that folder is indexed."""


def project_named(db: Database, name: str) -> Project | None:
    found = db.steady_value("checkouts.project_id", name=checked_name(name))
    return None if found is None else Project(found, name.strip())


def project_at(db: Database, settings: Settings, folder: Path) -> Project | None:
    """The folder need not exist any more. A project that no folder has claimed belongs to one of its name."""
    if found := _claimed_project_at(db, settings, folder):
        return found
    name = default_name(git.find_root(folder) or folder)
    return project_named(db, name) if (name,) in db.steady("checkouts.unclaimed_names") else None


def _claimed_project_at(db: Database, settings: Settings, folder: Path) -> Project | None:
    machine, folders = machine_id(settings.data_dir), enclosing_folders(folder)
    here = bound_checkout(drop_replaced(db, machine, find_checkouts(db, machine, folders=folders)), folders)
    if git.find_root(folder):
        candidates = [] if here else [folder]
    elif here and here.folder:
        candidates = folders[: folders.index(here.folder)]  # indexing a parent must not hide what was saved below it
    else:
        # A note made in the home folder must not claim everything below it.
        too_wide = _too_wide(folder)
        candidates = [folder, *(parent for parent in folders[1:] if parent not in too_wide)]
    known = next(filter(None, (known_project(db, machine, candidate) for candidate in candidates)), None)
    if known and not (here and here.project == known[0]):
        return project_named(db, known[0])
    return Project(here.project_id, here.project, here) if here else None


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
    root = git.find_root(folder) or folder
    if not name and root in _too_wide(root) and not _claimed_project_at(db, settings, folder):
        raise InputError(
            f"{root} is no project's folder, so nothing was stored. Give the project's folder as `cwd` or its name as "
            "`project` (in a shell, --project), or make a memory global."
        )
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
        raise UsageError(f"{name!r} can't be a project name: `*` and commas select several projects. Use another.")
    return checked_name(name)


def unused_name(db: Database, wanted: str) -> str:
    """Or that of a project that was made by name alone, whose memories the folder then takes over."""
    wanted = _tidy(wanted)
    taken = {name for (name,) in {*db.rows("checkouts.project_names")} - {*db.steady("checkouts.unclaimed_names")}}
    return next(name for n in count(1) if (name := f"{wanted}-{n}" if n > 1 else wanted) not in taken)


def _tidy(name: str) -> str:
    name = one_line(name).replace(",", "-").strip()[:190]
    return "project" if name in ("", "*") else name
