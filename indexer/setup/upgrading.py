"""The steps of `upgrade`."""

import shlex
from collections.abc import Iterator
from functools import partial

from pgrecall import __version__
from pgrecall.base.progress import Progress
from pgrecall.config import Settings
from pgrecall.db.connect import connect_as_is
from pgrecall.db.embedded import minor_upgrade

from .findings import Finding, attempt
from .installation import Installation, installed_version


def upgrade_everything(settings: Settings, dry_run: bool, progress: Progress) -> Iterator[Finding]:
    # Postgres first: once the program is replaced, this process can't safely import any more of it.
    yield from attempt("postgres", partial(_upgrade_postgres, settings, dry_run, progress))
    yield from attempt("pgrecall", partial(_upgrade_program, dry_run, progress))


def _upgrade_postgres(settings: Settings, dry_run: bool, progress: Progress) -> Iterator[Finding]:
    if not (major := minor_upgrade.downloaded_major(settings)):
        return
    if dry_run:
        yield Finding("postgres", "planned", f"Look for a newer Postgres {major} and pgvector on conda-forge.")
        return
    if newer := minor_upgrade.newer_versions(settings, major):
        minor_upgrade.replace_programs(settings, major, progress)
    # In any case, since another data folder's upgrade may have replaced the programs that the two share.
    with connect_as_is(settings, progress) as db:
        if db.value("upgrade.has_pgvector"):
            db.rows("upgrade.update_pgvector")
    versions = ", ".join(f"{name} {version}" for name, version in newer.items())
    yield Finding(
        "postgres", "done" if newer else "ok", f"Now {versions}." if newer else f"The newest {major} on offer."
    )


def _upgrade_program(dry_run: bool, progress: Progress) -> Iterator[Finding]:
    installation = Installation.current()
    for command in installation.commands():
        if dry_run:
            yield Finding("pgrecall", "planned", shlex.join(command.words))
        else:
            progress.note(f"Running {shlex.join(command.words)}")
            command.run()
    if not dry_run:
        change = (
            f"{installed_version()} (it was {__version__}), from {installation.source} with {installation.installer}"
        )
        yield Finding("pgrecall", "done", f"{change}. Restart your agents to use it.")
