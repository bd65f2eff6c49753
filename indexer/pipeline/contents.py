"""Reading files and storing the contents that a project lacks.

Each transaction stores some contents together with their postings, so a content is searchable or absent.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import orjson

from pgrecall.base.progress import Progress
from pgrecall.db.arrays import BinaryArray
from pgrecall.db.database import Database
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
_UNPARSABLE = Skip("the parser failed on it")


@dataclass(frozen=True)
class _ParseJob:
    sources: dict[bytes, SourceFile]
    stored_ids: dict[bytes, int]
    files: int
    parsed: "Future[list[Parsed | None]]"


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
        self._last_id = 0
        self._outcomes: dict[str, bytes | Skip] = {}
        self._failed: set[bytes] = set()
        self._postings: dict[int, tuple[TermArray, Entries]] = {}
        self.parsed = 0
        self.may_be_garbled: set[str] = set()

    def store(self, paths: Sequence[str]) -> Iterator[dict[str, bytes | Skip]]:
        """After each transaction, yield the content hash or the skip of the files that it covered."""
        remaining = deque(paths)
        with nullcontext(self._parsers) if self._parsers else ParserPool() as pool:
            while remaining:
                self._outcomes = {}
                with self._db.transaction():
                    self._fill_segment(remaining, pool)
                yield {path: _UNPARSABLE if got in self._failed else got for path, got in self._outcomes.items()}

    def _fill_segment(self, remaining: deque[str], pool: ParserPool) -> None:
        if (last_id := self._db.value("checkouts.lock_project", project=self._project)) is None:
            raise NotFound(REMOVED)
        self._last_id = last_id
        jobs: deque[_ParseJob] = deque()
        seen: set[bytes] = set()
        entries = 0
        while remaining and entries < FULL_SEGMENT and len(self._outcomes) < SEGMENT_FILES:
            jobs += self._start_job(remaining, pool, seen)
            while jobs and (len(jobs) > 2 * pool.size or jobs[0].parsed.done()):
                entries += self._finish_job(jobs.popleft())
        for job in jobs:
            self._finish_job(job)
        if self._postings:
            content_ids = list(self._postings)
            terms = np.concatenate([terms for terms, _ in self._postings.values()])
            postings = np.concatenate([entries for _, entries in self._postings.values()])
            self._postings = {}
            add_segment(self._db, self._project, content_ids, terms, postings, self._last_id)

    def _start_job(self, remaining: deque[str], pool: ParserPool, seen: set[bytes]) -> list[_ParseJob]:
        sources: dict[bytes, SourceFile] = {}
        files = characters = 0
        while remaining and files < CHUNK_FILES and characters < CHUNK_CHARACTERS:
            path = remaining.popleft()
            files += 1
            source = read_source(self._folder, path, self._rules)
            if isinstance(source, Skip):
                self._outcomes[path] = source
                continue
            digest = content_hash(self._recipe, source.language, source.component, source.text.encode())
            self._outcomes[path] = digest
            if source.may_be_garbled:
                self.may_be_garbled.add(path)
            if digest not in seen:
                seen.add(digest)
                sources[digest] = source
                characters += len(source.text)

        stored_ids = {}
        for digest, content_id, searchable in self._db.rows(
            "contents.stored", project=self._project, hashes=BinaryArray([*sources])
        ):
            if searchable:
                del sources[digest]
            else:
                stored_ids[digest] = content_id
        if not sources:
            self._progress.advance(files)
            return []
        return [_ParseJob(sources, stored_ids, files, pool.submit([*sources.values()]))]

    def _finish_job(self, job: _ParseJob) -> int:
        """Write a job's rows and keep its postings. Returns how many entries they have."""
        added = []
        entries = 0
        for (digest, source), parsed in zip(job.sources.items(), job.parsed.result(), strict=True):
            if parsed is None:
                self._failed.add(digest)
                continue
            self.parsed += 1
            content_id = job.stored_ids.get(digest)
            if content_id is None:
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
        self._progress.advance(job.files)
        return entries
