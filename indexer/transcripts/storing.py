"""Writing a group of sessions, with their postings. The caller holds a transaction, so a kill leaves all or none."""

import json
import os
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from pgrecall.base.environment import expand_home
from pgrecall.db.database import Database, Row
from pgrecall.sessions.index import merge_small_segments, write_segment
from pgrecall.sessions.keywords import Keywords

from .agents import resume_command
from .preparing import Prepared
from .records import UNRANKED, is_stub
from .revising import Revision, Stored, revise

_TURN_COLUMNS = {"session": "int4", "number": "int4", "role": "text", "at": "timestamptz", "text": "text"}

Key = tuple[str, str]


@dataclass(frozen=True)
class StoreOutcome:
    changed: set[Key]
    turns: int
    out_of_step: set[bytes]
    """The sources whose new turns don't follow on from what is stored, and which must be read from the start."""


def key_of(prepared: Prepared) -> Key:
    return prepared.session.agent, prepared.session.id


def store(db: Database, machine: str, group: Sequence[Prepared], keywords: Keywords, now: datetime) -> StoreOutcome:
    """No two of `group` are one session. `keywords` are of all their texts, in order."""
    last_id = db.value("session_sync.lock_history")
    agents, session_ids = [new.session.agent for new in group], [new.session.id for new in group]
    rows = db.rows("session_sync.stored_sessions", agents=agents, ids=session_ids)
    stored, tombstones = {row[:2]: Stored(*row[2:]) for row in rows}, set(db.rows("session_sync.forgotten"))
    changes, out_of_step = [], set()
    turn_ids, end = np.zeros(len(keywords.lengths), np.uint32), 0
    for new in group:
        old, texts = stored.get(key_of(new)), slice(end, end := end + len(new.texts))
        is_forgotten = not tombstones.isdisjoint([key_of(new), (new.session.agent, new.session.parent_id)])
        if is_forgotten or (old and UNRANKED < new.rank < old.rank):
            continue
        if new.start and not (old and old.leads_to(new)):
            out_of_step.add(new.source)
            continue
        changes.append(change := revise(db, new, old, keywords.lengths[texts], last_id, now))
        turn_ids[texts][change.same :] = change.outline["id"][change.numbers[change.same :]]
        last_id += len(new.texts) - change.same

    _write_sessions(db, machine, changes, now)
    entries = keywords.entries
    entries["document"] = turn_ids[entries["document"]]
    is_new = slice(None) if turn_ids.all() else entries["document"] > 0
    write_segment(db, keywords.terms[is_new], entries[is_new])
    db.rows("session_sync.record_last_id", id=last_id)
    merge_small_segments(db)
    changed = {key_of(c.new) for c in changes if not c.old or c.old.outline != c.outline.tobytes()}
    return StoreOutcome(changed, int(np.count_nonzero(turn_ids)), out_of_step)


def _write_sessions(db: Database, machine: str, changes: Sequence[Revision], now: datetime) -> None:
    folders = sorted({change.new.session.folder or "" for change in changes})
    roots = list(map(root_of, folders))
    db.rows("session_sync.save_folders", machine=machine, folders=folders, roots=roots, names=list(map(name_of, roots)))
    rows = json.dumps([_session_row(change, now) for change in changes], ensure_ascii=False)
    ids = {row[:2]: row[2] for row in db.rows("session_sync.save_sessions", machine=machine, rows=rows)}
    for change in changes:
        if change.old and change.first < len(change.old.turns):
            db.rows("session_sync.delete_turns", session=change.old.id, first=change.first)
    db.copy("turns", _TURN_COLUMNS, (row for change in changes for row in _turn_rows(change, ids[key_of(change.new)])))


def _turn_rows(change: Revision, session: int) -> Iterator[Row]:
    for number, kept in change.moved.items():
        yield session, number, kept.role, kept.at, kept.text
    new, same = change.new, change.same
    for number, turn, text in zip(change.numbers[same:], new.turns[same:], new.texts[same:], strict=True):
        yield session, number, turn.role, turn.time, text


def _session_row(change: Revision, now: datetime) -> dict[str, object]:
    session, is_same = change.new.session, change.same == len(change.new.turns)
    ended = session.ended or (change.old.updated_at if change.old and is_same else now)
    # A reading that goes on from a bookmark has not seen the prompt that the stored title is.
    old = change.old
    adds_nothing = old and change.new.start and is_stub(session.title or "", old.title, is_first_line=True)
    return {
        "agent": session.agent,
        "session_id": session.id,
        "parent_id": session.parent_id,
        "is_subagent": session.is_subagent,
        "title": "" if adds_nothing else session.title,
        "folder": session.folder or "",
        "branch": session.branch,
        "model": session.model,
        "started_at": (session.started or ended).astimezone(UTC).isoformat(),
        "updated_at": ended.astimezone(UTC).isoformat(),
        "resume": resume_command(session),
        "source": as_bytea(change.new.source),
        "rank": change.new.rank,
        "turns": len(change.outline),
        "files": _files(change),
        "outline": as_bytea(change.outline.tobytes()),
    }


def as_bytea(data: bytes) -> str:
    return f"\\x{data.hex()}"


def _files(change: Revision) -> dict[str, list[int] | None]:
    """Each path, with the number and the time of the turn that last changed it."""
    files = _earlier_files(change)
    for number, turn in zip(change.numbers, change.new.turns, strict=True):
        for touch in turn.files:
            last = files.setdefault(path := touch.path.replace("\\", "/"), None)
            if touch.changed and not (last and last[0] > number):
                files[path] = [number, int(change.outline["at"][number])]
    return files


def _earlier_files(change: Revision) -> dict[str, list[int] | None]:
    """Without the changes of turns that were read again, since an edit may have failed meanwhile."""
    if not change.old:
        return {}
    numbers = {number: number for number in set(range(change.first)).difference(change.numbers)}
    numbers |= {turn.number: number for number, turn in change.moved.items()}
    return {
        path: [numbers[last[0]], last[1]] if last and last[0] in numbers else None
        for path, last in change.old.files.items()
    }


def root_of(folder: str) -> str:
    """Links are not resolved, since the paths of the session's files aren't either."""
    above = (Path(folder), *Path(folder).parents) if os.path.isabs(folder) else ()
    # Dotfiles kept in git must not make the home folder every session's repository.
    roots = (path for path in above if path != Path(expand_home("~")) and os.path.exists(path / ".git"))
    return str(next(roots, folder)).replace("\\", "/").rstrip("/")


def name_of(root: str) -> str:
    return posixpath.basename(root)
