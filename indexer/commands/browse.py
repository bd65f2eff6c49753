"""`list`, `map`, `summary` and `symbol`."""

from dataclasses import asdict

import click

from .options import json_option, project_option, tokens_option
from .output import echo, print_json, print_notes


@click.command("list")
@json_option
def list_command(as_json: bool) -> None:
    """List the projects."""
    from pgrecall.reports.projects import all_projects

    from .session import open_session

    with open_session() as session:
        projects = all_projects(session.db, session.settings, session.cwd)
    print_json(projects.as_json()) if as_json else echo(projects.render())


@click.command("map")
@click.argument("folder", metavar="[DIR]", default="")
@project_option
@tokens_option
@json_option
def map_command(folder: str, project: str | None, max_tokens: int | None, as_json: bool) -> None:
    """Show the layout of the project or of one folder, most-used files first."""
    from pgrecall.base.text import budget_for
    from pgrecall.code.codebase_map import draw_map

    from .session import open_session

    with open_session() as session:
        checkout, notes = session.current(project)
        text = draw_map(
            session.db, checkout, folder, budget_for(max_tokens or session.settings.max_tokens), session.cwd
        )
    _print({"project": checkout.project, "map": text}, text, notes, as_json)


@click.command()
@click.argument("file")
@project_option
@tokens_option
@json_option
def summary(file: str, project: str | None, max_tokens: int | None, as_json: bool) -> None:
    """Show a file's description and outline."""
    from pgrecall.base.text import budget_for
    from pgrecall.reports.file_report import report_on_file

    from .session import open_session

    with open_session() as session:
        checkout, notes = session.current(project)
        found = report_on_file(session.db, session.settings, checkout, file, session.cwd)
    text = found.render(budget_for(max_tokens or session.settings.max_tokens))
    _print({"project": checkout.project, **found.as_json(), "summary": text}, text, notes, as_json)


@click.command()
@click.argument("name")
@project_option
@tokens_option
@json_option
def symbol(name: str, project: str | None, max_tokens: int | None, as_json: bool) -> None:
    """Show where NAME or Parent.NAME is defined, and its callers."""
    from pgrecall.base.text import budget_for
    from pgrecall.code.lookup import BY_NAME, find_symbol, render_symbol

    from .session import open_session

    with open_session() as session:
        checkout, notes = session.current(project)
        found = find_symbol(session.db, checkout, name)
    text = render_symbol(found, budget_for(max_tokens or session.settings.max_tokens))
    fields = {"project": checkout.project, **asdict(found)}
    caveats = filter(None, [fields.pop("caveat"), BY_NAME])
    _print(fields, text, [*notes, *caveats] if as_json else notes, as_json)


def _print(fields: dict[str, object], text: str, notes: list[str], as_json: bool) -> None:
    if as_json:
        print_json(fields | {"notes": notes})
    else:
        echo(text)
        print_notes(notes)


COMMANDS = (list_command, map_command, summary, symbol)
