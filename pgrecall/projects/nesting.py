"""The projects that share a working tree: a repository, the folders of it that have names, and its submodules."""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pgrecall.db.database import Database
from pgrecall.projects import git
from pgrecall.projects.checkouts import Checkout, find_checkouts
from pgrecall.projects.identity import bound_checkout
from pgrecall.projects.repository import Keys, config_stamp


@dataclass(frozen=True)
class NearbyProject:
    """A project, as it is seen from another of its working tree."""

    project: str
    folder: Path
    checkout: Checkout | None
    base: Path
    """The folder from which the asker's own paths start."""

    @property
    def is_inside(self) -> bool:
        return self.base in self.folder.parents

    @property
    def is_beside(self) -> bool:
        return not (self.is_inside or self.base.is_relative_to(self.folder))

    def shown(self, path: str) -> str:
        """One of its paths, as it opens from `base`."""
        return Path(os.path.relpath(self.folder / path, self.base)).as_posix()


def relatives_at(db: Database, machine: str, folder: Path) -> list[NearbyProject]:
    """Without the project whose paths the asker uses. Most repositories have none, which takes one query to learn."""
    if not (root := git.find_root(folder)):
        return []
    subfolders = [subfolder for (subfolder,) in db.steady("projects.subfolders")]
    repositories = _with_submodules(_outermost(root))
    if not (subfolders or repositories[1:]):
        return []
    places = {
        place: repository
        for repository in repositories
        for place in (repository, *(repository / subfolder for subfolder in subfolders))
        if os.path.isdir(place) and git.find_root(place) == repository
    }
    if len(places) < 2:
        return []
    checkouts, keys = find_checkouts(db, machine, folders=places), {}
    for place, repository in places.items():
        known = _keys(machine, repository, config_stamp(repository))
        keys[place] = [key for key in (known.local(place), known.remote(place)) if key]
    names: dict[bytes, str] = dict(
        db.steady("checkouts.projects_by_key", keys=[key for found in keys.values() for key in found])
    )
    members = {}
    for place in places:
        checkout = bound_checkout(checkouts, [place])
        if name := checkout.project if checkout else next(filter(None, map(names.get, keys[place])), None):
            members[place] = name, checkout
    base = next(place for place in (folder, *folder.parents) if place in members or place == root)
    others = [
        NearbyProject(name, place, checkout, base) for place, (name, checkout) in members.items() if place != base
    ]
    own, own_checkout = members.get(base, (None, None))
    others = [other for other in others if other.project != own or (other.is_inside and not own_checkout)]
    return sorted(others, key=lambda other: other.folder) if any(other.project != own for other in others) else []


def _outermost(root: Path) -> Path:
    outer = git.find_root(root.parent) if root.parent != root else None
    return _outermost(outer) if outer and root in _submodules(outer) else root


def _with_submodules(root: Path) -> list[Path]:
    return [root, *(inner for submodule in _submodules(root) for inner in _with_submodules(submodule))]


def _submodules(root: Path) -> list[Path]:
    """Those that are checked out. A clone that merely lies in the folder is nobody's part."""
    try:
        status = os.stat(root / ".gitmodules")
    except OSError:
        return []
    folders = (Path(os.path.realpath(root / path)) for path in _declared(root, status.st_ctime_ns))
    return [folder for folder in folders if root in folder.parents and git.is_work_tree(folder)]


@lru_cache(maxsize=64)
def _declared(root: Path, stamp: int) -> list[str]:
    return git.submodule_paths(root)


@lru_cache(maxsize=512)
def _keys(machine: str, root: Path, stamp: str) -> Keys:
    """Making them runs git, and they change only with the repository's config."""
    return Keys(machine, root)
