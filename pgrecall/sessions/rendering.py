"""Hits, lists and pages as text within a budget, as JSON and as Markdown. History is shown as other people's text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby

from pgrecall.base.text import (
    clip,
    cost,
    fit_lines,
    inert,
    inert_line,
    one_line,
    plural,
    printable,
    shorten,
    total_cost,
)
from pgrecall.sessions.browsing import SessionList, TurnPage
from pgrecall.sessions.digest import Digest, digest_lines
from pgrecall.sessions.records import Session, Turn
from pgrecall.sessions.search import TurnHit, excerpt

EXCERPT_WIDTH = 280
JSON_TEXT_WIDTH = 2_000
_NARROWEST_EXCERPT = 100
_SHORTEST_TURN = 600
"""Characters that a turn keeps, when a page has no room for all of it."""
_FOOTER = 160
_FENCE = re.compile(r"^ {0,3}(`{3,}|~{3,})(.*)$", re.M)


def render_hits(hits: Sequence[TurnHit], budget: int) -> str:
    """By session, in the order of each one's best hit. Excerpts narrow before any hit is left out."""
    if not hits:
        return "No turn matches."
    for width in (EXCERPT_WIDTH, 180, _NARROWEST_EXCERPT):
        excerpts = [_flat(excerpt(hit.turn.text, hit.marks, width)) for hit in hits]
        if total_cost(lines := _hit_lines(hits, excerpts)) <= budget:
            return "\n".join(lines)
    shown = len(hits)
    while shown > 1 and total_cost(lines) > budget - 60:
        shown -= 1
        lines = _hit_lines(hits[:shown], excerpts[:shown])
    more = [f"… {plural(len(hits) - shown, 'more hit')}; raise max_tokens to see them"] if shown < len(hits) else []
    return "\n".join([clip("\n".join(lines), budget - total_cost(more)), *more])


def _hit_lines(hits: Sequence[TurnHit], excerpts: Sequence[str]) -> list[str]:
    by_session: dict[Session, list[str]] = {}
    for hit, text in zip(hits, excerpts, strict=True):
        by_session.setdefault(hit.session, []).append(f"  #{hit.turn.number} {hit.turn.role}: {text}")
    return [line for session, turns in by_session.items() for line in (heading(session), *turns, *_resume(session))]


def render_listing(listing: SessionList, budget: int) -> str:
    if not listing.sessions:
        return f"Only {plural(listing.total, 'session')} in all." if listing.total else "No session matches."
    lines = fit_lines([heading(session) for session in listing.sessions], budget - _FOOTER // 2, "")
    lines = list(filter(None, lines))
    end = listing.offset + len(lines)
    return "\n".join([*lines, _footer(listing.total, end if end < listing.total else None)])


def render_page(page: TurnPage, budget: int) -> str:
    """Long turns are cut to an even share, and what still doesn't fit is left for the next page."""
    children = [f"  subagents: {inert_line(shorten(', '.join(page.subagents), 200))}"] if page.subagents else []
    lines = [clip("\n".join([heading(page.session), *_resume(page.session), *children]), budget // 3)]
    room = budget - total_cost(lines) - _FOOTER
    texts = [_turn_text(turn) for turn in page.turns]
    share = max(min(_even_share(list(map(cost, texts)), room), room), min(_SHORTEST_TURN, room), 20)
    shown = 0
    for text in texts:
        room -= min(cost(text), share) + 1
        if room < 0 and shown:
            break
        lines.append(clip(text, share))
        shown += 1
    if any(cost(text) > share for text in texts[:shown]):
        lines.append("Turns ending in … are cut; ask for one alone, or raise max_tokens.")
    has_more = shown < len(texts) or page.remaining
    return "\n".join([*lines, _footer(page.total, page.turns[shown - 1].number + 1 if has_more else None)])


def render_digest(digest: Digest, budget: int) -> str:
    return clip("\n".join([heading(digest.session), *_resume(digest.session), *digest_lines(digest, budget)]), budget)


def _even_share(sizes: list[int], room: int) -> int:
    """The most that each may take, when what the short ones leave goes to the rest."""
    for done, size in enumerate(sorted(sizes)):
        if size >= (share := room // (len(sizes) - done)):
            return share - 1
        room -= size + 1
    return max(sizes, default=0)


def _turn_text(turn: Turn) -> str:
    # Indented, so that no line of a turn can pass for another turn.
    return f"#{turn.number} {turn.role}: " + inert(turn.text.replace("\r\n", "\n")).replace("\n", "\n  ")


def _footer(total: int, next_offset: int | None) -> str:
    return f"total={total} " + ("has_more=false" if next_offset is None else f"has_more=true offset={next_offset}")


def heading(session: Session) -> str:
    facts = [f"{session.updated_at.astimezone():%Y-%m-%d %H:%M}", session.project, plural(session.turns, "turn")]
    facts += [f"subagent of {session.parent_id or 'another session'}"] if session.is_subagent else []
    facts += ["its log is gone"] if session.source_gone else []
    title = shorten(session.title, 70)
    return inert_line(f'{session.agent} {session.session_id} ({", ".join(filter(None, facts))}) "{title}"')


def _resume(session: Session) -> list[str]:
    return [inert_line(f"  resume: {session.resume}")] if session.resume else []


def _flat(text: str) -> str:
    return inert_line(" ".join(text.split()))


def session_as_json(session: Session) -> dict[str, object]:
    return {name: _plain(value) for name, value in vars(session).items() if name != "id"}


def turn_as_json(turn: Turn) -> dict[str, object]:
    return {"turn": turn.number, "role": turn.role, "time": _plain(turn.at), "text": turn.text}


def hit_as_json(hit: TurnHit) -> dict[str, object]:
    text, marks = hit.turn.text, hit.marks
    found = {"excerpt": _flat(excerpt(text, marks, EXCERPT_WIDTH)), "score": round(hit.score, 3)}
    cut = {"text": excerpt(text, marks, JSON_TEXT_WIDTH, marked=False)}
    return session_as_json(hit.session) | turn_as_json(hit.turn) | cut | found


def listing_as_json(listing: SessionList) -> dict[str, object]:
    has_more = listing.offset + len(listing.sessions) < listing.total
    return {"sessions": list(map(session_as_json, listing.sessions)), "total": listing.total, "has_more": has_more}


def page_as_json(page: TurnPage) -> dict[str, object]:
    turns = {"turns": list(map(turn_as_json, page.turns)), "total": page.total, "has_more": page.remaining > 0}
    return session_as_json(page.session) | turns | {"subagents": page.subagents}


def digest_as_json(digest: Digest) -> dict[str, object]:
    turns = {"requests": digest.requests, "stopped_at": digest.ending}
    return session_as_json(digest.session) | {
        "goal": digest.goal and digest.goal.text,
        "files": {"changed": digest.changed, "read": digest.read},
        **{name: list(map(turn_as_json, found)) for name, found in turns.items()},
    }


def _plain(value: object) -> object:
    return value.isoformat() if isinstance(value, datetime) else value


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
