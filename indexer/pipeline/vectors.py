"""Giving each window of a checkout its vector. A text is embedded once per project and model, and stored at once."""

import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple, Self, TypeAlias

from pgvector import HalfVector

from pgrecall.base.progress import Progress
from pgrecall.code.paths import is_aside
from pgrecall.config import Settings
from pgrecall.db.arrays import BinaryArray, integer_array
from pgrecall.db.database import Database, Row
from pgrecall.errors import DatabaseError, EmbedderUnavailable
from pgrecall.gate import GatedEmbedder
from pgrecall.projects.checkouts import Checkout
from pgrecall.providers.embedder import ModelSpec
from pgrecall.search.terms import pieces, words

from .estimates import Backlog, estimate

PAGE_LINES = 100_000
PAGE_FILES = 1_000
SHARE = 512
"""How many texts an indexer leases at a time."""
LOCAL_SHARE, LOCAL_WRITE_SIZE = 2_048, 256
"""The local model's batches are small and free to redo, and its cores stand idle between shares."""
LEASE_SECONDS = 30.0
_ENOUGH_FOR_STATISTICS = 256
_POLL_SECONDS = 0.2
_CANCELLED = "57014"


class _PendingWindow(NamedTuple):
    path: str
    content_hash: bytes
    number: int
    digest: bytes
    text: str


_Texts: TypeAlias = dict[bytes, list[_PendingWindow]]
"""The windows that share each text, by its digest."""


def remember_model(db: Database, checkout: Checkout, model: ModelSpec) -> Checkout:
    spec = model.columns
    db.rows("vectors.add_model", **spec)
    model_id = db.value("vectors.set_project_model", project=checkout.project_id, **spec)
    checkout = replace(checkout, model_id=model_id, model=model)
    if checkout.version:
        recount_vectors(db, checkout)
    return checkout


def recount_vectors(db: Database, checkout: Checkout) -> None:
    db.rows("vectors.recount", **checkout.keys, model=checkout.model_id)


def reuse_vectors(db: Database, checkout: Checkout) -> Backlog:
    """Link the pending windows whose text has a vector, also under another project name. Measure what is left."""
    return _reuse_all(db, checkout)[0]


def _reuse_all(
    db: Database, checkout: Checkout, likely: Sequence[str] = ()
) -> tuple[Backlog, list[_PendingWindow] | None]:
    """Also the windows that are left, if they come to no more than a page."""
    sizes: dict[bytes, int] = {}
    left: list[_PendingWindow] | None = []
    for number, page in enumerate(_pending_pages(db, checkout, likely)):
        page = _link_stored(db, checkout, page)
        sizes.update((window.digest, len(window.text)) for window in page)
        left = None if number else page
    return Backlog(len(sizes), sum(sizes.values())), left


class Lease:
    """An indexer's share of a project's texts, which indexers on any number of machines may want.

    It is a row that expires unless it is renewed, so it needs no session and a dead indexer's share comes free. The row
    is its checkout's, which has one indexer at a time: a rerun after a kill waits for nothing.
    """

    def __init__(self, db: Database, checkout: Checkout) -> None:
        self._db, self._keys = db, checkout.keys
        self.connection_turn = threading.Lock()
        """Held for what may begin a transaction, since the renewer shares the connection."""
        self._ended = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, name="lease", daemon=True)

    def __enter__(self) -> Self:
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._renewer.join()
        with suppress(DatabaseError):  # it will expire
            self._release()

    def take(self, model: int | None, digests: Sequence[bytes]) -> tuple[set[bytes], set[bytes]]:
        """In place of the last share. It leaves out and returns the texts stored by now, and those others hold."""
        asked = {"model": model, "digests": BinaryArray(digests), "seconds": LEASE_SECONDS}
        ((stored, held),) = _in_turn(self._db, "vectors.claim", **self._keys, **asked)
        return set(stored), set(held)

    def wait_for(self, digests: Collection[bytes]) -> None:
        """Until the indexers that hold these have stored them, given up or died."""
        self._release()
        while digests := [d for (d,) in self._db.rows("vectors.leased_elsewhere", **self._keys, digests=[*digests])]:
            time.sleep(_POLL_SECONDS)

    def _release(self) -> None:
        self._db.rows("vectors.release_lease", **self._keys)

    def _keep_renewing(self) -> None:
        """A provider may take minutes to answer."""
        while not self._ended.wait(LEASE_SECONDS / 4):
            with self.connection_turn, suppress(DatabaseError):  # the indexer's next query reports it
                self._db.rows("vectors.renew_lease", **self._keys, seconds=LEASE_SECONDS)


class VectorWriter:
    def __init__(
        self, db: Database, settings: Settings, checkout: Checkout, embedder: GatedEmbedder, progress: Progress
    ) -> None:
        self._settings = settings
        self._db, self._checkout, self._embedder, self._progress = db, checkout, embedder, progress
        self.embedded = 0

    def fill(self, patient: bool = True, likely: Sequence[str] = ()) -> None:
        """Embed all that is pending. On EmbedderUnavailable, what was finished is kept.

        Texts that other indexers are embedding are waited for if `patient`, and otherwise stay pending.
        """
        backlog, left = _reuse_all(self._db, self._checkout, likely)
        if backlog.texts:
            if cost := estimate(self._db, self._settings, self._checkout, backlog):
                self._progress.note(cost)
            self._progress.stage("Embedding", backlog.texts, "windows")
            with Lease(self._db, self._checkout) as lease:
                elsewhere = self._drain(lease, [left] if left else _pending_pages(self._db, self._checkout))
                while elsewhere and patient:
                    lease.wait_for(elsewhere)
                    elsewhere = self._drain(lease, _pending_pages(self._db, self._checkout))
        if self.embedded > PAGE_FILES:
            self._db.rows("checkouts.refresh_statistics")
        recount_vectors(self._db, self._checkout)

    def _drain(self, lease: Lease, pages: Iterable[Sequence[_PendingWindow]]) -> set[bytes]:
        """One pass over what is pending. Returns the texts that it left to other indexers."""
        elsewhere: set[bytes] = set()
        for page in pages:
            for share in _shares(page, LOCAL_SHARE if self._embedder.model.provider == "local" else SHARE):
                with lease.connection_turn:
                    held, mine = self._claim(lease, share)
                elsewhere |= held
                self._embed(lease, mine)
        return elsewhere

    def _claim(self, lease: Lease, share: _Texts) -> tuple[set[bytes], _Texts]:
        """Link the texts that have a vector by now. Returns those that others hold, and those now leased."""
        model = self._checkout.model
        with nullcontext() if model and model.dimensions else self._following_width():
            stored, held = lease.take(self._checkout.model_id, [*share])
        _link_stored(self._db, self._checkout, [window for digest in stored for window in share[digest]])
        self._progress.advance(len(stored))
        return held, {digest: share[digest] for digest in share if digest not in stored and digest not in held}

    def _embed(self, lease: Lease, texts: _Texts) -> None:
        groups = list(texts.values())
        write_size = LOCAL_WRITE_SIZE if self._embedder.model.provider == "local" else 1
        ready: dict[bytes, bytes] = {}

        def write() -> None:
            with lease.connection_turn:
                self._store(ready, [window for digest in ready for window in texts[digest]])
            ready.clear()

        for positions, vectors in self._embedder.embed_all([group[0].text for group in groups]):
            self._check_width(vectors.shape[1])
            ready.update(
                (groups[at][0].digest, HalfVector(vector).to_binary())
                for at, vector in zip(positions, vectors, strict=True)
            )
            self._progress.advance(len(positions))
            if len(ready) >= write_size:
                write()
        if ready:
            write()

    @contextmanager
    def _following_width(self) -> Iterator[None]:
        """Takes the width that another indexer has learned. None stores a vector meanwhile."""
        checkout, model = self._checkout, self._checkout.model
        assert model
        with self._db.transaction():
            self._db.rows("database.lift_statement_timeout")
            self._db.rows("vectors.lock", project=checkout.project_id)
            spec = {"provider": model.provider, "name": model.name}
            for model_id, width in self._db.rows("vectors.settled_width", project=checkout.project_id, **spec):
                self._checkout = replace(checkout, model_id=model_id, model=replace(model, dimensions=width))
            yield

    def _check_width(self, width: int) -> None:
        model = self._checkout.model
        assert model
        if model.dimensions is None:
            self._checkout = remember_model(self._db, self._checkout, replace(model, dimensions=width))
        elif model.dimensions != width:
            raise EmbedderUnavailable(
                f"The embedder returned {width} dimensions, but the project uses {model}. "
                "Switch with `pgrecall index --reembed`."
            )

    def _store(self, vectors: dict[bytes, bytes], windows: Sequence[_PendingWindow]) -> None:
        stored = {"digests": BinaryArray([*vectors]), "embeddings": BinaryArray([*vectors.values()])}
        _in_turn(self._db, "vectors.store", **stored, **_links(self._checkout, windows))
        before, self.embedded = self.embedded, self.embedded + len(vectors)
        if before < _ENOUGH_FOR_STATISTICS <= self.embedded:
            # Plans made for tables without this project read all of its vectors for each window.
            self._db.rows("checkouts.refresh_statistics")


def embedded_text(path: str, body: str, is_card: bool) -> str:
    if not is_card:
        return f"{path}\n{body}"
    *folders, name = path.split("/")
    place = " ".join([*folders[-1:], name.rpartition(".")[0] or name])
    return f"{' '.join(piece for word in words(place) for piece in pieces(word))}: {body}"


def _pending_pages(db: Database, checkout: Checkout, likely: Sequence[str] = ()) -> Iterator[list[_PendingWindow]]:
    """If the `likely` paths account for all that is pending, as after an edit, no other file is looked at."""
    asked = {**checkout.keys, "model": checkout.model_id}
    found = db.rows("vectors.pending_among", **asked, paths=[*likely]) if likely else []
    files = [row[:-1] for row in found]
    if not found or sum(row[-1] for row in found) < checkout.pending:
        files = db.rows("vectors.pending_files", **asked)
    files.sort(key=lambda file: is_aside(file[0]))
    cards = checkout.model is not None and checkout.model.provider == "local"
    start = lines = 0
    for end, file in enumerate(files, 1):
        lines += file[3]
        if lines < PAGE_LINES and end - start < PAGE_FILES and end < len(files):
            continue
        paths, hashes, contents, _ = map(list, zip(*files[start:end], strict=True))
        start, lines = end, 0
        page = []
        for path, content_hash, number, body in db.rows(
            "vectors.pending_windows",
            project=checkout.project_id,
            model=checkout.model_id,
            cards=cards,
            paths=paths,
            hashes=BinaryArray(hashes),
            contents=integer_array(contents),
        ):
            text = embedded_text(path, body, cards)
            page.append(_PendingWindow(path, content_hash, number, sha256(text.encode()).digest()[:16], text))
        yield page


def _shares(page: Sequence[_PendingWindow], size: int) -> Iterator[_Texts]:
    """Texts of like length go together, since a model pads each batch to its longest."""
    texts = defaultdict(list)
    for window in sorted(page, key=lambda window: len(window.text)):
        texts[window.digest].append(window)
    ordered = list(texts.items())
    for start in range(0, len(ordered), size):
        yield dict(ordered[start : start + size])


def _link_stored(db: Database, checkout: Checkout, page: Sequence[_PendingWindow]) -> list[_PendingWindow]:
    """Returns the windows that still need a vector."""

    def link(windows: Sequence[_PendingWindow]) -> tuple[list[_PendingWindow], list[int]]:
        found, lenders = db.rows("vectors.reuse", **_links(checkout, windows))[0] if windows else ([], [])
        stored = set(found)
        return [window for window in windows if window.digest not in stored], lenders

    left, lenders = link(page)
    if left and lenders:
        with db.transaction():
            db.rows("vectors.lock", project=checkout.project_id)
            digests = BinaryArray([window.digest for window in left])
            db.rows("vectors.borrow", **checkout.keys, model=checkout.model_id, lenders=lenders, digests=digests)
            left, _ = link(left)
    return left


def _links(checkout: Checkout, windows: Sequence[_PendingWindow]) -> dict[str, object]:
    paths, hashes, numbers, digests, _ = zip(*windows, strict=True)
    return checkout.keys | {
        "model": checkout.model_id,
        "paths": BinaryArray([path.encode() for path in paths]),
        "hashes": BinaryArray(hashes),
        "numbers": integer_array(numbers),
        "uses": BinaryArray(digests),
    }


def _in_turn(db: Database, query: str, **parameters: object) -> list[Row]:
    """For a query that may wait while an index is built, which can outlast the server's limit for a statement."""
    try:
        return db.rows(query, **parameters)
    except DatabaseError as error:
        if getattr(error.__cause__, "sqlstate", "") != _CANCELLED:
            raise
    with db.transaction():
        db.rows("database.lift_statement_timeout")
        return db.rows(query, **parameters)


def build_vector_index(db: Database, model: int) -> None:
    """Does nothing if it is there. A build that is cut short leaves no trace."""
    with db.transaction():
        db.rows("database.lift_statement_timeout")
        db.rows("vectors.reserve_memory")
        db.rows("vectors.create_index", model=model)
