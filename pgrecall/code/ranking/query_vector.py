"""The query's vector, or the reason why a search must do without."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context

from pgrecall.code.ranking.similarity import Nearness, held_vectors
from pgrecall.code.snapshot import Snapshot
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import EmbedderUnavailable
from pgrecall.gate import query_embedder, with_local_embedder
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.models import mismatch, needs_consent
from pgrecall.providers.embedder import ModelSpec, Vectors
from pgrecall.providers.local import is_downloaded

_threads = ThreadPoolExecutor(64, "query")
"""They are started as needed. One may wait some seconds for a provider."""


class QueryVectors:
    """Embeds one query once per model, on another thread, while the search weighs the keywords."""

    def __init__(self, settings: Settings, text: str, quoted: Checkout | None = None) -> None:
        """`quoted` holds the file that the text was taken from, if any."""
        self._settings, self._text, self._quoted = settings, text, quoted
        self._vectors: dict[ModelSpec, Vectors] = {}
        self._turn = threading.Lock()
        self.notes: list[str] = []
        """Complete once every vector has been waited for."""

    def start(
        self, db: Database, checkout: Checkout, snapshot: Snapshot, known: "Vectors | None" = None
    ) -> "Future[Nearness | None]":
        held = None if self._settings.database_url else held_vectors(db, checkout, snapshot)

        def measure() -> Nearness | None:
            with self._turn:
                vector = self._for_checkout(checkout) if known is None else known
            return None if vector is None else Nearness(checkout, snapshot, vector, held)

        return _threads.submit(copy_context().run, measure)

    def _for_checkout(self, checkout: Checkout) -> "Vectors | None":
        model, settings = checkout.model, self._settings
        if model is None or not (checkout.windows and self._text):
            return None
        try:
            if model.provider == "local" and settings.embedder != "none":
                # The local model needs no settings, so it serves its projects whatever the default has become.
                settings = with_local_embedder(settings)
            elif reason := mismatch(settings, checkout):
                raise EmbedderUnavailable(reason)
            if not checkout.embedded:
                raise EmbedderUnavailable(_why_none_yet(settings, checkout))
            if self._quoted and needs_consent(settings, self._quoted):
                raise EmbedderUnavailable(f"the text of {self._quoted.project} may not go to {settings.embedder}.")
            if model not in self._vectors:
                self._vectors[model] = _embed(settings, checkout, model, self._text)
        except EmbedderUnavailable as error:
            self.notes.append(f"Keyword matches only: {error}")
            return None
        if checkout.pending:
            self.notes.append(
                f"{checkout.pending:,} of {checkout.windows:,} windows have no vector yet, and match by keyword only."
            )
        return self._vectors[model]


def _why_none_yet(settings: Settings, checkout: Checkout) -> str:
    if needs_consent(settings, checkout) and checkout.folder:
        return f"run `pgrecall index` in {checkout.folder} to send its text to {settings.embedder} for vectors."
    return f"the vectors of {checkout.project} are still pending."


def _embed(settings: Settings, checkout: Checkout, model: ModelSpec, text: str) -> Vectors:
    if model.provider == "local" and not is_downloaded(settings.cache_dir):
        raise EmbedderUnavailable("the local model is not on this machine yet. `pgrecall index` downloads it.")
    vector = query_embedder(settings, checkout).embed_query(text)
    if len(vector) != model.dimensions:
        raise EmbedderUnavailable(f"the embedder now gives {len(vector)} dimensions. Run `pgrecall index --reembed`.")
    return vector
