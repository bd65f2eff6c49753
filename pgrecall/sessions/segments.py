"""Writing, merging and purging the segments of the keyword index. Callers hold the history's lock."""

from collections import defaultdict
from collections.abc import Sequence
from io import BytesIO
from math import log

import numpy as np

from pgrecall.db.database import Database
from pgrecall.search.postings import Entries, TermArray, pack, unpack
from pgrecall.search.terms import TERMS_VERSION
from pgrecall.sessions.keywords import Vocabulary
from pgrecall.sessions.outline import TURN

SEGMENT_TEXT = 6 << 20
"""Characters that are indexed at a time. It bounds a sync's memory."""
LARGEST_MERGED = 100_000
"""Entries. A segment with more is left as it is."""
MERGE_WIDTH = 6
_SMALLEST_TIER = 10_000
_COLUMNS = {"segment_id": "int8", "term": "int8", "entries": "bytea"}


def write_segment(db: Database, terms: TermArray, entries: Entries) -> None:
    if len(entries):
        segment = db.value("session_sync.add_segment", entries=len(entries))
        db.copy("turn_postings", _COLUMNS, ((segment, term, packed) for term, packed in pack(terms, entries)))


def merge_small_segments(db: Database) -> None:
    """Segments of like size become one, so an entry is rewritten only a few times in its life."""
    tiers: dict[int, list[int]] = defaultdict(list)
    for segment, entries in db.rows("session_sync.segments"):
        if entries <= LARGEST_MERGED:
            tiers[int(log(max(entries / _SMALLEST_TIER, 1), MERGE_WIDTH))].append(segment)
    _rewrite(db, [tier[:MERGE_WIDTH] for tier in tiers.values() if len(tier) >= MERGE_WIDTH])


def purge(db: Database) -> None:
    """Take the terms of deleted turns out of the index now, rather than at some later merge."""
    _rewrite(db, [[segment] for segment, _ in db.rows("session_sync.segments")])


def _rewrite(db: Database, groups: Sequence[list[int]]) -> None:
    """Each group becomes one segment, without the entries of turns that are gone."""
    if not groups:
        return
    live = np.frombuffer(b"".join([packed for *_, packed in db.rows("sessions.outlines")]), TURN)["id"]
    is_live = np.zeros(int(live.max(initial=0)) + 2, bool)
    is_live[live] = True
    for group in groups:
        terms, entries = unpack(db.rows("session_sync.segment_postings", segments=group))
        kept = is_live.take(entries["document"], mode="clip")
        if len(group) > 1 or not kept.all():
            db.rows("session_sync.delete_segments", segments=group)
            write_segment(db, terms[kept], entries[kept])


def renew_segments(db: Database) -> None:
    """Rebuild an index that was made with earlier terms. It takes the history's lock itself."""

    def is_outdated() -> bool:
        return (db.value("sessions.terms_version") or TERMS_VERSION) < TERMS_VERSION

    if is_outdated() and db.writable:
        with db.transaction():
            db.rows("database.lift_statement_timeout")
            db.rows("session_sync.lock_history")
            if is_outdated():  # or else whoever held the lock has done it
                rebuild_segments(db)


def rebuild_segments(db: Database) -> None:
    """From the stored turns, so that it covers sessions whose source is gone."""
    db.rows("session_sync.delete_segments", segments=[segment for segment, _ in db.rows("session_sync.segments")])
    vocabulary, outlines = Vocabulary(), db.rows("sessions.outlines")
    while outlines:
        texts: list[str] = []
        packed, size = {}, 0
        while outlines and size < SEGMENT_TEXT:
            session, _, outline = outlines.pop()
            packed[session] = outline
            texts += (added := [text for (text,) in db.rows("session_sync.texts", session=session)])
            size += sum(map(len, added))
        found = vocabulary.count(texts)
        turns = np.frombuffer(b"".join(packed.values()), TURN).copy()
        found.entries["document"] = turns["id"][found.entries["document"]]
        write_segment(db, found.terms, found.entries)
        turns["length"] = found.lengths
        counted = BytesIO(turns.tobytes())
        for session, outline in packed.items():
            if (recounted := counted.read(len(outline))) != outline:
                db.rows("session_sync.set_outline", session=session, outline=recounted)
    db.rows("session_sync.record_terms_version", version=TERMS_VERSION)
