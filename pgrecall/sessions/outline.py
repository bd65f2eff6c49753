"""What ranking knows of every turn. It is packed in each session's row, so that a search loads all of it at once."""

from dataclasses import dataclass
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from pgrecall.db.database import Database
from pgrecall.search.scoring import Integers
from pgrecall.sessions.records import ROLES, SPOKEN

TURN = np.dtype(
    [
        *(("digest", "<u8"), ("id", "<u4"), ("at", "<u4"), ("length", "<u2")),
        *(("role", "u1"), ("asks", "?"), ("dropped", "?")),
    ]
)
"""`id` is what postings call the turn. `digest` is the same in a fork's copy. `role` is a position in ROLES.

A turn is `dropped` when its agent has rewritten the session without it."""

Turns = NDArray[np.void]

_latest: dict[tuple[str, str], "Outline"] = {}
"""One for each database and role. Every write gives a history a new random version, so none is ever used stale."""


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
    whose, version = (db.label, db.role), db.value("sessions.version")
    known = _latest.get(whose)
    if known is None or known.version != version:
        known = _latest[whose] = _load(db, version)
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
