"""`memory import` and `memory export`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from pgrecall.errors import InputError

from .asking import open_context, reply
from .options import json_option, project_option
from .output import echo, print_notes


@click.command("import")
@click.argument("path", type=click.Path(path_type=Path, readable=False))
@click.option("--dry-run", is_flag=True, help="Only say what would be imported.")
@click.option("-p", "--project", metavar="NAME", help="Default: the source's own projects, else the current one.")
@click.option("--global", "as_global", is_flag=True, help="For all your projects.")
@json_option
def import_command(path: Path, dry_run: bool, project: str | None, as_global: bool, as_json: bool) -> None:
    """Import Claude Code's memory, Markdown notes, Cursor's rules, Ghost's or memory-mcp's database, or an export."""
    from ..importers.importing import import_source
    from ..importers.recognition import read_source

    if project and as_global:
        raise click.UsageError("Give --global or --project, not both.")
    with open_context(project) as context:
        context.progress.stage("Reading")
        source = read_source(context, path)
        outcome = import_source(context, source, dry_run, as_global, context.progress)
        reply(context, outcome.as_json(), str(outcome), as_json)
    if outcome.skipped and not outcome.projects:
        raise InputError(f"Nothing in {path} could be imported. Check the reasons above, and the path.")


@click.command()
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False, allow_dash=True), default="-")
@click.option(
    "--format", "form", type=click.Choice(["jsonl", "markdown"]), help="Default: markdown for .md, else jsonl."
)
@click.option("--all", "everywhere", is_flag=True, help="Every project.")
@click.option("--replace", is_flag=True, help="Overwrite FILE even if it holds something that this export doesn't.")
@project_option
@json_option
def export(file: Path, form: str | None, everywhere: bool, replace: bool, project: str | None, as_json: bool) -> None:
    """Write the project's and the global memories, with history, tasks and summary, to FILE or stdout."""
    from pgrecall.memory.files.exporting import FORMATS, export_records
    from pgrecall.memory.scopes import own_scopes

    to_stdout = str(file) == "-"
    if project and everywhere:
        raise click.UsageError("Give --all or --project, not both.")
    if as_json and to_stdout:
        raise click.UsageError("--json describes the FILE that was written. Give one, or leave --json out.")
    form = form or ("markdown" if file.suffix.lower() in (".md", ".markdown") else "jsonl")
    with open_context(project) as context:
        names = [name for (name,) in context.db.rows("checkouts.project_names")]
        chosen = names if everywhere else [*filter(None, [context.project()])]
        if len(chosen) < len(names):
            context.notes.append(
                f"This holds {chosen[0] if chosen else 'no project'} and the globals. --all has the rest."
            )
        records = list(export_records(context.db, own_scopes(context, everywhere), chosen))
        if to_stdout:
            click.get_current_context().color = True  # or click would strip a memory's terminal escapes
            echo("".join(FORMATS[form](records)), newline=False)
            print_notes(context.notes)
            return
        _check_replaceable(file, records, replace)
        _write(file, FORMATS[form](records))
        kinds = Counter(record["kind"] for record in records)
        counts = {"memories": kinds["memory"], "tasks": kinds["task"], "summaries": kinds["summary"]}
        listed = ", ".join(f"{name}: {number:,}" for name, number in counts.items())
        reply(context, {"path": str(file), "format": form, **counts}, f"Wrote {file} ({listed}).", as_json)


def _check_replaceable(file: Path, records: Sequence[dict[str, Any]], replace: bool) -> None:
    from pgrecall.base.decoding import decode

    from ..importers.exports import what_replacing_loses

    if not (file.is_file() and file.stat().st_size):
        return
    if not records:
        raise InputError(f"There is nothing to export here, so {file} was left as it is. Give --project or --all.")
    if not replace and (loss := what_replacing_loses(file, decode(file.read_bytes()), records)):
        raise InputError(f"{file} {loss}, and was left as it is. Give another FILE, or add --replace.")


def _write(file: Path, pieces: Iterable[str]) -> None:
    """An earlier export stays whole until the new one is."""
    from pgrecall.base.whole_files import output_file

    try:
        with output_file(file) as out:
            out.writelines(piece.encode() for piece in pieces)
    except OSError as error:
        raise InputError(f"Can't write {file}: {error.strerror}. Check its folder and the free disk space.") from None


COMMANDS = (import_command, export)
