"""Reading sources into the database, a few megabytes to a transaction.

A source's stamp is stored in the transaction that stores the last of its turns, so a kill only means reading it again.
"""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from pgrecall.base.redaction import redact
from pgrecall.base.text import storable
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.db.space import may_have_quota, room_in, text_bytes
from pgrecall.projects.checkouts import machine_id
from pgrecall.projects.freshness import UNTRUSTED
from pgrecall.sessions.index import SEGMENT_TEXT
from pgrecall.sessions.keywords import Vocabulary
from pgrecall.sessions.scope import project_of, split_projects

from .planning import SourceJob, Tally, exclusions_of
from .preparing import Prepared, prepare
from .sources import Reading
from .storing import Key, as_bytea, key_of, name_of, root_of, store

_TURN_OVERHEAD = 100
"""Characters' worth of memory."""
_MOST_SOURCES = 1_000


@dataclass
class _Pass:
    job: SourceJob
    reading: Reading
    is_finished: bool = False
    has_excluded: bool = False
    is_out_of_step: bool = False


class Exclusions:
    """By name, or by folder. Without a database, a project is taken to have its folder's name."""

    def __init__(self, db: Database | None, settings: Settings) -> None:
        self._db, self._settings = db, settings
        self._names, self._folders = split_projects(settings.exclude_projects)
        self._answers: dict[str, bool] = {}

    def cover(self, folder: str | None) -> bool:
        if not (folder and self._settings.exclude_projects):
            return False
        if folder not in self._answers:
            project = project_of(self._db, self._settings, folder) if self._db else None
            name = project.name if project else name_of(root_of(folder))
            places = [place.replace("\\", "/") + "/" for place in (folder, os.path.realpath(folder))]
            inside = any(place.startswith(tuple(self._folders)) for place in places[: 1 + os.path.isabs(folder)])
            self._answers[folder] = inside or name in self._names
        return self._answers[folder]


@dataclass
class Intake:
    db: Database
    settings: Settings
    on_stored: Callable[[Tally], None]
    _group: dict[Key, Prepared] = field(default_factory=dict)
    _passes: list[_Pass] = field(default_factory=list)
    _size: int = 0
    _vocabulary: Vocabulary = field(default_factory=Vocabulary)

    def take(self, jobs: Iterable[SourceJob]) -> None:
        exclusions = Exclusions(self.db, self.settings)
        for job in jobs:
            self._passes.append(current := _Pass(job, Reading(job.source, job.bookmark)))
            for batch in current.reading:
                if exclusions.cover(batch.session.folder):
                    current.has_excluded = True
                else:
                    self._add(prepare(batch, job.id))
            current.is_finished = True
            if self._size > SEGMENT_TEXT or len(self._passes) >= _MOST_SOURCES:
                self._flush()
        self._flush()

    def _add(self, prepared: Prepared) -> None:
        earlier = self._group.get(key_of(prepared))
        if earlier and not earlier.is_followed_by(prepared):
            self._flush()
        elif self._size > 2 * SEGMENT_TEXT:
            if earlier:
                earlier.has_more = True
            self._flush()
        elif earlier:
            earlier.extend(prepared)
        self._group.setdefault(key_of(prepared), prepared)
        self._size += sum(map(len, prepared.texts)) + _TURN_OVERHEAD * len(prepared.texts)

    def _flush(self) -> None:
        group, passes, tally = list(self._group.values()), self._passes, Tally()
        if not passes:
            return
        machine = machine_id(self.settings.data_dir)
        texts = [text for prepared in group for text in prepared.texts]
        if texts and may_have_quota(self.settings):
            size, subject = text_bytes(sum(map(len, texts)), len(group)), "The sync stopped: the next turns need about"
            room_in(self.db, self.settings).require(size, subject, "Leave some out with PGRECALL_EXCLUDE_PROJECTS")
        keywords = self._vocabulary.count(texts)
        with self.db.transaction():
            self.db.rows("database.lift_statement_timeout")
            if group:
                outcome = store(self.db, machine, group, keywords, datetime.now(UTC))
                tally = Tally(sessions=outcome.changed, turns=outcome.turns)
                for each in passes:
                    each.is_out_of_step |= each.job.id in outcome.out_of_step
            self.db.rows("session_sync.save_sources", machine=machine, rows=json.dumps(list(map(self._row, passes))))
        tally.sources = {each.job.id for each in passes if each.is_finished and not each.is_out_of_step}
        self._group, self._size, self._passes = {}, 0, [each for each in passes if not each.is_finished]
        self.on_stored(tally)

    def _row(self, done: _Pass) -> dict[str, object]:
        source, reading, damage = done.job.source, done.reading, done.reading.damage
        is_whole = done.is_finished and not done.is_out_of_step
        was_excluding = done.job.bookmark and done.job.exclusions
        return {
            "id": as_bytea(done.job.id),
            "agent": source.agent,
            "backend": source.backend,
            "path": storable(source.path),
            "stamp": reading.stamp if is_whole else UNTRUSTED,
            "bookmark": reading.bookmark if is_whole else None,
            "exclusions": exclusions_of(self.settings) if done.has_excluded or was_excluding else None,
            "status": reading.status,
            "damaged_lines": damage.lines,
            "damaged_files": damage.files,
            "unknown_schemas": damage.unknown_schemas,
            "unknown_records": damage.unknown_records,
            "reason": redact(storable(damage.reason)),
        }
