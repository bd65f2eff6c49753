"""`sessions`."""

from pathlib import Path
from typing import Any

import click

from pgrecall.base.text import one_line, plural
from pgrecall.errors import InputError
from pgrecall.ops import requests
from pgrecall.ops.requests import MOST_HITS, UNLIMITED

from ..service.protocol import SyncSessions
from .asking import open_context, reply, run, text_of
from .options import json_option, optional_tokens_option, together
from .output import echo, print_json, print_notes

_agent_option = click.option("--agent", metavar="A", help="If two agents use the same id.")
_role_option = click.option(
    "--role", "roles", metavar="R", multiple=True, help="user (a person typed it), agent, thinking, tool or context."
)
_offset_option = click.option("--offset", type=click.IntRange(0), default=0, help="Where to start. Default: 0.")
_filters = together(
    click.option("--agent", "agents", metavar="A", multiple=True, help="Only this agent's sessions."),
    click.option("-p", "--project", "projects", metavar="NAME", multiple=True, help="Or a folder. Default: all."),
    click.option("--file", metavar="PATH", help="Only sessions that touched this file or folder."),
    click.option("--since", metavar="WHEN", help="30m, 7d, 2 weeks ago, yesterday, or an ISO 8601 date or time."),
    click.option(
        "--no-subagents",
        "subagents",
        flag_value=False,
        default=True,
        help="Leave out the sessions that agents started.",
    ),
    click.option("--min-turns", type=click.IntRange(0), default=0, help="Leave out shorter sessions."),
)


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
def search(query: tuple[str, ...], max_tokens: int | None, as_json: bool, **given: Any) -> None:
    """Find turns by their words or an "exact phrase". A QUERY of - reads stdin."""
    run(requests.SearchSessions(text_of(query, 1 << 15), max_tokens=max_tokens or UNLIMITED, **given), as_json)


@sessions.command("list")
@_filters
@_offset_option
@click.option("-n", "--limit", type=click.IntRange(1), default=20, help="Default: 20 sessions.")
@json_option
def list_command(as_json: bool, **given: Any) -> None:
    """List sessions, latest first."""
    run(requests.ListSessions(max_tokens=UNLIMITED, **given), as_json)


@sessions.command("show")
@click.argument("session_id", metavar="ID")
@_agent_option
@_offset_option
@click.option("-n", "--limit", type=click.IntRange(1), help="Default: every turn.")
@_role_option
@click.option("--only-human", is_flag=True, help="The same as --role user.")
@click.option("--digest", is_flag=True, help="Only its goal, the files that it touched and where it stopped.")
@click.option("--tail", type=click.IntRange(1), metavar="N", help="Only its last N turns.")
@json_option
def show_command(as_json: bool, **given: Any) -> None:
    """Print a session's turns. The start of its ID is enough."""
    if given["digest"] + bool(given["tail"]) + bool(given["offset"] or given["limit"]) > 1:
        raise click.UsageError("Give one of --digest, --tail, and --offset with --limit.")
    run(requests.ShowSession(max_tokens=UNLIMITED, **given), as_json)


@sessions.command()
@click.argument("source", metavar="ID|FILE")
@_agent_option
@_role_option
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: stdout.")
@click.option("--replace", is_flag=True, help="Overwrite an output file that is not an earlier export.")
@json_option
def export(
    source: str, agent: str | None, roles: tuple[str, ...], output: Path | None, replace: bool, as_json: bool
) -> None:
    """Write a stored session, or any agent's transcript FILE, as Markdown."""
    from pgrecall.base.whole_files import output_file
    from pgrecall.ops.sessions import synced
    from pgrecall.sessions.browsing import find_session, read_page
    from pgrecall.sessions.rendering import as_markdown
    from pgrecall.sessions.scope import parse_roles

    from ..transcripts.exporting import is_file_name, is_replaceable, markdown_of_file

    if is_file_name(source):
        text, notes = markdown_of_file(Path(source), parse_roles(roles), output)
    else:
        with open_context() as context, synced(context):
            found, notes = find_session(context.db, context.settings, source, agent), context.notes
            text = as_markdown(found, read_page(context.db, found, roles=parse_roles(roles)).turns)
    if output:
        if not (replace or is_replaceable(output)):
            raise InputError(
                f"{output} is not an exported session, and was left as it is. Give another --output, or add --replace."
            )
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
@click.option("-y", "--yes", is_flag=True, help="Don't ask. Without a terminal it is required.")
@json_option
def forget(session_id: str, agent: str | None, yes: bool, as_json: bool) -> None:
    """Delete a session and its subagents for good. The agent's own files are left alone, and never read again."""
    from pgrecall.ops.sessions import synced
    from pgrecall.sessions.browsing import find_session
    from pgrecall.sessions.index import forget_session
    from pgrecall.sessions.rendering import heading

    with open_context(yes=yes) as context, synced(context):
        found = find_session(context.db, context.settings, session_id, agent, hidden_too=True)
        if not (context.confirm and context.confirm(f"{heading(found)}\nForget it? This can't be undone")):
            raise InputError("Nothing was deleted. Forgetting can't be undone, so answer yes, or give --yes.")
        count = forget_session(context.db, found)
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
    run(SyncSessions(dry_run, rebuild), as_json)


@sessions.command()
@json_option
def agents(as_json: bool) -> None:
    """Show each agent that was found, and what could not be read."""
    from pgrecall.ops.sessions import synced
    from pgrecall.sessions.statuses import agent_statuses, render_statuses, status_as_json

    with open_context() as context, synced(context, ask_agents=True):
        statuses = agent_statuses(context.db, context.settings)
    absent = [status.agent for status in statuses if not status.is_present]
    found = [status_as_json(status) for status in statuses if status.is_present]
    text = "\n".join(render_statuses(statuses) + [f"Not found: {', '.join(absent)}"] * bool(absent))
    reply(context, {"agents": found, "absent": absent}, text, as_json)


COMMANDS = (sessions,)
