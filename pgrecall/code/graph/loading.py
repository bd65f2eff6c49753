"""A checkout's resolver, kept for as long as its file list is current. The next one takes over the facts in memory."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field

from pgrecall.code.graph.facts import FORMAT
from pgrecall.code.graph.files import Files, has_facts
from pgrecall.code.graph.packing import Packed
from pgrecall.code.graph.resolver import Resolver
from pgrecall.code.paths import paths_of
from pgrecall.code.snapshot import Snapshot, snapshot_of
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout

KEPT_CHECKOUTS, KEPT_FILES = 4, 6_000
"""Besides the latest, whatever its size."""


@dataclass(frozen=True)
class Graph:
    snapshot: Snapshot
    resolver: Resolver
    lacking: list[int]
    """The files whose facts have not been read yet."""
    lock: threading.RLock
    """Hold it to use the resolver, which remembers as it goes."""


@dataclass
class _Kept:
    packed: dict[bytes, Packed] = field(default_factory=dict)
    """By content hash."""
    graph: Graph | None = None
    lock: threading.RLock = field(default_factory=threading.RLock)


_kept: OrderedDict[tuple[str, int], _Kept] = OrderedDict()
_lock = threading.Lock()


def _kept_for(db: Database, checkout: Checkout) -> _Kept:
    key = db.login, checkout.id
    with _lock:
        kept = _kept[key] = _kept.pop(key, _Kept())
        while len(_kept) > KEPT_CHECKOUTS or sum(len(e.packed) for e in _kept.values() if e is not kept) > KEPT_FILES:
            _kept.popitem(last=False)
    return kept


def keep_unstored(db: Database, checkout: Checkout, packed: Mapping[bytes, Packed]) -> None:
    """Facts that a read-only role has had to read for itself."""
    kept = _kept_for(db, checkout)
    with kept.lock:
        kept.packed.update(packed)


def graph_of(db: Database, checkout: Checkout) -> Graph:
    snapshot, kept = snapshot_of(db, checkout), _kept_for(db, checkout)
    if (graph := kept.graph) and graph.snapshot is snapshot and not graph.lacking:
        return graph
    hashes = snapshot.hashes
    wanted = [file for file, path in enumerate(snapshot.paths) if has_facts(path, snapshot.languages[file])]
    with kept.lock:
        packed = {hashes[file]: kept.packed[hashes[file]] for file in wanted if hashes[file] in kept.packed}
    if absent := {snapshot.content_of(file): hashes[file] for file in wanted if hashes[file] not in packed}:
        rows = db.rows("facts.of_contents", project=checkout.project_id, contents=[*absent], format=FORMAT)
        packed.update((absent[content], Packed(*columns)) for content, *columns in rows)
    lacking = [file for file in wanted if hashes[file] not in packed]
    with kept.lock:
        files = Files(snapshot.paths, snapshot.languages, [packed.get(digest) for digest in hashes])
        resolver = Resolver(files, paths_of(snapshot).is_aside.tolist().__getitem__)
        kept.packed = kept.packed | packed if lacking and graph and graph.snapshot is snapshot else packed
        kept.graph = Graph(snapshot, resolver, lacking, kept.lock)
        return kept.graph
