"""Reading and writing memories as they are given. Every change keeps what it replaces, and nothing is ever deleted."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from pgrecall.db.database import Database, Request, Row
from pgrecall.errors import InputError
from pgrecall.memory.index.postings import add_documents, document_of, remove_document
from pgrecall.memory.inputs import id_prefix, only_match
from pgrecall.memory.records import Memory, MemoryEvent, as_json, memory_from_json
from pgrecall.memory.scopes import MemoryScope, private_scope
from pgrecall.statements.sameness import restatement_digest, restates

_BATCH = 2_048


def find_memory(db: Database, given_id: str) -> Memory:
    """By an unambiguous prefix, in any project, forgotten or not."""
    prefix = id_prefix(given_id, "memory")
    matches = [memory_from_json(record) for (record,) in db.rows("memories.with_prefix", prefix=prefix)]
    return only_match(prefix, matches, "memory")


def memories_with_ids(db: Database, ids: Iterable[str]) -> dict[str, Memory]:
    return {record["id"]: memory_from_json(record) for (record,) in db.rows("memories.with_ids", ids=list(ids))}


def all_memories(db: Database, scopes: Iterable[MemoryScope], forgotten: bool = False) -> list[Memory]:
    """Oldest first in each scope. Superseded and expired ones are included."""
    rows = db.rows("memories.in_scopes", scopes=[scope.id for scope in scopes], forgotten=forgotten)
    return [memory_from_json(record) for (record,) in rows]


def restated_by(db: Database, memory: Memory, now: datetime) -> Memory | None:
    """The current memory of its project that says the same in the same words."""
    return restated_among(db.batch([restating(memory, now)])[0], memory)


def restating(memory: Memory, now: datetime) -> Request:
    asked = {"digest": restatement_digest(memory.content), "is_decision": memory.decision is not None}
    return "memories.restated", {"project": memory.project, "now": now, **asked}


def restated_among(rows: Sequence[Row], memory: Memory) -> Memory | None:
    return next((memory_from_json(record) for (record,) in rows if restates(memory.content, record["content"])), None)


def events_of(db: Database, ids: Iterable[str]) -> list[MemoryEvent]:
    return [MemoryEvent(*row) for row in db.rows("memories.events", ids=list(ids))]


def add_events(db: Database, events: Iterable[MemoryEvent]) -> None:
    db.defer("memories.add_events", events=json.dumps([as_json(event) for event in events]))


def add_memories(db: Database, scope: MemoryScope, memories: Sequence[Memory]) -> list[Memory]:
    """Store new memories unchecked and unmerged. The scope must be locked by `writing`."""
    stored = [replace(memory, project=scope.project, author=memory.author or db.role) for memory in memories]
    _insert(db, scope, [memory for memory in stored if not memory.private])
    if private := [memory for memory in stored if memory.private]:
        _insert(db, private_scope(db, scope), private)
    return stored


def add_first_memory(db: Database, scope: MemoryScope, memory: Memory) -> Memory:
    """`add_memories` for the first under a lock, whose number is known without asking."""
    if memory.private:
        return add_memories(db, scope, [memory])[0]
    stored = replace(memory, project=scope.project, author=memory.author or db.role)
    (number,) = add_documents(db, scope, [document_of(stored)], is_current=True)
    db.defer("memories.add", records=json.dumps([_row(stored, scope, number, db.role)]))
    return stored


def _insert(db: Database, scope: MemoryScope, memories: Sequence[Memory]) -> None:
    for start in range(0, len(memories), _BATCH):
        batch = memories[start : start + _BATCH]
        numbers = iter(add_documents(db, scope, [document_of(memory) for memory in batch if not memory.forgotten_at]))
        rows = [_row(memory, scope, None if memory.forgotten_at else next(numbers), db.role) for memory in batch]
        db.defer("memories.add", records=json.dumps(rows))


def rewrite_memory(
    db: Database, scopes: Mapping[str | None, MemoryScope], memory: Memory, action: str, now: datetime, reason: str = ""
) -> Memory:
    """Replace the stored memory that has this id, and add what changed to its history.

    `scopes` comes from `writing`, and has the memory's project before and after. Read the memory inside that block.
    """
    row = db.value("memories.with_ids", ids=[memory.id])
    earlier, number = memory_from_json(row), row["document"]
    old, new = as_json(earlier), as_json(replace(memory, updated_at=earlier.updated_at))
    if not (before := {name: value for name, value in old.items() if new[name] != value}):
        return earlier
    memory = replace(memory, updated_at=now)
    source, target = _scope_of(db, scopes, earlier), _scope_of(db, scopes, memory)
    leaves_the_team = source.is_shared and not target.is_shared
    if leaves_the_team and earlier.author != db.role:
        raise InputError(
            f"{earlier.short_id} was saved by {earlier.author}, who would lose it. Nothing was changed. "
            "For a copy of your own, save its text with --global."
        )
    indexed, document = document_of(earlier), document_of(memory)
    if document != indexed or before.keys() & {"project", "private", "content", "forgotten_at"}:
        if number:
            remove_document(db, source, number, indexed)
        number = None if memory.forgotten_at else add_documents(db, target, [document])[0]
    record = _row(memory, target, number, row["forgotten_by"] or db.role)
    db.defer("memories.replace", id=memory.id, record=json.dumps(record))
    add_events(db, [MemoryEvent(memory.id, now, db.role, action, reason, before)])
    is_forgotten = source.is_shared and memory.forgotten_at and not earlier.forgotten_at
    # A consolidation writes a new summary, and needs the old one whole for its undo.
    if (leaves_the_team or is_forgotten) and action not in ("merged", "pruned", "made global"):
        db.rows("memories.withdraw", scope=source.id, id=memory.id, text=earlier.content)
    return memory


def _scope_of(db: Database, locked: Mapping[str | None, MemoryScope], memory: Memory) -> MemoryScope:
    return private_scope(db, locked[memory.project]) if memory.private else locked[memory.project]


def _row(memory: Memory, scope: MemoryScope, number: int | None, forgetter: str) -> dict[str, object]:
    return as_json(memory) | {
        "scope_id": scope.id,
        "document": number,
        "digest": restatement_digest(memory.content),
        "forgotten_by": forgetter if memory.forgotten_at else None,
    }
