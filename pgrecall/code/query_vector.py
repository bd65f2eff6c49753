"""The query's vector, or the reason why a search must do without."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from pgrecall.config import Settings
from pgrecall.db.halfvec import as_text
from pgrecall.errors import EmbedderUnavailable
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.models import mismatch, needs_consent
from pgrecall.providers.batching import embed_query
from pgrecall.providers.embedder import Embedder, ModelSpec, Vectors
from pgrecall.providers.local_files import is_downloaded
from pgrecall.providers.prose import with_local_embedder
from pgrecall.providers.registry import open_embedder

REST_SECONDS = 20
"""After a provider hangs, searches go without it for this long rather than each wait for it."""
_SLOW_FAILURE_SECONDS = 1.5

_embedders: dict[Settings, Embedder] = {}
_resting: dict[Settings, tuple[float, str]] = {}


class QueryVectors:
    """Embeds one query once per model, on a thread of its own, while the search weighs the keywords."""

    def __init__(self, settings: Settings, text: str) -> None:
        self._settings, self._text = settings, text
        self._vectors: dict[ModelSpec, str] = {}
        self._thread = ThreadPoolExecutor(1)
        self.notes: list[str] = []
        """Complete once every vector has been waited for."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def start(self, checkout: Checkout, known: str | None = None) -> "Future[str | None]":
        return self._thread.submit(lambda: known or self._for_checkout(checkout))

    def _for_checkout(self, checkout: Checkout) -> str | None:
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
            if model not in self._vectors:
                self._vectors[model] = as_text(_embed(settings, model, self._text))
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


def _embed(settings: Settings, model: ModelSpec, text: str) -> Vectors:
    if model.provider == "local" and not is_downloaded(settings.cache_dir):
        raise EmbedderUnavailable("the local model is not on this machine yet. `pgrecall index` downloads it.")
    until, reason = _resting.get(settings, (0, ""))
    if (started := time.monotonic()) < until:
        raise EmbedderUnavailable(reason)
    if settings not in _embedders:
        _embedders[settings] = open_embedder(settings)
    try:
        vector = embed_query(_embedders[settings], text)
    except EmbedderUnavailable as error:
        if time.monotonic() - started > _SLOW_FAILURE_SECONDS:
            _resting[settings] = time.monotonic() + REST_SECONDS, str(error)
        raise
    if len(vector) != model.dimensions:
        raise EmbedderUnavailable(f"the embedder now gives {len(vector)} dimensions. Run `pgrecall index --reembed`.")
    return vector
