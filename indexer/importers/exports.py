"""pgrecall's own export, in either format, and JSON written by hand. A record that is damaged costs only itself."""

import html
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from pgrecall.base.text import shorten
from pgrecall.errors import InputError
from pgrecall.memory import inputs
from pgrecall.memory.files.exporting import (
    MARKDOWN_START,
    RECORD_END,
    RECORD_START,
    TEXT_FIELDS,
    Record,
    fingerprint,
    heading_of,
    note_line,
    text_between_markers,
)
from pgrecall.memory.files.note_files import Skipped
from pgrecall.memory.records import Memory, MemoryEvent, as_json, utc_now
from pgrecall.memory.tasks import PRIORITIES, STATUSES, Task
from pgrecall.projects.identity import checked_name

from .incoming import GLOBAL, HERE, Bundle, Destination, ImportSource, Incoming, IncomingTask, digest_of, moment
from .notes import was_personal

KIND = "pgrecall"
_MEMORY, _EVENT, _TASK = TypeAdapter(Memory), TypeAdapter(MemoryEvent), TypeAdapter(Task)
_ID = re.compile("[0-9a-f]{32}")
_DAMAGE = (InputError, ValueError, RecursionError, OverflowError)
_KEYS = {
    "memory": {*(known.name for known in fields(Memory)), "history", "cite", "context"},
    "task": {*(known.name for known in fields(Task)), "as_exported"},
    "summary": {"content"},
}
_OTHER_SPELLINGS = {
    "text": "content",
    "tag": "tags",
    "entity": "entities",
    "pin": "pinned",
    "cites": "cite",
    "note": "notes",
    "expires": "expires_at",
    "expiry": "expires_at",
    "created": "created_at",
    "date": "created_at",
    "updated": "updated_at",
}
_LISTS = ("tags", "entities", "cite", "wordings", "notes")
_ONE_VALUE = re.compile(r"\s*[\[{]\s*\n|\s*\[\s*\{")
_TASK_HEADING = re.compile(r"Task: (.+) \((\w+), P(\d)\)")


def read_export(path: Path, text: str) -> ImportSource:
    reader = _ExportReader(path)
    if text.lstrip().startswith(MARKDOWN_START):
        reader.read_markdown(text.split("\n"))
    else:
        reader.read_json(text)
    for key, places in reader.unknown_keys.items():
        more = f" and {len(places) - 1:,} more" if places[1:] else ""
        reader.source.notes.append(f"The key `{key}` is unknown, and was left out ({places[0]}{more}).")
    return reader.source


@dataclass
class _ExportSection:
    """A part of a Markdown export, from one heading to the next."""

    line: int
    heading: str = ""
    level: int = 0
    comment: str | None = None
    body: list[str] = field(default_factory=list)
    is_closed: bool = False
    outside: list[tuple[int, str]] = field(default_factory=list)
    """The lines that are not between a record's markers, with their numbers."""


def _sections(lines: Sequence[str]) -> list[_ExportSection]:
    sections, is_code = [_ExportSection(1)], False
    for number, line in enumerate(lines, 1):
        last = sections[-1]
        if line.startswith(RECORD_START):
            if last.comment is not None or last.level != 3:
                sections.append(last := _ExportSection(number))
            last.line, is_code = number, False
            last.comment = line.removeprefix(RECORD_START).rstrip().removesuffix("-->")
        elif last.comment is not None and not last.is_closed:
            last.is_closed = line.rstrip() == RECORD_END
            last.body += [] if last.is_closed else [line]
        elif not is_code and (heading := re.match(r"(#{1,3})[ \t]+(.*)", line)):
            sections.append(_ExportSection(number, html.unescape(heading[2].strip()), len(heading[1])))
        elif line.strip() != MARKDOWN_START:
            is_code ^= line.lstrip().startswith(("```", "~~~"))
            last.outside.append((number, line))
    return sections


class _ExportReader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.source = ImportSource(KIND)
        self.unknown_keys: dict[str, list[str]] = defaultdict(list)

    def read_json(self, text: str) -> None:
        for place, record in self._json_records(text):
            try:
                self._add(place, _record(record))
            except _DAMAGE as error:
                self._skip(place, _reason(error))

    def _json_records(self, text: str) -> Iterator[tuple[str, str]]:
        """One value, which may be an array of records, or else one record a line."""
        try:
            whole = _parsed(text)
        except (ValueError, RecursionError) as error:
            if _ONE_VALUE.match(text):
                self._skip(error.lineno if isinstance(error, json.JSONDecodeError) else 1, _reason(error))
                return
            for number, line in enumerate(text.split("\n"), 1):
                # A mark in the middle is from two files that were joined.
                if (line := line.strip().lstrip("\ufeff")) and not line.startswith(("#", "//")):
                    yield str(number), line
            return
        if not isinstance(whole, list):
            yield "1", text
            return
        for number, item in enumerate(whole, 1):
            yield f"item {number}", json.dumps({"content": item} if isinstance(item, str) else item)

    def read_markdown(self, lines: Sequence[str]) -> None:
        sections, added = _sections(lines), []
        for section, destination in zip(sections, _destinations(sections), strict=True):
            prose = [(number, line) for number, line in section.outside if line.strip()]
            if section.comment is not None:
                try:
                    self._add(str(section.line), self._edited(section, prose))
                except _DAMAGE as error:
                    self._skip(section.line, _reason(error))
            elif any(RECORD_END in line for _, line in prose):
                self._skip(section.line, "the record has lost the comment that opens it")
            elif section.level == 3:
                added.append((section, destination))
            elif prose:
                self._skip(prose[0][0], "this text belongs to no record; put it under a ### heading")
        for section, destination in added:
            self._add_note(section, self.source.bundle(destination))

    def _edited(self, section: _ExportSection, prose: list[tuple[int, str]]) -> Record:
        """The record of its comment, with what the reader has changed around that."""
        if not section.is_closed:
            raise InputError("the record has no end marker, so it may be cut short")
        record = _record(section.comment or "")
        text = text_between_markers("\n".join(section.body), bool(record.pop("fenced", False)))
        record[TEXT_FIELDS[record["kind"]]] = text
        written = record.pop("heading", None)
        with suppress(KeyError, TypeError, AttributeError):  # 0.1.0 wrote no fingerprint, and escaped nothing
            written = written or fingerprint(html.unescape(heading_of({"private": False, **record})).strip())
        if section.heading and written and fingerprint(section.heading) != written:
            if record["kind"] == "task" and (edited := _TASK_HEADING.fullmatch(section.heading)):
                record |= {"title": edited[1], "status": edited[2], "priority": int(edited[3])}
            else:
                self._skip(section.line - 1, "this change to a heading; edit the text, or the fields in the comment")
        if record["kind"] == "task" and isinstance(notes := record.get("notes"), list):
            bullets = [line[2:].strip() for _, line in prose if line.startswith(("- ", "* "))]
            prose = [(number, line) for number, line in prose if not line.startswith(("- ", "* "))]
            shown = {form: note for note in map(str, notes) for form in (note_line(note), " ".join(note.split()))}
            as_exported = record.get("as_exported")
            if not isinstance(as_exported, dict) or as_exported.get("notes") == fingerprint(notes):
                record["notes"] = [
                    shown.get(line) or shown.get(plain := html.unescape(line), plain) for line in bullets
                ]
        if prose:
            self._skip(prose[0][0], "this text is outside its record's markers; move it between them")
        return record

    def _add_note(self, section: _ExportSection, bundle: Bundle) -> None:
        """It is known by its heading, so that it can be edited again. An earlier note may have had the same one."""
        body, origin = "\n".join(line for _, line in section.outside).strip(), f"{self._path}#{section.heading}"
        taken = {str(item.memory.provenance.get("origin", item.origin)) for item in bundle.memories}
        while origin in taken:
            origin += "#"
        memory = Memory(f"{section.heading}\n\n{body}".strip(), None, source="markdown")
        bundle.memories.append(Incoming(memory, origin, is_note=True))

    def _add(self, place: str, record: Record) -> None:
        kind, project = record.pop("kind"), record.pop("project", "")
        if not isinstance(project, str | None):
            raise InputError("`project` must be a name, or null for a global memory")
        is_global = project is None or record.pop("global", False) is True
        destination = GLOBAL if is_global else Destination(checked_name(project)) if project else HERE
        for key in sorted(record.keys() - _KEYS[kind]):
            self.unknown_keys[shorten(inputs.cleaned(key, []), 60)].append(f"{self._path}:{place}")
        _KINDS[kind](self.source.bundle(destination), record)

    def _skip(self, place: int | str, reason: str) -> None:
        self.source.skipped.append(Skipped(f"{self._path}:{place}", reason))


def _destinations(sections: Sequence[_ExportSection]) -> Iterator[Destination]:
    """For a note added by hand, the project of the records under the same ## heading, or else the current one."""
    groups: list[list[_ExportSection]] = [[]]
    for section in sections:
        if section.level == 2:
            groups.append([])
        groups[-1].append(section)
    for group in groups:
        destination = GLOBAL if group and group[0].heading.lower() == "global" else HERE
        for comment in (section.comment for section in group if section.comment):
            with suppress(*_DAMAGE, KeyError):
                project = _record(comment)["project"]
                destination = GLOBAL if project is None else Destination(checked_name(str(project)))
                break
        yield from [destination] * len(group)


def _parsed(text: str) -> object:
    return json.loads(text, parse_constant=lambda _: None)


def _record(text: str) -> Record:
    """With its keys as we spell them, and its lists as lists. A null stands for the default, but in `project`."""
    if not isinstance(given := _parsed(text), dict):
        raise InputError("not a JSON object")
    record: Record = {}
    for key, value in given.items():
        name = re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", key.strip()).lower()
        if value is None and name != "project":
            continue
        if (name := _OTHER_SPELLINGS.get(name, name)) in _LISTS:
            parts = re.split(r"\s*,\s*", value) if isinstance(value, str) and name in _LISTS[:3] else value
            value = [*record.get(name, ()), *(parts if isinstance(parts, list) else [parts])]
            value = [str(item) if type(item) is int else item for item in value if item is not None]
        elif record.get(name, value) != value:
            raise InputError(f"`{shorten(inputs.cleaned(name, []), 60)}` is given twice")
        record[name] = value
    return record | {"kind": inputs.one_of(str(record.get("kind", "memory")), "kind of record", TEXT_FIELDS)}


def _add_memory(bundle: Bundle, record: Record) -> None:
    is_ours = bool(_ID.fullmatch(str(record.get("id"))))
    given: dict[str, Any] = {"source": "jsonl", **_with_dates(record), "project": None}
    for name in ("updated_at", "affirmed_at") if "created_at" in given else ():
        given.setdefault(name, given["created_at"])
    cite = given.get("cite", [])
    if isinstance(cited := given.get("citations"), list):
        cite += [place for place in cited if isinstance(place, str)]
        given["citations"] = [_without_nulls(place) for place in cited if not isinstance(place, str | None)]
    if not all(isinstance(place, str) for place in cite):
        raise InputError("`cite` must be a PATH or PATH:SYMBOL, or a list of them")
    given["decision"] = _without_nulls(given.get("decision"))
    memory = _MEMORY.validate_python({name: value for name, value in given.items() if is_ours or name != "id"})
    inputs.checked_importance(memory.importance)
    if memory.superseded_by == memory.id or not 0 < memory.times_saved < 2**31:
        raise InputError("`superseded_by` or `times_saved` is impossible")
    memory = replace(memory, category=inputs.checked_category(memory.category))
    if context := given.get("context"):
        memory = replace(memory, provenance={**memory.provenance, "context": str(context)})
    events = record.get("history", [])
    if not (isinstance(events, list) and all(isinstance(event, dict) for event in events)):
        raise InputError("`history` must be a list of objects")
    blank = {"author": "", "reason": "", "before": {}}
    history = tuple(
        _EVENT.validate_python(blank | _with_dates(_without_nulls(event)) | {"memory_id": memory.id})
        for event in events
    )
    if "private" not in record:
        memory = replace(memory, private=was_personal(memory, history))
    origin = f"{KIND}:{memory.id}" if is_ours else f"jsonl:{digest_of(inputs.cleaned(memory.content, []))}"
    bundle.memories.append(Incoming(memory, origin, history, not is_ours, is_ours, tuple(filter(None, cite))))


def _add_task(bundle: Bundle, record: Record) -> None:
    task = _TASK.validate_python({"id": "", **_with_dates(record), "project": ""})
    if not (_ID.fullmatch(task.id) and task.title.strip() and task.priority in PRIORITIES):
        raise InputError("a task needs an id of 32 hex digits, a title, and a priority from 0 to 4")
    task, marks = replace(task, status=inputs.one_of(task.status, "task status", STATUSES)), record.get("as_exported")
    bundle.tasks.append(IncomingTask(task, marks if isinstance(marks, dict) else {}))


def _add_summary(bundle: Bundle, record: Record) -> None:
    if not isinstance(record.get("content"), str):
        raise InputError("a summary needs `content`")
    bundle.summary = record["content"]


_KINDS = {"memory": _add_memory, "task": _add_task, "summary": _add_summary}


def _without_nulls(value: Any) -> Any:
    return {name: inner for name, inner in value.items() if inner is not None} if isinstance(value, dict) else value


def _with_dates(record: Record) -> Record:
    dates = record.keys() & {"at", *(key for keys in _KEYS.values() for key in keys if key.endswith("_at"))}
    read = {name: _date(name, str(record[name]).strip()) for name in dates}
    return {name: value for name, value in (record | read).items() if value is not None}


def _date(name: str, text: str) -> datetime | None:
    """A year or a month stands for its first day."""
    first_day = f"{text}-01-01"[:10] if re.fullmatch(r"(?:19|2\d)\d\d(?:-\d\d)?", text) else text
    if not text or (found := moment(first_day)):
        return found if text else None
    if name == "expires_at":
        with suppress(InputError):
            return inputs.parse_expiry(text, utc_now())
    is_ambiguous = re.match(r"(?:(?:0?[1-9]|1[0-2])[/.-]){2}\d\d", text)
    cause = "could have its day or its month first" if is_ambiguous else "is not a date"
    raise InputError(f"`{name}` {cause}; write it as 2026-03-01 or 2026-03-01T09:30:00Z")


def _reason(error: Exception) -> str:
    """Never the record's own text, which has not been redacted."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"`{'.'.join(map(str, first['loc']))}`: {first['msg']}"
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at')}, at column {error.colno})"
    return str(error).rstrip(".") if isinstance(error, InputError | OverflowError) else "not valid JSON"


def what_replacing_loses(path: Path, text: str, records: Sequence[Record]) -> str | None:
    """What a file holds that a new export of these records would not. None if it is just an earlier one."""
    if not text.lstrip().startswith((MARKDOWN_START, '{"kind": ')):
        return "is not an export of pgrecall"
    earlier = read_export(path, text)
    by_id = {record["id"]: record for record in records if "id" in record}
    texts = {record.get("content") for record in records}
    items = [item for bundle in earlier.bundles.values() for item in bundle.memories]
    if earlier.skipped or any(item.is_note and inputs.cleaned(item.memory.content, []) not in texts for item in items):
        return "holds text that was added by hand and has not been imported"
    for destination, bundle in earlier.bundles.items():
        held = [as_json(item.memory) for item in bundle.memories if item.is_ours]
        held += [as_json(item.task) for item in bundle.tasks]
        if held and not any(record["id"] in by_id for record in held):
            return f"holds records of {destination.name or 'the global memories'} that this export lacks"
        for record in held:
            new = by_id.get(record["id"], record)
            is_edited = any(new.get(name) != record.get(name) for name in ("content", "description", "title"))
            if is_edited and new["updated_at"] <= record["updated_at"]:
                return "holds changes that have not been imported"
    return None
