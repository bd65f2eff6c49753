"""pgrecall's own export, in either format. A record that is damaged costs only itself.

JSON Lines written by hand will do too: only `content` is required.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from pgrecall.errors import InputError
from pgrecall.memory import inputs
from pgrecall.memory.files.exporting import MARKDOWN_START, RECORD_END, RECORD_START, TEXT_FIELDS, Record, unescaped
from pgrecall.memory.files.note_files import Skipped
from pgrecall.memory.records import Event, Memory
from pgrecall.memory.tasks import PRIORITIES, STATUSES, Task
from pgrecall.projects.identity import checked_name

from .incoming import GLOBAL, HERE, Bundle, Destination, ImportSource, Incoming, digest_of, in_utc

KIND = "pgrecall"
T = TypeVar("T", Memory, Event, Task)
_MEMORY, _EVENT, _TASK = TypeAdapter(Memory), TypeAdapter(Event), TypeAdapter(Task)
_ID = re.compile("[0-9a-f]{32}")


def read_export(path: Path, text: str) -> ImportSource:
    source = ImportSource(KIND)
    is_markdown = text.lstrip().startswith(MARKDOWN_START)
    lines = text.split("\n")
    for number, fields, body in _markdown_records(lines) if is_markdown else _jsonl_records(lines):
        try:
            if is_markdown and body is None:
                raise InputError("the record has no end marker, so it may be cut short")
            _add(source, _record(fields, body))
        except (InputError, ValueError, RecursionError, OverflowError) as error:
            source.skipped.append(Skipped(f"{path}:{number}", _reason(error)))
    return source


def _jsonl_records(lines: list[str]) -> Iterator[tuple[int, str, str | None]]:
    # A mark in the middle is from two files that were joined.
    stripped = enumerate((line.strip().lstrip("\ufeff") for line in lines), 1)
    return ((number, line, None) for number, line in stripped if line and not line.startswith(("#", "//")))


def _markdown_records(lines: list[str]) -> Iterator[tuple[int, str, str | None]]:
    starts = [place for place, line in enumerate(lines) if line.startswith(RECORD_START)]
    for start, limit in zip(starts, [*starts[1:], len(lines)], strict=False):
        end = next((place for place in range(start, limit) if lines[place].rstrip() == RECORD_END), None)
        body = None if end is None else unescaped("\n".join(lines[start + 1 : end])).strip("\n")
        yield start + 1, lines[start].removeprefix(RECORD_START).rstrip().removesuffix("-->"), body


def _record(fields: str, body: str | None) -> Record:
    record = json.loads(fields, parse_constant=lambda _: None)
    if not isinstance(record, dict):
        raise InputError("not a JSON object")
    kind = record["kind"] = inputs.one_of(str(record.get("kind", "memory")), "kind of record", TEXT_FIELDS)
    return record if body is None else record | {TEXT_FIELDS[kind]: body}


def _add(source: ImportSource, record: Record) -> None:
    project = record.get("project", "")
    if not isinstance(project, str | None):
        raise InputError("`project` must be a name, or null for a global memory")
    destination = GLOBAL if project is None else Destination(checked_name(project)) if project else HERE
    _KINDS[record["kind"]](source.bundle(destination), record)


def _add_memory(bundle: Bundle, record: Record) -> None:
    is_ours = bool(_ID.fullmatch(str(record.get("id"))))
    given: dict[str, Any] = {"source": "jsonl", **record, "project": None}
    for name in ("updated_at", "affirmed_at") if "created_at" in record else ():
        given.setdefault(name, record["created_at"])
    memory = _built(_MEMORY, given if is_ours else {name: value for name, value in given.items() if name != "id"})
    inputs.checked_importance(memory.importance)
    if memory.superseded_by == memory.id or not 0 < memory.times_saved < 2**31:
        raise InputError("`superseded_by` or `times_saved` is impossible")
    memory = replace(memory, category=inputs.checked_category(memory.category))
    events = record.get("history") or []
    if not (isinstance(events, list) and all(isinstance(event, dict) for event in events)):
        raise InputError("`history` must be a list of objects")
    history = tuple(_built(_EVENT, event | {"memory_id": memory.id}) for event in events)
    origin = f"{KIND}:{memory.id}" if is_ours else f"jsonl:{digest_of(inputs.cleaned(memory.content, []))}"
    bundle.memories.append(Incoming(memory, origin, history, is_note=not is_ours, is_ours=is_ours))


def _add_task(bundle: Bundle, record: Record) -> None:
    task = _built(_TASK, {"id": "", **record, "project": ""})
    if not (_ID.fullmatch(task.id) and task.title.strip() and task.priority in PRIORITIES):
        raise InputError("a task needs an id of 32 hex digits, a title, and a priority from 0 to 4")
    bundle.tasks.append(replace(task, status=inputs.one_of(task.status, "task status", STATUSES)))


def _add_summary(bundle: Bundle, record: Record) -> None:
    if not isinstance(record.get("content"), str):
        raise InputError("a summary needs `content`")
    bundle.summary = record["content"]


def _built(adapter: TypeAdapter[T], record: Record) -> T:
    built = adapter.validate_python(record)
    dates: dict[str, Any] = {name: in_utc(value) for name, value in vars(built).items() if isinstance(value, datetime)}
    return replace(built, **dates)


def _reason(error: Exception) -> str:
    """Never the record's own text, which has not been redacted."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"`{'.'.join(map(str, first['loc']))}`: {first['msg']}"
    return str(error).rstrip(".") if isinstance(error, InputError | OverflowError) else "not valid JSON"


_KINDS = {"memory": _add_memory, "task": _add_task, "summary": _add_summary}
