"""`search`, `symbol`, `summary`, `map`, `list` and `status`."""

from typing import Any

import click

from pgrecall.ops import requests

from .asking import run, text_of
from .options import json_option, project_option, projects_option, tokens_option


@click.command()
@click.argument("query", nargs=-1)
@projects_option
@click.option("--all", "everywhere", is_flag=True, help="Search every project.")
@click.option("-n", "--limit", type=click.IntRange(1, requests.MOST_HITS), default=10, help="Default: 10 hits.")
@click.option("--include", metavar="GLOB", multiple=True, help="Only paths that match; a leading ! leaves them out.")
@click.option("--language", "languages", metavar="L", multiple=True, help="Only files in this language.")
@click.option("--like", metavar="PATH:LINE", help="Find code like this location, in other files.")
@tokens_option
@json_option
def search(query: tuple[str, ...], projects: tuple[str, ...], everywhere: bool, as_json: bool, **rest: Any) -> None:
    """Search by question, symbol, "exact phrase" or pasted issue. A QUERY of - reads stdin."""
    if not query and not rest["like"]:
        raise click.UsageError("Give a QUERY, or --like PATH:LINE.")
    if everywhere and projects:
        raise click.UsageError("Give --all or --project, not both.")
    run(requests.SearchCode(text_of(query, 1 << 19), ("*",) if everywhere else projects, **rest), as_json)


@click.command()
@click.argument("name")
@projects_option
@tokens_option
@json_option
def symbol(as_json: bool, **given: Any) -> None:
    """Show where NAME or Parent.NAME is defined, and its callers."""
    run(requests.FindSymbol(**given), as_json)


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


COMMANDS = (search, symbol, summary, map_command, list_command, status)
