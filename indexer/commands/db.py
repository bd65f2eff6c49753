"""`db status`, `start`, `stop`, `schema`, `backup`, `restore` and `redact`."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pgrecall.base.text import is_plain, one_line, plural
from pgrecall.errors import UsageError

from ..service.client import stop_services
from .options import json_option
from .output import TerminalProgress, echo, print_json, print_notes

if TYPE_CHECKING:
    from pgrecall.db.backup.archive import Manifest

_LONGEST_ROLE = 63
_SHORTEST_SECRET = 4
_MOST_SHOWN = 40


@click.group()
def db() -> None:
    """Look after the database."""


@db.command()
@json_option
def status(as_json: bool) -> None:
    """Say which database is in use, without starting it."""
    _report(as_json, start=False)


@db.command()
@json_option
def start(as_json: bool) -> None:
    """Start the embedded server and apply migrations. Other commands do this by themselves."""
    _report(as_json, start=True)


@db.command()
@json_option
def stop(as_json: bool) -> None:
    """Stop the service and the embedded server."""
    from pgrecall.db.embedded.server import EmbeddedServer

    from .asking import settings_for

    settings = settings_for(None)
    stop_services(settings.data_dir)
    stopped = EmbeddedServer(settings).stop()
    if as_json:
        print_json({"stopped": stopped})
    else:
        echo("Stopped the embedded Postgres." if stopped else "The embedded Postgres was not running.")


@db.command()
@json_option
def schema(as_json: bool) -> None:
    """Print the migrations as one script, for Supabase's SQL editor or psql."""
    from pgrecall.db.migrations import latest_version, schema_script

    print_json({"version": latest_version(), "sql": schema_script()}) if as_json else echo(schema_script())


@db.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--replace", is_flag=True, help="Overwrite FILE if it exists.")
@json_option
def backup(file: Path, replace: bool, as_json: bool) -> None:
    """Save everything in the database to one private file."""
    from .. import backups
    from .asking import settings_for

    file, progress = file.expanduser().resolve(), TerminalProgress()
    try:
        manifest, notes = backups.back_up(settings_for(None), file, replace, progress)
    finally:
        progress.clear()
    _print_moved("Saved {} to {}, and checked the file.", file, manifest, notes, {}, as_json)


def _parse_owners(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = [pair.partition("=")[::2] for pair in given]
    if not all(is_plain(name) and 0 < len(name.encode()) <= _LONGEST_ROLE for pair in pairs for name in pair):
        raise click.BadParameter("write it as OLD=NEW, with two role names.")
    return dict(pairs)


@db.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--replace", is_flag=True, help="Replace the database's data, after saving it to an undo file.")
@click.option(
    "--owner",
    "owners",
    metavar="OLD=NEW",
    multiple=True,
    callback=_parse_owners,
    help="Give one role's rows to another.",
)
@json_option
def restore(file: Path, replace: bool, owners: dict[str, str], as_json: bool) -> None:
    """Load a backup, wholly or not at all, and verify it."""
    from .. import backups
    from .asking import settings_for

    file, progress = file.expanduser().resolve(), TerminalProgress()
    try:
        manifest, restored, notes = backups.restore(settings_for(None), file, replace, owners, progress)
    finally:
        progress.clear()
    more = {"undo": restored.undo and str(restored.undo), "owners": restored.owners}
    _print_moved("Restored {} from {}, and verified every table.", file, manifest, notes, more, as_json)


@db.command()
@click.option("--apply", is_flag=True, help="Do it. It can't be undone, since no copy of a secret is kept.")
@click.option("--secret", is_flag=True, help="Also take one that you type, or pipe in, out of memories and tasks.")
@json_option
def redact(apply: bool, secret: bool, as_json: bool) -> None:
    """Preview taking secrets out of what an earlier version stored."""
    from dataclasses import asdict

    from ..redacting import KINDS, Redaction
    from .asking import open_context, settings_for

    named = _typed_secret() if secret else None
    with open_context() as context:
        job = Redaction(context.db, lambda folder: settings_for(folder, quiet=True), context.progress, apply, named)
        job.run()
    counts = {kind: sum(change.kind == kind for change in job.changes) for kind in KINDS}
    if as_json:
        changes = [asdict(change) for change in job.changes]
        print_json({"applied": apply, "counts": counts, "changes": changes, "notes": job.notes})
        return
    for change in job.changes[:_MOST_SHOWN]:
        echo(one_line(f"{change.kind} {change.where}: {change.text}"))
    if len(job.changes) > _MOST_SHOWN:
        echo(f"… and {len(job.changes) - _MOST_SHOWN:,} more, which --json lists.")
    total = f"{plural(len(job.changes), 'record')} ({', '.join(f'{k} {n:,}' for k, n in counts.items() if n)})"
    if not job.changes:
        echo("Nothing was redacted." if apply else "Found no secret to redact.")
    elif apply:
        echo(f"Redacted {total}. Rotate those secrets: backups, and any model that was sent them, keep their copies.")
    else:
        echo(f"Would redact {total}. Nothing was changed; --apply does it, with no undo.")
    print_notes(job.notes)


def _typed_secret() -> str:
    """Not an argument, which the shell's history would keep."""
    from .asking import text_of

    typed: str = click.prompt("Secret", hide_input=True, err=True) if sys.stdin.isatty() else text_of(("-",))
    if len(typed := typed.strip()) < _SHORTEST_SECRET:
        raise UsageError(f"Give a secret of at least {_SHORTEST_SECRET} characters on stdin. Nothing was changed.")
    return typed


def _print_moved(
    sentence: str, file: Path, manifest: "Manifest", notes: list[str], more: Mapping[str, object], as_json: bool
) -> None:
    if as_json:
        facts = {"path": str(file), "bytes": file.stat().st_size, "created_at": manifest.created_at}
        facts |= {"schema_version": max(manifest.migrations), "role": manifest.role, "complete": manifest.complete}
        tables = {table.name: table.rows for table in manifest.tables}
        print_json({**facts, "rows": manifest.rows, "tables": tables, **more, "notes": notes})
    else:
        echo(one_line(sentence.format(plural(manifest.rows, "row"), file)))
        print_notes(notes)


def _replica_state(url: str) -> str:
    from pgrecall.code.replica import open_replica
    from pgrecall.errors import DatabaseError

    try:
        with open_replica(url) as replica:
            return replica.label + ("" if replica.value("database.is_standby") else ", which is not a standby")
    except DatabaseError as error:
        return str(error)


def _report(as_json: bool, start: bool) -> None:
    from pgrecall.db.embedded.server import EmbeddedServer
    from pgrecall.db.migrations import latest_version

    from .asking import open_context, settings_for

    settings = settings_for(None, quiet=True)
    server = None if settings.database_url else EmbeddedServer(settings)
    facts: dict[str, object] = {"embedded": bool(server), "running": False}
    if server:
        facts["data_dir"] = str(server.data_dir)
    if start or not server or server.address():
        with open_context() as context:
            ((postgres, pgvector, size),) = context.db.rows("database.server_status")
            facts |= {"running": True, "server": context.db.label, "postgres": postgres, "pgvector": pgvector}
            facts |= {"schema_version": latest_version(), "bytes": size}
            facts |= {"role": context.db.role, "access": context.db.value("database.access_level")}
        if settings.read_database_url:
            facts["replica"] = _replica_state(settings.read_database_url)
        if server and (address := server.address()):
            facts["socket"] = f"host={address.host} port={address.port} user={address.user} dbname={address.dbname}"
    else:
        print_notes(settings.warnings)
    if as_json:
        print_json(facts)
    else:
        for name, value in facts.items():
            shown = ("yes" if value else "no") if isinstance(value, bool) else value
            echo(f"{name.replace('_', ' ')}: {shown}")


COMMANDS = (db,)
