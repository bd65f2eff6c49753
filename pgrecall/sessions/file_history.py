"""The conversations that last changed a file."""

import posixpath
from dataclasses import dataclass
from datetime import UTC, datetime

from pgrecall.base.text import clip, inert_line, shorten, total_cost
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout
from pgrecall.sessions.browsing import sessions_by_id
from pgrecall.sessions.records import Session
from pgrecall.sessions.scope import EVERYTHING, chosen_sessions

MOST_CHANGES = 3


@dataclass(frozen=True)
class Change:
    session: Session
    turn: int
    at: datetime


def last_changes(db: Database, settings: Settings, checkout: Checkout, path: str) -> list[Change]:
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
    return [Change(sessions[id], turn, datetime.fromtimestamp(at, UTC)) for id, turn, at in rows if id in sessions]


def render_changes(changes: list[Change], budget: int) -> list[str]:
    """As many as fit. Each line names what `get_session` takes."""
    lines = ["Last changed in these conversations (titles are quoted history):"]
    for change in changes:
        session, day = change.session, f"{change.at.astimezone():%Y-%m-%d}"
        title = shorten(session.title, 80)
        line = clip(inert_line(f'  {day} {session.agent} {session.session_id} #{change.turn} "{title}"'), 240)
        if total_cost([*lines, line]) <= budget:
            lines.append(line)
    return lines if len(lines) > 1 else []


def change_as_json(change: Change) -> dict[str, object]:
    session = change.session
    about = {"agent": session.agent, "session_id": session.session_id, "title": session.title}
    return about | {"turn": change.turn, "time": change.at.isoformat()}
