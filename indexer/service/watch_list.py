"""What to look at, to know without running git that an index is still true.

That is the indexed files; every folder, whose stamp changes when a file is added to it; the files that were skipped
for what they held; and the files that hold rules, git's own among them.
"""

import os
import posixpath
import time
from collections import deque
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pgrecall.projects import git
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.freshness import UNTRUSTED, StampCheck, trusted_stamp

from ..pipeline.file_list import StoredFile

MOST_BARE_FOLDERS = 2_000
"""Folders with no listed file. Outside git, a build's output can't be told from the others, and may be vast."""
_RULE_FILES = frozenset({".gitignore", ".pgrecallignore"})
_NEVER_SOURCE = frozenset({".git", ".hg", ".svn", "node_modules", "__pycache__"})


@dataclass(frozen=True)
class _Tree:
    folders: dict[str, set[str]]
    """The names of the subfolders, each with a final slash, and of the rule files in each."""
    git_rules: tuple[str, ...]
    git_indexes: tuple[str, ...]
    is_whole: bool
    """Otherwise a new file may go unseen, and only a scan can tell."""

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(self.folders)

    @cached_property
    def rule_files(self) -> list[str]:
        return [posixpath.join(path, name) for path, names in self.folders.items() for name in names & _RULE_FILES]


@dataclass(frozen=True)
class WatchList:
    """Paths are relative to the checkout's folder, but for git's own files."""

    checkout: Checkout
    tree: _Tree
    indexed: dict[str, str]
    """The indexed files' stamps, as the database has them."""
    others: dict[str, str]
    """The stamps of the rest. Whatever changed after the scan began is UNTRUSTED."""

    def describes(self, checkout: Checkout) -> bool:
        """Whether no other process has changed the index, or how it is made."""

        def state(of: Checkout) -> object:
            return of.id, of.bound_at, of.version, of.indexed_at, of.generation, of.options, of.complete, of.model_id

        return state(checkout) == state(self.checkout)

    @cached_property
    def stamps(self) -> dict[str, str]:
        return self.others | self.indexed

    def is_sufficient(self) -> bool:
        """Whether nothing can have changed unless a stamp has."""
        absent = (path for path in (*self.tree.git_rules, *self.tree.git_indexes) if path not in self.others)
        return self.tree.is_whole and not any(os.access(path, os.F_OK, follow_symlinks=False) for path in absent)

    def changed(self) -> set[str]:
        return self._check.changed()

    @cached_property
    def _check(self) -> StampCheck:
        assert self.checkout.folder
        return StampCheck(self.checkout.folder, self.stamps)


def watch_list(
    files: Mapping[str, StoredFile],
    checkout: Checkout,
    scanned_ns: int,
    earlier: WatchList | None = None,
    touched: Container[str] | None = None,
) -> WatchList:
    """`earlier` saves asking git and walking the tree, when only files have changed since.

    If `touched` has all of its paths that have changed, the others keep their stamps.
    """
    folder = checkout.folder
    assert folder
    listed, skipped, indexed = {""}, [], {}
    for path, (content, _, stamp, _) in files.items():
        if content:
            indexed[path] = stamp
        elif not stamp.startswith("/"):  # with no times in its stamp, its name alone rules it out
            skipped.append(path)
        while (path := path.rstrip("/").rpartition("/")[0]) not in listed:
            listed.add(path)

    def stamps_of(paths: list[str]) -> dict[str, str]:
        known = earlier.others if earlier and touched is not None else {}
        kept = {path: known[path] for path in paths if path in known and path not in (touched or ())}
        return kept | _stamps(folder, [path for path in paths if path not in kept], scanned_ns)

    def rule_stamps(tree: _Tree) -> dict[str, str]:
        return stamps_of([*tree.git_rules, *tree.rule_files, *tree.folders])

    def listing(tree: _Tree, stamps: dict[str, str]) -> WatchList:
        return WatchList(checkout, tree, indexed, stamps_of([*skipped, *tree.git_indexes]) | stamps)

    if earlier and listed <= earlier.tree.folders.keys():
        tree, stamps = earlier.tree, rule_stamps(earlier.tree)
        changed = [path for path, stamp in stamps.items() if stamp == UNTRUSTED or stamp != earlier.others.get(path)]
        changed += [path for path in tree.git_rules if path in earlier.others and path not in stamps]
        if all(_landmarks(folder, path) == tree.folders.get(path) for path in changed):
            return listing(tree, stamps)
    tree = _walk(folder, listed)
    return listing(tree, rule_stamps(tree))


def _stamps(root: Path, paths: list[str], scanned_ns: int) -> dict[str, str]:
    stamps = {}
    for path in paths:
        with suppress(OSError):
            status = os.lstat(os.path.join(root, path))
            missed = scanned_ns <= status.st_ctime_ns <= time.time_ns()
            stamps[path] = UNTRUSTED if missed else trusted_stamp(status, scanned_ns)
    return stamps


def _walk(root: Path, listed: set[str]) -> _Tree:
    """The listed folders and the bare ones nearest to them."""
    ignored, repositories = _ignored(root), [git.find_root(root)]
    found, pending, room = {}, deque(sorted(listed)), MOST_BARE_FOLDERS
    while pending:
        folder = pending.popleft()
        found[folder] = _landmarks(root, folder)
        if folder and os.path.lexists(os.path.join(root, folder, ".git")):
            repositories.append(root / folder)
            ignored |= {f"{folder}/{path}" for path in _ignored(root / folder)}
        for name in found[folder] - _RULE_FILES:
            path = posixpath.join(folder, name[:-1])
            is_foreign = name[:-1] in _NEVER_SOURCE or f"{path}/" in ignored
            if not (
                path in listed or is_foreign or git.is_linked_worktree(root / path) or git.is_git_directory(root / path)
            ):
                pending += [path] * (room > 0)
                room -= 1
    own_files = [git.listing_files(top) for top in repositories if top and git.common_dir(top)]
    above = [str(parent / name) for parent in root.parents for name in _RULE_FILES] if repositories[0] != root else []
    rules = [*above, *(file for _, files in own_files for file in files)]
    return _Tree(found, tuple(dict.fromkeys(rules)), tuple(index for index, _ in own_files), room >= 0)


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
