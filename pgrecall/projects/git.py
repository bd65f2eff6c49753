"""What git knows about a folder.

A repository is untrusted, and its config can name programs: a file monitor, hooks, filters, a transport. None of
them gets to run, and nothing is written.
"""

import os
import re
import shlex
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from pgrecall.base.environment import environment, expand_home
from pgrecall.errors import PgrecallError

TIMEOUT_SECONDS = 120
_LARGEST_KEPT_CONFIG = 64 << 10
_SAFE_CONFIG = ("core.fsmonitor=", f"core.hooksPath={os.devnull}")
_SAFE_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
# The user's own configuration stays. Any other GIT_ variable may describe the repository whose hook started us.
_KEPT_VARIABLES = re.compile(r"GIT_(?:EXEC_PATH|CONFIG_(?:GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+))")
_URL = re.compile(r"[\w+.-]+://(?:.*@(?=[^@/]*/))?(?P<host>\[[^]]*\]|[^/:]*)(?::[^/]*)?(?P<path>[^?#]*)", re.DOTALL)
_SCP = re.compile(r"(?:[^/]*@)?(?P<host>\[[^]]*\]|[^/\\:]{2,}):(?P<path>.*)", re.DOTALL)
_SSH_HOSTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com", "ssh.dev.azure.com": "dev.azure.com"}
_CASELESS_HOSTS = ("github.com", "gitlab.com", "bitbucket.org", "dev.azure.com")


class GitError(PgrecallError):
    """git is missing, or refuses to read a repository."""


@dataclass(frozen=True)
class Identity:
    key: str
    name: str
    is_local: bool  # the key is a path, which means nothing on another machine


@dataclass(frozen=True)
class Commit:
    sha: str
    committed_at: datetime


def find_root(folder: Path) -> Path | None:
    """The nearest folder at or above this one that holds a `.git`, with links resolved."""
    path = os.path.realpath(folder)  # as text, since every call asks several times
    while not os.access(f"{path}/.git", os.F_OK):
        if path == (path := os.path.dirname(path)):
            return None
    return folder if path == str(folder) else Path(path)


def common_dir(folder: Path) -> Path | None:
    """The git directory that all worktrees share; None outside git, or when `.git` leads to no repository."""
    root = find_root(folder)
    return _common_dir_at(root / ".git") if root else None


def is_linked_worktree(folder: Path) -> bool:
    target = _follow(folder / ".git", "gitdir:")
    return target is not None and target.parent.name == "worktrees"


def is_work_tree(folder: Path) -> bool:
    """Whether this very folder has a `.git` that leads to a repository."""
    return _common_dir_at(folder / ".git") is not None


def is_git_directory(folder: Path) -> bool:
    """Whatever its name. One that is committed as a test's fixture has lost its empty folders."""
    parts = sum(os.path.exists(folder / name) for name in ("objects", "refs", "packed-refs", "config", "commondir"))
    return parts > 1 and re.match(r"ref: refs/|[0-9a-f]{40}", _first_line(folder / "HEAD")) is not None


def is_bare(root: Path) -> bool:
    """Whether its `.git` leads to a bare repository, so that the folder only holds the worktrees."""
    place = common_dir(root)
    if place is None or is_linked_worktree(root):
        return False
    return _config_values(place / "config", r"^core\.bare$").get("core.bare") == "true"


def has_default_branch(worktree: Path) -> bool:
    """Whether a linked worktree is on the branch that its repository's own HEAD names."""
    own, shared = _follow(worktree / ".git", "gitdir:"), common_dir(worktree)
    return bool(own and shared and _first_line(own / "HEAD") == _first_line(shared / "HEAD"))


def submodule_paths(root: Path) -> list[str]:
    """As `.gitmodules` gives them. A file that git can't read names none."""
    with suppress(GitError):
        return list(_config_values(root / ".gitmodules", r"^submodule\..*\.path$").values())
    return []


def left_out(root: Path) -> frozenset[str]:
    """What the commit holds and the folder was never given: a sparse clone's other files, and empty submodules."""
    entries = (entry.partition("\t") for entry in _output(root, "ls-files", "-z", "-t", "--stage").split("\0")[:-1])
    return frozenset(
        path
        for state, _, path in entries
        if state[0] == "S" or (state.startswith("160000", 2) and not is_work_tree(root / path))
    )


def is_among(path: str, listed: frozenset[str]) -> bool:
    """Whether it, or a folder around it, is listed."""
    return bool(listed) and any(part.as_posix() in listed for part in (Path(path), *Path(path).parents))


def git_variables() -> dict[str, str]:
    """Those of the asker's that change what git says."""
    return {name: value for name, value in environment().items() if _KEPT_VARIABLES.fullmatch(name)}


def listing_files(root: Path) -> tuple[str, list[str]]:
    """git's own files that decide what it lists here, whether or not they exist: its index, and the rest."""
    asked = [word for name in ("index", "info/exclude", "config") for word in ("--git-path", name)]
    index, *own = _output(root, "rev-parse", *asked).splitlines()
    configs = sorted(_config_files(root))
    excludes = _output(root, "config", "--type=path", "--get", "core.excludesFile", accept=(0, 1)).splitlines()
    usual = Path(environment().get("XDG_CONFIG_HOME") or Path.home() / ".config", "git")
    personal = (
        environment().get("GIT_CONFIG_GLOBAL") or Path.home() / ".gitconfig",
        usual / "config",
        usual / "ignore",
    )
    files = [root / file for file in (*own, *configs, *excludes, *personal)]
    # A link can be pointed elsewhere, as managers of dotfiles do.
    return str(_real(root / index)), [str(each) for file in files for each in (file, _real(file))]


def _config_files(root: Path) -> set[Path]:
    """Those that set something, and those that they include, which may be empty or missing."""
    words = _output(root, "config", "--list", "-z", "--show-origin").split("\0")
    files = set()
    for origin, entry in zip(words[::2], words[1::2], strict=False):
        if origin.startswith("file:"):
            files.add(file := root / origin.removeprefix("file:"))
            if included := re.fullmatch(r"include(?:if\..*)?\.path\n(.+)", entry):
                files.add(file.parent / expand_home(included[1]))
    return files


def run_git(
    root: Path, *arguments: str, config: Iterable[str] = (), accept: tuple[int, ...] = (0,), stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    """Run a reading command at the top of a work tree. An exit status outside `accept` raises GitError."""
    variables = {name: value for name, value in environment().items() if not name.startswith("GIT_")} | git_variables()
    variables |= _SAFE_ENVIRONMENT | {"GIT_CEILING_DIRECTORIES": str(root.parent)}
    settings = [word for setting in (*_SAFE_CONFIG, *config) for word in ("-c", setting)]
    # --work-tree overrides core.worktree, which could point anywhere.
    command = ["git", "-C", str(root), "--work-tree=.", *settings, *arguments]
    try:
        result = subprocess.run(command, input=stdin, capture_output=True, env=variables, timeout=TIMEOUT_SECONDS)
    except OSError as error:
        raise GitError(f"Can't run git to read {root}: {error.strerror}. Install git, or put it on PATH.") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git gave no answer in {TIMEOUT_SECONDS} s. Check that `git status` works in {root}.") from None
    if result.returncode in accept:
        return result
    complaint = result.stderr.decode(errors="replace").strip()
    if "safe.directory" in complaint:
        raise GitError(
            f"git won't read {root}, which another user owns. If you trust it, run "
            f"`git config --global --add safe.directory {shlex.quote(str(root))}`."
        )
    cause = complaint.rpartition("\n")[2].removeprefix("fatal: ").rstrip(".") or f"exit status {result.returncode}"
    raise GitError(f"git can't read {root}: {cause}. Check that `git status` works there.")


def read_blobs(root: Path, ids: Iterable[str], largest: int) -> dict[str, bytes]:
    """But for those that are larger, or that a partial clone lacks."""
    asked = "".join(f"{blob}\n" for blob in ids).encode()
    listed = map(bytes.split, run_git(root, "cat-file", "--batch-check", stdin=asked).stdout.splitlines())
    sizes = {words[0]: int(words[2]) for words in listed if words[1] == b"blob" and int(words[2]) <= largest}
    output, blobs, end = run_git(root, "cat-file", "--batch", stdin=b"\n".join([*sizes])).stdout, {}, -1
    for blob, size in sizes.items():
        start = output.index(b"\n", end + 1) + 1
        blobs[blob.decode()] = output[start : (end := start + size)]
    return blobs


def identify(folder: Path) -> Identity:
    """What worktrees and clones of one repository have in common, and unrelated folders don't."""
    place = common_dir(folder)
    if place is None:
        return _local_identity(_real(folder))
    visited: list[Path] = []
    while place not in visited:
        visited.append(place)
        urls = _config_values(place / "config", r"^remote\..*\.url$")
        if not (url := urls.get("remote.origin.url") or next(iter(urls.values()), None)):
            return _local_identity(place)
        if remote := _remote_identity(_expand_alias(url, place)):
            return remote
        path = unquote(url.removeprefix("file://")) if url.startswith("file://") else os.path.expanduser(url)
        source = _real((place.parent if place.name == ".git" else place) / path)
        found = (_common_dir_at(path) for path in (source / ".git", source, Path(f"{source}.git")))
        if (place := next(filter(None, found), None)) is None:
            return _local_identity(source if source.name.endswith(".git") else source / ".git")
    # Repositories that name each other must agree, whichever of them is asked.
    return _local_identity(min(visited[visited.index(place) :]))


def head(folder: Path) -> str:
    """The commit that is checked out; empty outside git, and before the first commit."""
    root = find_root(folder)
    if root is None or (shared := common_dir(root)) is None:
        return ""
    # Every prompt's hook asks. git is needed only for a branch that is packed, or in another format.
    line = _first_line((_follow(root / ".git", "gitdir:") or root / ".git") / "HEAD")
    if branch := re.fullmatch(r"ref: (refs/heads(?:/\w[\w.+@-]*)+)\n", line):
        line = _first_line(shared / branch[1])
    if re.fullmatch(r"[0-9a-f]{40}\n", line):
        return line.strip()
    return _output(root, "rev-parse", "--quiet", "--verify", "HEAD", accept=(0, 1)).strip()


def shallow_commits(folder: Path) -> frozenset[str]:
    """Those whose parents a shallow clone lacks."""
    place = common_dir(folder)
    if place is None or not os.path.isfile(place / "shallow"):
        return frozenset()
    return frozenset((place / "shallow").read_text(errors="replace").split())


def clean_default_commit(folder: Path) -> Commit | None:
    """HEAD, if it is the default branch's tip and the files under `folder` are exactly that commit's."""
    root, sha = find_root(folder), head(folder)
    if not (root and sha) or sha not in _default_tips(root) or not _is_clean(root, _real(folder)):
        return None
    seconds = _output(root, "rev-list", "--max-count=1", "--timestamp", sha, "--").split()[0]
    try:
        return Commit(sha, datetime.fromtimestamp(int(seconds), UTC))
    except (ValueError, OverflowError, OSError):  # a commit can claim any date
        return None


def filters_off(root: Path) -> list[str] | None:
    """Comparing a touched file runs its clean filter, unless with this config. None if `-c` can't name them all."""
    keys = _output(root, "config", "-z", "--name-only", "--get-regexp", r"^filter\.", accept=(0, 1)).split("\0")[:-1]
    return None if any("=" in key for key in keys) else [f"{key}=" for key in keys]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _output(root: Path, *arguments: str, config: Iterable[str] = (), accept: tuple[int, ...] = (0,)) -> str:
    return os.fsdecode(run_git(root, *arguments, config=config, accept=accept).stdout)


def _first_line(path: Path) -> str:
    with suppress(OSError):
        if os.path.isfile(path):
            with path.open("rb") as file:
                return os.fsdecode(file.readline(4096))
    return ""


def _follow(pointer: Path, label: str = "") -> Path | None:
    """The path that one of git's pointer files names."""
    line = _first_line(pointer)
    if not line or not line.startswith(label) or "\0" in line:
        return None
    return _real(pointer.parent / line.removeprefix(label).strip())


def _common_dir_at(entry: Path) -> Path | None:
    git_dir = _follow(entry, "gitdir:") or _real(entry)
    return (_follow(git_dir / "commondir") or git_dir) if os.path.lexists(git_dir / "HEAD") else None


def _config_values(file: Path, pattern: str) -> dict[str, str]:
    """The first value of each matching key. git runs outside the repository, so its owner doesn't matter."""
    if not os.path.isfile(file):
        return {}
    with suppress(OSError):
        if os.path.getsize(file) < _LARGEST_KEPT_CONFIG:
            return dict(_read_config(file, pattern, file.read_bytes()))
    return _read_config.__wrapped__(file, pattern, b"")


@lru_cache(maxsize=256)
def _read_config(file: Path, pattern: str, content: bytes) -> dict[str, str]:
    """git follows no include here, so its answer holds while the content does."""
    found = _output(Path(file.anchor), "config", "--file", str(file), "-z", "--get-regexp", pattern, accept=(0, 1))
    values: dict[str, str] = {}
    for key, _, value in (entry.partition("\n") for entry in found.split("\0")):
        if value:
            values.setdefault(key, value)
    return values


def _expand_alias(url: str, git_dir: Path) -> str:
    """Apply `insteadOf` to a shorthand such as `gh:owner/name`, but not to a real host, which may have a mirror."""
    if not re.match(r"\w[\w-]+:(?!//)", url):
        return url
    return _output(Path(git_dir.anchor), "ls-remote", "--get-url", url).strip()


def _remote_identity(url: str) -> Identity | None:
    url = re.sub(r"^[\w-]+::", "", url)  # a remote helper's prefix
    match = _URL.match(url) or _SCP.match(url)
    if not match or url.startswith("file://"):
        return None
    host = _SSH_HOSTS.get(match["host"].lower(), match["host"].lower())
    path = unquote(match["path"]).replace("\0", "").strip("/").removesuffix(".git").rstrip("/")
    if host == "dev.azure.com":
        path = path.removeprefix("v3/").replace("/_git/", "/")
    key = f"{host}/{path.lower() if host in _CASELESS_HOSTS else path}"
    return Identity(_printable(key), _printable(path.rpartition("/")[2] or host), is_local=False)


def _local_identity(path: Path) -> Identity:
    name = path.parent.name if path.name in (".git", ".bare") else path.name.removesuffix(".git")
    return Identity(_printable(str(path)), _printable(name or "root"), is_local=True)


def _printable(text: str) -> str:
    return os.fsencode(text).decode(errors="backslashreplace")


def _default_tips(root: Path) -> set[str]:
    """The commits of the default branch, here and at origin."""
    local, remote = "refs/heads/", "refs/remotes/origin/"
    listed = _output(root, "for-each-ref", "--format=%(refname) %(objectname) %(symref)", local, remote)
    refs = {name: (sha, target) for name, sha, target in (line.split(" ") for line in listed.split("\n") if line)}
    branches = {name.removeprefix(local if name.startswith(local) else remote) for name in refs} - {"HEAD"}
    declared = refs.get(f"{remote}HEAD", ("", ""))[1].removeprefix(remote)
    candidates = [declared, "main", "master", *(branches if len(branches) == 1 else ())]
    default = next((name for name in candidates if name in branches), None)
    return {refs[name][0] for name in (f"{local}{default}", f"{remote}{default}") if default and name in refs}


def _is_clean(root: Path, folder: Path) -> bool:
    scope = f":(literal){folder.relative_to(root).as_posix()}"
    # A sparse checkout or an `assume-unchanged` file hides differences; an ignored folder is in no commit.
    tracked = _output(root, "ls-files", "-z", "-v", "--stage", "--", scope).split("\0")[:-1]
    if not tracked or any(entry[0] != "H" for entry in tracked):
        return False
    if (off := filters_off(root)) is None:
        return False
    # git would enter submodules with their own filters on.
    options = ("--porcelain", "--no-renames", "--untracked-files=normal", "--ignore-submodules=dirty")
    if _output(root, "status", *options, "--", scope, config=off):
        return False
    nested = [root / entry.partition("\t")[2] for entry in tracked if entry.startswith("160000", 2)]
    return all(_is_clean_nested(root, inner) for inner in nested)


def _is_clean_nested(root: Path, folder: Path) -> bool:
    """Of a submodule or a committed clone. Files in one that has no `.git` are in no commit, whatever git says."""
    if root not in folder.parents or _real(folder) != folder or not os.path.isdir(folder):
        return True  # nothing in it is listed
    return _is_clean(folder, folder) if is_work_tree(folder) else not any(folder.glob("*"))
