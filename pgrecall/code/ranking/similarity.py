"""How near in meaning a checkout's windows are to a query: from vectors held in memory, or else from Postgres.

Vectors are held only from the embedded server, since reading them from another may take long and be charged for.
Both ways give the same answer, since Postgres searches exactly wherever the vectors would fit in memory.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap

import numpy as np
from numpy.typing import NDArray
from pgvector import HalfVector

from pgrecall.base.caching import Cache
from pgrecall.code.snapshot import Snapshot
from pgrecall.db.database import Database
from pgrecall.db.space import ALWAYS_EXACT
from pgrecall.projects.checkouts import Checkout
from pgrecall.providers.embedder import Vectors
from pgrecall.search.scoring import Floats, best_first

HELD_NUMBERS = 8_000_000
"""Of one checkout: 32 MB, which a scan reads in about the time that an HNSW search takes."""
_FILES_A_REQUEST = 500
_HEADER = 2
"""The halves that come before a vector's own in its binary form."""


@dataclass(frozen=True)
class HeldVectors:
    """One for each window of each file, in the files' order, of unit length."""

    serial: int
    """Of the file list."""
    rows: NDArray[np.float32]
    places: dict[tuple[str, bytes], slice]
    """By a file's path and hash."""


_ASKED_ONCE = HeldVectors(-1, np.zeros((0, 0), np.float32), {})
_held: Cache[Hashable, HeldVectors] = Cache(2 * HELD_NUMBERS, lambda held: held.rows.size + 10_000)


def held_vectors(db: Database, checkout: Checkout, snapshot: Snapshot) -> HeldVectors | None:
    """From a checkout's second search on: a process that is asked once may be about to end."""
    width = checkout.model.dimensions if checkout.model else None
    if not width or checkout.pending or checkout.windows * width > HELD_NUMBERS or checkout.windows > ALWAYS_EXACT:
        return None
    key = snapshot.origin, checkout.id, checkout.bound_at, checkout.model_id
    if (held := _held.get(key)) is None:
        _held[key] = _ASKED_ONCE
        return None
    if held.serial != snapshot.serial and (held := _read_vectors(db, checkout, snapshot, width, held)):
        _held[key] = held
    return held


def _read_vectors(
    db: Database, checkout: Checkout, snapshot: Snapshot, width: int, earlier: HeldVectors
) -> HeldVectors | None:
    """Only those of the files that the earlier version lacks. None unless every window has one."""
    ends = [0, *np.cumsum(snapshot.windows_of_file).tolist()]
    places = dict(zip(zip(snapshot.paths, snapshot.hashes, strict=True), starmap(slice, pairwise(ends)), strict=True))
    rows, lacking = np.empty((ends[-1], width), np.float32), []
    for file, place in places.items():
        if file in earlier.places:
            rows[place] = earlier.rows[earlier.places[file]]
        else:
            lacking.append(file)
    for start in range(0, len(lacking), _FILES_A_REQUEST):
        paths, hashes = map(list, zip(*(files := lacking[start : start + _FILES_A_REQUEST]), strict=True))
        keys = {"project": checkout.project_id, "model": checkout.model_id}
        for file, (packed,) in zip(files, db.rows("search.vectors", **keys, paths=paths, hashes=hashes), strict=True):
            vectors = np.frombuffer(packed or b"", ">f2").reshape(-1, _HEADER + width)[:, _HEADER:].astype(np.float32)
            if len(vectors) != len(rows[places[file]]):
                return None
            rows[places[file]] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return HeldVectors(snapshot.serial, rows, places)


class Nearness:
    """Of one query to one checkout. Make it on the thread that embeds the query: a scan needs no interpreter lock."""

    def __init__(self, checkout: Checkout, snapshot: Snapshot, vector: Vectors, held: HeldVectors | None) -> None:
        self._checkout, self._snapshot, self._vector = checkout, snapshot, vector.astype(np.float16)
        self._all: Floats | None = None
        if held:
            query = self._vector.astype(np.float32)
            self._all = held.rows @ (query / np.linalg.norm(query))

    def of_files(self, db: Database, files: Sequence[int], nearest: int) -> dict[int, Floats]:
        """By window, or NaN where a vector is pending: of `files`, and then of those of the nearest windows."""
        checkout, snapshot = self._checkout, self._snapshot
        counts = snapshot.windows_of_file
        if self._all is not None:
            ends = snapshot.derived("window ends", lambda: np.cumsum(counts))
            near = ends.searchsorted(best_first(self._all, nearest), "right").tolist() if nearest else []
            return {f: self._all[ends[f] - counts[f] : ends[f]].astype(float) for f in (*files, *sorted(near))}
        rows = db.rows(
            "search.similarities",
            **checkout.keys,
            model=checkout.model_id,
            vector=HalfVector(self._vector).to_text(),
            paths=[snapshot.paths[file] for file in files],
            wanted=nearest,
            method="auto" if checkout.windows > ALWAYS_EXACT else "exact",
        )
        found = {file: np.full(counts[file], np.nan) for file in files}
        for path, content_hash, numbers, similarities in rows:
            if (file := snapshot.file_at(path)) is not None and snapshot.hashes[file] == content_hash and numbers:
                found.setdefault(file, np.full(counts[file], np.nan))[numbers] = similarities
        return found
