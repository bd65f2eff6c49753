"""A session as a Markdown document."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from pgrecall.base.text import one_line, printable
from pgrecall.sessions.records import Session, Turn

_FENCE = re.compile(r"^ {0,3}(`{3,}|~{3,})(.*)$", re.M)


def as_markdown(session: Session, turns: Iterable[Turn]) -> str:
    return "\n\n".join([*_front(session), *_sections(turns)]) + "\n"


def _front(session: Session) -> Iterator[str]:
    yield f"# {one_line(session.title or session.session_id)}"
    facts = {
        "Agent": session.agent,
        "Session": session.session_id,
        "Subagent of": session.parent_id,
        "Folder": session.folder,
        "Branch": session.branch,
        "Started": f"{session.started_at.astimezone():%Y-%m-%d %H:%M %Z}",
        "Turns": session.turns,
    }
    yield "\n".join(f"- {name}: {one_line(str(value))}" for name, value in facts.items() if value)


def _sections(turns: Iterable[Turn]) -> Iterator[str]:
    """What an agent does between two prompts is one section."""
    for is_person, group in groupby(turns, lambda turn: turn.role == "user"):
        run = list(group)
        time = f", {run[0].at.astimezone():%Y-%m-%d %H:%M}" if run[0].at else ""
        yield f"## {'User' if is_person else 'Agent'}{time}"
        yield from map(_body, run)


def _body(turn: Turn) -> str:
    text = printable(turn.text.replace("\r\n", "\n"))
    if turn.role in ("user", "agent"):
        return _with_fences_closed(text)
    if turn.role == "tool":
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return f"{fence}\n{text}\n{fence}"
    return "\n".join(f"> {line}".rstrip() for line in f"*{turn.role.capitalize()}*\n\n{text}".split("\n"))


def _with_fences_closed(text: str) -> str:
    """An interrupted reply would otherwise turn the rest of the document into code."""
    opened = ""
    for fence, rest in _FENCE.findall(text):
        if not opened:
            opened = "" if "`" in rest else fence
        elif fence.startswith(opened) and not rest.strip():
            opened = ""
    return f"{text}\n{opened}" if opened else text
