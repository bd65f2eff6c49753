"""memory-mcp's SQLite file: one store with no projects, and an audit trail."""

import json
from collections import defaultdict
from collections.abc import Iterable

from pgrecall.base.text import plural
from pgrecall.memory.records import Memory, MemoryEvent, utc_now

from ..transcripts.parsing.database import SqliteFile
from ..transcripts.parsing.values import Json
from .incoming import HERE, ImportSource, Incoming, digest_of, moment, parsed, share, text_of, texts

KIND = "memory-mcp"
_SCRIPTS = ("markdown-import", "claude-session")
"""These wrote importance from 0 to 1, where the server's scale ends at 10."""
_ACTIONS = {"update": "edited", "delete": "forgotten", "restore": "restored"}


def read_memory_mcp(database: SqliteFile) -> ImportSource:
    database.require("memories", "id", "content")

    def by_memory(table: str) -> dict[object, list[Json]]:
        grouped = defaultdict(list)
        for row in database.rows(f"memory_stores.{table}") if table in database.tables else ():
            grouped[row["memory_id"]].append(row)
        return grouped

    entities, trails = by_memory("memory_entities"), by_memory("provenance")
    source = ImportSource(KIND)
    found = source.bundle(HERE).memories
    found += (_incoming(row, entities[row["id"]], trails[row["id"]]) for row in database.rows("memory_stores.memories"))
    if expiring := sum(bool(item.memory.expires_at and not item.memory.forgotten_at) for item in found):
        source.notes.append(
            f"memory-mcp set an expiry on {plural(expiring, 'record')}, often unasked, and it is kept. "
            "`pgrecall memory list --state forgotten` shows those that have passed."
        )
    return source


def _incoming(row: Json, entities: list[Json], trail: list[Json]) -> Incoming:
    origin = f"{KIND}:{text_of(row['id'])}"
    metadata = found if isinstance(found := parsed(row.get("metadata")), dict) else {"text": found} if found else {}
    kind, tags = text_of(row.get("type")), texts(metadata.pop("tags", None))
    importance = share(row.get("importance"), 1 if metadata.get("source") in _SCRIPTS else 10)
    created = moment(row.get("created_at")) or utc_now()
    history = tuple(_events(digest_of(origin), trail))
    edited = max([created, *(event.at for event in history if event.action == "edited")])
    updated = max([created, *(event.at for event in history)])
    creation = next((step for step in trail if step["operation"] == "create"), {})
    provenance = {
        "saved_by": _said(creation, "source", "user_id"),
        "context": text_of(creation.get("context")),
        # As text, so that redaction sees each value beside its name.
        "metadata": json.dumps(metadata, ensure_ascii=False) if metadata else "",
    }
    memory = Memory(
        text_of(row["content"]),
        project=None,
        id=digest_of(origin),
        category="preference" if kind == "self" else "fact",
        importance=Memory.importance if importance is None else importance,
        tags=(*tags, kind) if kind in ("entity", "relationship") else tags,
        entities=tuple(text_of(entity["name"]) for entity in entities),
        source=KIND,
        provenance={name: value for name, value in provenance.items() if value},
        created_at=created,
        updated_at=updated,
        affirmed_at=edited,
        expires_at=moment(row.get("expires_at")),
        forgotten_at=updated if row.get("is_deleted") else None,
    )
    return Incoming(memory, origin, history)


def _events(memory_id: str, trail: list[Json]) -> Iterable[MemoryEvent]:
    for step in trail:
        if (action := _ACTIONS.get(step["operation"])) and (at := moment(step.get("timestamp"))):
            yield MemoryEvent(memory_id, at, "", action, _said(step, "source", "user_id", "context", "changes"), {})


def _said(step: Json, *columns: str) -> str:
    return "; ".join(text_of(step[column]) for column in columns if step.get(column))
