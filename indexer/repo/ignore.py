"""Patterns in gitignore syntax, matched as git matches them.

pathspec translates each glob. Its whole-path matching is not used, because it lets a pattern for a folder decide
about the files inside, which re-includes what git keeps out.
"""

import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

from pgrecall.base.text import composed

_STAR = "[^/]*"
_POSIX_CLASSES = {
    "[:alnum:]": "a-zA-Z0-9",
    "[:alpha:]": "a-zA-Z",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9a-fA-F",
    "[:space:]": " \t",
}


@dataclass(frozen=True)
class _Rule:
    negated: bool
    folders_only: bool
    parents: tuple[re.Pattern[str] | None, ...]  # None stands for `**`
    name: re.Pattern[str]

    def matches(self, parents: list[str], name: str, is_folder: bool) -> bool:
        if (self.folders_only and not is_folder) or not self.name.match(name):
            return False
        depths = {0}
        for glob in self.parents:
            if glob is None:
                depths = set(range(min(depths), len(parents) + 1))
            elif not (depths := {n + 1 for n in depths if n < len(parents) and glob.match(parents[n])}):
                return False
        return len(parents) in depths


class Patterns:
    """The lines of one ignore file. Paths are relative to its folder."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._rules = [rule for line in lines if (rule := _parse(composed(line)))][::-1]

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """Whether the last line that names this very entry matches it or exempts it; None when no line does."""
        *parents, name = composed(path).split("/")
        for rule in self._rules:
            if rule.matches(parents, name, is_folder):
                return not rule.negated
        return None

    def selects(self, path: str) -> bool:
        """Whether a file is picked, by itself or through a folder. The deepest verdict wins."""
        is_folder = False
        while path:
            if (verdict := self.verdict(path, is_folder)) is not None:
                return verdict
            path, is_folder = path.rpartition("/")[0], True
        return False


class IgnoreTree:
    """Ignore files at any depth, by the prefix of their folder: "" for the top, then such as "src/"."""

    def __init__(self) -> None:
        self._files: dict[str, Patterns] = {}
        self._folders = {"": False}

    def add(self, prefix: str, text: str) -> None:
        """Add a folder's file, before asking about anything inside that folder."""
        self._files[prefix] = Patterns(text.split("\n"))

    def names(self, path: str, is_folder: bool) -> bool:
        """Whether the entry itself is ignored. The nearest file with a verdict decides."""
        cut = len(path) if self._files else 0
        while cut:
            cut = path.rfind("/", 0, cut - 1) + 1
            patterns = self._files.get(path[:cut])
            if patterns and (verdict := patterns.verdict(path[cut:], is_folder)) is not None:
                return verdict
        return False

    def hides(self, path: str) -> bool:
        """Whether a file is ignored, by itself or through a folder above it."""
        folder = path.rpartition("/")[0]
        if folder not in self._folders:
            parts = folder.split("/")
            self._folders[folder] = any(self.names("/".join(parts[: n + 1]), True) for n in range(len(parts)))
        return self._folders[folder] or self.names(path, False)


def _parse(line: str) -> _Rule | None:
    trimmed = line.rstrip(" ")
    if (len(trimmed) - len(trimmed.rstrip("\\"))) % 2:
        trimmed = line[: len(trimmed) + 1]
    body = trimmed.removeprefix("!").removesuffix("/")
    if not body or line.startswith("#"):
        return None
    *parents, name = body.removeprefix("/").split("/") if "/" in body else ("**", body)
    if parents[-1:] != ["**"] and _spans_folders(name):
        parents.append("**")
    try:
        globs = tuple(None if _spans_folders(part) else _compile(part) for part in parents)
        return _Rule(trimmed.startswith("!"), trimmed.endswith("/"), globs, _compile(name))
    except (ValueError, re.error):  # git lets a malformed pattern match nothing
        return None


def _spans_folders(glob: str) -> bool:
    return len(glob) > 1 and not glob.strip("*")


def _compile(glob: str) -> re.Pattern[str]:
    """A glob for one name."""
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    for name, members in _POSIX_CLASSES.items():
        glob = glob.replace(name, members)
    # The final slash shields trailing spaces and stars from pathspec's own handling; the leading one anchors.
    regex, _ = GitIgnoreSpecPattern.pattern_to_regex(f"/{'*' if _spans_folders(glob) else glob}/-")
    if not glob or not isinstance(regex, str):
        raise ValueError(glob)
    first, *rest = regex[: regex.rindex("/\\-")].split(_STAR)
    # Atomic groups keep `*a*a*a*a*b` from taking exponential time.
    middle = "".join(f"(?>{_STAR}?{piece})" for piece in rest[:-1])
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        return re.compile(rf"{first}{middle}{_STAR + rest[-1] if rest else ''}\Z")
