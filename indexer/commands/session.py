"""What a command needs around its one call: settings, a database, progress, and an index that is up to date."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import click

from pgrecall.base.locks import Busy
from pgrecall.config import Settings, load_settings
from pgrecall.db.connect import connect
from pgrecall.db.database import Database
from pgrecall.errors import NotFound, PgrecallError
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.identity import Target, existing_folder, locate
from pgrecall.projects.models import can_embed_unasked
from pgrecall.providers.local import is_downloaded

from ..background import start_embedding
from ..pipeline.binding import Request
from ..pipeline.run import IndexRun
from .output import TerminalProgress, print_notes

WAIT_SECONDS = 5
INLINE_WINDOWS = 300
"""A search embeds up to this many pending windows before it answers, and leaves more to a background process."""


@dataclass
class Session:
    settings: Settings
    db: Database
    progress: TerminalProgress
    cwd: Path

    def current(self, project: str | None, embed: bool = True) -> tuple[Checkout, list[str]]:
        return self.refreshed(locate(self.db, self.settings, self.cwd, project), embed)

    def refreshed(self, target: Target, embed: bool = True) -> tuple[Checkout, list[str]]:
        """The target's checkout, true to its folder if it has one here, and what the user should know of it."""
        notes = list(target.notes)
        if target.folder is None:
            assert target.checkout
            return target.checkout, notes
        settings = self.settings if target.folder == self.cwd else settings_for(target.folder, quiet=True)
        if target.checkout:
            run = IndexRun(self.db, settings, target.checkout, self.progress)
        else:
            self.progress.stage("Looking for files")
            run = IndexRun.start(self.db, settings, Request(target.folder, exact=False, by_user=False), self.progress)
        try:
            run.update_keywords(wait=WAIT_SECONDS)
        except PgrecallError as error:
            if not (run.checkout.complete or isinstance(error, Busy)):
                raise
            notes.append(f"The index could not be brought up to date. {error}")
            notes += self._changed_files(run.checkout)
        else:
            if embed:
                self._embed(run, first_use=target.checkout is None)
        self.progress.clear()
        return run.checkout, [*notes, *filter(None, [run.tally.embedder_error])]

    def _changed_files(self, checkout: Checkout) -> list[str]:
        from pgrecall.code.snapshot import snapshot_of
        from pgrecall.code.staleness import changed_notes, changed_paths

        return changed_notes(changed_paths(checkout, snapshot_of(self.db, checkout)))

    def _embed(self, run: IndexRun, first_use: bool) -> None:
        if run.checkout.model is None:
            run.choose_model()
        if not can_embed_unasked(self.settings, run.checkout):
            return
        # A remote embedder may take a minute to fail, and a search must not wait for that.
        # Nor should each search on a machine with no network wait for the model's download to fail again.
        at_hand = self.settings.embedder == "local" and (first_use or is_downloaded(self.settings.cache_dir))
        if run.checkout.pending > INLINE_WINDOWS or not at_hand:
            start_embedding(run)
        else:
            with suppress(Busy):
                run.update_vectors(wait=0, patient=False)


def settings_for(folder: Path | None, quiet: bool = False) -> Settings:
    settings = load_settings(folder, click.get_current_context().find_root().params["env_file"])
    print_notes([] if quiet else settings.warnings)
    return settings


def current_folder() -> Path:
    try:
        return existing_folder(os.getcwd())
    except FileNotFoundError:
        raise NotFound("The current folder no longer exists. Change to one that does.") from None


@contextmanager
def open_session(folder: Path | None = None, quiet: bool = False) -> Iterator[Session]:
    folder = folder or current_folder()
    settings = settings_for(folder)
    progress = click.get_current_context().find_object(TerminalProgress) or TerminalProgress(quiet)
    try:
        with connect(settings, progress) as db:
            progress.clear()
            yield Session(settings, db, progress, folder)
    finally:
        progress.clear()
