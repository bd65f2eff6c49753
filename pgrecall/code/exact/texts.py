"""Indexed files' text, read from the database so that it needs no clone, and kept for the next search.

Text is kept by its hash, so it is never stale, an edit costs one file, and worktrees share it. For what is not kept,
Postgres sends only the files that could match.
"""

import threading
import time
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pgrecall.base.redaction import REDACTED
from pgrecall.base.text import shorten
from pgrecall.code.exact.patterns import FileText, Pattern
from pgrecall.code.fields import WINDOW_LINES, WINDOW_STRIDE
from pgrecall.code.snapshot import CACHED_CHECKOUTS, Snapshot
from pgrecall.code.symbols import shown_name
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.freshness import has_changed

KEPT_BYTES = 128 << 20
STOCKING_SECONDS = 0.5
"""What one search may spend on reading text for later ones. Over a slow link, that takes several searches."""
_STOCKED_LINES, _READ_LINES = 40_000, 1_000_000
"""For each request. They bound the wait and the memory."""
_OVERLAP = WINDOW_LINES - WINDOW_STRIDE
LONGEST_LINE = 200


class DefinitionLines(NamedTuple):
    """Where a definition lies."""

    name: str
    kind: str
    parent: str | None
    start_line: int
    end_line: int

    @property
    def shown_name(self) -> str:
        return shown_name(self.name, self.kind, self.parent)


class _Shelf(dict[bytes, FileText]):
    """What is kept of one project, for one role of one database."""

    size = 0
    was_scanned = False


_shelves: OrderedDict[tuple[str, int], _Shelf] = OrderedDict()
_lock = threading.Lock()


class Texts:
    """One checkout's, for one search. Files are numbered as in the snapshot."""

    def __init__(self, db: Database, checkout: Checkout, snapshot: Snapshot) -> None:
        self.db, self.checkout, self.snapshot = db, checkout, snapshot
        key = snapshot.origin
        with _lock:
            self._shelf = _shelves[key] = _shelves.pop(key, _Shelf())
            if len(_shelves) > CACHED_CHECKOUTS:
                _shelves.popitem(last=False)
        self._is_full = False

    def stock(self, files: Sequence[int]) -> None:
        """Read ahead, from the second time on: a process that is asked once may be about to end."""
        is_first, self._shelf.was_scanned = not self._shelf.was_scanned, True
        if is_first or self._shelf.size > 0.9 * KEPT_BYTES:
            return
        until, hashes = time.monotonic() + STOCKING_SECONDS, self.snapshot.hashes
        for batch in self._batches([file for file in files if hashes[file] not in self._shelf], _STOCKED_LINES):
            self._fetch(batch, None)
            if self._is_full or time.monotonic() > until:
                return

    def are_kept(self, files: Iterable[int]) -> bool:
        return all(self.snapshot.hashes[file] in self._shelf for file in files)

    def read(self, files: Sequence[int], pattern: Pattern | None) -> Iterator[tuple[int, FileText]]:
        """In the order given. A file may be left out if it has neither a redaction nor one of the pattern's needles."""
        hashes = self.snapshot.hashes
        for batch in self._batches(files, _READ_LINES):
            kept = [self._shelf.get(hashes[file]) for file in batch]
            fetched = self._fetch([file for file, text in zip(batch, kept, strict=True) if text is None], pattern)
            for file, text in zip(batch, kept, strict=True):
                if found := text or fetched.get(hashes[file]):
                    yield file, found

    def outlines(self, lines: Mapping[int, Sequence[int]]) -> dict[int, list[DefinitionLines]]:
        """For each file, at least the definitions around its given lines."""
        ranges: dict[int, list[int]] = defaultdict(list)
        for file, numbers in lines.items():
            ranges[self.snapshot.content_of(file)] += numbers
        bounds = {"firsts": [*map(min, ranges.values())], "lasts": [*map(max, ranges.values())]}
        spans = defaultdict(list)
        if ranges:
            project = self.checkout.project_id
            for content, *span in self.db.rows("exact.outlines", project=project, contents=[*ranges], **bounds):
                spans[content].append(DefinitionLines(*span))
        return {file: spans[self.snapshot.content_of(file)] for file in lines}

    def changed(self, files: Iterable[int]) -> list[str]:
        """The paths of those that are no longer on disk as the index has them."""
        folder, indexed_at = self.checkout.folder, self.checkout.indexed_at.timestamp()
        stamped = ((self.snapshot.paths[file], self.snapshot.stamps[file]) for file in files)
        return [path for path, stamp in stamped if folder and has_changed(f"{folder}/{path}", stamp, indexed_at)]

    def _batches(self, files: Sequence[int], lines: int) -> list[list[int]]:
        numbers = np.array(files, np.intp)
        numbers = numbers[self.snapshot.lines[numbers] > 0]
        ends = np.flatnonzero(np.diff(np.cumsum(self.snapshot.lines[numbers]) // lines)) + 1
        return [batch.tolist() for batch in np.split(numbers, ends)]

    def _fetch(self, files: Sequence[int], pattern: Pattern | None) -> dict[bytes, FileText]:
        if not files:
            return {}
        hashes = {self.snapshot.content_of(file): self.snapshot.hashes[file] for file in files}
        rows = self.db.rows(
            "exact.texts",
            project=self.checkout.project_id,
            contents=[*hashes],
            needles=[needle.decode() for needle in pattern.needles] if pattern else [],
            ignore_case=bool(pattern and pattern.ignores_case),
            marker=REDACTED,
        )
        texts = {hashes[content]: FileText(joined_windows(windows)) for content, windows in rows if windows}
        self._keep(texts)
        return texts

    def _keep(self, texts: Mapping[bytes, FileText]) -> None:
        """Other projects make room, then earlier versions. Current text never does, or each scan would read it all."""
        shelf, wanted = self._shelf, sum(text.size for text in texts.values())
        with _lock:
            for key in [key for key, other in _shelves.items() if other is not shelf]:
                if _kept_bytes() + wanted > KEPT_BYTES:
                    del _shelves[key]
            if _kept_bytes() + wanted > KEPT_BYTES:
                shelf.size -= sum(shelf.pop(old).size for old in shelf.keys() - set(self.snapshot.hashes))
            room = KEPT_BYTES - _kept_bytes()
            for digest, text in texts.items():
                if text.size > room:
                    self._is_full = True
                elif digest not in shelf:
                    shelf[digest], shelf.size, room = text, shelf.size + text.size, room - text.size


def _kept_bytes() -> int:
    return sum(shelf.size for shelf in _shelves.values())


def joined_windows(windows: Sequence[bytes]) -> bytes:
    return b"\n".join([*windows[:1], *(window.split(b"\n", _OVERLAP)[_OVERLAP] for window in windows[1:])])


def innermost(spans: Sequence[DefinitionLines], line: int) -> DefinitionLines | None:
    around = (span for span in spans if span.start_line <= line <= span.end_line)
    return min(around, key=lambda span: (-span.start_line, span.end_line), default=None)


def around_match(line: str, column: int, width: int = LONGEST_LINE) -> tuple[str, int]:
    """A long line, cut so that the match at that column shows; and the match's new column."""
    start = max(min(column - width // 4, len(line) - width + 1), 0) if len(line) > width else 0
    return shorten("…" * bool(start) + line[start:], width), column - start + bool(start)
