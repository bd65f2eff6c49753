"""Which files a folder holds, once ignore rules apply. Every search asks, so no file is opened but ignore files."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from pgrecall.base.decoding import decode
from pgrecall.errors import InputError
from pgrecall.projects import git

from .ignore import IgnoreTree
from .reading import Refused, read_inside

IGNORE_FILE = ".pgrecallignore"
_IGNORE_FILE_LIMIT = 1 << 20
_NEVER_ENTERED = frozenset({".git", ".hg", ".svn", "node_modules", "__pycache__"})
_ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})
_UNOPENED_FOLDER = re.compile(r"^warning: could not open directory '(.*)': (.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Listing:
    paths: list[str]  # sorted, posix, relative; as in git, a tracked file is listed even after its deletion
    unreadable: dict[str, str]  # a printable name, ending in a slash for a folder, and the reason


def list_files(folder: Path) -> Listing:
    folder = Path(os.path.realpath(folder))
    try:
        os.scandir(folder).close()
    except OSError as error:
        raise InputError(f"Can't list {folder}: {error.strerror}. Check the path and its permissions.") from None
    root = git.find_root(folder) if git.common_dir(folder) else None
    found = _list_in_git(root, folder) if root else None
    paths, unreadable = found or _walk(folder)
    for path in [path for path in paths if not path.isascii() and _printable(path) != path]:
        paths.remove(path)
        unreadable[path] = "the name is not valid UTF-8; rename it"
    return Listing(sorted(paths), {_printable(path): reason for path, reason in sorted(unreadable.items())})


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def _list_in_git(root: Path, folder: Path) -> tuple[set[str], dict[str, str]] | None:
    """None when the repository ignores the whole folder, and so has nothing to say about its files."""
    prefix = "" if folder == root else f"{folder.relative_to(root).as_posix()}/"
    unreadable: dict[str, str] = {}
    paths = _ask_git(root, prefix, unreadable)
    ignore_files = {path for path in paths if path.endswith(IGNORE_FILE) and os.path.basename(path) == IGNORE_FILE}
    paths -= ignore_files
    if prefix and not paths and git.run_git(root, "check-ignore", f"./{prefix}", accept=(0, 1, 128)).returncode == 0:
        return None

    above = [prefix[: cut + 1] for cut in range(-1, len(prefix)) if cut < 0 or prefix[cut] == "/"]
    ignored = IgnoreTree()
    bases = {*above, *(path.removesuffix(IGNORE_FILE) for path in ignore_files)}
    if [base for base in bases if _load(ignored, root, base, IGNORE_FILE)]:
        paths = {path for path in paths if not ignored.hides(path)}
        unreadable = {path: reason for path, reason in unreadable.items() if not ignored.hides(f"{path}-")}
    if prefix:
        paths = {path[len(prefix) :] for path in paths}
    return paths, {path.removeprefix(prefix): reason for path, reason in unreadable.items()}


def _ask_git(root: Path, prefix: str, unreadable: dict[str, str]) -> set[str]:
    # The exemption reveals a personal .pgrecallignore that git itself is told to ignore.
    options = ("-z", "-cost", "--exclude-standard", f"--exclude=!{IGNORE_FILE}")
    result = git.run_git(root, "ls-files", *options, "--", f":(literal){prefix or '.'}")
    unreadable.update(_UNOPENED_FOLDER.findall(os.fsdecode(result.stderr)))
    paths, links = set(), set()
    for entry in os.fsdecode(result.stdout).split("\0")[:-1]:
        if entry[0] == "?":
            if entry[-1] != "/":  # a nested clone or worktree
                paths.add(entry[2:])
            continue
        details, _, path = entry.partition("\t")
        if details.startswith("160000", 2):
            links.add(path)
        elif details[0] != "S" or os.path.lexists(root / path):  # a sparse checkout leaves files out
            paths.add(path)
    for link in links.intersection(git.submodules(root)) if links else ():
        inner: dict[str, str] = {}
        try:
            paths.update(f"{link}/{path}" for path in _ask_git(root / link, "", inner))
        except git.GitError as error:
            inner[""] = str(error)
        unreadable.update({f"{link}/{path}": reason for path, reason in inner.items()})
    return paths


def _walk(folder: Path) -> tuple[set[str], dict[str, str]]:
    paths: set[str] = set()
    unreadable: dict[str, str] = {}
    trees = {".gitignore": IgnoreTree(), IGNORE_FILE: IgnoreTree()}
    pending = [""]
    while pending:
        prefix = pending.pop()
        try:
            with os.scandir(folder / prefix) as scan:
                entries = {
                    entry.name: is_folder
                    for entry in scan
                    if (is_folder := entry.is_dir(follow_symlinks=False)) or entry.is_symlink() or entry.is_file()
                }
        except OSError as error:
            unreadable[prefix] = error.strerror or "unreadable"
            continue
        is_worktree = ".git" in entries and git.is_linked_worktree(folder / prefix)
        if prefix and (is_worktree or not _ENVIRONMENT_MARKS.isdisjoint(entries)):
            continue
        for name in trees.keys() & entries.keys():
            _load(trees[name], folder, prefix, name)
        for name, is_folder in entries.items():
            if name in (".git", IGNORE_FILE) or any(tree.names(prefix + name, is_folder) for tree in trees.values()):
                continue
            if not is_folder:
                paths.add(prefix + name)
            elif name not in _NEVER_ENTERED:
                pending.append(f"{prefix}{name}/")
    return paths, unreadable


def _load(tree: IgnoreTree, folder: Path, prefix: str, name: str) -> bool:
    try:
        tree.add(prefix, decode(read_inside(folder, prefix + name, _IGNORE_FILE_LIMIT)))
    except (FileNotFoundError, NotADirectoryError, Refused):  # git doesn't follow a linked ignore file either
        return False
    except OSError as error:
        # Carrying on would index what the file was written to keep out.
        raise InputError(f"Can't read {folder / prefix / name}: {error.strerror}. Fix or remove it.") from None
    return True
