"""A checkout's file list as arrays. Postings cover every content of a project; this narrows them to one checkout."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any, TypeVar, cast

import numpy as np

from pgrecall.base.caching import Cache
from pgrecall.base.text import composed
from pgrecall.db.database import Database, Row
from pgrecall.projects.checkouts import Checkout
from pgrecall.search.postings import ENTRY, without_repeats
from pgrecall.search.scoring import Floats, Integers
from pgrecall.search.terms import term_id

CACHED_FILES = 200_000
CACHED_CHECKOUTS = 200
CACHED_POSTING_BYTES = 32 << 20
T = TypeVar("T")
_serials = count()


class Snapshot:
    """Files are numbered in path order. Files with the same content share a slot, which the other arrays go by."""

    def __init__(self, rows: Sequence[Row], project_id: int = 0, login: str = "") -> None:
        self.project_id = project_id
        self.origin = login, project_id
        """What is read of a content may be shared among the lists of one origin."""
        self.serial = next(_serials)
        columns = zip(*rows, strict=True) if rows else [()] * 8
        paths, stamps, hashes, content_ids, languages, lines, symbols, lengths = columns
        self.paths: Sequence[str] = paths
        self.stamps: Sequence[str] = stamps
        self.hashes: Sequence[bytes] = hashes
        self.languages: Sequence[str] = languages
        self.lines = np.array(lines, np.int64)
        self.content_ids, first_file, self.slot_of_file = np.unique(
            np.array(content_ids, np.int64), return_index=True, return_inverse=True
        )
        self.slots = len(self.content_ids)
        # One spare entry at the end, to which every later content id is clipped.
        self.slot_of_content = np.full(max(content_ids, default=0) + 2, -1, np.int32)
        self.slot_of_content[self.content_ids] = np.arange(self.slots)

        self.symbol_counts = np.array(symbols, np.int64)[first_file]
        self.symbol_sizes = _relative(self.symbol_counts + 1.0)
        packed = [lengths[file] for file in first_file.tolist()]
        self.window_counts = np.array([len(lengths) // 2 for lengths in packed], np.int64)
        self.first_window = np.cumsum(self.window_counts) - self.window_counts
        self.slot_of_window = np.repeat(np.arange(self.slots), self.window_counts)
        window_lengths = np.frombuffer(b"".join(packed), "<u2").astype(np.float64)
        self.windows = len(window_lengths)
        self.window_sizes = _relative(window_lengths)
        self.content_sizes = _relative(np.bincount(self.slot_of_window, window_lengths, self.slots))
        self.windows_of_file = self.window_counts[self.slot_of_file]
        self._derived: dict[object, Any] = {}

    def derived(self, key: object, compute: Callable[[], T]) -> T:
        """Something computed from this file list, kept for as long as the list is current."""
        if key not in self._derived:
            self._derived.setdefault(key, compute())  # two threads may both compute it, and then share the first
        return cast(T, self._derived[key])

    def file_at(self, path: str) -> int | None:
        position = bisect_left(self.paths, path)
        return position if position < len(self.paths) and self.paths[position] == path else None

    def as_stored(self, path: str) -> str:
        """A file's or a folder's path, with its accents composed or not as they are on disk."""
        if path.isascii() or self.file_at(path) is not None:
            return path
        wanted, depth = composed(path), path.count("/") + 1
        starts = ("/".join(known.split("/")[:depth]) for known in self.paths if not known.isascii())
        return next((start for start in starts if composed(start) == wanted), path)

    def content_of(self, file: int) -> int:
        return int(self.content_ids[self.slot_of_file[file]])


def _relative(lengths: Floats | Integers) -> Floats:
    return lengths / max(float(lengths.sum()) / max(len(lengths), 1), 1)


_snapshots: Cache[tuple[str, int], tuple[object, Snapshot]] = Cache(
    CACHED_FILES, lambda kept: max(len(kept[1].paths), CACHED_FILES // CACHED_CHECKOUTS)
)


def snapshot_of(db: Database, checkout: Checkout) -> Snapshot:
    key = db.login, checkout.id
    current = checkout.bound_at, checkout.version, checkout.indexed_at  # an id and a version repeat after a restore
    version, snapshot = _snapshots.get(key) or (None, None)
    if snapshot is None or version != current:
        snapshot = Snapshot(db.rows("search.snapshot", **checkout.keys), checkout.project_id, key[0])
        _snapshots[key] = current, snapshot
    return snapshot


@dataclass(frozen=True)
class TermEntries:
    """Parallel arrays, one element an entry. The entries of a term in one slot are adjacent."""

    term: Integers
    """A position in the list of terms that was asked for."""
    slot: Integers
    unit: Integers
    value: Integers

    def groups(self) -> Integers:
        """Where each run of one term in one slot starts."""
        if not len(self.term):
            return np.zeros(0, np.int64)
        changes = (self.slot[1:] != self.slot[:-1]) | (self.term[1:] != self.term[:-1])
        return np.flatnonzero(np.concatenate([[True], changes]))

    def where(self, chosen: "np.typing.NDArray[np.bool_]") -> "TermEntries":
        return TermEntries(self.term[chosen], self.slot[chosen], self.unit[chosen], self.value[chosen])


_postings: Cache[tuple[int, int], bytes] = Cache(CACHED_POSTING_BYTES, lambda entries: len(entries) + 300)
"""By file list and term: the entries of that list's contents, each with its slot in place of its content."""


class Postings:
    """Of some terms. Those that no search of this file list has needed yet are read in one round trip."""

    def __init__(self, db: Database, snapshot: Snapshot, terms: Iterable[int], keep: bool = True) -> None:
        known = {term: _postings.get((snapshot.serial, term)) for term in terms}
        self._entries = {term: entries for term, entries in known.items() if entries is not None}
        if lacking := sorted(known.keys() - self._entries.keys()):
            read = _live_entries(snapshot, db.rows("search.postings", project=snapshot.project_id, terms=lacking))
            self._entries |= read
            for term in lacking if keep else ():
                _postings[snapshot.serial, term] = read.get(term, b"")

    def has(self, field: str, term: str) -> bool:
        return bool(self._entries.get(term_id(field, term)))

    def matches(self, field: str, terms: Sequence[str]) -> TermEntries:
        lists = [self._entries.get(term_id(field, term), b"") for term in terms]
        entries = np.frombuffer(b"".join(lists), ENTRY)
        term = np.repeat(np.arange(len(lists)), [len(data) // ENTRY.itemsize for data in lists])
        return TermEntries(term, *(entries[part].astype(np.intp) for part in ("document", "unit", "value")))


def _live_entries(snapshot: Snapshot, rows: Sequence[Row]) -> dict[int, bytes]:
    parts: dict[int, list[bytes]] = defaultdict(list)
    for term, packed, _ in rows:
        parts[term].append(packed)
    lists = list(map(b"".join, parts.values()))
    if len({owner for *_, owner in rows}) > 1:  # two people may each have indexed the same content in private
        lists = list(map(without_repeats, lists))
    entries = np.frombuffer(bytearray().join(lists), ENTRY)
    slots = snapshot.slot_of_content.take(entries["document"], mode="clip")
    entries["document"], live = slots, np.flatnonzero(slots >= 0)
    ends = live.searchsorted(np.cumsum([0, *map(len, lists)]) // ENTRY.itemsize) * ENTRY.itemsize
    data = entries.view("<u8")[live].tobytes()
    return {term: data[start:end] for term, (start, end) in zip(parts, pairwise(ends.tolist()), strict=True)}
