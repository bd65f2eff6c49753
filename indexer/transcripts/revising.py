"""Fitting a session as its agent now has it to the stored one, which never loses what was said.

Agents compact, rewind and truncate their logs. A turn that the log no longer has stays, marked `dropped` in the
outline. Readers count only the others.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from pgrecall.base.redaction import REDACTED, redact_each
from pgrecall.db.database import Database
from pgrecall.search.scoring import Integers
from pgrecall.sessions.index import TURN, Turns
from pgrecall.sessions.records import ROLES, SPOKEN, Turn

from .preparing import Prepared
from .records import UNRANKED

_ROLE_NUMBERS = {role: number for number, role in enumerate(ROLES)}
_QUESTION_MARKS = ("?", "？")


@dataclass(frozen=True)
class Stored:
    id: int
    source: bytes
    rank: int
    files: dict[str, list[int] | None]
    outline: bytes
    updated_at: datetime
    title: str

    @property
    def turns(self) -> Turns:
        return np.frombuffer(self.outline, TURN)

    def leads_to(self, new: Prepared) -> bool:
        return self.source == new.source and new.start <= int(np.count_nonzero(~self.turns["dropped"]))


@dataclass(frozen=True)
class Revision:
    new: Prepared
    old: Stored | None
    outline: Turns
    numbers: list[int]
    """Where each of the new turns is."""
    same: int
    """How many of them, from the first on, keep their rows and postings."""
    first: int
    """The rows from this number on are written anew."""
    moved: dict[int, Turn]
    """The dropped turns among those rows, by their new numbers."""


def revise(db: Database, new: Prepared, old: Stored | None, lengths: Integers, last_id: int, now: datetime) -> Revision:
    before = old.turns.copy() if old else np.zeros(0, TURN)
    agreed, first = _agreeing(before, new)
    before["dropped"][agreed], before["dropped"][first:] = False, True
    added = _outline_of(new, len(agreed), lengths, last_id, now)
    if not len(added):
        first = len(before)
    kept = _dropped(db, new, old, first, len(agreed)) if old and first < len(before) else []
    parts, kept_at, added_at = [before[[turn.number for turn in kept]], added], first, first + len(kept)
    if new.has_more:  # the rest of the reading may bring them yet, and looks for them at the end
        parts, kept_at, added_at = parts[::-1], first + len(added), first
    numbers = [*agreed, *range(added_at, added_at + len(added))]
    outline = np.concatenate([before[:first], *parts]) if old else added
    return Revision(new, old, outline, numbers, len(agreed), first, dict(enumerate(kept, kept_at)))


def _agreeing(before: Turns, new: Prepared) -> tuple[list[int], int]:
    """The numbers of the stored turns that the new ones start with, and the number after them."""
    digests, dropped = before["digest"].tolist(), before["dropped"].tolist()
    first = int(np.flatnonzero(~before["dropped"])[new.start - 1]) + 1 if new.start else 0
    agreed: list[int] = []
    wanted = np.frombuffer(b"".join(new.digests), "<u8")
    for number in range(first, len(before)):
        if len(agreed) < len(wanted) and digests[number] == wanted[len(agreed)]:
            agreed.append(number)
        elif not dropped[number]:
            break
    return agreed, agreed[-1] + 1 if agreed else first


def _outline_of(new: Prepared, same: int, lengths: Integers, last_id: int, now: datetime) -> Turns:
    turns, undated = new.turns[same:], new.session.ended or now
    added = np.zeros(len(turns), TURN)
    added["digest"], added["length"] = np.frombuffer(b"".join(new.digests[same:]), "<u8"), lengths[same:]
    added["id"] = np.arange(last_id + 1, last_id + 1 + len(turns))
    added["at"] = np.minimum([(turn.time or undated).timestamp() for turn in turns], 2**32 - 1)
    added["role"] = [_ROLE_NUMBERS[turn.role] for turn in turns]
    added["asks"] = [text.endswith(_QUESTION_MARKS) for text in new.texts[same:]]
    return added


def _dropped(db: Database, new: Prepared, old: Stored, first: int, same: int) -> list[Turn]:
    rows = db.rows("sessions.turns", session=old.id, offset=first, roles=None, limit=None)
    stored, was_dropped = [Turn(*row) for row in rows], old.turns["dropped"]
    if new.rank > old.rank:  # a better store has the same tool traffic in other words
        stored = [turn for turn in stored if turn.role in SPOKEN or was_dropped[turn.number]]
    missing = _missing_from(new.texts[same:], stored)
    return _not_reread(new, missing) if missing else []


def _not_reread(new: Prepared, missing: Sequence[Turn]) -> list[Turn]:
    """Without what an earlier reader made of a message that is still there, and is now parted or labelled otherwise."""
    lines: dict[tuple[str, datetime | None], set[str]] = defaultdict(set)
    calls = set()
    for turn, text in zip(new.turns, new.texts, strict=True):
        if turn.role in ("user", "context"):
            lines[turn.role, turn.time] |= _lines_of(text)
        elif turn.role == "tool" and new.rank == UNRANKED:
            calls.add(text.partition(": ")[2])

    def is_reread(turn: Turn) -> bool:
        if turn.role not in ("user", "context"):
            return turn.role == "tool" and (turn.text.partition(": ")[2] or None) in calls
        own, context = _lines_of(turn.text), lines["context", turn.at]
        return not own.isdisjoint(context) and own - context <= lines["user", turn.at]

    return [turn for turn in missing if not is_reread(turn)]


def _lines_of(text: str) -> set[str]:
    return set(map(str.strip, text.split("\n"))) - {""}


def _missing_from(texts: Sequence[str], stored: Sequence[Turn]) -> list[Turn]:
    """By text, since a rewrite may change ids and places. An answer that was still being written has only grown."""
    unpaired, in_order, missing = Counter(texts), sorted(texts), []
    # Redacted again, or a secret that only a later version knows would stay in a turn's earlier copy.
    for turn, text in reversed(list(zip(stored, redact_each([turn.text for turn in stored]), strict=True))):
        if text not in unpaired and REDACTED in text:  # an earlier version may have redacted more
            text = next((new for new in unpaired if unpaired[new] and _fills_in(new, text)), text)
        nearest = text if text in unpaired else in_order[min(bisect_left(in_order, text), len(texts) - 1)]
        if unpaired[nearest] and (nearest == text or (turn.role != "user" and nearest.startswith(text))):
            unpaired[nearest] -= 1
        else:
            missing.append(turn)
    return missing[::-1]


def _fills_in(text: str, redacted: str) -> bool:
    first, *middle, last = redacted.split(REDACTED)
    if not (text.startswith(first) and text.endswith(last)) or text.count("\n") != redacted.count("\n"):
        return False
    position = len(first)
    for piece in middle:
        if (position := text.find(piece, position)) < 0:
            return False
        position += len(piece)
    return position < len(text) - len(last)
