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
GIT_DIRECTORY = "git's own directory; never indexed"
OTHER_WORKTREE = "another worktree of a repository that is indexed here; run `pgrecall index` in it"
_IGNORE_FILE_LIMIT = 1 << 20
_NEVER_ENTERED = frozenset({".git", ".hg", ".svn", "node_modules", "__pycache__"})
_ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})
_UNOPENED_FOLDER = re.compile(r"^warning: could not open directory '(.*)': (.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Listing:
    paths: list[str]  # sorted, posix, relative; as in git, a tracked file is listed even after its deletion
    left_out: dict[str, str]  # a printable name, ending in a slash for a folder, and the reason


def list_files(folder: Path) -> Listing:
    folder = Path(os.path.realpath(folder))
    try:
        os.scandir(folder).close()
    except OSError as error:
        raise InputError(f"Can't list {folder}: {error.strerror}. Check the path and its permissions.") from None
    root = git.find_root(folder) if git.common_dir(folder) else None
    if any(git.is_git_directory(parent) for parent in folder.parents if not root or root in parent.parents):
        return Listing([], {"./": GIT_DIRECTORY})
    found = _list_in_git(root, folder) if root else None
    paths, left_out = found or _Lister(folder).everything(in_git=False)
    for path in [path for path in paths if not path.isascii() and _printable(path) != path]:
        paths.remove(path)
        left_out[path] = "the name is not valid UTF-8; rename it"
    return Listing(sorted(paths), {_printable(path) or "./": reason for path, reason in sorted(left_out.items())})


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def _list_in_git(root: Path, folder: Path) -> tuple[set[str], dict[str, str]] | None:
    """None when the repository ignores the whole folder, and so has nothing to say about its files."""
    prefix = "" if folder == root else f"{folder.relative_to(root).as_posix()}/"
    paths, left_out = _Lister(root).everything(in_git=True, prefix=prefix)
    ignore_files = {path for path in paths if path.endswith(IGNORE_FILE) and os.path.basename(path) == IGNORE_FILE}
    paths -= ignore_files
    if prefix and not paths and git.run_git(root, "check-ignore", f"./{prefix}", accept=(0, 1, 128)).returncode == 0:
        return None

    if prefix and paths:  # as git spells it, which on macOS has accents precomposed
        prefix = "/".join([*next(iter(paths)).split("/")[: prefix.count("/")], ""])
    above = [prefix[: cut + 1] for cut in range(-1, len(prefix)) if cut < 0 or prefix[cut] == "/"]
    ignored = IgnoreTree()
    bases = {*above, *(path.removesuffix(IGNORE_FILE) for path in ignore_files)}
    if [base for base in bases if _load(ignored, root, base, IGNORE_FILE)]:
        paths = {path for path in paths if not ignored.hides(path)}
        left_out = {path: reason for path, reason in left_out.items() if not ignored.hides(f"{path}-")}
    if prefix:
        paths = {path.split("/", prefix.count("/"))[-1] for path in paths}
    return paths, {path.removeprefix(prefix): reason for path, reason in left_out.items()}


class _Lister:
    """Lists a folder and the repositories nested in it. Of each repository it takes one work tree, to double nothing.

    A prefix is a folder's path from the top, with a final slash, or empty for the top itself.
    """

    def __init__(self, top: Path) -> None:
        self._top = top
        self._paths: set[str] = set()
        self._left_out: dict[str, str] = {}
        self._ignored = {".gitignore": IgnoreTree(), IGNORE_FILE: IgnoreTree()}
        self._work_trees: list[Path] = []
        self._linked: list[str] = []

    def everything(self, in_git: bool, prefix: str = "") -> tuple[set[str], dict[str, str]]:
        if in_git:
            self._ask_git("", prefix)
        else:
            self._walk("")
        while self._linked:
            taken = {git.common_dir(tree) for tree in self._work_trees if not git.is_bare(tree)}
            linked, self._linked = self._linked, []
            for nested in sorted(linked, key=lambda nested: (not git.has_default_branch(self._top / nested), nested)):
                if (repository := git.common_dir(self._top / nested)) in taken:
                    self._left_out[nested] = OTHER_WORKTREE
                else:
                    taken.add(repository)
                    self._ask_nested(nested) if in_git else self._walk(nested)
        return self._paths, self._left_out

    def _ask_git(self, base: str, prefix: str = "") -> None:
        root = self._top / base
        # The exemption reveals a personal .pgrecallignore that git itself is told to ignore.
        options = ("-z", "-cost", "--exclude-standard", f"--exclude=!{IGNORE_FILE}")
        result = git.run_git(root, "ls-files", *options, "--", f":(literal){prefix or '.'}")
        self._work_trees.append(root)
        self._left_out |= {base + path: why for path, why in _UNOPENED_FOLDER.findall(os.fsdecode(result.stderr))}
        paths: set[str] = set()
        folders: set[str] = set()
        for entry in os.fsdecode(result.stdout).split("\0")[:-1]:
            if entry[0] == "?":
                (folders if entry[-1] == "/" else paths).add(base + entry[2:])
                continue
            details, _, path = entry.partition("\t")
            if details.startswith("160000", 2):
                folders.add(f"{base}{path}/")
            elif details[0] != "S" or os.path.lexists(root / path):  # a sparse checkout leaves files out
                paths.add(base + path)
        heads = (path.removesuffix("HEAD") for path in paths if path.endswith("/HEAD"))
        if own := tuple(folder for folder in heads if git.is_git_directory(self._top / folder)):
            paths = {path for path in paths if not path.startswith(own)}
            self._left_out |= dict.fromkeys(own, GIT_DIRECTORY)
        self._paths |= paths
        for nested in sorted(folders):
            folder = self._top / nested
            if not (root in folder.parents and os.path.realpath(folder) == str(folder) and os.path.isdir(folder)):
                continue
            if git.is_linked_worktree(folder):
                self._linked.append(nested)
            elif git.is_work_tree(folder):
                self._ask_nested(nested)
            else:  # a submodule that is not checked out, or a clone that has lost its `.git`
                self._walk(nested)

    def _ask_nested(self, prefix: str) -> None:
        try:
            self._ask_git(prefix)
        except git.GitError as error:
            self._left_out[prefix] = str(error)

    def _walk(self, start: str) -> None:
        pending = [start]
        while pending:
            prefix = pending.pop()
            folder, entries = self._top / prefix, self._entries(prefix)
            if prefix != start and not _ENVIRONMENT_MARKS.isdisjoint(entries):
                continue
            if ".git" in entries:
                if prefix != start and git.is_linked_worktree(folder):
                    self._linked.append(prefix)
                    continue
                self._work_trees.append(folder)
            if "HEAD" in entries and git.is_git_directory(folder):
                self._left_out[prefix] = GIT_DIRECTORY
                # Some people keep a bare repository's worktrees inside it.
                entries = {name: True for name in entries if entries[name] and git.is_work_tree(folder / name)}
            for name in self._ignored.keys() & entries.keys():
                _load(self._ignored[name], self._top, prefix, name)
            for name, is_folder in entries.items():
                path = prefix + name
                if name in (".git", IGNORE_FILE) or any(tree.names(path, is_folder) for tree in self._ignored.values()):
                    continue
                if not is_folder:
                    self._paths.add(path)
                elif name not in _NEVER_ENTERED:
                    pending.append(f"{path}/")

    def _entries(self, prefix: str) -> dict[str, bool]:
        """Whether each is a folder."""
        try:
            with os.scandir(self._top / prefix) as scan:
                return {
                    entry.name: is_folder
                    for entry in scan
                    if (is_folder := entry.is_dir(follow_symlinks=False)) or entry.is_symlink() or entry.is_file()
                }
        except OSError as error:
            self._left_out[prefix] = error.strerror or "unreadable"
            return {}


def _load(tree: IgnoreTree, folder: Path, prefix: str, name: str) -> bool:
    try:
        tree.add(prefix, decode(read_inside(folder, prefix + name, _IGNORE_FILE_LIMIT)))
    except (FileNotFoundError, NotADirectoryError, Refused):  # git doesn't follow a linked ignore file either
        return False
    except OSError as error:
        # Carrying on would index what the file was written to keep out.
        raise InputError(f"Can't read {folder / prefix / name}: {error.strerror}. Fix or remove it.") from None
    return True
