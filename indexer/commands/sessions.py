"""`sessions`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from pgrecall.base.text import budget_for, one_line, plural
from pgrecall.errors import DatabaseError, InputError, NotFound
from pgrecall.sessions.records import MOST_HITS, QUOTED

from .options import json_option, optional_tokens_option
from .output import echo, print_json, print_notes

if TYPE_CHECKING:
    from pgrecall.sessions.scope import Scope

    from .session import Session

Command = TypeVar("Command", bound=Callable[..., Any])
WAIT_SECONDS = 10
"""For another process's sync, before answering from what there is."""
_UNLIMITED = sys.maxsize

_agent_option = click.option("--agent", metavar="A", help="If two agents use the same id.")
_role_option = click.option(
    "--role", "roles", metavar="R", multiple=True, help="user (a person typed it), agent, thinking, tool or context."
)
_offset_option = click.option("--offset", type=click.IntRange(0), default=0, help="Where to start. Default: 0.")
_FILTERS = (
    click.option("--agent", "agents", metavar="A", multiple=True, help="Only this agent's sessions."),
    click.option("-p", "--project", "projects", metavar="NAME", multiple=True, help="Or a folder. Default: all."),
    click.option("--file", metavar="PATH", help="Only sessions that touched this file or folder."),
    click.option("--since", metavar="WHEN", help="30m, 24h, 7d, 2w, or an ISO 8601 date or time."),
    click.option("--no-subagents", is_flag=True, help="Leave out the sessions that agents started."),
    click.option("--min-turns", type=click.IntRange(0), default=0, help="Leave out shorter sessions."),
)


def _filters(command: Command) -> Command:
    for option in reversed(_FILTERS):
        command = option(command)
    return command


def _scope(given: dict[str, Any]) -> "Scope":
    from pgrecall.sessions.scope import Scope, parse_projects, parse_roles, parse_since, split_names

    try:
        since, roles = parse_since(given["since"], datetime.now(UTC)), parse_roles(given.get("roles", ()))
    except InputError as error:
        raise click.UsageError(str(error)) from None
    agents, projects = split_names(given["agents"]), parse_projects(given["projects"], Path())
    return Scope(agents, projects, given["file"], since, roles, not given["no_subagents"], given["min_turns"])


def sync_first(session: "Session", everything: bool = False) -> list[str]:
    """Bring the history up to agents' files. Returns notes on why it may be behind."""
    from pgrecall.base.locks import Busy
    from pgrecall.sessions.consent import refusal

    from ..transcripts.sync import Sync

    notes = list(filter(None, [refusal(session.settings)]))
    try:
        if not notes and session.db.writable:
            run = Sync(session.db, session.settings, session.progress, WAIT_SECONDS)
            run.everything() if everything else run.catch_up()
    except (Busy, DatabaseError) as error:
        notes.append(f"The latest turns may be missing. {error}")
    session.progress.clear()
    return notes


@contextmanager
def _synced(everything: bool = False) -> Iterator[tuple["Session", list[str]]]:
    from .session import open_session

    with open_session() as session:
        notes = sync_first(session, everything)
        try:
            yield session, notes
        except NotFound as error:
            raise NotFound(" ".join([*notes, str(error)])) from None


def _print(fields: Callable[[], dict[str, object]], text: Callable[[], str], notes: list[str], as_json: bool) -> None:
    if as_json:
        print_json(fields() | {"notes": notes})
    else:
        echo(f"[{QUOTED}]\n{text()}")
        print_notes(notes)


@click.group()
def sessions() -> None:
    """Search the conversations of every coding agent on this machine."""


@sessions.command()
@click.argument("query", nargs=-1, required=True)
@_filters
@_role_option
@click.option("-n", "--limit", type=click.IntRange(1, MOST_HITS), default=10, help="Default: 10 hits.")
@optional_tokens_option
@json_option
def search(query: tuple[str, ...], limit: int, max_tokens: int | None, as_json: bool, **filters: Any) -> None:
    """Find turns by their words or an "exact phrase". A QUERY of - reads stdin."""
    from pgrecall.base.decoding import decode
    from pgrecall.sessions.rendering import hit_as_json, render_hits
    from pgrecall.sessions.search import notes_on_missing_words, search_turns
    from pgrecall.sessions.statuses import notes_when_empty

    text, scope = decode(sys.stdin.buffer.read(1 << 16)) if query == ("-",) else " ".join(query), _scope(filters)
    with _synced() as (session, notes):
        hits = search_turns(session.db, session.settings, text, scope, limit)
        notes += notes_on_missing_words(text, hits) if hits else notes_when_empty(session.db, session.settings)
    budget = budget_for(max_tokens) - len(QUOTED) - 3 if max_tokens else _UNLIMITED
    _print(lambda: {"hits": list(map(hit_as_json, hits))}, lambda: render_hits(hits, budget), notes, as_json)


@sessions.command("list")
@_filters
@_offset_option
@click.option("-n", "--limit", type=click.IntRange(1), default=20, help="Default: 20 sessions.")
@json_option
def list_command(offset: int, limit: int, as_json: bool, **filters: Any) -> None:
    """List sessions, latest first."""
    from pgrecall.sessions.browsing import list_sessions
    from pgrecall.sessions.rendering import listing_as_json, render_listing
    from pgrecall.sessions.statuses import notes_when_empty

    scope = _scope(filters)
    with _synced() as (session, notes):
        listing = list_sessions(session.db, session.settings, scope, offset, limit)
        notes += [] if listing.total else notes_when_empty(session.db, session.settings)
    _print(lambda: listing_as_json(listing), lambda: render_listing(listing, _UNLIMITED), notes, as_json)


@sessions.command()
@click.argument("session_id", metavar="ID")
@_agent_option
@_offset_option
@click.option("-n", "--limit", type=click.IntRange(1), help="Default: every turn.")
@_role_option
@click.option("--only-human", is_flag=True, help="The same as --role user.")
@json_option
def show(
    session_id: str,
    agent: str | None,
    offset: int,
    limit: int | None,
    roles: tuple[str, ...],
    only_human: bool,
    as_json: bool,
) -> None:
    """Print a session's turns. The start of its ID is enough."""
    from pgrecall.sessions.browsing import find_session, read_page
    from pgrecall.sessions.rendering import page_as_json, render_page
    from pgrecall.sessions.scope import parse_roles

    wanted = ("user",) if only_human else parse_roles(roles)
    with _synced() as (session, notes):
        found = find_session(session.db, session.settings, session_id, agent)
        page = read_page(session.db, found, offset, limit, wanted)
    _print(lambda: page_as_json(page), lambda: render_page(page, _UNLIMITED), notes, as_json)


@sessions.command()
@click.argument("source", metavar="ID|FILE")
@_agent_option
@_role_option
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: stdout.")
@json_option
def export(source: str, agent: str | None, roles: tuple[str, ...], output: Path | None, as_json: bool) -> None:
    """Write a stored session, or any agent's transcript FILE, as Markdown."""
    from pgrecall.base.whole_files import output_file
    from pgrecall.sessions.browsing import find_session, read_page
    from pgrecall.sessions.markdown import as_markdown
    from pgrecall.sessions.scope import parse_roles

    from ..transcripts.exporting import is_file_name, markdown_of_file

    if is_file_name(source):
        text, notes = markdown_of_file(Path(source), parse_roles(roles), output)
    else:
        with _synced() as (session, notes):
            found = find_session(session.db, session.settings, source, agent)
            text = as_markdown(found, read_page(session.db, found, roles=parse_roles(roles)).turns)
    if output:
        with output_file(output) as file:
            file.write(text.encode())
    if as_json:
        print_json({"markdown": text, "output": output and str(output), "notes": notes})
    else:
        echo(one_line(f"Wrote {output}.") if output else text.rstrip("\n"))
        print_notes(notes)


@sessions.command()
@click.argument("session_id", metavar="ID")
@_agent_option
@click.option("-y", "--yes", is_flag=True, help="Don't ask on a terminal.")
@json_option
def forget(session_id: str, agent: str | None, yes: bool, as_json: bool) -> None:
    """Delete a session and its subagents for good. The agent's own files are left alone, and never read again."""
    from pgrecall.sessions.browsing import find_session
    from pgrecall.sessions.forgetting import forget_session
    from pgrecall.sessions.rendering import heading

    with _synced() as (session, _):
        found = find_session(session.db, session.settings, session_id, agent, hidden_too=True)
        if not yes and sys.stdin.isatty():
            click.confirm(f"{heading(found)}\nForget it? This can't be undone", abort=True, err=True)
        count = forget_session(session.db, found)
    if as_json:
        print_json({"agent": found.agent, "session_id": found.session_id, "forgotten": count})
    else:
        subagents = f" and {plural(count - 1, 'subagent')}" if count > 1 else ""
        echo(one_line(f"Forgot {found.agent} {found.session_id}{subagents}."))


@sessions.command()
@click.option("--dry-run", is_flag=True, help="Count what would be read, and store nothing.")
@click.option("--rebuild", is_flag=True, help="Read and index everything again. No session is lost.")
@json_option
def sync(dry_run: bool, rebuild: bool, as_json: bool) -> None:
    """Store what is new in every agent's history."""
    from pgrecall.sessions.statuses import agent_statuses, status_as_json

    from ..transcripts.sync import Sync
    from .session import open_session

    with open_session() as session:
        run = Sync(session.db, session.settings, session.progress)
        run.preview(rebuild) if dry_run else run.everything(rebuild)
        statuses = [status for status in agent_statuses(session.db, session.settings) if status.is_present]
    counts = {"sources": len(run.tally.sources), "sessions": len(run.tally.sessions), "turns": run.tally.turns}
    notes = [f"{status.agent}: {status.problem}" for status in statuses if status.problem]
    if as_json:
        print_json(counts | {"dry_run": dry_run, "agents": list(map(status_as_json, statuses)), "notes": notes})
    else:
        amounts = ", ".join(plural(count, noun[:-1]) for noun, count in counts.items())
        echo(f"Would read {amounts}." if dry_run else "Rebuilt the index. " * rebuild + f"{run.summary}.")
        print_notes(notes)


@sessions.command()
@json_option
def agents(as_json: bool) -> None:
    """Show each agent that was found, and what could not be read."""
    from pgrecall.sessions.statuses import agent_statuses, render_statuses, status_as_json

    with _synced(everything=True) as (session, notes):
        statuses = agent_statuses(session.db, session.settings)
    absent = [status.agent for status in statuses if not status.is_present]
    if as_json:
        found = [status_as_json(status) for status in statuses if status.is_present]
        print_json({"agents": found, "absent": absent, "notes": notes})
    else:
        echo("\n".join(render_statuses(statuses) + [f"Not found: {', '.join(absent)}"] * bool(absent)))
        print_notes(notes)


COMMANDS = (sessions,)
