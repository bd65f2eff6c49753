"""The path and language filters, which every kind of search shares."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from pgrecall.base.environment import real_path
from pgrecall.base.text import composed
from pgrecall.code.languages import resolve_language
from pgrecall.code.results import SearchRequest
from pgrecall.errors import UsageError

MOST_PATTERNS = 100
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")
_STAR_BEFORE_ANOTHER = re.compile(r"\[\^/\]\*((?:\[\^/\]|[^/])*?)(?=\[\^/\]\*)")
"""In a glob's regular expression, a star and what follows it, up to the next star of the same name."""


class FileTable(Protocol):
    @property
    def paths(self) -> Sequence[str]: ...

    @property
    def languages(self) -> Sequence[str]: ...


def allowed_files(files: FileTable, request: SearchRequest, folder: Path | None) -> NDArray[np.bool_]:
    """Filters apply before ranking, so they never shorten the list."""
    allowed = np.ones(len(files.paths), bool)
    if languages := {
        resolve_language(name) for given in request.languages for name in given.split(",") if name.strip()
    }:
        allowed &= np.array([language in languages for language in files.languages], bool)
    if patterns := [pattern for given in request.include for pattern in _expand(given)]:
        wanted = [_from_root(pattern, folder, request.cwd) for pattern in patterns if not pattern.startswith("!")]
        unwanted = [_from_root(pattern[1:], folder, request.cwd) for pattern in patterns if pattern.startswith("!")]
        spellings = [files.paths]
        if folder and request.cwd in folder.parents:  # a sub-project's files go by their paths from here too
            spellings.append([f"{folder.relative_to(request.cwd or '').as_posix()}/{path}" for path in files.paths])
        if wanted:
            allowed &= np.any([_matching(wanted, paths) for paths in spellings], axis=0)
        if unwanted:
            allowed &= ~np.any([_matching(unwanted, paths) for paths in spellings], axis=0)
    return allowed


def _expand(given: str) -> list[str]:
    """Split at commas, and spell out `{a,b}`, which gitignore patterns lack."""
    patterns = [part.strip() for part in re.findall(r"(?:\{[^{}]*\}|[^,])+", given) if part.strip()]
    while len(patterns) <= MOST_PATTERNS:
        if not (braces := next(filter(None, map(_BRACES.search, patterns)), None)):
            return patterns
        patterns.remove(whole := braces.string)
        patterns += [whole[: braces.start()] + choice + whole[braces.end() :] for choice in braces[1].split(",")]
    raise UsageError(f"The path filter has more than {MOST_PATTERNS} patterns. Use wider ones.")


def _from_root(pattern: str, folder: Path | None, cwd: Path | None) -> str:
    """A pattern that starts at the current folder, or at the file system's root, restated from the checkout's."""
    is_relative = pattern.partition("/")[0] in (".", "..")
    if folder and (is_relative or os.path.isabs(pattern)):
        full = real_path(os.path.join(cwd or folder, pattern))
        if full.is_relative_to(folder):
            return "*" if full == folder else f"/{full.relative_to(folder).as_posix()}"
    return pattern.removeprefix(".") if pattern.startswith("./") else pattern


def _matching(patterns: Sequence[str], paths: Sequence[str]) -> NDArray[np.bool_]:
    from pathspec import PathSpec

    patterns, paths = [*map(composed, patterns)], [*map(composed, paths)]
    try:
        spec = PathSpec.from_lines("gitignore", patterns)
    except (ValueError, re.error):
        raise UsageError(
            f"{', '.join(patterns)[:200]!r} is not a valid glob. Use one such as src/** or *.ts."
        ) from None
    # Folder names such as `[id]` would otherwise be read only as character classes.
    literal = tuple(f"{pattern.strip('/*')}/" for pattern in patterns)
    regexes = (getattr(pattern, "regex", None) for pattern in spec.patterns if pattern.include)
    # Atomic groups keep `*a*a*a*a*b` from taking exponential time.
    globs = [re.compile(_STAR_BEFORE_ANOTHER.sub(r"(?>[^/]*?\1)", regex.pattern)) for regex in regexes if regex]
    return np.array(
        [any(glob.search(path) for glob in globs) or f"{path}/".startswith(literal) for path in paths], bool
    )
