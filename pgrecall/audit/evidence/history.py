"""What a repository's history shows: when a file or a name went, and how a file was on some date.

One `git log` of the first-parent line answers for all memories. Uncommitted edits count as its newest change.
"""

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath

from pgrecall.base.decoding import decode
from pgrecall.code.languages import category_of, language_of
from pgrecall.projects import git
from pgrecall.search.terms import words

EARLIER_COMMITS = 200
"""Read before the oldest memory's date too, since copying or editing a file resets its date."""
MOST_COMMITS = 3_000
_NAMES_A_SEARCH, _MOST_LACKING = 200, 300
_MAIN_LINES = (
    "refs/remotes/*/HEAD",
    *(f"refs/{place}/{name}" for place in ("heads", "remotes/*") for name in ("main", "master", "trunk", "develop")),
)
_CONFIG = ("core.quotePath=false", "core.bigFileThreshold=1m", "grep.column=false", "submodule.recurse=false")
# A repository's config could name programs for the first two, and change the format through the rest.
_PATCH = (
    *("--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules", "--src-prefix=a/", "--dst-prefix=b/"),
    *("--patch", "--unified=0", "--full-index", "--find-renames", "--diff-filter=DMR"),
)
_RAW = re.compile(r"^:(?!.{0,7}160000)\d+ \d+ (\w+) (\w+) \w\t(.*)", re.MULTILINE)
_HEADER = re.compile(r"a/(.+) b/(.+)")
_BLOBS = re.compile(r"^index ([0-9a-f]+)\.\.([0-9a-f]+)", re.MULTILINE)
_REMOVED_LINE, _ADDED_LINE = re.compile(r"\n-(.*)"), re.compile(r"\n\+(.*)")


@lru_cache(maxsize=20_000)
def is_code(path: str) -> bool:
    """Or configuration. A changelog names what has gone, so prose is no sign that a thing exists."""
    language = language_of(path)
    return not (language and category_of(language) == "docs") and not re.match(r"(?i)(.*/)?(changes|news)$", path)


@dataclass(frozen=True, eq=False)
class FileEdit:
    """To one file."""

    commit: str | None
    """None if it is not committed."""
    at: datetime
    path: str
    new_path: str | None
    """None if the file was deleted."""
    blobs: tuple[str, ...]
    """Before and after. Empty for a pure rename."""
    hunks: str
    is_final: bool = False
    """It is committed, and not on a branch that may never be merged."""

    def lessens(self, names: set[str]) -> set[str]:
        """Those of the names that the file has less often afterwards."""
        removed = Counter(filter(names.__contains__, words("\n".join(_REMOVED_LINE.findall(self.hunks)))))
        return set(removed - Counter(words("\n".join(_ADDED_LINE.findall(self.hunks))))) if removed else set()


class CodeHistory:
    def __init__(self, root: Path, since: datetime, now: datetime, encoding: str | None = None) -> None:
        self.root, self._since, self._now, self._encoding = root, since, now, encoding
        self._blobs: dict[str, str] = {}
        self.cut_after: int | None = None
        """How many commits were read, if more were wanted."""
        self.unread: list[str] = []
        """The files whose history was passed over, because the clone lacks a version of them."""

    @cached_property
    def _present(self) -> dict[str, list[str]]:
        """The files on disk, by name."""
        listed = self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")[:-1]
        by_name = defaultdict(list)
        for path in dict.fromkeys(listed):
            by_name[posixpath.basename(path)].append(path)
        return by_name

    def files_ending(self, ending: str) -> list[str]:
        namesakes = self._present.get(posixpath.basename(ending), ())
        return [path for path in namesakes if f"/{path}".endswith(f"/{ending}") and self._exists(path)]

    def _exists(self, path: str) -> bool:
        """What a sparse clone leaves out has not gone."""
        return os.path.exists(self.root / path) or git.is_among(path, self._left_out)

    @cached_property
    def _left_out(self) -> frozenset[str]:
        return git.left_out(self.root)

    @cached_property
    def is_shallow(self) -> bool:
        return self._git("rev-parse", "--is-shallow-repository").strip() == "true"

    def has_folder(self, ending: str) -> bool:
        return any(f"/{path}".endswith(f"/{ending}") for path in self._folders)

    def ever_held(self, endings: Collection[str]) -> set[str]:
        """Those that any commit of any branch has had, however long ago."""
        if not (endings and git.head(self.root)):
            return set()
        shown = ("--all", "--format=", "--name-only", "--no-renames", "--no-show-signature", "-z")
        held = self._git("log", *shown, "--", *(f":(glob)**/{ending}" for ending in endings)).split("\0")
        return {ending for ending in endings if any(f"/{path.strip()}".endswith(f"/{ending}") for path in held)}

    def is_ignored(self, path: str) -> bool:
        """Or in a submodule, whose files are not this repository's to know."""
        asked = git.run_git(self.root, "check-ignore", "--quiet", "--", path, accept=(0, 1, 128))
        return asked.returncode != 1

    def has(self, ending: str) -> bool:
        """A file, or a folder if it ends with a slash."""
        if self._exists(ending):
            return True
        paths = (path for path in self._folders if f"/{path}/".endswith(f"/{ending}"))
        return (
            any(self._exists(path) or self._is_left_out(path) for path in paths)
            if ending.endswith("/")
            else bool(self.files_ending(ending))
        )

    def _is_left_out(self, folder: str) -> bool:
        return any(path.startswith(f"{folder}/") for path in self._left_out)

    @cached_property
    def _folders(self) -> set[str]:
        innermost = {posixpath.dirname(path) for paths in self._present.values() for path in paths}
        return {str(folder) for path in map(PurePosixPath, innermost) for folder in (path, *path.parents)}

    @cached_property
    def changes(self) -> list[FileEdit]:
        """Newest first."""
        if not git.head(self.root):
            return []
        since = f"--max-age={max(int(self._since.timestamp()), 0)}"
        count = int(self._git("rev-list", "--first-parent", "--count", since, "HEAD", "--"))
        walk: tuple[str, ...] = (
            f"--max-count={min(count + EARLIER_COMMITS, MOST_COMMITS)}",
            "--first-parent",
            "--no-show-signature",
        )
        walk += ("--diff-merges=first-parent",)
        command = ("log", *walk, "--format=%n%x01%H %ct", *_PATCH, "HEAD", "--")
        # A partial clone lacks some old files. git stops at the first, and what it has printed still holds.
        log = git.run_git(self.root, *command, config=_CONFIG, accept=(0, 128))
        if log.returncode and 0 < len(lacking := self._lacking(walk)) <= _MOST_LACKING:
            self.unread = lacking
            log = git.run_git(self.root, *command, *self._readable, config=_CONFIG, accept=(0, 128))
        entries = log.stdout.decode(errors="replace").split("\n\x01")[1:]
        self.cut_after = len(entries) if log.returncode or count > MOST_COMMITS else None
        changes, unmerged = list(self._uncommitted()), self._unmerged()
        for entry in entries:
            commit, seconds = entry[:100].split()[:2]
            # A commit can claim any date.
            at = datetime.fromtimestamp(min(max(int(seconds), 0), self._now.timestamp()), UTC)
            changes += _changes_in(entry, commit, at, is_final=commit not in unmerged)
        return changes

    def _lacking(self, walk: Sequence[str]) -> list[str]:
        """The files of which this clone lacks a version."""
        listed = self._git(
            "log", *walk, "--format=", "--raw", "--no-renames", "--no-abbrev", "HEAD", "--", accept=(0, 128)
        )
        paths = {blob: path for *blobs, path in _RAW.findall(listed) for blob in blobs if blob.strip("0")}
        checked = git.run_git(self.root, "cat-file", "--batch-check", stdin="\n".join(paths).encode(), accept=(0, 128))
        return sorted({paths[blob] for blob in re.findall(r"(\w+) missing", checked.stdout.decode())})

    @property
    def _readable(self) -> list[str]:
        return [f":(exclude,literal){path}" for path in self.unread]

    def _unmerged(self) -> set[str]:
        """Empty where no branch is known as the main one."""
        if not (tips := self._git("for-each-ref", "--format=^%(objectname)", *_MAIN_LINES).split()):
            return set()
        return set(self._git("rev-list", "--first-parent", f"--max-count={MOST_COMMITS}", "HEAD", *tips, "--").split())

    def _uncommitted(self) -> Iterator[FileEdit]:
        if (filters_off := git.filters_off(self.root)) is not None:
            patch = self._git("diff-index", *_PATCH, "HEAD", "--", *self._readable, config=filters_off)
            for change in _changes_in(f"\n{patch}", None, self._now):
                if change.new_path and os.path.exists(file := self.root / change.new_path):
                    saved = datetime.fromtimestamp(min(file.stat().st_mtime, self._now.timestamp()), UTC)
                    change = replace(change, at=saved)
                yield change

    @cached_property
    def _departures(self) -> dict[str, list[FileEdit]]:
        """The deletions and renames, newest first, under each part of the old path."""
        found = defaultdict(list)
        for change in (change for change in self.changes if change.new_path != change.path):
            for part in set(change.path.split("/")):
                found[part].append(change)
        return found

    def departures_of(self, ending: str) -> list[FileEdit]:
        """Of a file, or of those in a folder."""
        candidates = self._departures.get(posixpath.basename(ending.rstrip("/")), ())
        wanted = f"/{ending}" if ending.endswith("/") else f"/{ending}\n"
        return [change for change in candidates if wanted in f"/{change.path}\n"]

    def present_path(self, change: FileEdit) -> str | None:
        """Where the changed file is now."""
        followed = {change}
        while change.new_path and not self._exists(change.new_path):
            later = [c for c in self.departures_of(change.new_path) if c.path == change.new_path and c not in followed]
            if not later:
                return None
            followed.add(change := later[0])
        return change.new_path

    def removals(self, names: Collection[str]) -> dict[str, list[FileEdit]]:
        """For each name, the changes to code that took it out somewhere, newest first."""
        found, wanted = defaultdict(list), set(names)
        for change in self.changes if names else ():
            if is_code(change.path):
                for name in change.lessens(wanted):
                    found[name].append(change)
        return found

    def files_using(self, names: Collection[str]) -> dict[str, list[str]]:
        """For each name, the files of code on disk that have it."""
        found, listed = defaultdict[str, dict[str, None]](dict), sorted(names)
        for start in range(0, len(listed), _NAMES_A_SEARCH):
            wanted = set(listed[start : start + _NAMES_A_SEARCH])
            for path, _, name in (match.partition("\0") for match in self._grep(wanted).split("\n")):
                if name in wanted and is_code(path):
                    found[name][path] = None
        return {name: list(paths) for name, paths in found.items()}

    def _grep(self, names: Collection[str]) -> str:
        source = "--cached" if any(not os.path.exists(self.root / path) for path in self._left_out) else "--untracked"
        grep = (
            "grep",
            source,
            "--only-matching",
            "--no-color",
            "--no-line-number",
            "--no-textconv",
            "--no-heading",
            "-zI",
        )
        try:
            return self._git(*grep, "-P", rf"-e\b(?:{'|'.join(map(re.escape, names))})\b", accept=(0, 1))
        except git.GitError:  # built without PCRE, which is several times faster
            return self._git(*grep, "-wF", *(f"-e{name}" for name in names), accept=(0, 1))

    @cached_property
    def _by_result(self) -> dict[str | None, list[FileEdit]]:
        found = defaultdict(list)
        for change in self.changes:
            found[change.new_path].append(change)
        return found

    def first_edit(self, path: str, after: datetime) -> FileEdit | None:
        """The earliest edit since then to the file that is now at `path`, under whatever name it had."""
        first, before, seen = None, self._now, set()
        while path not in seen:
            seen.add(path)
            for change in self._by_result.get(path, ()):
                if after < change.at <= before:
                    first = change if change.blobs else first
                    if change.path != path:
                        path, before = change.path, change.at
                        break
        return first

    def read_blobs(self, names: Iterable[str], largest: int) -> None:
        if wanted := [name for name in dict.fromkeys(names) if name not in self._blobs]:
            read = git.read_blobs(self.root, wanted, largest)
            self._blobs |= {name: decode(data, self._encoding) for name, data in read.items()}

    def blob(self, name: str) -> str:
        """One that `read_blobs` has been given. Empty if a partial clone lacks it."""
        return self._blobs.get(name, "")

    def text_now(self, path: str) -> str:
        """Empty through a link, which could lead out of the repository."""
        file = self.root / path
        try:
            return decode(file.read_bytes(), self._encoding) if os.path.realpath(file) == str(file) else ""
        except OSError:
            return ""

    def _git(self, *arguments: str, config: Collection[str] = (), accept: tuple[int, ...] = (0,)) -> str:
        output = git.run_git(self.root, *arguments, config=(*_CONFIG, *config), accept=accept).stdout
        return output.decode(errors="replace")


def _changes_in(patch: str, commit: str | None, at: datetime, is_final: bool = False) -> Iterator[FileEdit]:
    for part in patch.split("\ndiff --git ")[1:]:
        header, marker, hunks = part.partition("\n@@")
        if paths := _HEADER.match(header):  # a path that git has to quote is passed over
            blobs, new_path = _BLOBS.search(header), None if "\ndeleted file mode" in header else paths[2]
            yield FileEdit(commit, at, paths[1], new_path, blobs.groups() if blobs else (), marker + hunks, is_final)
