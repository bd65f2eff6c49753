"""The index of a history: an outline of every turn, and segments of postings. Writers hold the history's lock.

The outline is what ranking knows of a turn. It is packed in each session's row, so a search loads all of it at once.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from math import log
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from pgrecall.db.database import Database
from pgrecall.search.postings import Entries, TermArray, pack, unpack
from pgrecall.search.scoring import Integers
from pgrecall.search.terms import TERMS_VERSION
from pgrecall.sessions.keywords import Vocabulary
from pgrecall.sessions.records import ROLES, SPOKEN, Session

TURN = np.dtype(
    [
        *(("digest", "<u8"), ("id", "<u4"), ("at", "<u4"), ("length", "<u2")),
        *(("role", "u1"), ("asks", "?"), ("dropped", "?")),
    ]
)
"""`id` is what postings call the turn. `digest` is the same in a fork's copy. `role` is a position in ROLES.

A turn is `dropped` when its agent has rewritten the session without it."""
Turns = NDArray[np.void]
_MOST_OUTLINES = 8
_latest: dict[tuple[str, str], "Outline"] = {}
"""One for each database and role. Every write gives a history a new random version, so none is ever used stale."""
SEGMENT_TEXT = 6 << 20
"""Characters that are indexed at a time. It bounds a sync's memory."""
LARGEST_MERGED = 100_000
"""Entries. A segment with more is left as it is."""
MERGE_WIDTH = 6
_SMALLEST_TIER = 10_000
_COLUMNS = {"segment_id": "int8", "term": "int8", "entries": "bytea"}


@dataclass(frozen=True)
class Outline:
    """Turns are known by their position here, and sessions by their slot. Older sessions come first."""

    version: UUID | None
    session_ids: Integers
    is_subagent: NDArray[np.bool_]
    first_turn: Integers
    session_lengths: Integers
    turns: Turns
    slot_of_turn: Integers
    position_of_id: Integers
    spoken: Integers
    """The positions of what people and agents said."""
    mean_length: float

    def positions(self, ids: Integers) -> Integers:
        """-1 for a turn that has been replaced, or was stored after this outline was read."""
        return self.position_of_id.take(ids, mode="clip")

    def places(self, positions: Integers) -> dict[str, list[int]]:
        """The two parameters by which queries name turns."""
        slots = self.slot_of_turn[positions]
        return {"sessions": self.session_ids[slots].tolist(), "numbers": (positions - self.first_turn[slots]).tolist()}

    def neighbours(self, positions: Integers, step: int) -> Integers:
        """The spoken turn `step` places on in the same session, past any tool traffic; -1 where there is none."""
        if not len(self.spoken):
            return np.full(len(positions), -1)
        edge = np.searchsorted(self.spoken, positions, "right" if step > 0 else "left")
        wanted = edge + step - (step > 0)
        found = self.spoken.take(wanted, mode="clip")
        exists = (wanted >= 0) & (wanted < len(self.spoken))
        return np.where(exists & (self.slot_of_turn[found] == self.slot_of_turn[positions]), found, -1)


def current_outline(db: Database) -> Outline:
    whose, version = (db.label, db.role), db.steady_value("sessions.version")
    known = _latest.get(whose)
    if known is None or known.version != version:
        known = _latest[whose] = _load(db, version)
        for earlier in [*_latest][:-_MOST_OUTLINES]:
            _latest.pop(earlier, None)
    return known


def _load(db: Database, version: UUID | None) -> Outline:
    rows = db.rows("sessions.outlines")
    sizes = np.array([len(packed) // TURN.itemsize for *_, packed in rows], np.int64)
    turns = np.frombuffer(b"".join([packed for *_, packed in rows]), TURN)
    slot_of_turn = np.repeat(np.arange(len(rows), dtype=np.int32), sizes)
    position_of_id = np.full(int(turns["id"].max(initial=0)) + 2, -1, np.int32)
    position_of_id[turns["id"]] = np.arange(len(turns))
    return Outline(
        version,
        session_ids=np.array([row[0] for row in rows], np.int64),
        is_subagent=np.array([row[1] for row in rows], bool),
        first_turn=np.cumsum(sizes) - sizes,
        session_lengths=np.bincount(slot_of_turn, turns["length"], len(rows)).astype(np.int64),
        turns=turns,
        slot_of_turn=slot_of_turn,
        position_of_id=position_of_id,
        spoken=np.flatnonzero(np.array([role in SPOKEN for role in ROLES])[turns["role"]]),
        mean_length=max(float(turns["length"].sum()) / max(len(turns), 1), 1),
    )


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
        return (db.steady_value("sessions.terms_version") or TERMS_VERSION) < TERMS_VERSION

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


def forget_session(db: Database, session: Session) -> int:
    """With its subagents; the number of both. Only their ids remain, which keep a sync from reading them again."""
    with db.transaction():
        db.rows("database.lift_statement_timeout")
        db.rows("session_sync.lock_history")
        count = int(db.value("session_sync.forget", agent=session.agent, session_id=session.session_id))
        purge(db)
    return count
