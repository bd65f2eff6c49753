"""Memories, their history, tasks and summaries as one file, from which an import restores all of them.

Both formats hold the same records. In Markdown a record's text is set out to be read and edited, and its other
fields lie in a comment above it.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from pgrecall.base.text import one_line
from pgrecall.db.database import Database
from pgrecall.memory.records import SHORT_ID, as_json
from pgrecall.memory.scopes import Scope
from pgrecall.memory.store import all_memories, events_of
from pgrecall.memory.tasks import tasks_of

Record: TypeAlias = dict[str, Any]

TEXT_FIELDS = {"memory": "content", "task": "description", "summary": "content"}
"""For each kind of record, the field that Markdown shows as text."""
MARKDOWN_START = "<!-- pgrecall:export -->"
RECORD_START, RECORD_END = "<!-- pgrecall:record ", "<!-- pgrecall:end -->"
_LOOKALIKE = re.compile(r"^(?=\\*<!-- pgrecall:)", re.MULTILINE)
_ESCAPE = re.compile(r"^\\(?=\\*<!-- pgrecall:)", re.MULTILINE)
# Some programs end a line at these.
_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def export_records(db: Database, scopes: Sequence[Scope], projects: Iterable[str]) -> Iterator[Record]:
    """Project by project, then the global memories. A project may have tasks and no scope."""
    for project in (*projects, None):
        for scope in scopes:
            if scope.project == project:
                yield from _scope_records(db, scope)
        for task in tasks_of(db, project)[0] if project else ():
            yield {"kind": "task", **as_json(task)}


def _scope_records(db: Database, scope: Scope) -> Iterator[Record]:
    if scope.summary:
        yield {"kind": "summary", "project": scope.project, "content": scope.summary}
    memories, history = all_memories(db, [scope], forgotten=True), defaultdict(list)
    for event in events_of(db, [memory.id for memory in memories]):
        history[event.memory_id].append({name: value for name, value in as_json(event).items() if name != "memory_id"})
    for memory in memories:
        yield {"kind": "memory", **as_json(memory), "history": history[memory.id]}


def _jsonl(records: Iterable[Record]) -> Iterator[str]:
    return (f"{_json_line(record)}\n" for record in records)


def _markdown(records: Iterable[Record]) -> Iterator[str]:
    yield f"{MARKDOWN_START}\n# Memories\n"
    project: str | None = ""
    for record in records:
        if record["project"] != project:
            project = record["project"]
            yield f"\n## {project or 'Global'}\n"
        fields = dict(record)
        text = _LOOKALIKE.sub(r"\\", fields.pop(TEXT_FIELDS[record["kind"]]))
        comment = RECORD_START + _json_line(fields).replace(">", "\\u003e") + " -->"
        yield f"\n### {one_line(_heading(record))}\n{comment}\n\n{text}\n\n{RECORD_END}\n"
        yield from (f"- {' '.join(note.split())}\n" for note in record.get("notes", ()))


def unescaped(text: str) -> str:
    return _ESCAPE.sub("", text)


def _json_line(record: Record) -> str:
    return json.dumps(record, ensure_ascii=False).translate(_SEPARATORS)


def _heading(record: Record) -> str:
    if record["kind"] == "summary":
        return "Learned summary"
    if record["kind"] == "task":
        return f"Task: {record['title']} ({record['status']}, P{record['priority']})"
    states = {"pinned": record["pinned"], "superseded": record["superseded_by"], "forgotten": record["forgotten_at"]}
    labels = [record["created_at"][:10], *(state for state, applies in states.items() if applies), *record["tags"]]
    return f"{record['category'].capitalize()} {record['id'][:SHORT_ID]} ({', '.join(labels)})"


FORMATS: dict[str, Callable[[Iterable[Record]], Iterator[str]]] = {"jsonl": _jsonl, "markdown": _markdown}
