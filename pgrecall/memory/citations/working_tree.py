"""The files on disk, which the index may not have caught up with. Nothing here parses code or loads a model."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial
from hashlib import blake2b
from itertools import accumulate, takewhile
from pathlib import Path

from pgrecall.base.decoding import decode
from pgrecall.memory.citations.checks import Check, State, as_vouched, check_version
from pgrecall.memory.citations.citing import folder_mentions, path_mentions
from pgrecall.memory.citations.indexed_code import (
    DIGEST_BYTES,
    CodeFile,
    IndexedCode,
    digest_of,
    is_inside,
    places_of,
    without_layout,
)
from pgrecall.memory.records import Citation, Memory
from pgrecall.projects import git
from pgrecall.projects.freshness import is_unchanged
from pgrecall.statements.claims import claims_in
from pgrecall.statements.lapses import knows_of_removal

LARGEST_READ = 2_000_000
"""Bytes."""
EARLIER_COMMITS, MOST_COMMITS = 200, 1_000
"""How far back a removal is looked for: before the oldest memory, and in all. The audit goes further."""
_LONGEST_SOUGHT, _MOST_STARTS = 2_000, 20
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|--)(?:\s.*)?$|^\s*(?:/\*|\*(?:\s|/|$)).*")


class WorkingTree:
    def __init__(self, code: IndexedCode, folder: Path, encoding: str | None) -> None:
        self._code, self._folder, self._read = code, folder, cache(partial(lines_on_disk, encoding=encoding))

    def check(self, citation: Citation) -> Check:
        """The index's verdict, corrected where the file differs from what the index holds."""
        return as_vouched(citation, lambda version: self._recheck(check_version(self._code, version)))

    def _recheck(self, check: Check) -> Check:
        cited, path = check.citation, check.path or check.citation.path
        file = self._code.file(path)
        if not is_inside(self._folder, path):
            is_elsewhere = self._code.is_left_out(self._folder, path)
            return Check(cited, "intact", path, cited.symbol) if is_elsewhere else Check(cited, "gone")
        if cited.exact_digest and not cited.content_hash and not check.is_stale:
            if digest_of("\n".join(self._read(self._folder / path) or ())) == cited.exact_digest:
                return check
            return replace(check, state="unverified" if cited.symbol else "changed")
        if file and is_unchanged(str(self._folder / path), file.stamp):
            return check
        if not (cited.content_hash and (cited.symbol or cited.explicit)):  # only its presence counts
            return check if file or check.path else Check(cited, "intact", path, cited.symbol)
        if not file and self._code.is_skipped(path):
            return check
        lines = self._read(self._folder / path)
        if lines and file and lines == file.lines:
            return check
        if lines and (check.is_stale or not file or cited.excerpt) and cited_lines(cited, lines):
            return Check(cited, "intact", path, cited.symbol)
        if check.is_stale:
            return check
        if lines and cited.excerpt:
            return replace(check, state="changed")
        state = _state_on_disk(file, check.symbol, lines) if file and lines else "unverified"
        return Check(cited, "gone") if state == "gone" else replace(check, state=state or check.state)


def as_on_disk(citation: Citation, folder: Path, encoding: str | None) -> Citation:
    """For a citation made with no index: a digest of its whole file, so that a change is not missed."""
    lines = lines_on_disk(folder / citation.path, encoding) if is_inside(folder, citation.path) else None
    return replace(citation, exact_digest=digest_of("\n".join(lines))) if lines else citation


def lines_on_disk(file: Path, encoding: str | None) -> list[str] | None:
    """As the index would hold it. None for a notebook, which the index converts, and for what it never reads."""
    if file.suffix == ".ipynb" or file.name.startswith(".env"):
        return None
    try:
        if not file.is_file() or file.stat().st_size > LARGEST_READ:
            return None
        return as_indexed(decode(file.read_bytes(), encoding))
    except OSError:
        return None


def as_indexed(text: str) -> list[str]:
    from pgrecall.base.redaction import redact

    return redact(text).removesuffix("\n").split("\n")


def cited_lines(cited: Citation, lines: Sequence[str]) -> list[str] | None:
    """The very text that was cited, if this version of its file has it. Its digest finds it, with no parser."""
    if cited.excerpt:
        return list(cited.excerpt) if len(places_of(cited.excerpt, lines)) >= cited.copies else None
    if not cited.symbol:
        return list(lines) if digest_of("\n".join(lines)) == cited.exact_digest else None
    naming = _naming(cited.symbol)
    for start in [number for number, line in enumerate(lines) if naming.search(line)][:_MOST_STARTS]:
        above = "".join(f"{line}\n" for line in takewhile(str.strip, reversed(lines[:start])))
        digest = blake2b(above.encode(), digest_size=DIGEST_BYTES)
        for end in range(start, min(start + _LONGEST_SOUGHT, len(lines))):
            digest.update(lines[end].encode())
            if digest.hexdigest() == cited.exact_digest:
                return None if _goes_on(lines, start, end + 1) else list(lines[start : end + 1])
            digest.update(b"\n")
    return None


def _state_on_disk(file: CodeFile, symbol: str | None, lines: list[str]) -> State | None:
    """None if the cited code is as the index holds it. A difference that only a parser could judge is unverified."""
    if symbol and not _naming(symbol).search("\n".join(lines)):
        return "gone"
    bare, were_bare = _bare(lines), _bare(file.lines)
    definitions = file.definitions(symbol) if symbol else file.symbols
    if not definitions:
        return "unverified" if "".join(bare) == "".join(were_bare) else "changed"
    now_holds, once_held = _counter(bare), _counter(were_bare)
    is_certain = bool(symbol)  # a file that is cited whole may have gained a definition
    for definition in definitions:
        start, end = definition.start_line - 1, definition.end_line
        # Counted, since another class may have a method that is just the same.
        code = "".join(were_bare[start:end])
        if now_holds(code) < once_held(code):
            return "changed"
        if symbol:
            was = _surroundings(file.lines, file.lines[start:end])
            now = _surroundings(lines, file.lines[start:end])
            if len(now) >= len(was) and not set(was) <= set(now):
                return "changed"
            is_certain &= len(now) >= len(was)
    return None if is_certain else "unverified"


def _surroundings(lines: list[str], block: list[str]) -> list[tuple[str, bool]]:
    """For each place where the block stands: the decorators above it, and whether its body goes on below it."""
    found = []
    for start, line in enumerate(lines):
        if line == block[0] and lines[start : (end := start + len(block))] == block:
            above = takewhile(lambda line: line.lstrip().startswith(("@", "#[", "[")), reversed(lines[:start]))
            found.append(("".join(_bare([*above])), _goes_on(lines, start, end)))
    return found


def _goes_on(lines: Sequence[str], start: int, end: int) -> bool:
    following = next((line for line in lines[end:] if _COMMENT.sub("", line).strip()), "")
    return len(following) - len(following.lstrip()) > len(lines[start]) - len(lines[start].lstrip())


def _bare(lines: Sequence[str]) -> list[str]:
    return [without_layout(_COMMENT.sub("", line)).replace(",", "") for line in lines]


def _counter(bare: Sequence[str]) -> Callable[[str], int]:
    """How often some code occurs as whole lines, however they are wrapped."""
    text, edges = "".join(bare), set(accumulate(map(len, bare), initial=0))
    return lambda code: sum(edge + len(code) in edges and text.startswith(code, edge) for edge in edges)


def _naming(symbol: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(symbol.rpartition('.')[2])}(?!\w)")


def removed_files(folder: Path, memories: Sequence[Memory], now: datetime) -> list[tuple[str, ...]]:
    """For each memory, the files that it names and that git shows to have gone. Raises GitError.

    A path that the repository never held proves nothing: it may be generated, or another project's.
    """
    if not (root := git.find_root(folder)):
        return [()] * len(memories)
    named = [_named_paths(memory, root) for memory in memories]
    missing = {path for paths in named for path, _ in paths if not os.path.exists(folder / path)}
    since = min((memory.affirmed_at for memory, paths in zip(memories, named, strict=True) if paths), default=now)
    removals = _removals(root, missing, since, now) if missing and git.head(root) else {}
    return [
        tuple(
            dict.fromkeys(
                path
                for path, sentence in paths
                if path in removals and not knows_of_removal(sentence, memory.affirmed_at, removals[path])
            )
        )
        for memory, paths in zip(memories, named, strict=True)
    ]


def _named_paths(memory: Memory, root: Path) -> list[tuple[str, str]]:
    """Each with its sentence. What a rule gives as its background need not exist today."""
    stated = [claim.text.replace(f"{root}/", "") for claim in claims_in(memory.content) if claim.role != "why"]
    named = [(path, sentence) for sentence in stated for path in (*path_mentions(sentence), *folder_mentions(sentence))]
    named += [(cited.path, "") for cited in memory.citations if cited.explicit]
    return [(path, sentence) for path, sentence in named if ".." not in path and not path.startswith("/")]


def _removals(root: Path, endings: Collection[str], since: datetime, now: datetime) -> dict[str, datetime]:
    """When the last file went with each ending, or in each folder. One that is deleted but not committed goes now."""

    def output(*arguments: str) -> str:
        return git.run_git(root, *arguments).stdout.decode(errors="replace")

    def endings_of(path: str) -> list[str]:
        return [
            ending for ending in endings if (f"/{ending}" if ending.endswith("/") else f"/{ending}\0") in f"/{path}\0"
        ]

    tracked = output("ls-files", "-z", "--with-tree=HEAD", "--", *_pathspecs(endings)).split("\0")
    elsewhere = git.left_out(root) if any(tracked) else frozenset()
    there = [path for path in tracked if path and (os.path.lexists(root / path) or path in elsewhere)]
    present = {ending for path in there for ending in endings_of(path)}
    removals = {ending: now for path in tracked for ending in endings_of(path) if ending not in present}
    if sought := {*endings} - present - {*removals}:
        line = output(
            "rev-list", "--first-parent", "--timestamp", f"--max-count={MOST_COMMITS + 1}", "HEAD", "--"
        ).split()
        depth = min(sum(int(seconds) >= since.timestamp() for seconds in line[::2]) + EARLIER_COMMITS, MOST_COMMITS)
        oldest = line[1::2][depth : depth + 1]
        walk = ("--first-parent", "--diff-merges=first-parent", "HEAD", *(f"^{commit}" for commit in oldest))
        shown = ("--diff-filter=D", "--no-renames", "--name-only", "--no-show-signature", "-z", "--format=%x01%ct")
        for commit in output("log", *shown, *walk, "--", *_pathspecs(sought)).split("\x01")[1:]:
            seconds, *paths = commit.split("\0")
            # A commit can claim any date.
            at = datetime.fromtimestamp(min(max(int(seconds), 0), now.timestamp()), UTC)
            removals = {e: at for path in paths for e in endings_of(path.lstrip("\n")) if e in sought} | removals
    return removals


def _pathspecs(endings: Collection[str]) -> list[str]:
    return [f":(glob)**/{ending}" + "**" * ending.endswith("/") for ending in endings]
