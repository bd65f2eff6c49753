"""`index`, `remove` and `project`."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import click

from pgrecall.base.environment import existing_folder
from pgrecall.base.setting_values import parse_size
from pgrecall.errors import NotFound
from pgrecall.ops.requests import Call

from ..service.protocol import IndexFolder
from .asking import answer_to, call_of, open_context, show
from .options import json_option, project_option
from .output import echo, print_json, print_notes

if TYPE_CHECKING:
    from ..pipeline.run import IndexRun


def _extensions(context: click.Context, option: click.Parameter, value: str | None) -> tuple[str, ...] | None:
    if value is None:
        return None
    extensions = {word.lstrip("*.") for word in value.lower().replace(",", " ").split()}
    if not all(extension and "/" not in extension and "*" not in extension for extension in extensions):
        raise click.BadParameter("give extensions such as ts,py")
    return tuple(sorted(extensions))


def _size(context: click.Context, option: click.Parameter, value: str | None) -> int | None:
    try:
        return None if value is None else parse_size(value)
    except ValueError as error:
        raise click.BadParameter(f"it {error}") from None


@click.command()
@click.argument("path", required=False)
@click.option("--path", "path_option", metavar="DIR", help="The folder to index. Default: the current repository.")
@project_option
@click.option(
    "-e", "--extensions", metavar="A,B", callback=_extensions, help="Only these file types; '' for the usual."
)
@click.option("--max-file-size", metavar="SIZE", callback=_size, help="Skip larger files. Default: 2MB.")
@click.option("--force-include", metavar="GLOB", multiple=True, help="Index these although they would be skipped.")
@click.option("--clear", is_flag=True, help="Rebuild from the files. Stored vectors are reused.")
@click.option("--reembed", is_flag=True, help="Switch the project to the configured embedder.")
@click.option("--background", is_flag=True, help="Return once keyword search is ready; vectors follow.")
@click.option("--watch", is_flag=True, help="Then keep the index current until interrupted.")
@click.option("-q", "--quiet", is_flag=True, help="Print only problems.")
@json_option
def index(
    path: str | None,
    path_option: str | None,
    force_include: tuple[str, ...],
    watch: bool,
    quiet: bool,
    as_json: bool,
    **rest: Any,
) -> None:
    """Index a folder, or bring its index up to date.

    The project name, --extensions, --max-file-size and --force-include are remembered for the folder.
    """
    if path is not None and path_option is not None and path != path_option:
        raise click.UsageError("Give the folder once: as PATH or with --path.")
    given = path if path_option is None else path_option
    if given == "":
        raise click.UsageError("The folder is an empty string. Give a path, or none for the current repository.")
    forced = tuple(filter(None, force_include)) if force_include else None
    # The two flags together are the line that 0.1.0 gave for scripts, which whole teams run unawares.
    is_consent = not (rest["background"] and quiet)
    request = IndexFolder(given is not None, force_include=forced, is_consent=is_consent, **rest)
    call = call_of(request, as_json, None if given is None else existing_folder(given))
    answer = answer_to(call, quiet)
    if answer.fields:  # a hook's log should show them too
        answer = replace(answer, notes=[note for note in answer.fields["notes"] if note not in (answer.failure or "")])
    show(replace(answer, failure=None) if watch else answer, quiet)
    if watch:
        _watch(call, quiet, to_stderr=as_json)


def _watch(call: Call, quiet: bool, to_stderr: bool) -> None:
    from pgrecall.db.pools import Pools
    from pgrecall.projects.identity import locate

    from ..service.indexing import summary
    from ..service.upkeep import Gone, Upkeep
    from ..service.watcher import Observer, Watcher

    class Printing(Observer):
        def updated(self, run: "IndexRun") -> None:
            if not quiet:
                echo(summary(run, in_background=not run.obstacle()), err=to_stderr)

        def note(self, message: str) -> None:
            print_notes([] if quiet else [message])

        def problem(self, message: str) -> None:
            print_notes([message])

    upkeep, settings = Upkeep(Pools(size=2, idle_seconds=10)), call.settings()
    with upkeep.pools.connect(settings) as db:
        target = locate(db, settings, existing_folder(call.cwd), call.request.project)
    assert target.checkout and target.folder
    try:
        with suppress(KeyboardInterrupt):
            Watcher(upkeep, replace(call, cwd=str(target.folder)), target.checkout, Printing()).run()
    except Gone as error:
        raise NotFound(f"Watching has ended: {error}") from None
    finally:
        upkeep.close()


@click.command()
@click.argument("name")
@json_option
def remove(name: str, as_json: bool) -> None:
    """Delete a project's index. Its files are not touched."""
    from pgrecall.db.space import room_in, shrink_tables

    from ..pipeline.garbage import remove_project

    with open_context(frees_space=True) as context:
        db, settings = context.db, context.settings
        remove_project(db, name)
        if settings.database_url and (room_in(db, settings).limit or not db.writable):
            context.progress.stage("Giving the space back")
            shrink_tables(db)
    print_json({"removed": name}) if as_json else echo(f"Removed the index of {name}.")


@click.group()
def project() -> None:
    """Rename or join projects."""


@project.command()
@click.argument("old")
@click.argument("new")
@json_option
def rename(old: str, new: str, as_json: bool) -> None:
    """Rename a project. Its index, memories, tasks and transcripts go with it."""
    from ..pipeline.merging import rename_project

    with open_context() as context:
        rename_project(context.db, old, new)
    print_json({"renamed": old, "project": new.strip()}) if as_json else echo(f"Renamed {old} to {new.strip()}.")


@project.command()
@click.argument("source")
@click.argument("target")
@json_option
def merge(source: str, target: str, as_json: bool) -> None:
    """Move the memories, tasks, transcripts and folders of SOURCE to TARGET."""
    from ..pipeline.merging import merge_projects

    with open_context() as context:
        merged = merge_projects(context.db, context.settings, source, target)
    if as_json:
        print_json({"merged": source, "project": target, **asdict(merged)})
    else:
        echo(f"Merged {source} into {target}. Memories moved: {merged.memories:,}. Tasks moved: {merged.tasks:,}.")
        if merged.remains:
            echo(f"{source} stays while others have checkouts of it. Each can run `pgrecall index -p` for {target}.")


COMMANDS = (index, remove, project)
