"""Recognising a repository: in another worktree or clone, after a move, and from another put at the same path.

A project is found by *keys*, which are digests of a remote or of a git directory's path, with a subfolder.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from pgrecall.db.database import Database
from pgrecall.projects import git

_MOST_ROOTS = 8


@dataclass(frozen=True)
class Repository:
    stamp: str = ""
    """While it holds, git need not be asked."""
    remote: str = ""
    """A digest. It links shallow clones, whose root commits differ."""
    roots: tuple[str, ...] = ()

    @classmethod
    def parse(cls, stored: str | None) -> "Repository":
        stamp, remote, *roots = (stored or " ").split(" ")
        return cls(stamp, remote, tuple(roots))

    def __str__(self) -> str:
        return " ".join((self.stamp, self.remote, *self.roots))

    def is_related_to(self, other: "Repository") -> bool:
        return bool(self.remote and self.remote == other.remote) or not set(self.roots).isdisjoint(other.roots)

    def replaces(self, earlier: "Repository") -> bool:
        """A folder that had neither a commit nor a remote may have become any repository."""
        return bool(earlier.remote or earlier.roots) and not self.is_related_to(earlier)


def repository_at(folder: Path, earlier: Repository | None = None) -> Repository:
    """Costs only a few stats while `earlier` still holds."""
    earlier = earlier or Repository()
    root = git.find_root(folder)
    if root is None:
        return Repository()
    # Inodes are reused, so times count too. `.git` changes with every commit, which matters only until the first.
    unborn, born = _stamp(f"{root}/.git"), _stamp(f"{root}/.git/config")
    born = born or unborn  # in a linked work tree `.git` is a file
    if earlier.stamp and earlier.stamp == (born if earlier.roots else unborn):
        return earlier
    if git.common_dir(root) is None:
        return Repository(unborn)
    identity = git.identify(root)
    remote = "" if identity.is_local else sha256(identity.key.encode()).hexdigest()[:32]
    # Looking up a known root is instant, where finding one walks the whole history.
    roots = _commits(root, "--no-walk", *earlier.roots) if earlier.roots else ()
    roots = roots or _commits(root, "--max-parents=0", "HEAD")[-_MOST_ROOTS:]
    return Repository(born if roots else unborn, remote, roots)


def config_stamp(root: Path) -> str:
    return _stamp((git.common_dir(root) or root) / "config")


def _stamp(path: Path | str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_ino:x}:{status.st_ctime_ns:x}"


def _commits(root: Path, *arguments: str) -> tuple[str, ...]:
    listed = git.run_git(root, "rev-list", "--ignore-missing", *arguments, "--").stdout
    return tuple(listed.decode().split())


def key_of(name: str, subfolder: str) -> bytes:
    return sha256(f"{name}\0{subfolder}".encode(errors="replace")).digest()


@dataclass(frozen=True)
class _Whereabouts:
    """Where a project's repository was last seen, if it had no remote to be known by."""

    machine: str
    root: Path
    subfolder: str
    project: str
    repository: Repository

    @property
    def key(self) -> bytes:
        return key_of(f"{self.machine}:{self.root / '.git'}", self.subfolder)

    def is_vacated(self) -> bool:
        with suppress(git.GitError):
            return not git.is_work_tree(self.root) or repository_at(self.root, self.repository).replaces(
                self.repository
            )
        return False

    def write(self, db: Database, query: str) -> None:
        if db.writable:
            place = {"machine": self.machine, "root": str(self.root), "subfolder": self.subfolder, "key": self.key}
            db.rows(query, **place, project=self.project, repository=str(self.repository))


class Keys:
    """Those of a folder's repository. The local ones hold on this machine only."""

    def __init__(self, machine: str, folder: Path) -> None:
        self.machine, self._root = machine, git.find_root(folder) or folder
        self._identity = git.identify(self._root)
        self._git_dir = self._identity.key if self._identity.is_local else str(git.common_dir(self._root))
        self.home = Path(self._git_dir).parent

    def _subfolder(self, folder: Path) -> str:
        return folder.relative_to(self._root).as_posix()

    def local(self, folder: Path) -> bytes:
        return key_of(f"{self.machine}:{self._git_dir}", self._subfolder(folder))

    def remote(self, folder: Path) -> bytes | None:
        return None if self._identity.is_local else key_of(self._identity.key, self._subfolder(folder))

    def look_up(self, db: Database, folders: Sequence[Path]) -> dict[bytes | None, str]:
        """The project that each key stands for. On the way, it notes where the repository now is."""
        wanted = [key for folder in folders for key in (self.local(folder), self.remote(folder)) if key]
        home = self.home
        if Path(self._git_dir).name != ".git" or not git.is_work_tree(home):
            return dict(db.steady("checkouts.projects_by_key", keys=wanted))
        plain = {key_of(f"{self.machine}:{folder}", "."): folder for folder in folders if home == self._root}
        by_key = "checkouts.projects_by_key", {"keys": [*wanted, *plain]}
        found, rows = db.steady_batch([by_key, ("projects.places", {"machine": self.machine})])
        names: dict[bytes | None, str] = {key: name for key, name in found if key not in plain}
        places = [_Whereabouts(self.machine, Path(row[0]), row[1], row[2], Repository.parse(row[3])) for row in rows]
        here = [place for place in places if place.root == home and place.key in wanted]
        for place in here:
            _check_place(db, place, names)
        if self._identity.is_local:
            recorded = {(place.key, place.project) for place in here}
            for folder in folders:
                if (name := names.get(key := self.local(folder))) and (key, name) not in recorded and db.writable:
                    place = _Whereabouts(self.machine, home, self._subfolder(folder), name, repository_at(home))
                    place.write(db, "projects.record_place")
            names = names or _follow_move(db, home, places)
        return names or self._follow_init(db, [(plain[key], key, name) for key, name in found if key in plain])

    def _follow_init(self, db: Database, earlier: Sequence[tuple[Path, bytes, str]]) -> dict[bytes | None, str]:
        """A folder keeps the project that it had before `git init`. Its old key goes, so no later one gets it."""
        for folder, key, name in earlier if db.writable else ():
            place = _Whereabouts(self.machine, self.home, self._subfolder(folder), name, repository_at(self.home))
            with db.transaction():
                place.write(db, "projects.record_place")
                db.rows("projects.release_key", key=key, project=name)
        return {self.local(folder): name for folder, _, name in earlier}


def _check_place(db: Database, place: _Whereabouts, names: dict[bytes | None, str]) -> None:
    """Take its key from `names` if another repository is there now. The place stays, since the first may have moved."""
    now, holds_key = repository_at(place.root, place.repository), names.get(place.key) == place.project
    if now.replaces(place.repository):
        if holds_key:
            del names[place.key]
            place.write(db, "projects.release_key")
    elif holds_key:
        if now != place.repository:
            replace(place, repository=now).write(db, "projects.record_place")
    elif place.key in names:
        place.write(db, "projects.forget_place")  # the folder has been given to another project


def _follow_move(db: Database, home: Path, places: Sequence[_Whereabouts]) -> dict[bytes | None, str]:
    """A copy whose original is still in place is not a move: two things may have been started from one template."""
    vacated = [place for place in places if place.root != home and place.repository.roots and place.is_vacated()]
    roots = {commit for place in vacated for commit in place.repository.roots}
    held = set(_commits(home, "--no-walk", *roots) if roots else ())
    related = [place for place in vacated if not held.isdisjoint(place.repository.roots)]
    if not related:
        return {}
    now = repository_at(home, related[-1].repository)
    # A rename keeps the stamp. Failing that, the one seen last is likeliest.
    origin = max(reversed(related), key=lambda place: place.repository.stamp == now.stamp).root
    names: dict[bytes | None, str] = {}
    with db.transaction():
        for old in (place for place in related if place.root == origin):
            new = replace(old, root=home, repository=now)
            old.write(db, "projects.release_key")
            old.write(db, "projects.forget_place")
            new.write(db, "projects.record_place")
            names.setdefault(new.key, new.project)
    return names
