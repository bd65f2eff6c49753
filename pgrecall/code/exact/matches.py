"""Every line that matches a pattern: how many there are, one page of them, and what could not be searched."""

import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress, islice

import numpy as np

from pgrecall.base.text import budget_for, clip, cost, one_line, plural, printable, shorten, total_cost
from pgrecall.code.exact.patterns import MatchingLine, Pattern
from pgrecall.code.exact.texts import LONGEST_LINE, Texts, around_match, innermost
from pgrecall.code.filters import allowed_files
from pgrecall.code.languages import language_of
from pgrecall.code.results import NO_MATCH, SearchRequest
from pgrecall.code.snapshot import snapshot_of
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.gate import outgoing_query
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.freshness import changed_notes

LONGEST_SECONDS = 8.0
"""Of matching. Linear time can still be long, with a huge pattern."""
LONGEST_TEXT = 2_000
_TEXTLESS = ["binary", "symbolic link", "no longer exists"]
"""Reasons for skipping a file in which grep would show no line either."""
_NAMED_FILES = 2
_GREP_ESCAPE = re.compile(r"\\[|<>]|\\\(.*\\\)|\\\{\d")


@dataclass(frozen=True)
class Match:
    project: str
    path: str
    line: int
    symbol: str | None
    """The innermost definition around it."""
    text: str
    column: int
    """Of the first match in `text`, from 0."""


@dataclass
class Matches:
    """In the order of projects, paths and lines."""

    offset: int
    several: bool
    page: list[Match] = field(default_factory=list)
    total: int = 0
    files: int = 0
    is_complete: bool = True
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Unindexed:
    paths: Sequence[str]
    languages: Sequence[str]


@dataclass
class _Room:
    """It counts less than a line will cost, so a page never falls short of its budget."""

    lines: int
    budget: int

    @property
    def is_left(self) -> bool:
        return self.lines > 0 and self.budget > 0

    def take(self, path: str, lines: Iterable[MatchingLine]) -> list[MatchingLine]:
        taken, self.budget = [], self.budget - len(path)
        for line in lines:
            taken.append(line)
            self.lines, self.budget = self.lines - 1, self.budget - min(len(line.text.strip()), LONGEST_LINE) - 2
            if not self.is_left:
                break
        return taken


def find_matches(
    db: Database,
    settings: Settings,
    checkouts: Sequence[Checkout],
    request: SearchRequest,
    pattern: Pattern,
    offset: int,
) -> Matches:
    """The page starts at `offset`, and ends at the request's limit or soon after its budget."""
    found, room = Matches(offset, len(checkouts) > 1), _Room(request.limit, budget_for(request.max_tokens))
    # A pattern that holds a secret must not reach a shared database, which then sends every file.
    narrowing = pattern if outgoing_query(settings, request.query) == request.query else None
    searched, redactions, seconds = 0, 0, 0.0
    unindexed: list[str] = []
    for checkout in checkouts:
        texts = Texts(db, checkout, snapshot := snapshot_of(db, checkout))
        files = np.flatnonzero(allowed_files(snapshot, request, checkout.folder)).tolist()
        searched, unindexed = searched + len(files), unindexed + _unindexed(db, texts, request)
        texts.stock(files)
        lines: dict[int, list[MatchingLine]] = {}
        for file, text in texts.read(files, narrowing):
            redactions += text.redactions
            if not pattern.may_match(text):
                continue
            if seconds > LONGEST_SECONDS:
                found.is_complete = False
                found.notes.append(
                    f"Gave up at {snapshot.paths[file]} after {LONGEST_SECONDS:.0f} seconds, so matches may be "
                    "missing. Use a simpler pattern, or a path filter."
                )
                break
            began, passed = time.thread_time(), max(offset - found.total, 0)
            count = pattern.count(text.data)
            if count > passed and room.is_left:
                lines[file] = room.take(snapshot.paths[file], islice(pattern.lines(text.data), passed, None))
            found.total, found.files = found.total + count, found.files + bool(count)
            seconds += time.thread_time() - began
        found.page += _with_symbols(texts, lines)
        found.notes += [*checkout.caveats, *changed_notes(texts.changed(lines))]
    if not searched and (request.include or request.languages):
        found.notes.append("No indexed file passes the path and language filters.")
    found.notes += _left_out(unindexed, redactions)
    return found


def grep_hints(regex: str) -> list[str]:
    """For a regular expression that matched nothing."""
    if not (escape := _GREP_ESCAPE.search(regex)):
        return []
    return [f"{escape[0][:2]} is a plain {escape[0][1]} here. Write a|b, (group), x{{2}} and \\b, as for grep -E."]


def _with_symbols(texts: Texts, lines: dict[int, list[MatchingLine]]) -> list[Match]:
    outlines = texts.outlines({file: [number for number, *_ in found] for file, found in lines.items()})
    project, page = texts.checkout.project, []
    for file, found in lines.items():
        for number, line, column in found:
            span = innermost(outlines[file], number)
            text, column = around_match(line, column, LONGEST_TEXT)
            page.append(Match(project, texts.snapshot.paths[file], number, span and span.shown_name, text, column))
    return page


def _unindexed(db: Database, texts: Texts, request: SearchRequest) -> list[str]:
    def read() -> _Unindexed:
        paths = [path for (path,) in db.rows("exact.skipped", **texts.checkout.keys, textless=_TEXTLESS)]
        paths.sort(key=lambda path: path.count("/"))  # a note names the first
        return _Unindexed(paths, [language_of(path) or "text" for path in paths])

    files = texts.snapshot.derived(_Unindexed, read)
    return list(compress(files.paths, allowed_files(files, request, texts.checkout.folder)))


def _left_out(unindexed: Sequence[str], redactions: int) -> list[str]:
    parts = [f"{plural(redactions, 'redacted secret')}"] if redactions else []
    if unindexed:
        named = [shorten(path, 50) for path in unindexed[:_NAMED_FILES]]
        more = ", …" if len(unindexed) > _NAMED_FILES else ""
        parts.insert(0, f"{plural(len(unindexed), 'unindexed file')} ({', '.join(named)}{more})")
    return [f"Not searched: {' and '.join(parts)}."] if parts else []


def _fitting(found: Matches, budget: int) -> list[Match]:
    """As much of the page as its text has room for. That is at least one match, so that paging always moves on."""
    room, before = budget - cost(_summary(found, len(found.page), is_longest=True)), None
    for count, match in enumerate(found.page):
        room, before = room - total_cost(_lines(match, before, found.several)), match
        if room < 0:
            return found.page[: count or 1]
    return found.page


def matches_as_json(found: Matches, budget: int) -> dict[str, object]:
    shown = _fitting(found, budget)
    end = found.offset + len(shown)
    return {
        "matches": [{key: value for key, value in vars(match).items() if key != "column"} for match in shown],
        "total": found.total,
        "files": found.files,
        "next_offset": end if end < found.total else None,
        "complete": found.is_complete,
    }


def render_matches(found: Matches, budget: int) -> str:
    shown = _fitting(found, budget)
    lines = [line for pair in zip(shown, [None, *shown], strict=False) for line in _lines(*pair, found.several)]
    summary = _summary(found, len(shown))
    return "\n".join([clip("\n".join(lines), budget - cost(summary) - 1), summary] if lines else [summary])


def _lines(match: Match, before: Match | None, several: bool) -> list[str]:
    """A file, and a definition in it, are named only where they change."""
    lines, symbol = [], before and before.symbol
    if not before or (before.project, before.path) != (match.project, match.path):
        lines, symbol = [one_line(f"[{match.project}] " * several + match.path)], None
    if match.symbol != symbol:
        lines.append(f" in {one_line(shorten(match.symbol, 100))}" if match.symbol else " at top level")
    code = match.text.lstrip()
    text, _ = around_match(code, match.column - len(match.text) + len(code))
    return [*lines, f"{match.line} {printable(text)}".rstrip()]


def _summary(found: Matches, shown: int, is_longest: bool = False) -> str:
    if not found.total:
        return NO_MATCH if found.is_complete else "No matches before it gave up."
    total = f"{'' if found.is_complete else 'at least '}{plural(found.total, 'line')} in {plural(found.files, 'file')}"
    end = found.offset + shown
    if not shown:
        return f"Offset {found.offset} is past the end: {total}."
    if shown == found.total and not is_longest:
        return f"{total[0].upper()}{total[1:]}."
    return f"{found.offset + 1}-{end} of {total}." + f" Next: offset {end}." * (end < found.total or is_longest)
