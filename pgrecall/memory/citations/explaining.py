"""What became of cited code, and in which commit: enough to confirm or correct a memory without looking further."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from hashlib import blake2b
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from pgrecall.base.decoding import decode
from pgrecall.base.text import shorten
from pgrecall.memory.citations.checks import Check, CodeChange
from pgrecall.memory.citations.indexed_code import DIGEST_BYTES, IndexedCode, digest_of, places_of, without_layout
from pgrecall.memory.citations.working_tree import as_indexed
from pgrecall.memory.records import Citation
from pgrecall.projects import git

MOST_VERSIONS = 40
"""Of one file, in which the cited code is looked for."""
_LONGEST_SOUGHT, _MOST_STARTS, _MOST_EARLIER = 2_000, 20, 4
_SHOWN_LINES, _LONGEST_LINE, _LONGEST_SUBJECT = 2, 90, 60


class _Version(NamedTuple):
    commit: str
    subject: str
    lines: list[str]
    """As that commit left the file."""


def explained(check: Check, code: IndexedCode, folder: Path | None, encoding: str | None) -> Check:
    """Of a stale citation. The old code comes from git, or else from the index while that still holds it."""
    cited, file = check.citation, code.file(check.path or "")
    new = (
        [] if not file else file.lines_like(cited.excerpt, cited.line)[1] if cited.line else file.text_of(check.symbol)
    )
    vouched = (cited, *cited.earlier[:_MOST_EARLIER])  # the latest may be another branch's
    paths = [*dict.fromkeys(filter(None, (check.path, *(each.path for each in vouched))))]
    old, later = None, []
    with suppress(git.GitError):
        for version in _versions(folder, paths, encoding) if folder else ():
            if old := next(filter(None, (_cited_lines(each, version.lines) for each in vouched)), None):
                break
            later.append(version)
    # With no version that was vouched for, the commit is the one since which the code has been as it is.
    if not old:
        as_now = [_holds(version.lines, new) if new else not version.lines for version in later]
        later = later[: as_now.index(False)][-1:] if False in as_now else []
    is_uncommitted = bool(old and not later)
    if not old and (earlier := code.earlier_file(cited.path, cited.content_hash)):
        old = earlier.text_of(cited.symbol)
    removed, added = _difference(old or cited.excerpt, new) if new and (old or cited.excerpt) else ((), ())
    commit, subject, _ = later[-1] if later else (None, "", ())
    change = CodeChange(commit, shorten(subject, _LONGEST_SUBJECT), is_uncommitted, removed, added)
    return replace(check, change=change)


def _versions(folder: Path, paths: Sequence[str], encoding: str | None) -> Iterator[_Version]:
    """Newest first. A file in a submodule is looked up there."""
    root = git.find_root((folder / paths[0]).parent)
    if not (root and git.head(root)):
        return
    inner = [(folder / path).relative_to(root).as_posix() for path in paths if (folder / path).is_relative_to(root)]
    walk = (f"--max-count={MOST_VERSIONS}", "--no-show-signature", "--topo-order", "--format=%H %s", "HEAD")
    log = git.run_git(root, "log", *walk, "--", *(f":(literal){posixpath.normpath(path)}" for path in inner))
    for entry in log.stdout.decode(errors="replace").split("\n")[:-1]:
        commit, _, subject = entry.partition(" ")
        blobs = (git.run_git(root, "cat-file", "blob", f"{commit}:{path}", accept=(0, 128)).stdout for path in inner)
        lines = [line for blob in blobs if blob for line in as_indexed(decode(blob, encoding))]
        yield _Version(commit, as_indexed(subject)[0], lines)


def _cited_lines(cited: Citation, lines: Sequence[str]) -> list[str] | None:
    """The very text that was cited, if this version of its file has it. Its digest finds it, with no parser."""
    if cited.excerpt:
        return list(cited.excerpt) if len(places_of(cited.excerpt, lines)) >= cited.copies else None
    if not cited.symbol:
        return list(lines) if digest_of("\n".join(lines)) == cited.exact_digest else None
    naming = re.compile(rf"(?<!\w){re.escape(cited.symbol.rpartition('.')[2])}(?!\w)")
    for start in [number for number, line in enumerate(lines) if naming.search(line)][:_MOST_STARTS]:
        above = "".join(f"{line}\n" for line in takewhile(str.strip, reversed(lines[:start])))
        digest = blake2b(above.encode(), digest_size=DIGEST_BYTES)
        for end in range(start, min(start + _LONGEST_SOUGHT, len(lines))):
            digest.update(lines[end].encode())
            if digest.hexdigest() == cited.exact_digest:
                following = next(filter(str.strip, lines[end + 1 :]), "")
                goes_on = _indentation(following) > _indentation(lines[start])
                return None if goes_on else list(lines[start : end + 1])
            digest.update(b"\n")
    return None


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def _holds(lines: Sequence[str], part: Sequence[str]) -> bool:
    return "\n".join(part) in "\n".join(lines)


def _difference(old: Sequence[str] | None, new: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The first lines that went, and the first that came, whatever their layout."""
    before, after = ([line.strip() for line in lines if line.strip()] for lines in (old or (), new))
    steps = SequenceMatcher(None, [*map(without_layout, before)], [*map(without_layout, after)]).get_opcodes()
    went = [line for step, a, b, _, _ in steps if step != "equal" for line in before[a:b]]
    came = [line for step, _, _, c, d in steps if step != "equal" for line in after[c:d]]
    return _opening(went), _opening(came)


def _opening(lines: Sequence[str]) -> tuple[str, ...]:
    shown = [shorten(line, _LONGEST_LINE) for line in islice(lines, _SHOWN_LINES)]
    return (*shown, "…") if len(lines) > _SHOWN_LINES else tuple(shown)
