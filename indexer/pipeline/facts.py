"""Reading the facts that a checkout's contents lack. They come from the stored text, so this needs no folder."""

from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack

import orjson

from pgrecall.base.locks import FOREVER, locked
from pgrecall.base.progress import Progress
from pgrecall.code.exact.texts import joined_windows
from pgrecall.code.graph.facts import FORMAT
from pgrecall.code.graph.files import NO_FACTS, has_facts
from pgrecall.code.graph.loading import keep_unstored
from pgrecall.code.graph.packing import Packed
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout

from ..repo.parsers import ParserPool

_BATCH_LINES, _BATCH_FILES = 8_000, 100


def lacking_facts(db: Database, checkout: Checkout) -> dict[int, int]:
    """Content ids, with how many lines each has."""
    rows = db.rows("facts.lacking", **checkout.keys, format=FORMAT)
    return {content: lines for path, language, content, lines in rows if has_facts(path, language)}


def update_facts(
    db: Database, settings: Settings, checkout: Checkout, pool: ParserPool, progress: Progress, wait: float = FOREVER
) -> None:
    """Each batch is stored as it is read, so an interrupted run goes on from there."""
    if not (lacking := lacking_facts(db, checkout)):
        return
    lock = settings.data_dir / "locks" / f"{checkout.project_id}.facts"
    with ExitStack() as held:
        with db.spared():
            waited = held.enter_context(locked(lock, wait, progress, "another reader of references"))
        lacking = lacking_facts(db, checkout) if waited else lacking
        progress.stage("Reading references", len(lacking), "files")
        jobs: deque[tuple[list[tuple[int, bytes]], Future[list[Packed | None]]]] = deque()
        for batch in _batches(lacking):
            rows = db.rows("facts.sources", project=checkout.project_id, contents=batch)
            sources = [
                (joined_windows(windows).decode(), language, orjson.loads(symbols), orjson.loads(used), imports)
                for _, _, language, used, imports, windows, symbols in rows
            ]
            jobs.append(([(content, digest) for content, digest, *_ in rows], pool.submit_facts(sources)))
            while len(jobs) > 2 * pool.size:
                _store(db, checkout, *jobs.popleft(), progress)
        for job in jobs:
            _store(db, checkout, *job, progress)


def _batches(lines_of_each: Mapping[int, int]) -> Iterator[list[int]]:
    batch, size = list[int](), 0
    for content, lines in lines_of_each.items():
        batch.append(content)
        if (size := size + lines) >= _BATCH_LINES or len(batch) >= _BATCH_FILES:
            yield batch
            batch, size = [], 0
    yield from filter(None, [batch])


def _store(
    db: Database,
    checkout: Checkout,
    contents: list[tuple[int, bytes]],
    reading: "Future[list[Packed | None]]",
    progress: Progress,
) -> None:
    with db.spared():
        packed = [each or NO_FACTS for each in reading.result()]
    if not db.writable:
        keep_unstored(db, checkout, {digest: each for (_, digest), each in zip(contents, packed, strict=True)})
    elif packed:
        columns = dict(zip(Packed._fields, map(list, zip(*packed, strict=True)), strict=True))
        ids = [content for content, _ in contents]
        db.rows("facts.add", project=checkout.project_id, format=FORMAT, contents=ids, **columns)
    progress.advance(len(contents))
