"""Deciding which project and checkout an `index` run writes to, and creating them."""

import json
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from pgrecall.base.text import shell_word
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.projects import git
from pgrecall.projects.checkouts import Checkout, IndexOptions, find_checkouts, machine_id, reload
from pgrecall.projects.identity import (
    Project,
    bound_checkout,
    checked_name,
    claim_keys,
    default_name,
    drop_replaced,
    enclosing_folders,
    known_project,
    new_name,
    project_at,
    project_named,
    unused_name,
)
from pgrecall.projects.repository import Repository, repository_at


@dataclass(frozen=True)
class IndexChoice:
    folder: Path
    exact: bool = True
    """False when no path was given: the run then covers the checkout or repository that holds `folder`."""
    project: str | None = None
    extensions: tuple[str, ...] | None = None
    max_file_size: int | None = None
    force_include: tuple[str, ...] | None = None
    """Like the two above, None keeps what was stored."""
    by_user: bool = True
    """False for the indexing that a search does by itself."""


def bind(db: Database, settings: Settings, request: IndexChoice, notes: list[str]) -> Checkout:
    machine = machine_id(settings.data_dir)
    keeper = _carry_over(db, settings, request, notes) if request.by_user else None
    if keeper is None:
        return _bind(db, machine, request, notes, claims_folder=True)
    with db.transaction():
        checkout = _bind(db, machine, request, notes, claims_folder=False)
        assert checkout.folder
        kept = keeper.checkout if keeper.checkout and keeper.checkout.folder == checkout.folder else None
        options = kept.options if kept else IndexOptions(checkout.options.subfolder)
        _store(db, machine, keeper.id, checkout.folder, options, checkout.repository)  # the latest binding is in force
    return checkout


def _carry_over(db: Database, settings: Settings, request: IndexChoice, notes: list[str]) -> Project | None:
    """Giving a folder another name must not hide what was saved there, so its project is renamed or merged.

    Where that would surprise someone, the name gets an index of its own, and this returns the project that keeps the
    folder.
    """
    if request.project is None:
        return None
    name, machine = checked_name(request.project), machine_id(settings.data_dir)
    root = git.find_root(request.folder)
    folder = request.folder if request.exact else root or request.folder
    named = find_checkouts(db, machine, project=name)
    if not request.exact and (bound := bound_checkout(named, enclosing_folders(request.folder))) and bound.folder:
        folder = bound.folder
    old = project_at(db, settings, folder)
    if old is None or old.name == name:
        return None
    ((has_notes, has_transcripts, is_shared),) = db.rows("projects.holdings", project=old.id, machine=machine)
    old_word, new_word = shell_word(old.name), shell_word(name)
    if not _is_whole(db, machine, old, folder):
        if has_notes and not bound_checkout(named, [folder]):
            notes.append(f"The memories and tasks of {old.name} stay with it. In {folder}, use `--project {old_word}`.")
        return None
    if not (has_notes or has_transcripts):
        if old.checkout and not bound_checkout(named, [folder]):
            joining = f"`pgrecall project merge {old_word} {new_word}` joins them."
            notes.append(f"{name} is a second index of this folder, beside {old.name}. {joining}")
        return None

    # `-p api -e py` and `-p web -e ts` in one folder are two indexes, not a change of name.
    is_chosen = not re.fullmatch(rf"{re.escape(default_name(root or folder))}(-\d+)?", old.name)
    differs = old.checkout and request.extensions not in (None, old.checkout.options.extensions)
    if not (is_shared or (is_chosen and differs) or bound_checkout(named, [folder])):
        from .merging import merge_projects, rename_project

        if not project_named(db, name):
            rename_project(db, old.name, name)
            notes.append(f"Renamed {old.name} to {name}, with its memories, tasks, transcripts and index.")
            return None
        repository = repository_at(folder, _likely_repository(db, machine, folder))
        if not named or any(repository.is_related_to(Repository.parse(other.repository)) for other in named):
            merge_projects(db, settings, old.name, name)
            notes.append(f"Merged {old.name} into {name}, with its memories, tasks and transcripts.")
            return None
    notes.append(
        f"This folder stays in {old.name}, which {'others use too' if is_shared else 'holds what was saved here'}; "
        f"{name} is a second index, for `--project {new_word}`. "
        f"`pgrecall project merge {old_word} {new_word}` joins them."
    )
    return old


def _is_whole(db: Database, machine: str, project: Project, folder: Path) -> bool:
    """Whether `folder` is all of the project, rather than a part of it."""
    known = known_project(db, machine, folder)
    if known and known[0] == project.name:
        return known[1] == folder
    if project.checkout:
        return project.checkout.folder == folder
    return (git.find_root(folder) or folder) == folder and project.name == default_name(folder)


def _bind(db: Database, machine: str, request: IndexChoice, notes: list[str], claims_folder: bool) -> Checkout:
    project = None if request.project is None else checked_name(request.project)
    folders = enclosing_folders(request.folder)
    stored = find_checkouts(db, machine, folders=folders)
    nearby = drop_replaced(db, machine, stored)
    if len(nearby) < len(stored) and not request.by_user:
        project = None  # the name was read from the binding that has just been dropped
    candidates = [checkout for checkout in nearby if project in (None, checkout.project)]
    bound = bound_checkout(candidates, [request.folder] if request.exact else folders)
    if bound and bound.folder:
        options = _with_request(bound.options, request)
        in_force = bound is bound_checkout(nearby, [bound.folder])
        if options == bound.options and (in_force or not request.by_user):
            return bound
        return _store(db, machine, bound.project_id, bound.folder, options, bound.repository)

    project = project and new_name(project)
    repository = repository_at(request.folder, _likely_repository(db, machine, request.folder))
    with db.transaction():
        db.rows("checkouts.lock_bindings")
        root = git.find_root(request.folder)
        known = known_project(db, machine, request.folder)
        known = known if known and project in (None, known[0]) else None
        folder = request.folder if request.exact else known[1] if known else root or request.folder
        name = project or (known[0] if known else unused_name(db, git.identify(root or folder).name))
        project_id = db.value("checkouts.ensure_project", name=name)
        if claims_folder and (project or not known):
            claim_keys(db, machine, project_id, folder if project else root or folder, take_over=bool(project))
        subfolder = folder.relative_to(root).as_posix() if root and root != folder else ""
        others = find_checkouts(db, machine, project=name)
        if others and not known and not any(repository.is_related_to(Repository.parse(c.repository)) for c in others):
            notes.append(
                f"{name} already holds a repository that is unrelated to {folder}, and a search sees only one of them. "
                "To keep them apart, run `pgrecall index --project` here with another name."
            )
        siblings = [c for c in others if c.options.subfolder == subfolder]
        inherited = max(siblings, key=lambda c: c.bound_at).options if known and siblings else IndexOptions(subfolder)
        return _store(db, machine, project_id, folder, _with_request(inherited, request), str(repository))


def _likely_repository(db: Database, machine: str, folder: Path) -> Repository:
    """With a sibling's root commits, which git can confirm without walking the whole history."""
    known = known_project(db, machine, folder)
    siblings = find_checkouts(db, machine, project=known[0]) if known else []
    return Repository(roots=next(filter(None, (Repository.parse(c.repository).roots for c in siblings)), ()))


def rebind(db: Database, machine: str, checkout: Checkout, project: int) -> None:
    """Give its folder, if that is on this machine, to another project with the same options."""
    if checkout.folder:
        _store(db, machine, project, checkout.folder, checkout.options, checkout.repository)


def claim_new_remote(db: Database, machine: str, checkout: Checkout, folder: Path) -> None:
    """So that clones find the project through a remote that was added after the folder was bound."""
    # A subfolder may be a project of its own, or only a part of the repository's.
    known = known_project(db, machine, folder) if checkout.options.subfolder else (checkout.project, folder)
    if known and known[0] == checkout.project:
        claim_keys(db, machine, checkout.project_id, known[1])


def options_json(options: IndexOptions) -> str:
    return json.dumps(asdict(options))


def _with_request(options: IndexOptions, request: IndexChoice) -> IndexOptions:
    return replace(
        options,
        extensions=options.extensions if request.extensions is None else request.extensions,
        max_file_size=request.max_file_size or options.max_file_size,
        force_include=options.force_include if request.force_include is None else request.force_include,
    )


def _store(
    db: Database, machine: str, project: int, folder: Path, options: IndexOptions, repository: str | None
) -> Checkout:
    checkout_id = db.value(
        "checkouts.bind",
        project=project,
        machine=machine,
        folder=str(folder),
        options=options_json(options),
        repository=repository,
    )
    return reload(db, machine, checkout_id)
