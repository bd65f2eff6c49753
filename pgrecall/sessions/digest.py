"""Picking up a conversation: which was the last one here, what it was for, what it touched and where it stopped."""

from dataclasses import dataclass
from pathlib import Path

from pgrecall.base.text import clip, inert_line, plural, shorten
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.projects import git
from pgrecall.projects.checkouts import machine_id
from pgrecall.sessions.browsing import read_page, sessions_by_id
from pgrecall.sessions.records import SPOKEN, Session, Turn
from pgrecall.sessions.scope import SessionFilter, chosen_sessions

_LATER_REQUESTS = 4
_FEW_WORDS = 3


@dataclass(frozen=True)
class Digest:
    session: Session
    goal: Turn | None
    requests: list[Turn]
    """The last few that came after it."""
    changed: list[str]
    """Latest first, and from the repository's root if they are inside it."""
    read: list[str]
    ending: list[Turn]
    """The last that the person said, the last that the agent said since, and any tool traffic that it ends on."""


def last_conversation(db: Database, settings: Settings, cwd: Path, current: str) -> Session | None:
    if not (visible := chosen_sessions(db, settings, SessionFilter(subagents=False))):
        return None
    here = {"machine": machine_id(settings.data_dir), "folder": str(git.find_root(cwd) or cwd)}
    last = db.value("sessions.last_in_folder", **here, current=current, visible=visible)
    return sessions_by_id(db, settings, [last]).get(last) if last else None


def last_conversation_line(session: Session) -> str:
    about = f"{session.agent}, {session.updated_at.astimezone():%Y-%m-%d %H:%M}, {plural(session.turns, 'turn')}"
    way = f'get_session("{shorten(session.session_id, 80)}", digest=true) says where it stopped.'
    return inert_line(f'Last conversation here ({about}): "{shorten(session.title, 100)}". {way}')


def digest_of(db: Database, session: Session) -> Digest:
    spoken = read_page(db, session, roles=SPOKEN).turns
    typed = [turn for turn in spoken if turn.role == "user"]
    # A greeting, a `yes` or a bare slash command is no request.
    requests = [turn for turn in typed if len(turn.text.split()) >= _FEW_WORDS or not turn.text.isascii()]
    goal = next(iter(requests or typed or spoken), None)
    ending = typed[-1:] + [turn for turn in spoken[-1:] if turn.role != "user"]
    ending += read_page(db, session, max([session.turns - 2, *(t.number + 1 for t in ending)]), roles=("tool",)).turns
    files, root = next(iter(db.rows("sessions.files", session=session.id)), ({}, ""))
    places = {path: path.removeprefix(f"{root}/") if root else path for path in files}
    changed = sorted((path for path in files if files[path]), key=files.get, reverse=True)
    later = [turn for turn in requests[1:] if turn not in ending][-_LATER_REQUESTS:]
    read = sorted(places[path] for path in files if not files[path])
    return Digest(session, goal, later, [places[path] for path in changed], read, ending)


def digest_lines(digest: Digest, budget: int) -> list[str]:
    share = min(budget, 4_000) // 20

    def said(turn: Turn, shares: int, keeps_end: bool = False) -> str:
        text, room = " ".join(turn.text.split()), shares * share
        # What is left to do comes last in a long report.
        text = f"{text[: room // 3]} … {text[-room // 2 :]}" if keeps_end and len(text) > room else text
        return clip(inert_line(f"  #{turn.number} {turn.role}: {text}"), room)

    def listed(label: str, paths: list[str], shares: int) -> list[str]:
        return [clip(inert_line(f"{label} {plural(len(paths), 'file')}: {', '.join(paths)}"), shares * share)] * bool(
            paths
        )

    lines = ["Goal:", said(digest.goal, 3)] if digest.goal else []
    lines += ["Later requests:"] * bool(digest.requests) + [said(turn, 1) for turn in digest.requests]
    lines += listed("Changed", digest.changed, 3) + listed("Only read", digest.read, 1)
    sizes = {"user": 2, "agent": 4, "tool": 1}
    return lines + ["Stopped at:"] * bool(digest.ending) + [said(t, sizes[t.role], True) for t in digest.ending]
