"""Cutting a file into passages: definitions, parts of a class, and blocks outside any. No query bears on the cut."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgrecall.code.exact.texts import DefinitionLines
from pgrecall.code.symbols import TITLE_KINDS, TYPE_KINDS, VALUE_KINDS

LONGEST_BLOCK = 20
SHORTEST_BLOCK = 6
"""Unless blank lines set it apart."""
_COMMENT = re.compile(r"\s*+(?://|/\*|\*(?:[\s/]|$)|#(?!\w|\[)|--|;;|%|\{-)")
_ANNOTATION = re.compile(r"\s*+(?:@|#\[|\[\w.*\]\s*$|template\b)")
_KEY = re.compile(r"\[++([^\]]{1,100})\]++\s*$|[\s-]*+\"?([\w./-]{1,100}+)\"?:(?!:)")
_CLOSERS = ("}", ")", "]", "</", "end")
_DEEPEST_INDENT = 40

Flags = NDArray[np.bool_]


class Cut(NamedTuple):
    """A row is a line, counted from 0."""

    symbols: list[DefinitionLines | None]
    """For each passage, the innermost definition around it."""
    first_rows: list[int]
    passage_of_row: NDArray[np.int32]
    """A definition has the comments above it, and not the definitions inside it. -1 is a line of no passage."""
    is_comment: Flags


def cut_passages(lines: Sequence[str], symbols: Sequence[DefinitionLines]) -> Cut:
    """A class's attributes are parts of the class."""
    commented = list(map(bool, map(_COMMENT.match, lines)))
    owners: list[DefinitionLines | None] = [None]
    owner_of_row, is_prose = np.zeros(len(lines), np.int32), np.zeros(len(lines), bool)
    for symbol in symbols:
        if symbol.kind in VALUE_KINDS and symbol.parent:
            continue
        top = min(symbol.start_line, len(lines)) - 1
        if symbol.kind == "section":
            is_prose[top : symbol.end_line] = True
        while symbol.kind not in TITLE_KINDS and top and (commented[top - 1] or _ANNOTATION.match(lines[top - 1])):
            top -= 1
        owner_of_row[top : symbol.end_line] = len(owners)
        owners.append(symbol)

    cut = Cut([], [], np.full(len(lines), -1, np.int32), _comments(lines, commented, owners) & ~is_prose)
    passage_of_owner: dict[int, int] = {}
    starts = np.flatnonzero(np.diff(owner_of_row, prepend=-1))
    for (start, stop), number in zip(
        pairwise([*starts.tolist(), len(lines)]), owner_of_row[starts].tolist(), strict=True
    ):
        owner = owners[number]
        if number in passage_of_owner:
            cut.passage_of_row[start:stop] = passage_of_owner[number]
            continue
        if stop - start == 1 and not lines[start].strip():
            continue
        if owner is None or owner.kind in TYPE_KINDS:
            parts = list(_blocks(range(start, stop), lines))
        else:
            parts, passage_of_owner[number] = [range(start, stop)], len(cut.symbols)
        for part in parts:
            cut.passage_of_row[part.start : part.stop] = len(cut.symbols)
            cut.symbols.append(owner)
            cut.first_rows.append(part.start)
    return cut


def is_type_part(symbol: DefinitionLines | None, first_row: int) -> bool:
    """A part of a class other than its opening."""
    return symbol is not None and symbol.kind in TYPE_KINDS and first_row >= symbol.start_line


def passage_name(symbol: DefinitionLines | None, first_row: int, first_line: str) -> tuple[str, str]:
    """Its name and its parent's. A class is the parent of its later parts, and a block has its key's name."""
    if symbol is None:
        key = _KEY.match(first_line)
        return (key[1] or key[2]) if key else "", ""
    return ("", symbol.name) if is_type_part(symbol, first_row) else (symbol.name, symbol.parent or "")


def _comments(lines: Sequence[str], commented: list[bool], owners: Sequence[DefinitionLines | None]) -> Flags:
    """With docstrings. Each definition counts its quotes afresh, so that a stray one misleads only so far."""
    quotes = np.array([line.count('"""') for line in lines])
    before = np.cumsum(quotes) - quotes
    restarts = np.zeros(len(lines), np.intp)
    rows = [min(owner.start_line, len(lines)) - 1 for owner in owners if owner]
    restarts[rows] = before[rows]
    in_docstring = (before - np.maximum.accumulate(restarts)) % 2 == 1
    flags: Flags = np.array(commented) | in_docstring | (quotes > 0)
    return flags


def _blocks(run: range, lines: Sequence[str]) -> Iterator[range]:
    """Cut at the least indented lines, and among those after blank lines, which suits config, prose and code alike."""
    waiting = [[row for row in run if lines[row].strip()]]
    while waiting:
        block = waiting.pop()
        if len(block) > LONGEST_BLOCK:
            waiting += reversed(_parts(block, lines))
        elif block and (len(block) > 1 or lines[block[0]].strip().rstrip(";,") not in _CLOSERS):
            yield range(block[0], block[-1] + 1)


def _parts(block: list[int], lines: Sequence[str]) -> list[list[int]]:
    depths = []
    for before, row in pairwise(block):
        text = lines[row].lstrip()
        indent = _DEEPEST_INDENT if text.startswith(_CLOSERS) else len(lines[row]) - len(text)
        depths.append((min(indent, _DEEPEST_INDENT), before == row - 1))
    shallowest = min(depths)
    parts = [block[:1]]
    for row, depth in zip(block[1:], depths, strict=True):
        if depth == shallowest and (len(parts[-1]) >= SHORTEST_BLOCK or not depth[1]):
            parts.append([])
        parts[-1].append(row)
    return parts if len(parts) > 1 else [block[: len(block) // 2], block[len(block) // 2 :]]
