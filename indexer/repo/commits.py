"""Reading commits from git: their messages, their files, and the definitions that their hunks lie in."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby, islice
from pathlib import Path

from pgrecall.base.text import storable
from pgrecall.code.commits import MOST_COMMITS, SWEEPING, StoredCommit
from pgrecall.code.languages import category_of, language_of
from pgrecall.gate import redacted
from pgrecall.projects.git import GitError, run_git

from .symbols.assemble import assemble
from .symbols.patterns import read_patterns

LONGEST_MESSAGE = 6_000
MOST_PATHS, MOST_DEFINITIONS = 1_000, 200
_MOST_HUNKS, _MOST_LINES, _LONGEST_LINE = 100, 1_500, 300
# A repository's config may name programs to show a diff or check a signature, and may reshape the output.
_LOG = ("log", "--no-ext-diff", "--no-textconv", "--no-show-signature", "--no-notes", "--no-color", "--no-follow")
_EACH = (*_LOG, "--no-walk=unsorted", "--root", "--ignore-submodules", "--encoding=UTF-8", f"-O{os.devnull}")
# git's own rules for these would end a hunk's context at its method, without the class.
_DRIVERS = ("python", "java", "kotlin", "csharp", "cpp", "golang", "rust", "ruby", "php", "elixir", "objc", "perl")
_PATCH_CONFIG = (
    *(f"diff.{driver}.xfuncname=^[A-Za-z_$].*" for driver in _DRIVERS),
    *("core.quotePath=false", "core.bigFileThreshold=512k", "diff.suppressBlankEmpty=false"),
)
_STATUS = re.compile(r"\n?([A-Z])\d*")
_TRAILER = re.compile(
    r"^(?:(?:[A-Z][\w-]*-(?:[Ii]d|[Oo]n|[Tt]o)|[\w-]+-[Bb]y): .*|\(cherry picked from .*)\n?", re.MULTILINE
)
_PATCHED_FILE = re.compile(r"^--- (?:a/(.*?)|/dev/null)\t?\n\+\+\+ (?:b/(.*?)|/dev/null)\t?\n", re.MULTILINE)


def recent_shas(root: Path, head: str, subfolder: str) -> list[str]:
    """Newest first, and without merges, which change nothing of their own."""
    listed = run_git(root, "rev-list", "--no-merges", f"--max-count={MOST_COMMITS}", head, "--", *_within(subfolder))
    return listed.stdout.decode().split()


def read_commits(root: Path, shas: Sequence[str], subfolder: str, cut: frozenset[str]) -> list[StoredCommit]:
    """Redacted. `cut` are those where a shallow clone ends, which would seem to have added every file."""

    def log(*options: str, chosen: Sequence[str] = shas, config: Sequence[str] = ()) -> str:
        scope = f"--relative={subfolder}/" if subfolder else "--no-relative"
        return run_git(root, *_EACH, scope, *options, *chosen, "--", config=config).stdout.decode(errors="replace")

    listing = ("-z", "--name-status", "--format=%H%x00%at%x00%an%x00%B")
    try:
        commits = {commit.sha: commit for commit in _listed(log("-M", *listing), cut)}
    except GitError:  # a partial clone lacks the files' earlier texts, and nothing is fetched
        return list(_listed(log("--no-renames", *listing), cut))
    small = [sha for sha, commit in commits.items() if commit.files <= SWEEPING and any(map(_is_code, commit.paths))]
    patching = ("-M", "--unified=0", "--function-context", "--src-prefix=a/", "--dst-prefix=b/", "--format=%x00%H")
    with suppress(GitError):
        for patch in log(*patching, chosen=small, config=_PATCH_CONFIG).split("\0") if small else ():
            if (sha := patch.partition("\n")[0]) in commits:
                changed = [*islice(dict.fromkeys(_changed_definitions(patch)), MOST_DEFINITIONS)]
                definitions = [f"{path}:{redacted(name)}" for path, name in changed]
                commits[sha] = replace(commits[sha], definitions=definitions)
    return list(commits.values())


def _within(subfolder: str) -> list[str]:
    return [f":(literal){subfolder}"] if subfolder else []


def _is_code(path: str) -> bool:
    return (language := language_of(path)) is not None and category_of(language) == "code"


def _listed(output: str, cut: frozenset[str]) -> Iterator[StoredCommit]:
    fields = output.split("\0")[::-1]
    while len(fields) > 4:
        sha, seconds, author, message = (fields.pop() for _ in range(4))
        paths, renames = [], {}
        while fields and (status := _STATUS.fullmatch(fields[-1])):
            fields.pop()
            earlier = fields.pop() if status[1] in "RC" else None
            paths.append(fields.pop())
            if earlier and status[1] == "R":
                renames[paths[-1]] = earlier
        paths = [] if sha in cut else paths
        kept = [*dict.fromkeys([*renames, *paths])][:MOST_PATHS]
        # A bot's text is other projects' release notes.
        message = message.partition("\n")[0] if author.endswith("[bot]") else _TRAILER.sub("", message)
        text = redacted(storable(message[: 4 * LONGEST_MESSAGE].replace("\r\n", "\n")))[:LONGEST_MESSAGE].strip()
        yield StoredCommit(sha, _moment(seconds), text, len(paths), kept, (), dict(islice(renames.items(), MOST_PATHS)))


def _moment(seconds: str) -> datetime:
    """A commit can claim any date, or none. One in the future would pass for the last word on its subject."""
    now = datetime.now(UTC)
    return datetime.fromtimestamp(min(int(seconds), now.timestamp()) if seconds.isdigit() else 0, UTC)


def _changed_definitions(patch: str) -> Iterator[tuple[str, str]]:
    for part in patch.split("\ndiff --git ")[1:]:
        if not ((file := _PATCHED_FILE.search(part)) and _is_code(path := file[2] or file[1] or "")):
            continue
        language = str(language_of(path))
        excerpts = (each for hunk in f"\n{part[file.end() :]}".split("\n@@ ")[1:] for each in _excerpts(hunk))
        for lines, above in islice(excerpts, _MOST_HUNKS):
            source = "\n".join(line[:_LONGEST_LINE] for line in lines[:_MOST_LINES]).encode()
            for symbol in assemble(source, read_patterns(source, language)).symbols:
                if symbol.end_line > above:
                    yield path, symbol.qualified_name


def _excerpts(hunk: str) -> Iterator[tuple[list[str], int]]:
    """Each run of removed or of added lines, below the lines that it is indented under, and how many those are.

    That is enough to name its definitions, at a hundredth of the cost of parsing both versions of the file.
    """
    context: dict[str, list[str]] = {"-": [], "+": []}
    for sign, run in groupby(hunk.split("\n")[1:], key=lambda line: line[:1]):
        lines = [line[1:] for line in run]
        if sign in context and (first := next(filter(str.strip, lines), None)):
            above = _enclosing(context[sign], first)
            yield above + lines, len(above)
        for side, earlier in context.items():
            if sign in (side, " "):
                earlier += lines


def _enclosing(earlier: list[str], first: str) -> list[str]:
    found, depth = [], _reach(first)
    for line in reversed(earlier):
        if not depth:
            break
        text = line.lstrip()
        if text and len(line) - len(text) < depth and not text.startswith(("#", "//")):
            found.append(line)
            depth = _reach(line)
    return found[::-1]


def _reach(line: str) -> int:
    """What holds a line is indented by less than this. A bracket may stand level with the line that it belongs to."""
    text = line.lstrip()
    return len(line) - len(text) + text.startswith((")", "]", "{", "}"))
