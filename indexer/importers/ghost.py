"""Ghost's SQLite file: memories, decisions, tasks and learned summaries, by project."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from pgrecall.memory.files.note_files import Skipped
from pgrecall.memory.records import CATEGORIES, Decision, Memory, MemoryEvent, utc_now
from pgrecall.memory.tasks import PRIORITIES, STATUSES, Task

from ..transcripts.parsing.database import SqliteFile
from ..transcripts.parsing.values import Json
from .incoming import (
    GLOBAL,
    Bundle,
    Destination,
    ImportSource,
    Incoming,
    IncomingTask,
    digest_of,
    moment,
    parsed,
    share,
    text_of,
    texts,
)

KIND = "ghost"
UNKNOWN_SUCCESSOR = "0" * 32
_RESOLVED_IMPORTANCE = 0.2
_TABLES = ("memories", "decisions", "tasks", "ghost_state", "memory_snapshots")


def read_ghost(database: SqliteFile) -> ImportSource:
    database.require("memories", "id", "project_id", "content")

    def rows(table: str) -> Iterable[Json]:
        return database.rows(f"memory_stores.{table}") if table in database.tables else ()

    projects = {row["id"]: _destination(row) for row in rows("projects")}
    successors = {_id(link["target_id"]): _id(link["source_id"]) for link in rows("memory_links")}
    by_project: dict[str, dict[str, list[Json]]] = defaultdict(lambda: defaultdict(list))
    for table in _TABLES:
        for row in rows(table):
            by_project[row["project_id"]][table].append(row)

    source = ImportSource(KIND)
    for project, tables in by_project.items():
        destination = GLOBAL if project == "_global" else projects.get(project, Destination(text_of(project)))
        _fill(source.bundle(destination), tables, successors)
    if any(rows("conversations")):
        source.skipped.append(Skipped("conversations", "Ghost's old chats are not memories"))
    return source


def _destination(project: Json) -> Destination:
    path = text_of(project.get("path"))
    return Destination(text_of(project.get("name") or project["id"]), Path(path) if os.path.isabs(path) else None)


def _fill(bundle: Bundle, tables: dict[str, list[Json]], successors: dict[str, str]) -> None:
    memories = {memory.id: memory for memory in map(_memory, tables["memories"])}
    known = {memory.content for memory in memories.values()}
    logs = [memory for memory in memories.values() if memory.provenance.get("ghost_source") == "decision_log"]
    for row in tables["decisions"]:
        memory = _decision(row)
        if log := _log_of(memory, logs):
            logs.remove(log)
            del memories[log.id]
            memory = replace(memory, wordings=(log.content,), pinned=log.pinned, importance=log.importance)
        memories[memory.id] = memory
    for memory in memories.values():
        if (successor := successors.get(memory.id)) and successor != memory.id:
            memory = replace(memory, superseded_by=successor)
        bundle.memories.append(Incoming(memory, f"{KIND}:{memory.id}"))
    bundle.memories += _deleted(tables["memory_snapshots"], known)
    bundle.tasks += (IncomingTask(_task(row)) for row in tables["tasks"])
    bundle.summary = next((text_of(row.get("learned_context")) for row in tables["ghost_state"]), bundle.summary)


def _memory(row: Json) -> Memory:
    created = moment(row.get("created_at")) or utc_now()
    updated = moment(row.get("updated_at")) or created
    importance, tags = share(row.get("importance")), texts(parsed(row.get("tags")))
    importance = Memory.importance if importance is None else importance
    if row.get("resolved_at"):
        importance, tags = min(importance, _RESOLVED_IMPORTANCE), (*tags, "resolved")
    return Memory(
        text_of(row.get("content")),
        project=None,
        id=_id(row["id"]),
        category=row["category"] if row.get("category") in CATEGORIES else Memory.category,
        importance=importance,
        tags=tags,
        pinned=row.get("pinned") == 1,
        source=KIND,
        provenance={"ghost_source": text_of(row["source"])} if row.get("source") else {},
        created_at=created,
        updated_at=updated,
        # Ghost also touches `updated_at` when it wrongly takes another text for a restatement.
        affirmed_at=created,
    )


def _decision(row: Json) -> Memory:
    title, choice, rationale = (text_of(row.get(name)) for name in ("title", "decision", "rationale"))
    decision = Decision(
        title, choice, rationale, texts(parsed(row.get("alternatives"))), row.get("status") == "revisit"
    )
    memory = _memory(row | {"content": str(decision), "category": "decision", "importance": 0.9})
    successor = _id(row["superseded_by"]) if row.get("superseded_by") not in (None, "", row["id"]) else None
    if row.get("status") == "superseded":
        successor = successor or UNKNOWN_SUCCESSOR
    return replace(memory, decision=decision, superseded_by=successor)


def _log_of(memory: Memory, logs: list[Memory]) -> Memory | None:
    """The memory that Ghost wrote along with a decision. Nothing but their words and time links them."""
    assert memory.decision
    title, choice = memory.decision.title, memory.decision.choice[:200]
    alike = (log for log in logs if title in log.content and choice in log.content)
    return min(alike, key=lambda log: abs(log.created_at - memory.created_at), default=None)


def _deleted(snapshots: list[Json], known: set[str]) -> Iterator[Incoming]:
    """As forgotten memories, which the user can restore."""
    for memory in map(_memory, snapshots):
        if memory.content not in known:
            known.add(memory.content)
            event = MemoryEvent(memory.id, memory.created_at, "", "forgotten", "by Ghost's consolidation", {})
            yield Incoming(replace(memory, forgotten_at=memory.created_at), f"{KIND}:{memory.id}", (event,))


def _task(row: Json) -> Task:
    created = moment(row.get("created_at")) or utc_now()
    labels = {"notes": "", "blocked_by": "Blocked by: ", "branch": "Branch: ", "pr_number": "Pull request: "}
    return Task(
        text_of(row.get("title")).strip() or "Untitled",
        project="",
        id=_id(row["id"]),
        description=text_of(row.get("description")),
        status=row["status"] if row.get("status") in STATUSES else Task.status,
        priority=int(row["priority"]) if row.get("priority") in PRIORITIES else Task.priority,
        notes=tuple(label + text_of(row[name]) for name, label in labels.items() if row.get(name)),
        created_at=created,
        updated_at=moment(row.get("updated_at")) or created,
        completed_at=moment(row.get("completed_at")),
    )


def _id(cell: object) -> str:
    given = text_of(cell).lower()
    return given if re.fullmatch("[0-9a-f]{32}", given) else digest_of(f"{KIND}:{given}")
