"""Memories, their history, tasks and summaries as one file, from which an import restores all of them.

Both formats hold the same records. In Markdown a record's text is set out to be read and edited, and its other
fields lie in a comment above it.
"""

import html
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from typing import Any, TypeAlias

from pgrecall.base.text import one_line
from pgrecall.db.database import Database
from pgrecall.memory.records import SHORT_ID, as_json
from pgrecall.memory.scopes import MemoryScope
from pgrecall.memory.store import all_memories, events_of
from pgrecall.memory.tasks import tasks_of

Record: TypeAlias = dict[str, Any]

TEXT_FIELDS = {"memory": "content", "task": "description", "summary": "content"}
"""For each kind of record, the field that Markdown shows as text."""
TASK_FIELDS = ("title", "description", "status", "priority", "notes")
"""A task has no history, so its record has a fingerprint of each, by which an import tells which side has changed."""
MARKDOWN_START = "<!-- pgrecall:export -->"
RECORD_START, RECORD_END = "<!-- pgrecall:record ", "<!-- pgrecall:end -->"
_LOOKALIKE = re.compile(r"^(?=\\*<!-- pgrecall:)", re.MULTILINE)
_ESCAPE = re.compile(r"^\\(?=\\*<!-- pgrecall:)", re.MULTILINE)
_MARKUP = re.compile(r"<[A-Za-z/!?]|!\[")
"""What a viewer would run, hide or fetch."""
_FENCED = re.compile(r"(`{3,})text\n(.*)\n\1", re.DOTALL)
# Some programs end a line at these, or reorder it.
_JSON_ESCAPES = {code: f"\\u{code:04x}" for code in (0x85, *range(0x2028, 0x202F), *range(0x2066, 0x206A))}


def export_records(db: Database, scopes: Sequence[MemoryScope], projects: Iterable[str]) -> Iterator[Record]:
    """Project by project, then the global memories. A project may have tasks and no scope."""
    for project in (*projects, None):
        for scope in scopes:
            if scope.project == project:
                yield from _scope_records(db, scope)
        for task in map(as_json, tasks_of(db, project)[0] if project else ()):
            yield {"kind": "task", **task, "as_exported": {name: fingerprint(task[name]) for name in TASK_FIELDS}}


def fingerprint(value: object) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()[:8]


def _scope_records(db: Database, scope: MemoryScope) -> Iterator[Record]:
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
            yield f"\n## {_as_text(one_line(project or 'Global'))}\n"
        fields = {**record, "heading": fingerprint(heading := heading_of(record))}
        text = _LOOKALIKE.sub(r"\\", fields.pop(TEXT_FIELDS[record["kind"]]))
        if _MARKUP.search(text):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            text, fields["fenced"] = f"{fence}text\n{text}\n{fence}", True
        comment = _json_line(fields).replace("<", "\\u003c").replace(">", "\\u003e")
        yield f"\n### {_as_text(heading)}\n{RECORD_START}{comment} -->\n\n{text}\n\n{RECORD_END}\n"
        yield from (f"- {_as_text(note_line(note))}\n" for note in record.get("notes", ()))


def text_between_markers(text: str, is_fenced: bool) -> str:
    fenced = _FENCED.fullmatch(text.strip()) if is_fenced else None
    return _ESCAPE.sub("", fenced[2] if fenced else text.strip())


def _as_text(line: str) -> str:
    """Neither a tag nor a link. `html.unescape` undoes it."""
    return html.escape(line, quote=False).replace("[", "&#91;")


def _json_line(record: Record) -> str:
    return json.dumps(record, ensure_ascii=False).translate(_JSON_ESCAPES)


def note_line(note: str) -> str:
    return one_line(" ".join(note.split()))


def heading_of(record: Record) -> str:
    if record["kind"] == "summary":
        return "Learned summary"
    if record["kind"] == "task":
        return one_line(f"Task: {record['title']} ({record['status']}, P{record['priority']})")
    states = {
        "private": record["private"],
        "pinned": record["pinned"],
        "superseded": record["superseded_by"],
        "forgotten": record["forgotten_at"],
    }
    labels = [record["created_at"][:10], *(state for state, applies in states.items() if applies), *record["tags"]]
    return one_line(f"{record['category'].capitalize()} {record['id'][:SHORT_ID]} ({', '.join(labels)})")


FORMATS: dict[str, Callable[[Iterable[Record]], Iterator[str]]] = {"jsonl": _jsonl, "markdown": _markdown}
