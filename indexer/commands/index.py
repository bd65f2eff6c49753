"""`index` and `remove`."""

from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from pgrecall.base.setting_values import parse_size
from pgrecall.base.text import one_line, plural
from pgrecall.errors import EmbedderUnavailable

from .early import guess_folder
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
    project: str | None,
    extensions: tuple[str, ...] | None,
    max_file_size: int | None,
    force_include: tuple[str, ...],
    clear: bool,
    reembed: bool,
    background: bool,
    watch: bool,
    quiet: bool,
    as_json: bool,
) -> None:
    """Index a folder, or bring its index up to date.

    The project name, --extensions, --max-file-size and --force-include are remembered for the folder.
    """
    guess_folder(path_option or path)
    from pgrecall.projects.identity import existing_folder

    from ..background import start_embedding
    from ..pipeline.binding import Request
    from ..pipeline.garbage import collect_unused
    from ..pipeline.run import IndexRun
    from .session import current_folder, open_session, settings_for

    if path is not None and path_option is not None and path != path_option:
        raise click.UsageError("Give the folder once: as PATH or with --path.")
    given = path if path_option is None else path_option
    if given == "":
        raise click.UsageError("The folder is an empty string. Give a path, or none for the current repository.")
    folder = current_folder() if given is None else existing_folder(given)
    forced = tuple(filter(None, force_include)) if force_include else None
    request = Request(folder, given is not None, project, extensions, max_file_size, forced)
    with open_session(folder, quiet) as session:
        run = IndexRun.start(session.db, session.settings, request, session.progress)
        if run.folder != folder:
            run.settings = settings_for(run.folder, quiet=True)
        run.choose_model(switch=reembed)
        # The two flags together are the line that 0.1.0 gave for scripts, which whole teams run unawares.
        if not (background and quiet):
            run.allow_sending()
        run.update_keywords(clear=clear)
        in_background = background and run.checkout.pending > 0 and not run.obstacle()
        run.publish()
        if in_background:
            run.announce_cost()
            start_embedding(run)
        else:
            run.update_vectors()
            run.tally.notes += collect_unused(session.db, run.settings, datetime.now(UTC), session.progress)
        skipped = (
            session.db.rows("checkouts.skipped_files", **run.checkout.keys) if as_json or run.tally.changed else []
        )

    if as_json:
        print_json(_as_json(run, skipped))
    elif not quiet:
        echo(_summary(run, in_background, skipped))
    print_notes(run.tally.notes)
    if watch:
        _watch(run, quiet, to_stderr=as_json)
    elif run.tally.embedder_error:
        raise EmbedderUnavailable(
            f"{run.tally.embedder_error} Keyword search works; the next run adds the "
            f"{plural(run.checkout.pending, 'missing vector')}."
        )


def _watch(first: "IndexRun", quiet: bool, to_stderr: bool) -> None:
    from ..watch.watcher import Observer, Watcher

    class Printing(Observer):
        def updated(self, run: "IndexRun") -> None:
            if not quiet:
                echo(_summary(run, in_background=not run.obstacle(), skipped=[]), err=to_stderr)

        def note(self, message: str) -> None:
            print_notes([] if quiet else [message])

        def problem(self, message: str) -> None:
            print_notes([message])

    with suppress(KeyboardInterrupt):
        Watcher(first.settings, first.checkout, Printing(), by_user=True).run()


def _as_json(run: "IndexRun", skipped: list[tuple[str, ...]]) -> dict[str, object]:
    checkout, tally = run.checkout, run.tally
    return {
        "project": checkout.project,
        "path": str(run.folder),
        "files": checkout.files,
        "windows": checkout.windows,
        "changed": tally.changed,
        "removed": tally.removed,
        "parsed": tally.parsed,
        "embedded": tally.embedded,
        "pending": checkout.pending,
        "skipped": [{"path": path, "reason": reason} for path, reason in skipped],
        "may_be_garbled": tally.may_be_garbled,
        "notes": [*tally.notes, *filter(None, [tally.embedder_error])],
    }


def _summary(run: "IndexRun", in_background: bool, skipped: list[tuple[str, ...]]) -> str:
    checkout, tally = run.checkout, run.tally
    counts = {"changed": tally.changed, "removed": tally.removed, "embedded": tally.embedded}
    counts["being embedded in the background" if in_background else "waiting for a vector"] = checkout.pending
    work = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "up to date"
    lines = [f"{checkout.project}: {plural(checkout.files, 'file')}, {plural(checkout.windows, 'window')} ({work})"]
    examples = {reason: path for path, reason in reversed(skipped)}
    for reason, count in Counter(reason for _, reason in skipped).most_common():
        lines.append(f"  skipped {examples[reason]}{f' and {count - 1:,} more' if count > 1 else ''}: {reason}")
    return "\n".join(map(one_line, lines))


@click.command()
@click.argument("name")
@json_option
def remove(name: str, as_json: bool) -> None:
    """Delete a project's index. Its files are not touched."""
    from ..pipeline.garbage import remove_project
    from .session import open_session

    with open_session() as session:
        remove_project(session.db, name)
    print_json({"removed": name}) if as_json else echo(f"Removed the index of {name}.")


COMMANDS = (index, remove)
