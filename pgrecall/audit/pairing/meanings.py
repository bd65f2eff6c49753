"""Vectors for the sentences of memories, each made once."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from pgrecall.audit.records import audit_folder
from pgrecall.base.progress import Progress
from pgrecall.base.whole_files import write_private
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import EmbedderUnavailable
from pgrecall.providers.batching import embed_all
from pgrecall.providers.embedder import Vectors
from pgrecall.providers.local import MODEL, LocalEmbedder

MOST_CACHED = 100_000
_ROW = np.dtype([("key", "<u8"), ("vector", "<f2", MODEL.dimensions)])


class Meanings:
    """Vectors for sentences, always from the local model: nothing is sent, and the thresholds were set on it."""

    def __init__(self, db: Database | None, settings: Settings, progress: Progress) -> None:
        self._db, self._settings, self._progress = db, settings, progress
        self._path = audit_folder(settings) / "vectors.bin"
        self._has_grown = False
        self.is_off = settings.embedder == "none"
        self.failure: str | None = None

    def of(self, texts: Sequence[str]) -> "Vectors | None":
        """A row for each. None if there is no model, or it has failed."""
        if self.is_off or not texts:
            return None
        keys = [_key(text) for text in texts]
        if not self._has_grown and any(key not in self._known for key in keys):
            self._borrow()
        self._embed([*{text: None for text, key in zip(texts, keys, strict=True) if key not in self._known}])
        if any(key not in self._known for key in keys):
            return None
        return np.array([self._known[key] for key in keys], np.float32)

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
        for text, packed in (
            self._db.rows("audit.vectors", provider=MODEL.provider, name=MODEL.name) if self._db else ()
        ):
            self._known.setdefault(_key(text), np.frombuffer(packed, ">f2", offset=4).astype(np.float16))

    def _embed(self, texts: Sequence[str]) -> None:
        if not texts or self.failure:
            return
        try:
            embedder = LocalEmbedder(self._settings, self._progress)
            self._progress.stage("Comparing meanings", len(texts), "sentences")
            for indexes, rows in embed_all(embedder, texts):
                self._known.update(zip((_key(texts[i]) for i in indexes), rows.astype(np.float16), strict=True))
                self._progress.advance(len(indexes))
        except EmbedderUnavailable as error:
            self.failure = str(error)
        except KeyboardInterrupt:
            self.save()
            raise


def _key(text: str) -> int:
    return int.from_bytes(blake2b(f"{MODEL.name}\0{text}".encode(), digest_size=8).digest())
