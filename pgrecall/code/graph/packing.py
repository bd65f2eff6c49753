"""Facts as they are stored, and read back a record at a time: a question needs little of each file that it touches.

The data is a row of sections, after their sizes. Lists are JSON, with the offset of each record beside them. Tables are
lines of a key and a value, both JSON, and are searched as bytes.
"""

import struct
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Generic, NamedTuple, TypeVar
from zlib import crc32

import numpy as np
import orjson
import zstandard

from pgrecall.code.graph import facts as keys
from pgrecall.code.graph.facts import EXPORTED, TOP, Declaration, FileFacts, Kind, Use, whole_name

T = TypeVar("T")
_SIZES = struct.Struct("<10I")
_SPAN_COLUMNS = 5


class Packed(NamedTuple):
    """The two lists of name ids say which files are worth unpacking."""

    declared: bytes
    used: bytes
    data: bytes


def name_id(name: str) -> int:
    return crc32(name.encode(errors="replace"))


def pack(facts: FileFacts) -> Packed:
    declarations, parts = facts.declarations, facts.parts()
    named: dict[str, list[int]] = {}
    for number, each in enumerate(declarations):
        named.setdefault(each.name, []).append(number)
    imported = sorted({each.name for each in declarations if each.kind == Kind.ALIAS})
    is_module = any(each.holder == TOP and (each.kind == Kind.ALIAS or each.flags & EXPORTED) for each in declarations)
    sections = (
        orjson.dumps([facts.stars, facts.renames, facts.package, facts.manifest, imported, is_module, facts.callers]),
        *_listed(map(tuple, declarations)),
        *_listed(facts.expressions),
        _tabled(facts.uses),
        _tabled(named),
        _tabled(facts.members()),
        _tabled(parts),
        _spans(declarations),
    )
    data = zstandard.compress(b"".join([_SIZES.pack(*map(len, sections)), *sections]))
    return Packed(_ids(_declared_keys(facts, parts)), _ids(facts.uses), data)


def _declared_keys(facts: FileFacts, parts: Iterable[str]) -> Iterator[str]:
    packages = facts.package.split(".") if facts.package else []
    yield from (keys.package_key(".".join(packages[: end + 1])) for end in range(len(packages)))
    yield from (keys.alias_key(name) for _, name in facts.renames)
    yield from map(keys.part_key, parts)
    for each in facts.declarations:
        if each.kind == Kind.EXTENSION:
            yield keys.extension_key(each.name)
        elif each.kind <= Kind.VARIABLE:
            yield keys.top_key(each.name) if each.holder == TOP else each.name


def _ids(names: Iterable[str]) -> bytes:
    return np.array(sorted(set(map(name_id, names))), "<u4").tobytes()


def _listed(records: Iterable[object]) -> tuple[bytes, bytes]:
    written = [*map(orjson.dumps, records)]
    sizes = np.array([len(record) + 1 for record in written], "<i4")
    return b"[%s]" % b",".join(written), sizes.tobytes()


def _tabled(table: Mapping[Any, list[int]]) -> bytes:
    return b"".join(b"\n%s\t%s" % (orjson.dumps(key), orjson.dumps(value)) for key, value in table.items()) + b"\n"


def _spans(declarations: Sequence[Declaration]) -> bytes:
    """By first line, each symbol's lines, its declaration, the row of the one around it, and its own number."""
    rows: list[tuple[int, int, int, int, int]] = []
    ordered = sorted(
        (d.first_line, -d.end_line, number, d.symbol) for number, d in enumerate(declarations) if d.symbol >= 0
    )
    for first, negated_last, number, symbol in ordered:
        parent = len(rows) - 1
        while parent >= 0 and rows[parent][1] < first:
            parent = rows[parent][3]
        rows.append((first, -negated_last, number, parent, symbol))
    return np.array(rows, "<i4").T.tobytes()


class _Records(dict[int, T], Generic[T]):
    """Use only `[]` and `all`. It is a dictionary of what has been decoded, so that a second look costs no call."""

    def __init__(self, data: bytes, sizes: bytes, make: Callable[[Any], T]) -> None:
        self._data, self._make = data, make
        self._ends = np.frombuffer(sizes, "<i4").cumsum().data

    def __missing__(self, number: int) -> T:
        start = self._ends[number - 1] if number else 0
        record = self[number] = self._make(orjson.loads(self._data[start + 1 : self._ends[number]]))
        return record

    def all(self) -> list[T]:
        return [*map(self._make, orjson.loads(self._data))]


class _ListTable(dict[T, list[int]], Generic[T]):
    """Likewise. What it lacks is an empty list."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    def __missing__(self, key: T) -> list[int]:
        start = self._data.find(line := b"\n%s\t" % orjson.dumps(key))
        found = orjson.loads(self._data[start + len(line) : self._data.index(b"\n", start + 1)]) if start >= 0 else []
        return self.setdefault(key, found)

    def all_keys(self) -> list[T]:
        return [orjson.loads(line.partition(b"\t")[0]) for line in self._data.split(b"\n") if line]


class Facts:
    """`FileFacts`, as the resolver reads them."""

    def __init__(self, data: bytes) -> None:
        whole = zstandard.decompress(data)
        self.size = len(whole)
        edges = accumulate(_SIZES.unpack_from(whole), initial=_SIZES.size)
        head, *lists, uses, named, members, parts, self._span_bytes = (whole[a:b] for a, b in pairwise(edges))
        self.stars: list[int]
        self.renames: list[tuple[int, str]]
        self.package: str
        self.manifest: dict[str, Any]
        self.imported: list[str]
        self.is_module: bool
        """Whether it imports or exports anything."""
        *about, callers = orjson.loads(head)
        self.stars, self.renames, self.package, self.manifest, self.imported, self.is_module = about
        self._callers = {(line, expression): number for line, expression, number in callers}
        self.declarations = _Records(lists[0], lists[1], Declaration._make)
        self.expressions: _Records[Any] = _Records(lists[2], lists[3], tuple)
        self.uses: _ListTable[str] = _ListTable(uses)
        self.members: _ListTable[tuple[int, str]] = _ListTable(members)
        self.parts: _ListTable[str] = _ListTable(parts)
        self._named: _ListTable[str] = _ListTable(named)

    def uses_of(self, name: str) -> Iterator[Use]:
        flat = self.uses[name]
        return (Use(name, flat[at], flat[at + 1], flat[at + 2]) for at in range(0, len(flat), 3))

    def named(self, name: str) -> list[int]:
        """Whatever holds them."""
        return self._named[name]

    def path(self, number: int) -> str:
        return whole_name(self.package, self.declarations.__getitem__, number)

    @cached_property
    def _spans(self) -> list[list[int]]:
        columns: list[list[int]] = np.frombuffer(self._span_bytes, "<i4").reshape(_SPAN_COLUMNS, -1).tolist()
        return columns

    @cached_property
    def of_symbol(self) -> dict[int, int]:
        """The declaration of each stored symbol."""
        return dict(zip(self._spans[4], self._spans[2], strict=True))

    def around(self, line: int, expression: int | None = None) -> Iterator[int]:
        """The stored symbols that hold a line, or a use on it, innermost first."""
        firsts, lasts, numbers, parents, _ = self._spans
        row = bisect_right(firsts, line) - 1
        if (own := self._callers.get((line, expression))) is not None:
            # Lines can't tell its neighbours on that line from what holds it.
            label = self.label(own)
            yield own
            others = (number for number in self.around(line) if number != own)
            yield from (n for n in others if self.declarations[n].line != line or label.startswith(f"{self.label(n)}."))
            return
        while row >= 0:
            if line <= lasts[row]:
                yield numbers[row]
            row = parents[row]

    def label(self, number: int) -> str:
        declared = self.declarations[number]
        if declared.label or declared.holder < 0:
            return declared.label or declared.name
        holder = self.declarations[declared.holder]
        return ".".join(filter(None, (holder.label or holder.name, declared.name)))
