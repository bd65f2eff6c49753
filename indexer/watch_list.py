"""What to watch, beside the indexed files, to know without running git that an index is still true.

That is every folder, whose stamp changes when a file is added to it; the files that hold rules; and the files that
were skipped for what they held.
"""

import os
import posixpath
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pgrecall.db.database import Database
from pgrecall.projects import git
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.freshness import UNTRUSTED, trusted_stamp

MOST_BARE_FOLDERS = 500
"""Folders with no listed file. Outside git, a build's output can't be told from the others, and may be vast."""
_RULE_FILES = frozenset({".gitignore", ".pgrecallignore"})
_PROJECT_FILES = (".pgrecall/config.toml", ".pgrecall/config.local.toml")
_NEVER_SOURCE = frozenset({".git", ".hg", ".svn", "node_modules", "__pycache__"})


@dataclass(frozen=True)
class WatchList:
    """Paths are relative to the checkout's folder, but for git's own exclude file."""

    folders: dict[str, set[str]]
    """The names of the subfolders, each with a final slash, and of the rule files in each."""
    indexed: dict[str, str]
    """The indexed files' stamps, as the database has them."""
    others: dict[str, str]
    """The stamps of the rest. Whatever changed after the scan began is UNTRUSTED."""


def watch_list(
    db: Database, checkout: Checkout, folder: Path, scanned_ns: int, earlier: WatchList | None = None
) -> WatchList:
    """`earlier` saves asking git and walking the tree, when only files have changed since."""
    listed, skipped, indexed = {""}, [], {}
    for path, content, _, stamp in db.rows("checkouts.stored_files", **checkout.keys):
        if content:
            indexed[path] = stamp
        elif not stamp.startswith("/"):  # with no times in its stamp, its name alone rules it out
            skipped.append(path)
        while (path := path.rpartition("/")[0]) not in listed:
            listed.add(path)
    rules = [*_PROJECT_FILES]
    if git_dir := git.common_dir(folder):
        rules.append(str(git_dir / "info" / "exclude"))

    def stamps_with(folders: dict[str, set[str]]) -> dict[str, str]:
        inner_rules = (posixpath.join(path, name) for path, names in folders.items() for name in names & _RULE_FILES)
        return _stamps(folder, [*rules, *inner_rules, *folders], scanned_ns)

    others = _stamps(folder, skipped, scanned_ns)
    if earlier and listed <= earlier.folders.keys():
        stamps = stamps_with(earlier.folders)
        changed = (path for path, stamp in stamps.items() if stamp == UNTRUSTED or stamp != earlier.others.get(path))
        if all(_landmarks(folder, path) == earlier.folders.get(path) for path in changed):
            return WatchList(earlier.folders, indexed, others | stamps)
    folders = _walk(folder, listed)
    return WatchList(folders, indexed, others | stamps_with(folders))


def _stamps(root: Path, paths: list[str], scanned_ns: int) -> dict[str, str]:
    stamps = {}
    for path in paths:
        with suppress(OSError):
            status = os.lstat(os.path.join(root, path))
            missed = scanned_ns <= status.st_ctime_ns <= time.time_ns()
            stamps[path] = UNTRUSTED if missed else trusted_stamp(status, scanned_ns)
    return stamps


def _walk(root: Path, listed: set[str]) -> dict[str, set[str]]:
    """The listed folders and the bare ones nearest to them."""
    ignored = _ignored(root)
    found, pending, room = {}, deque(sorted(listed)), MOST_BARE_FOLDERS
    while pending:
        folder = pending.popleft()
        found[folder] = _landmarks(root, folder)
        for name in found[folder] - _RULE_FILES:
            path = posixpath.join(folder, name[:-1])
            if room and path not in listed and f"{path}/" not in ignored:
                foreign = name[:-1] in _NEVER_SOURCE or os.path.lexists(os.path.join(root, path, ".git"))
                if not foreign:
                    pending.append(path)
                    room -= 1
    return found


def _landmarks(root: Path, folder: str) -> set[str]:
    with suppress(OSError), os.scandir(os.path.join(root, folder)) as entries:
        names = (f"{entry.name}/" if entry.is_dir(follow_symlinks=False) else entry.name for entry in entries)
        return {name for name in names if name.endswith("/") or name in _RULE_FILES}
    return set()


def _ignored(folder: Path) -> set[str]:
    """The folders that an ignore rule names, each with a final slash."""
    root = git.find_root(folder)
    if root is None or git.common_dir(root) is None:
        return set()

    def untracked(*flags: str) -> set[str]:
        options = ("-z", "--others", "--directory", "--exclude-standard", *flags)
        return set(os.fsdecode(git.run_git(root, "ls-files", *options).stdout).split("\0"))

    prefix = "" if folder == root else f"{folder.relative_to(root).as_posix()}/"
    # git also calls a folder ignored when its files all are, but then lists it as untracked too.
    return {path.removeprefix(prefix) for path in untracked("--ignored") - untracked() if path.startswith(prefix)}
