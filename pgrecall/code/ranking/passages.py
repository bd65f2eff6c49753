"""Fetching lines of files, and cutting them into passages: definitions, parts of a class, and blocks outside any."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

from pgrecall.code.fields import WINDOW_LINES, WINDOW_STRIDE
from pgrecall.code.symbols import TITLE_KINDS, TYPE_KINDS, VALUE_KINDS
from pgrecall.db.database import Database, Request

LONGEST_BLOCK = 20
SHORTEST_BLOCK = 6
"""Unless blank lines set it apart."""
COMMENT = re.compile(r"\s*+(?://|/\*|\*(?:[\s/]|$)|#(?!\w|\[)|--|;;|%|\{-)")
_ANNOTATION = re.compile(r"\s*+(?:@|#\[|\[\w.*\]\s*$|template\b)")
_CLOSERS = ("}", ")", "]", "</", "end")
_DEEPEST_INDENT = 40


class Span(NamedTuple):
    name: str
    kind: str
    parent: str | None
    start_line: int
    end_line: int


@dataclass(frozen=True)
class Wanted:
    project: int
    content: int
    windows: Sequence[int]


@dataclass
class Excerpt:
    lines: dict[int, str] = field(default_factory=dict)
    symbols: list[Span] = field(default_factory=list)
    """Those that overlap the lines, in file order."""


def fetch_excerpts(db: Database, wanted: Sequence[Wanted]) -> list[Excerpt]:
    """In one round trip, whatever the number of projects."""
    by_project: dict[int, set[tuple[int, int]]] = defaultdict(set)
    for item in wanted:
        by_project[item.project].update((item.content, window) for window in item.windows)
    requests: list[Request] = []
    for project, places in by_project.items():
        contents, numbers = map(list, zip(*places, strict=True))
        keys = {"project": project, "contents": contents, "numbers": numbers}
        shape = {"stride": WINDOW_STRIDE, "lines": WINDOW_LINES}
        requests += [("search.windows", keys), ("search.symbols_in_windows", keys | shape)]
    replies = db.batch(requests) if requests else []

    excerpts: dict[tuple[int, int], Excerpt] = defaultdict(Excerpt)
    for project, windows, symbols in zip(by_project, replies[::2], replies[1::2], strict=True):
        for content, _, start_line, text in windows:
            excerpts[project, content].lines.update(enumerate(text.split("\n"), start_line))
        for content, _, *span in symbols:
            excerpts[project, content].symbols.append(Span(*span))
    return [excerpts[item.project, item.content] for item in wanted]


class CodePassage(NamedTuple):
    symbol: Span | None
    """The innermost definition around it."""
    runs: list[range]
    """Its lines, with the comments above a definition and without the definitions inside it."""


def cut_passages(excerpt: Excerpt, names: Container[str]) -> list[CodePassage]:
    """Each line of text is in one. A class's attributes are parts of the class, except those in `names`."""
    numbers = sorted(excerpt.lines)
    owners: list[Span | None] = [None] * len(numbers)
    for symbol in excerpt.symbols:
        if symbol.kind not in VALUE_KINDS or not symbol.parent or symbol.name in names:
            start, end = bisect_left(numbers, _top(symbol, excerpt.lines)), bisect_right(numbers, symbol.end_line)
            owners[start:end] = [symbol] * (end - start)

    passages: list[CodePassage] = []
    runs_of: dict[Span, list[range]] = {}
    start = 0
    # The second part of the key changes where two windows are not neighbours.
    for (owner, _), group in groupby(zip(owners, map(int.__sub__, numbers, range(len(numbers))), strict=True)):
        length = len(list(group))
        run, start = range(numbers[start], numbers[start] + length), start + length
        if owner is None or owner.kind in TYPE_KINDS:
            passages += [CodePassage(owner, [block]) for block in _blocks(run, excerpt.lines)]
        elif owner in runs_of:
            runs_of[owner].append(run)
        elif length > 1 or excerpt.lines[run.start].strip():
            passages.append(CodePassage(owner, runs_of.setdefault(owner, [run])))
    return passages


def _top(symbol: Span, lines: dict[int, str]) -> int:
    """The first line of the comments and annotations above a definition."""
    top = symbol.start_line
    while symbol.kind not in TITLE_KINDS and (above := lines.get(top - 1)):
        if not (COMMENT.match(above) or _ANNOTATION.match(above)):
            break
        top -= 1
    return top


def _blocks(run: range, lines: dict[int, str]) -> Iterator[range]:
    """Cut at the least indented lines, and among those after blank lines, which suits config, prose and code alike."""
    waiting = [[number for number in run if lines[number].strip()]]
    while waiting:
        block = waiting.pop()
        if len(block) > LONGEST_BLOCK:
            waiting += reversed(_parts(block, lines))
        elif block and (len(block) > 1 or lines[block[0]].strip().rstrip(";,") not in _CLOSERS):
            yield range(block[0], block[-1] + 1)


def _parts(block: list[int], lines: dict[int, str]) -> list[list[int]]:
    depths = []
    for before, number in pairwise(block):
        text = lines[number].lstrip()
        indent = _DEEPEST_INDENT if text.startswith(_CLOSERS) else len(lines[number]) - len(text)
        depths.append((min(indent, _DEEPEST_INDENT), before == number - 1))
    shallowest = min(depths)
    parts = [block[:1]]
    for number, depth in zip(block[1:], depths, strict=True):
        if depth == shallowest and (len(parts[-1]) >= SHORTEST_BLOCK or not depth[1]):
            parts.append([])
        parts[-1].append(number)
    return parts if len(parts) > 1 else [block[: len(block) // 2], block[len(block) // 2 :]]
