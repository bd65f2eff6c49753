"""Telling a folder's repository from another that was put at the same path."""

import os
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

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
    unborn, born = _stamp(root / ".git"), _stamp(root / ".git" / "config")
    born = born or unborn  # in a linked work tree `.git` is a file
    if earlier.stamp and earlier.stamp == (born if earlier.roots else unborn):
        return earlier
    if git.common_dir(root) is None:
        return Repository(unborn)
    identity = git.identify(root)
    remote = "" if identity.is_local else sha256(identity.key.encode()).hexdigest()[:32]
    # Looking up a known root is instant, where finding one walks the whole history.
    roots = _commits(root, "--no-walk", *earlier.roots) if earlier.roots else ()
    roots = roots or _commits(root, "--max-parents=0", "HEAD")
    return Repository(born if roots else unborn, remote, roots)


def _stamp(path: Path) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_ino:x}:{status.st_ctime_ns:x}"


def _commits(root: Path, *arguments: str) -> tuple[str, ...]:
    listed = git.run_git(root, "rev-list", "--ignore-missing", *arguments, "--").stdout
    return tuple(listed.decode().split()[-_MOST_ROOTS:])
