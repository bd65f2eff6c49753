"""`search`."""

import sys
from collections import deque

import click

from pgrecall.base.decoding import decode
from pgrecall.code.results import LONGEST_QUERY, MOST_HITS, SearchRequest

from .early import guess_folder, guess_model
from .options import json_option, tokens_option
from .output import echo, print_json, print_notes


@click.command()
@click.argument("query", nargs=-1)
@click.option("-p", "--project", "projects", metavar="NAME", multiple=True, help="Repeat it to search several.")
@click.option("--all", "everywhere", is_flag=True, help="Search every project.")
@click.option("-n", "--limit", type=click.IntRange(1, MOST_HITS), default=10, help="Default: 10 hits.")
@click.option("--include", metavar="GLOB", multiple=True, help="Only paths that match; a leading ! leaves them out.")
@click.option("--language", "languages", metavar="L", multiple=True, help="Only files in this language.")
@click.option("--like", metavar="PATH:LINE", help="Find code like this location, in other files.")
@tokens_option
@json_option
def search(
    query: tuple[str, ...],
    projects: tuple[str, ...],
    everywhere: bool,
    limit: int,
    include: tuple[str, ...],
    languages: tuple[str, ...],
    like: str | None,
    max_tokens: int | None,
    as_json: bool,
) -> None:
    """Search by question, symbol, "exact phrase" or pasted issue. A QUERY of - reads stdin."""
    if not query and not like:
        raise click.UsageError("Give a QUERY, or --like PATH:LINE.")
    if everywhere and projects:
        raise click.UsageError("Give --all or --project, not both.")
    text = decode(_ends_of_stdin()) if query == ("-",) else " ".join(query)
    guess_folder()
    guess_model()
    from pgrecall.code.results import hit_as_json, render_hits
    from pgrecall.projects.identity import list_projects, target_for
    from pgrecall.reports.search_report import report_on_search

    from .session import open_session

    with open_session() as session:
        if everywhere:
            found = [session.refreshed(target_for(c)) for c in list_projects(session.db, session.settings, session.cwd)]
        else:
            found = [session.current(project) for project in dict.fromkeys(projects or [None])]
        request = SearchRequest(
            text, limit, include, languages, like, max_tokens or session.settings.max_tokens, session.cwd
        )
        notes = [note for _, notes in found for note in notes]
        checkouts = [checkout for checkout, _ in found]
        report = report_on_search(session.db, session.settings, checkouts, request, notes)
    results = report.results
    if as_json:
        searched = [{"project": c.project, "path": c.folder and str(c.folder)} for c, _ in found]
        hits, memories = list(map(hit_as_json, results.hits)), report.memory_records
        print_json({"hits": hits, "memories": memories, "checkouts": searched, "notes": results.notes})
    else:
        echo("\n".join([render_hits(results), *report.memory_lines]))
        print_notes(results.notes)


def _ends_of_stdin() -> bytes:
    """More of each end than a query uses, in bounded memory. Whole blocks go, so UTF-16 and UTF-32 stay aligned."""
    blocks = iter(lambda: sys.stdin.buffer.read(4 * LONGEST_QUERY + 4), b"")
    return next(blocks, b"") + b"".join(deque(blocks, maxlen=2))


COMMANDS = (search,)
