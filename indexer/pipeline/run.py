"""One indexing run over one checkout: keywords first, then vectors.

Each half has its own lock, so that a long embedding never holds up the indexing of an edit.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pgrecall.base.decoding import garbled_note
from pgrecall.base.locks import FOREVER, is_locked, locked
from pgrecall.base.progress import SILENT, Progress
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.db.space import needs_vector_index
from pgrecall.errors import DatabaseError, EmbedderUnavailable, PgrecallError
from pgrecall.gate import allow_embedder, configured_model, file_embedder, sends_text
from pgrecall.projects import git
from pgrecall.projects.checkouts import Checkout, find_checkouts, machine_id, reload
from pgrecall.projects.models import lacks_prefixes, mismatch, needs_consent, same_model
from pgrecall.providers.embedder import ModelSpec

from .binding import IndexChoice, bind, claim_new_remote
from .scan import EarlierScan, FolderScan, recipe_for, rules_for, scan

if TYPE_CHECKING:
    from ..repo.parsers import ParserPool
    from .file_list import StoredFile

_ATTEMPTS = 3
_FOREIGN_KEY_VIOLATION = "23503"
Half = Literal["keywords", "vectors"]


def checkout_lock(settings: Settings, checkout: Checkout, half: Half) -> Path:
    """A file, since a folder is on one machine."""
    name = sha256(f"{checkout.project_id} {checkout.folder}".encode()).hexdigest()[:16]
    return settings.data_dir / "locks" / f"{name}.{half}"


def is_embedding(settings: Settings, checkout: Checkout) -> bool:
    return is_locked(checkout_lock(settings, checkout, "vectors"))


@dataclass
class IndexTally:
    changed: int = 0
    removed: int = 0
    parsed: int = 0
    embedded: int = 0
    may_be_garbled: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    embedder_error: str | None = None


class IndexRun:
    def __init__(self, db: Database, settings: Settings, checkout: Checkout, progress: Progress = SILENT) -> None:
        assert checkout.folder
        self._db, self.settings, self._progress = db, settings, progress
        self._machine = machine_id(settings.data_dir)
        self.checkout, self.folder = checkout, checkout.folder
        self.tally = IndexTally()
        self.earlier: EarlierScan | None = None
        self.scanned: FolderScan | None = None
        self.files: Mapping[str, StoredFile] | None = None
        """The stored list of this version of the checkout, if it is known."""
        self._by_user = False

    @classmethod
    def start(cls, db: Database, settings: Settings, request: IndexChoice, progress: Progress = SILENT) -> "IndexRun":
        notes: list[str] = []
        run = cls(db, settings, bind(db, settings, request, notes), progress)
        run.tally.notes, run._by_user = notes, request.by_user
        return run

    def update_keywords(
        self, *, clear: bool = False, wait: float = FOREVER, parsers: "ParserPool | None" = None
    ) -> None:
        """Afterwards, keyword search is true to the folder. Raises Busy after waiting `wait` seconds for its turn."""
        self._update_file_list(clear, wait, parsers)
        if self._by_user and (garbled := self._db.rows("checkouts.make_latest", **self.checkout.keys)):
            self.tally.may_be_garbled = [path for (path,) in garbled]
            self.tally.notes.append(garbled_note(self.tally.may_be_garbled, self.settings.encoding))

    def _update_file_list(self, clear: bool, wait: float, parsers: "ParserPool | None") -> None:
        rules = rules_for(self.checkout, self.settings)
        found = scan(self.folder, rules, recipe_for(self.checkout), self.earlier)
        if not clear and found.fingerprint and found.fingerprint == self.checkout.fingerprint:
            self.scanned = found
            return
        from .file_list import update_file_list
        from .garbage import drop_vanished_checkouts

        with self._locked("keywords", wait) as waited:
            if clear:
                self._db.rows("checkouts.next_generation", project=self.checkout.project_id)
            before, checkout, files, self.files = self.checkout, self._reload(), self.files, None
            if waited or (checkout.version, checkout.generation) != (before.version, before.generation):
                rules, files = rules_for(checkout, self.settings), None
                found = scan(self.folder, rules, recipe_for(checkout))
            for attempt in range(1, _ATTEMPTS + 1):
                try:
                    work = self.folder, rules, found, self._progress, parsers, files if attempt == 1 else None
                    changes = update_file_list(self._db, self.settings, checkout, *work)
                    break
                except DatabaseError as error:
                    # Another process may collect what this run has stored, or found stored, but not yet listed.
                    if self._db.connection.closed:
                        raise
                    checkout = self._reload()
                    if attempt == _ATTEMPTS or getattr(error.__cause__, "sqlstate", "") != _FOREIGN_KEY_VIOLATION:
                        raise
                    found = scan(self.folder, rules, recipe_for(checkout))
            self.scanned, self.files = found, changes.files
            self.tally.changed, self.tally.removed, self.tally.parsed = changes.changed, changes.removed, changes.parsed
            others = find_checkouts(self._db, self._machine, project=checkout.project)
            self._pick(others)
            if self._by_user:
                drop_vanished_checkouts(self._db, self._machine, [c for c in others if c.id != checkout.id])
            if checkout.recipe not in ("", self.checkout.recipe) or clear:
                self._collect_garbage()

    def publish(self) -> None:
        """Share the index with the team, if it is exactly a commit of the default branch."""
        checkout = self.checkout
        if not git.find_root(self.folder):
            return
        claim_new_remote(self._db, self._machine, checkout, self.folder)
        head = git.head(self.folder)
        if checkout.commit_sha == head or self._is_published(head):
            return
        if (commit := git.clean_default_commit(self.folder)) is None:
            return
        from .file_list import publish

        with self._locked("keywords", FOREVER):
            others = find_checkouts(self._db, self._machine, project=checkout.project)
            checkout = self._pick(others)
            # git saw the folder later than the index did, so check that nothing came between.
            now = scan(self.folder, rules_for(checkout, self.settings), recipe_for(checkout))
            if now.fingerprint is None or now.fingerprint != checkout.fingerprint:
                return
            publish(self._db, checkout, commit)
            if any(other.published and other.recipe != checkout.recipe for other in others):
                self._collect_garbage()

    def _is_published(self, commit: str) -> bool:
        """By another worktree, say. It saves asking git whether this one is clean, which reads every new file."""
        return bool(self._db.value("checkouts.is_published", **self.checkout.keys, sha=commit))

    def allow_sending(self) -> None:
        """Record that the folder's text may go to the project's embedder. Only a person's own act may lead here."""
        if not (sends_text(self.settings) and same_model(configured_model(self.settings), self.checkout.model)):
            return
        if (send_to := allow_embedder(self.settings)) != self.checkout.send_to:
            self._db.rows("checkouts.record_consent", checkout=self.checkout.id, send_to=send_to)
            self._reload()

    def choose_model(self, *, switch: bool = False) -> None:
        """Give the project the configured embedder, if it has none or `switch` is set."""
        configured = configured_model(self.settings)
        remembered = self.checkout.model
        if configured is None:
            if switch:
                raise PgrecallError("--reembed needs an embedder, but PGRECALL_EMBEDDER is none. Choose one.")
            if remembered and self._may_correct(None):
                self._db.rows("checkouts.forget_model", project=self.checkout.project_id)
                self._reload()
            return
        if self._by_user and lacks_prefixes(self.settings, self.checkout):
            switch = True
        if same_model(configured, remembered) and not (switch and configured != remembered):
            return
        if remembered and not switch:
            if not self._may_correct(configured):
                return
            self._progress.stage("Changing the embedder")
            self.tally.notes.append(f"{remembered} had stored no vectors, so the project now uses {configured}.")
        if not remembered and not switch:
            # Under another name the folder may have learned the server's width, and have vectors to lend.
            known = (other.model for other in find_checkouts(self._db, self._machine, folders=[self.folder]))
            widths = (m.dimensions for m in known if m and m.dimensions and same_model(configured, m))
            configured = replace(configured, dimensions=next(widths, configured.dimensions))
        from .vectors import remember_model

        self.checkout = remember_model(self._db, self.checkout, configured)
        if self.checkout.version:
            self._reload()

    def _may_correct(self, configured: ModelSpec | None) -> bool:
        """Nothing is lost by correcting a model that never answered."""
        if not self._by_user or self._db.value("vectors.project_has_vectors", project=self.checkout.project_id):
            return False
        if configured and configured.provider != "local":
            return True
        # A hook that lacks the key must not undo the user's choice of a remote embedder.
        return not any(c.send_to for c in find_checkouts(self._db, self._machine, project=self.checkout.project))

    def update_vectors(self, *, wait: float = FOREVER, patient: bool = True, likely: Sequence[str] = ()) -> None:
        """Embed what is pending, as far as the settings and the provider allow. The tally notes any obstacle."""
        if not self.checkout.pending:
            # A run that was killed while it built the index leaves nothing pending once another has recounted.
            if self.checkout.embedded:
                self._do_chores(collects=False)
            return
        from .vectors import VectorWriter, recount_vectors, reuse_vectors

        if obstacle := self.obstacle():
            reuse_vectors(self._db, self.checkout)
            recount_vectors(self._db, self.checkout)
            if self._reload().pending:
                self.tally.notes.append(obstacle)
            return
        with self._locked("vectors", wait):
            # Edits may be indexed meanwhile by a run that finds this lock taken and leaves their vectors to us.
            version = None
            while self._reload().pending and version != self.checkout.version and not self.obstacle():
                version = self.checkout.version
                writer = None
                try:
                    embedder = file_embedder(self.settings, self.checkout, self._progress)
                    writer = VectorWriter(self._db, self.settings, self.checkout, embedder, self._progress)
                    writer.fill(patient, likely)
                except EmbedderUnavailable as error:
                    self.tally.embedder_error = str(error)
                    recount_vectors(self._db, self._reload())
                    self._reload()
                    return
                except DatabaseError:
                    if not self._db.connection.closed:
                        self._reload()  # says so if the cause is that the project was removed
                    raise
                finally:
                    self.tally.embedded += writer.embedded if writer else 0
            self._do_chores(collects=True)

    def _do_chores(self, collects: bool) -> None:
        checkout, model = self.checkout, self.checkout.model_id
        ((lacks_index, has_other_models),) = self._db.rows("vectors.chores", project=checkout.project_id, model=model)
        width = checkout.model and checkout.model.dimensions
        if lacks_index and model and width and needs_vector_index(self._db, self.settings, checkout.windows):
            from .vectors import build_vector_index

            # Built after the first load, which is twice as fast as inserting into it.
            self._progress.stage("Building the vector index")
            build_vector_index(self._db, model)
        if has_other_models and collects:
            self._collect_garbage()

    def announce_cost(self) -> None:
        """The estimate that `update_vectors` gives, for when another process will do the embedding unseen."""
        if estimate := self.cost():
            self._progress.note(estimate)

    def cost(self) -> str | None:
        """Of the pending vectors, if the provider charges for any. Raises EmbedderUnavailable if they won't fit."""
        from .estimates import PAID_PROVIDERS, estimate
        from .vectors import reuse_vectors

        if not (self.checkout.model and self.checkout.model.provider in PAID_PROVIDERS):
            return None
        return estimate(self._db, self.settings, self.checkout, reuse_vectors(self._db, self.checkout))

    def obstacle(self) -> str | None:
        """Why this run may not embed, if it may not."""
        if reason := mismatch(self.settings, self.checkout):
            return reason
        if needs_consent(self.settings, self.checkout):
            return f"Run `pgrecall index` here to send this folder's text to {self.settings.embedder} for vectors."
        return None

    def _locked(self, half: Half, wait: float) -> AbstractContextManager[bool]:
        return locked(checkout_lock(self.settings, self.checkout, half), wait, self._progress, "another indexer")

    def _reload(self) -> Checkout:
        self.checkout = reload(self._db, self._machine, self.checkout.id)
        return self.checkout

    def _pick(self, found: Sequence[Checkout]) -> Checkout:
        """As `_reload`, from the project's checkouts as they have just been read."""
        self.checkout = next((each for each in found if each.id == self.checkout.id), None) or self._reload()
        return self.checkout

    def _collect_garbage(self) -> None:
        from .garbage import collect_garbage

        collect_garbage(self._db, self.checkout.project_id, recipe_for(self.checkout))
