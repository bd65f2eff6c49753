"""`search`, `symbol`, `impact`, `summary`, `map`, `list` and `status`."""

import os
from typing import Any

import click

from pgrecall.ops import requests

from .asking import current_folder, run, text_of
from .options import json_option, project_option, projects_option, tokens_option


@click.command()
@click.argument("query", nargs=-1)
@projects_option
@click.option("--all", "everywhere", is_flag=True, help="Search every project.")
@click.option("-n", "--limit", type=click.IntRange(1), metavar="N", help="Default: 10 hits, or the lines that fit.")
@click.option("--include", metavar="GLOB", multiple=True, help="Only paths that match; a leading ! leaves them out.")
@click.option("--language", "languages", metavar="L", multiple=True, help="Only files in this language.")
@click.option("--like", metavar="PATH:LINE", help="Find code like this location, in other files.")
@click.option("-F", "--literal", is_flag=True, help="List every line that holds QUERY as typed.")
@click.option("-E", "--regex", is_flag=True, help="List every line that matches QUERY, in RE2's syntax.")
@click.option("-i", "--ignore-case", is_flag=True, help="For --literal and --regex.")
@click.option("--offset", type=click.IntRange(0), default=0, metavar="N", help="Skip this many matching lines.")
@tokens_option
@json_option
def search(query: tuple[str, ...], projects: tuple[str, ...], everywhere: bool, as_json: bool, **rest: Any) -> None:
    """Search by question, symbol, "exact phrase" or pasted issue; or list every match. A QUERY of - reads stdin."""
    if not query and not rest["like"]:
        raise click.UsageError("Give a QUERY, or --like PATH:LINE.")
    if everywhere and projects:
        raise click.UsageError("Give --all or --project, not both.")
    text, projects = text_of(query, 1 << 19), ("*",) if everywhere else projects
    literal, regex, ignore_case, offset = map(rest.pop, ("literal", "regex", "ignore_case", "offset"))
    if literal or regex:
        if literal + regex + bool(rest.pop("like")) > 1:
            raise click.UsageError("Give only one of --literal, --regex and --like.")
        if len(query) > 1 and os.path.exists(current_folder() / query[-1]):  # a habit from grep
            raise click.UsageError("Give a path as --include PATH, or quote a pattern of several words.")
        if as_json and rest["limit"]:
            rest["max_tokens"] = rest["max_tokens"] or requests.UNLIMITED
        how = {"is_regex": regex, "ignore_case": ignore_case, "offset": offset}
        return run(requests.MatchLines(text.rstrip("\r\n"), projects, **how, **rest), as_json)
    if offset:
        raise click.UsageError("--offset pages --literal and --regex. For more ranked hits, raise --limit.")
    if (limit := rest.pop("limit") or requests.USUAL_HITS) > requests.MOST_HITS:
        raise click.UsageError(f"--limit is {limit}; use 1 to {requests.MOST_HITS}.")
    return run(requests.SearchCode(text, projects, limit, **rest), as_json)


@click.command()
@click.argument("name", metavar="TARGET")
@projects_option
@click.option("--body", is_flag=True, help="Show the definition's code, whole.")
@click.option("--calls", is_flag=True, help="List what it calls.")
@click.option("-n", "--limit", type=click.IntRange(1), metavar="N", help="At most this many references.")
@click.option("--offset", type=click.IntRange(0), default=0, metavar="N", help="Go on from where a reply stopped.")
@tokens_option
@json_option
def symbol(as_json: bool, **given: Any) -> None:
    """Show a definition and who uses it. TARGET is NAME, Parent.NAME, PATH:NAME or PATH:LINE."""
    run(requests.FindSymbol(**given), as_json)


@click.command()
@click.argument("revision", metavar="[REV | A..B]", default="")
@click.option("--staged", is_flag=True, help="Only what is staged.")
@click.option("--offset", type=click.IntRange(0), default=0, metavar="N", help="Skip this many callers.")
@click.option(
    "--depth", type=click.IntRange(0), default=0, metavar="N", help="Name callers and tests up to N calls away."
)
@project_option
@tokens_option
@json_option
def impact(as_json: bool, **given: Any) -> None:
    """Show what the uncommitted changes, a commit or a range touch: definitions, callers, tests and memories."""
    if given["revision"] and given["staged"]:
        raise click.UsageError("Give a revision or --staged, not both.")
    run(requests.FindImpact(**given), as_json)


@click.command()
@click.argument("path", metavar="FILE")
@project_option
@tokens_option
@json_option
def summary(as_json: bool, **given: Any) -> None:
    """Show a file's description and outline."""
    run(requests.SummariseFile(**given), as_json)


@click.command("map")
@click.argument("folder", metavar="[DIR]", default="")
@project_option
@tokens_option
@json_option
def map_command(as_json: bool, **given: Any) -> None:
    """Show the layout of the project or of one folder, most-used files first."""
    run(requests.DrawMap(**given), as_json)


@click.command("list")
@json_option
def list_command(as_json: bool) -> None:
    """List the projects."""
    run(requests.ListProjects(max_tokens=requests.UNLIMITED), as_json)


@click.command()
@project_option
@json_option
def status(project: str | None, as_json: bool) -> None:
    """Show the database, the service, how fresh the index is, what is remembered, and the agents found."""
    run(requests.ShowStatus(project=project, max_tokens=requests.UNLIMITED), as_json)


COMMANDS = (search, symbol, impact, summary, map_command, list_command, status)
