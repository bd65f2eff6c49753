"""Listing sessions, finding one by its id or by a file that it changed, and reading its turns."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from pgrecall.base.text import clip, inert_line, shorten, storable, total_cost
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import InputError, NotFound
from pgrecall.projects.checkouts import Checkout, machine_id
from pgrecall.sessions.records import Session, Turn
from pgrecall.sessions.scope import EVERYTHING, SessionFilter, chosen_sessions

_SHORTEST_PREFIX = 4
_LARGEST_NUMBER = 2**31 - 1
MOST_CHANGES = 3


@dataclass(frozen=True)
class SessionList:
    sessions: list[Session]
    offset: int
    total: int


@dataclass(frozen=True)
class TurnPage:
    session: Session
    turns: list[Turn]
    total: int
    """Of the turns that have the wanted roles."""
    remaining: int
    """Of those, how many come after this page."""
    subagents: list[str]


def sessions_by_id(db: Database, settings: Settings, ids: Sequence[int]) -> dict[int, Session]:
    rows = db.rows("sessions.by_id", ids=list(ids), machine=machine_id(settings.data_dir))
    return {row[0]: Session(*row) for row in rows}


def list_sessions(db: Database, settings: Settings, scope: SessionFilter, offset: int, limit: int) -> SessionList:
    chosen = chosen_sessions(db, settings, scope)
    found = sessions_by_id(db, settings, shown := chosen[offset : offset + limit])
    return SessionList([found[session] for session in shown if session in found], offset, len(chosen))


def find_session(db: Database, settings: Settings, given: str, agent: str | None, hidden_too: bool = False) -> Session:
    """By the agent's own id, or by a start of it that fits one session only."""
    wanted = storable(given).strip()
    rows = db.rows("sessions.with_prefix", prefix=wanted, exact=len(wanted) < _SHORTEST_PREFIX)
    visible = set(chosen_sessions(db, settings, SessionFilter(agents=(agent,) if agent else ()), hidden_too))
    rows = [row for row in rows if row[0] in visible]
    # A subagent's id may begin with its parent's.
    ids = [id for id, is_exact, _ in rows if is_exact] or [id for id, _, is_root in rows if is_root]
    found = list(sessions_by_id(db, settings, (ids or [row[0] for row in rows])[:5]).values())
    if not found:
        raise NotFound(f"No session has the id {wanted[:80]!r}. Take one from a search or from the list of sessions.")
    if len(found) > 1:
        choices = ", ".join(f"{session.session_id} ({session.agent})" for session in found)
        raise InputError(f"{wanted[:80]!r} fits several sessions: {choices}. Give more of the id, or the agent.")
    return found[0]


def read_page(
    db: Database, session: Session, offset: int = 0, limit: int | None = None, roles: Sequence[str] = ()
) -> TurnPage:
    """`offset` is a turn's number, whichever roles are wanted, so that a hit's place can be passed as it is."""
    keys = {"session": session.id, "roles": list(roles) or None, "offset": min(offset, _LARGEST_NUMBER)}
    rows, ((total, from_offset),), children = db.batch(
        [
            ("sessions.turns", keys | {"limit": limit and min(limit, _LARGEST_NUMBER)}),
            ("sessions.count_turns", keys),
            ("sessions.children", {"agent": session.agent, "parent": session.session_id}),
        ]
    )
    return TurnPage(session, [Turn(*row) for row in rows], total, from_offset - len(rows), [id for (id,) in children])


def start_of_tail(db: Database, session: Session, count: int, roles: Sequence[str] = ()) -> int:
    """The offset from which there are that many turns left."""
    limit = min(count, _LARGEST_NUMBER)
    return int(db.value("sessions.start_of_tail", session=session.id, roles=list(roles) or None, limit=limit))


@dataclass(frozen=True)
class SessionEdit:
    session: Session
    turn: int
    at: datetime


def last_changes(db: Database, settings: Settings, checkout: Checkout, path: str) -> list[SessionEdit]:
    """In this checkout, or in any other worktree or clone of its project. Latest first."""
    rows = db.rows(
        "sessions.changes",
        visible=chosen_sessions(db, settings, EVERYTHING),
        project=checkout.project_id,
        here=checkout.folder and (checkout.folder / path).as_posix(),
        in_repository=posixpath.join(checkout.options.subfolder, path),
        limit=MOST_CHANGES,
    )
    sessions = sessions_by_id(db, settings, [row[0] for row in rows]) if rows else {}
    return [SessionEdit(sessions[id], turn, datetime.fromtimestamp(at, UTC)) for id, turn, at in rows if id in sessions]


def render_changes(changes: list[SessionEdit], budget: int) -> list[str]:
    """As many as fit. Each line names what `get_session` takes."""
    lines = ["Last changed in these conversations (titles are quoted history):"]
    for change in changes:
        session, day = change.session, f"{change.at.astimezone():%Y-%m-%d}"
        title = shorten(session.title, 80)
        line = clip(inert_line(f'  {day} {session.agent} {session.session_id} #{change.turn} "{title}"'), 240)
        if total_cost([*lines, line]) <= budget:
            lines.append(line)
    return lines if len(lines) > 1 else []


def change_as_json(change: SessionEdit) -> dict[str, object]:
    session = change.session
    about = {"agent": session.agent, "session_id": session.session_id, "title": session.title}
    return about | {"turn": change.turn, "time": change.at.isoformat()}
