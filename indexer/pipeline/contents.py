"""Reading files and storing the contents that a project lacks.

Each transaction stores some contents together with their postings, so a content is searchable or absent.
The parsers work ahead, so they stay busy while a transaction ends.
"""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import orjson

from pgrecall.base.processes import return_free_memory
from pgrecall.base.progress import Progress
from pgrecall.base.text import plural
from pgrecall.config import Settings
from pgrecall.db.arrays import BinaryArray
from pgrecall.db.database import Database
from pgrecall.db.space import may_have_quota, room_in, text_bytes
from pgrecall.errors import NotFound
from pgrecall.projects.checkouts import REMOVED, Checkout
from pgrecall.search.postings import Entries, TermArray

from ..repo.parsers import ParserPool
from ..repo.selection import FileRules, Skip, SourceFile, read_source
from .garbage import blob_ids
from .scan import content_hash, recipe_for
from .segments import FULL_SEGMENT, add_segment

if TYPE_CHECKING:
    from ..repo.parse import Parsed

CHUNK_FILES = 100
CHUNK_CHARACTERS = 400_000
SEGMENT_FILES = 2_500
"""However small they are, so that an interrupted run loses only seconds."""
_FIRST_SEGMENT_SHARE = 5
"""A first index starts with a smaller segment, so that a search has something to go by within seconds."""
_NOT_WORTH_A_ROUND_TRIP = 500_000
"""Bytes, as for an edit."""
_UNPARSABLE = Skip("the parser failed on it")


class _Stored(NamedTuple):
    id: int
    is_searchable: bool


@dataclass
class _ParseJob:
    outcomes: dict[str, bytes | Skip]
    sources: dict[bytes, SourceFile]
    """Those that are being parsed."""
    stored: dict[bytes, _Stored]
    parsed: "Future[list[Parsed | None]] | None"


class ContentWriter:
    def __init__(
        self,
        db: Database,
        checkout: Checkout,
        folder: Path,
        rules: FileRules,
        progress: Progress,
        parsers: ParserPool | None = None,
    ) -> None:
        """Without `parsers`, it starts and ends its own."""
        self._parsers = parsers
        self._db, self._project, self._recipe = db, checkout.project_id, recipe_for(checkout)
        self._machine = checkout.machine
        self._folder, self._rules, self._progress = folder, rules, progress
        self._last_id, self._is_empty = 0, False
        self._is_first = not (checkout.complete or checkout.files)
        self._jobs: deque[_ParseJob] = deque()
        self._seen: set[bytes] = set()
        self._failed: set[bytes] = set()
        self._postings: dict[int, tuple[TermArray, Entries]] = {}
        self.parsed = 0
        self.may_be_garbled: set[str] = set()

    def require_room(self, paths: Sequence[str], settings: Settings) -> None:
        """Before anything is stored. The files are read only if their sizes leave a doubt."""
        sizes = []
        for path in paths if may_have_quota(settings) else ():
            with suppress(OSError):
                sizes.append(os.lstat(self._folder / path).st_size)
        most = text_bytes(sum(sizes), len(sizes))
        if most < _NOT_WORTH_A_ROUND_TRIP or (room := room_in(self._db, settings)).holds(most):
            return
        sources = (read_source(self._folder, path, self._rules) for path in paths)
        lengths = {self._hash(source): len(source.text) for source in sources if isinstance(source, SourceFile)}
        if new := [lengths[digest] for digest in lengths.keys() - self._stored(lengths).keys()]:
            subject = f"Nothing was indexed: the text of {plural(len(new), 'file')} needs about"
            room.require(text_bytes(sum(new), len(new)), subject, "Index fewer files")

    def store(self, paths: Sequence[str]) -> Iterator[dict[str, bytes | Skip]]:
        """After each transaction, yield the content hash or the skip of the files that it covered."""
        remaining = deque(paths)
        with nullcontext(self._parsers) if self._parsers else ParserPool() as pool:
            most_entries = FULL_SEGMENT // (_FIRST_SEGMENT_SHARE if self._is_first else 1)
            while remaining or self._jobs:
                with self._db.transaction():
                    outcomes = self._fill_segment(remaining, pool, most_entries)
                most_entries = FULL_SEGMENT
                yield {path: _UNPARSABLE if got in self._failed else got for path, got in outcomes.items()}

    def _fill_segment(self, remaining: deque[str], pool: ParserPool, most_entries: int) -> dict[str, bytes | Skip]:
        if (last_id := self._db.value("checkouts.lock_project", project=self._project)) is None:
            raise NotFound(REMOVED)
        self._last_id, self._is_empty, jobs = last_id, last_id == 0, self._jobs
        # Another indexer may have had a turn since these were started.
        stored = self._stored(digest for job in jobs for digest in job.sources)
        for job in jobs:
            job.stored = stored
        outcomes: dict[str, bytes | Skip] = {}
        entries = 0
        while (entries <= most_entries and len(outcomes) < SEGMENT_FILES) if remaining else jobs:
            while remaining and len(jobs) <= 2 * pool.size:
                jobs.append(self._start_job(remaining, pool))
            outcomes |= jobs[0].outcomes
            entries += self._finish_job(jobs.popleft())
        if self._postings:
            content_ids = list(self._postings)
            terms = np.concatenate([terms for terms, _ in self._postings.values()])
            postings = np.concatenate([entries for _, entries in self._postings.values()])
            self._postings = {}
            return_free_memory()  # of the many small arrays, which the large ones to come can't use
            add_segment(self._db, self._project, content_ids, terms, postings, self._last_id)
        return outcomes

    def _start_job(self, remaining: deque[str], pool: ParserPool) -> _ParseJob:
        outcomes: dict[str, bytes | Skip] = {}
        sources: dict[bytes, SourceFile] = {}
        characters = 0
        while remaining and len(outcomes) < CHUNK_FILES and characters < CHUNK_CHARACTERS:
            path = remaining.popleft()
            source = read_source(self._folder, path, self._rules)
            if isinstance(source, Skip):
                outcomes[path] = source
                continue
            outcomes[path] = digest = self._hash(source)
            if source.may_be_garbled:
                self.may_be_garbled.add(path)
            if digest not in self._seen:
                self._seen.add(digest)
                sources[digest] = source
                characters += len(source.text)
        stored = self._stored(sources)
        for digest, content in stored.items():
            if content.is_searchable:
                del sources[digest]
        return _ParseJob(outcomes, sources, stored, pool.submit([*sources.values()]) if sources else None)

    def _hash(self, source: SourceFile) -> bytes:
        return content_hash(self._recipe, source.language, source.component, source.text.encode())

    def _stored(self, digests: Iterable[bytes]) -> dict[bytes, _Stored]:
        asked = [] if self._is_empty else [*digests]
        rows = self._db.rows("contents.stored", project=self._project, hashes=BinaryArray(asked)) if asked else []
        return {digest: _Stored(*content) for digest, *content in rows}

    def _finish_job(self, job: _ParseJob) -> int:
        """Write a job's rows and keep its postings. Returns how many entries they have."""
        added = []
        entries = 0
        for (digest, source), parsed in zip(
            job.sources.items(), job.parsed.result() if job.parsed else (), strict=True
        ):
            if (stored := job.stored.get(digest)) and stored.is_searchable:
                continue
            if parsed is None:
                self._failed.add(digest)
                continue
            self.parsed += 1
            if stored:
                content_id = stored.id
            else:
                content_id = self._last_id = self._last_id + 1
                added.append(
                    (content_id, digest.hex(), source.language, blob_ids(source.data), orjson.Fragment(parsed.rows))
                )
            parsed.entries["document"] = content_id
            self._postings[content_id] = parsed.terms, parsed.entries
            entries += len(parsed.entries)
        if added:
            origin = {"project": self._project, "recipe": self._recipe, "machine": self._machine}
            self._db.rows("contents.add", **origin, added=orjson.dumps(added).decode())
        self._progress.advance(len(job.outcomes))
        return entries
