"""Vectors for sentences, always from the local model: nothing is sent, and the thresholds were set on it."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from pgrecall.audit.storage import audit_folder
from pgrecall.base.progress import Progress
from pgrecall.base.whole_files import write_private
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import EmbedderUnavailable
from pgrecall.providers.batching import embed_all
from pgrecall.providers.embedder import Vectors
from pgrecall.providers.local import MODEL, LocalEmbedder

SECONDS = 10.0
"""The longest that one report spends on new sentences. The next goes on from there."""
MOST_CACHED = 100_000
_BATCH = 128
_ROW = np.dtype([("key", "<u8"), ("vector", "<f2", MODEL.dimensions)])


def _key(text: str) -> int:
    return int.from_bytes(blake2b(f"{MODEL.name}\0{text}".encode(), digest_size=8).digest())


class Meanings:
    def __init__(self, db: Database, settings: Settings, progress: Progress, seconds: float = SECONDS) -> None:
        self._db, self._settings, self._progress, self._seconds_left = db, settings, progress, seconds
        self._path = audit_folder(settings) / "vectors.bin"
        self._has_grown = False
        self.is_off = settings.embedder == "none"
        self.failure: str | None = None
        self.missing = 0
        """Sentences that were asked for and got no vector."""

    def of(self, texts: Sequence[str], urgent_first: Sequence[int]) -> dict[int, Vectors]:
        """By the text's position."""
        if self.is_off:
            return {}
        keys = [_key(text) for text in texts]
        if pending := [*dict.fromkeys(texts[number] for number in urgent_first if keys[number] not in self._known)]:
            if not self._has_grown:
                self._borrow()
            self._embed([text for text in pending if _key(text) not in self._known])
        found = {number: self._known[key].astype(np.float32) for number, key in enumerate(keys) if key in self._known}
        self.missing += len(texts) - len(found)
        return found

    def save(self) -> None:
        if self._has_grown:
            write_private(self._path, np.array(list(self._known.items())[-MOST_CACHED:], _ROW).tobytes())

    @cached_property
    def _known(self) -> dict[int, NDArray[np.float16]]:
        with suppress(FileNotFoundError, ValueError):
            rows = np.frombuffer(self._path.read_bytes(), _ROW)
            return dict(zip(rows["key"].tolist(), rows["vector"], strict=True))
        return {}

    def _borrow(self) -> None:
        """A stored memory of one sentence has its vector already."""
        self._has_grown = True
        for text, packed in self._db.rows("audit.vectors", provider=MODEL.provider, name=MODEL.name):
            self._known.setdefault(_key(text), np.frombuffer(packed, ">f2", offset=4).astype(np.float16))

    def _embed(self, texts: Sequence[str]) -> None:
        if not texts or self.failure or self._seconds_left <= 0:
            return
        try:
            embedder = LocalEmbedder(self._settings, self._progress)
            self._progress.stage("Comparing meanings", len(texts), "sentences")
            for start in range(0, len(texts), _BATCH):
                batch, started = texts[start : start + _BATCH], time.monotonic()
                for indexes, rows in embed_all(embedder, batch):
                    self._known.update(zip((_key(batch[i]) for i in indexes), rows.astype(np.float16), strict=True))
                self._progress.advance(len(batch))
                self._seconds_left -= time.monotonic() - started
                if self._seconds_left <= 0:
                    break
        except EmbedderUnavailable as error:
            self.failure = str(error)
