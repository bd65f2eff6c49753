"""Vectors for memories. A save leaves them pending; the server's background thread or the next search makes them."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn

from pgvector import HalfVector

from pgrecall.base.progress import SILENT, Progress
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import EmbedderUnavailable
from pgrecall.gate import GatedEmbedder, memory_embedder
from pgrecall.memory.scopes import MemoryScope

EXACT_DOCUMENTS = 1_000
"""Above this many memories in a scope, HNSW is faster than comparing with each."""
_BATCH = 32


@dataclass(frozen=True)
class Patience:
    """What a search may spend on vectors before it answers."""

    seconds: float
    may_download: bool = False
    progress: Progress = SILENT


@dataclass(frozen=True)
class QueryVector:
    model_id: int
    text: str


def query_vector(
    db: Database, settings: Settings, scopes: Sequence[MemoryScope], query: str, patience: Patience, notes: list[str]
) -> QueryVector | None:
    """After making the vectors that are pending, for as long as patience lasts."""
    try:
        if not (embedder := memory_embedder(settings, patience.may_download, patience.progress)):
            return None
        vector = embedder.embed_query(query)
    except EmbedderUnavailable as error:
        notes.append(f"Keyword matches only: {error}")
        return None
    model_id, is_complete = _model_id(db, embedder, len(vector)), False
    with suppress(EmbedderUnavailable):
        deadline = time.monotonic() + patience.seconds
        is_complete = model_id is not None and _fill(db, embedder, model_id, scopes, deadline)
    if not is_complete:
        notes.append("The newest memories have no vector yet, and match by keyword only.")
    return QueryVector(model_id, HalfVector(vector).to_text()) if model_id else None


def embed_pending(db: Database, settings: Settings, scopes: Sequence[MemoryScope], progress: Progress = SILENT) -> None:
    """All of them, and the HNSW index once a scope is large. Raises EmbedderUnavailable."""
    if not (embedder := memory_embedder(settings, may_download=True, progress=progress)):
        return
    model_id = _model_id(db, embedder, embedder.model.dimensions or len(embedder.embed_query("width")))
    if (
        model_id
        and _fill(db, embedder, model_id, scopes, None)
        and db.writable
        and any(scope.documents > EXACT_DOCUMENTS for scope in scopes)
    ):
        with db.transaction():
            db.rows("database.lift_statement_timeout")
            db.rows("vectors.reserve_memory")
            db.rows("memory_index.create_vector_index", model=model_id)


def _model_id(db: Database, embedder: GatedEmbedder, dimensions: int) -> int | None:
    """None if it is new, and this role may only read."""
    spec = embedder.model.columns | {"dimensions": dimensions}
    found: int | None = db.steady_value("memory_index.model", **spec)
    if not found and db.writable:
        db.rows("memory_index.add_model", **spec)
        found = db.value("memory_index.model", **spec)
    return found


def _fill(
    db: Database, embedder: GatedEmbedder, model_id: int, scopes: Sequence[MemoryScope], deadline: float | None
) -> bool:
    """Whether none is left."""
    ids = [scope.id for scope in scopes]
    while pending := db.steady("memory_index.pending", scopes=ids, model=model_id, limit=_BATCH):
        if (deadline and time.monotonic() > deadline) or not db.writable:
            return False
        owners, numbers, texts = map(list, zip(*pending, strict=True))
        vectors = [""] * len(texts)
        for indexes, rows in embedder.embed_all(texts, sleep=_give_up if deadline else time.sleep):
            for index, row in zip(indexes, rows, strict=True):
                vectors[index] = HalfVector(row).to_text()
        db.rows("memory_index.add_vectors", model=model_id, scopes=owners, documents=numbers, vectors=vectors)
    return True


def _give_up(seconds: float) -> NoReturn:
    raise EmbedderUnavailable("A search doesn't wait for a retry.")
