"""What a reader makes of a source: its records, values as other programs write them, and all made safe to store."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

from pgrecall.base.redaction import REDACTED
from pgrecall.memory import inputs
from pgrecall.memory.files.note_files import Skipped
from pgrecall.memory.records import Memory, MemoryEvent
from pgrecall.memory.tasks import Task

_DAYS = ("%B %d, %Y", "%b %d, %Y", "%d %B %Y", "%d %b %Y", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%Y年%m月%d日")
_TIMES = ("", " %I:%M %p", " %H:%M", " %H:%M:%S")
_FIRST_MILLISECONDS = 1e11
T = TypeVar("T")
_OURS = frozenset(
    {
        "id",
        "memory_id",
        "category",
        "status",
        "digest",
        "source_digest",
        "content_hash",
        "code_digest",
        "text_digest",
        "superseded_by",
    }
)
"""Fields that hold no text of the user's, when they are plain."""
_PLAIN = re.compile("[0-9a-f]+|[a-z]+")


@dataclass(frozen=True)
class Destination:
    """A project, as the source knows it. With neither a name nor a folder, the current one."""

    name: str | None = None
    folder: Path | None = None
    is_global: bool = False


HERE, GLOBAL = Destination(), Destination(is_global=True)


@dataclass(frozen=True)
class Incoming:
    memory: Memory
    origin: str
    """Its file, or its id in the source. A later import knows it by this."""
    history: tuple[MemoryEvent, ...] = ()
    is_note: bool = False
    """It has no id of its own, so it is also known by its text."""
    is_ours: bool = False
    """From an export, and complete as it is."""
    cite: tuple[str, ...] = ()
    """Places in the code, as a person would type them."""
    whole: str = ""
    """All that its file says, where the memory's text leaves out what is repeated."""

    @cached_property
    def digest(self) -> str:
        """It changes when the source does."""
        return digest_of(self.whole or self.memory.content)


@dataclass(frozen=True)
class IncomingTask:
    task: Task
    as_exported: Mapping[str, object] = field(default_factory=dict)
    """Each field's fingerprint, if it comes from an export."""


@dataclass
class Bundle:
    memories: list[Incoming] = field(default_factory=list)
    tasks: list[IncomingTask] = field(default_factory=list)
    summary: str = ""


@dataclass
class ImportSource:
    kind: str
    bundles: dict[Destination, Bundle] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    encoding: str | None = None
    """The setting, for its files that are not Unicode."""

    def bundle(self, destination: Destination) -> Bundle:
        return self.bundles.setdefault(destination, Bundle())


def digest_of(text: str) -> str:
    """Also good for an id."""
    return sha256(text.encode(errors="replace")).hexdigest()[:32]


def moment(value: object) -> datetime | None:
    """From ISO 8601, Notion's long forms, or seconds or milliseconds since 1970. With no zone, it is UTC."""
    text = str(value).strip().removeprefix("[[").removesuffix("]]")
    if parts := re.fullmatch(r"(\d\d?)([/.-])(\d\d?)\2(\d{4})( .*)?", text):
        month, day = sorted((int(parts[1]), int(parts[3])))
        if month != day <= 12:  # 01/02/2024 could be either
            return None
        text = f"{parts[4]}-{month}-{day}{parts[5] or ''}"
    with suppress(ValueError, OverflowError, OSError):
        if re.fullmatch(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d(?:[0-5]\d){1,3}", text):  # 20260301093000
            return in_utc(datetime.fromisoformat(f"{text[:8]}T{text[8:]}"))
        if re.fullmatch(r"(?:\d{9,10}|\d{12,13})(\.\d+)?", text):
            return datetime.fromtimestamp(float(text) / (1000 if float(text) > _FIRST_MILLISECONDS else 1), UTC)
        return in_utc(datetime.fromisoformat(text))
    for form in (day + time for day in _DAYS for time in _TIMES) if re.search(r"\d{4}", text) else ():
        with suppress(ValueError):
            return in_utc(datetime.strptime(text, form))
    return None


def in_utc(when: datetime) -> datetime:
    return when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)


def share(value: object, scale: float = 1) -> float | None:
    """From 0 to 1."""
    with suppress(ValueError):
        if (number := float(str(value))) >= 0:
            return min(round(number / scale, 6), 1)
    return None


def text_of(cell: object) -> str:
    """Without the half of a character that a cut by bytes has left at the end."""
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else "" if cell is None else str(cell)
    return text.rstrip("\ufffd")


def parsed(cell: object) -> object:
    """The cell's JSON, or else its text."""
    try:
        return json.loads(text_of(cell))
    except (ValueError, RecursionError):
        return text_of(cell)


def texts(value: object) -> tuple[str, ...]:
    return tuple(str(item) for item in (value if isinstance(value, list | tuple) else [value]) if item)


def cleaned_source(source: ImportSource, notes: list[str]) -> ImportSource:
    clean = replace(source, bundles={}, skipped=list(source.skipped))
    for destination, bundle in source.bundles.items():
        memories = [_cleaned_memory(item, notes) for item in bundle.memories]
        clean.skipped += [
            Skipped(item.origin, "empty", is_harmless=True) for item in memories if not item.memory.content
        ]
        kept = [item for item in memories if item.memory.content]
        if kept or bundle.tasks or bundle.summary:
            tasks = [replace(item, task=_cleaned(item.task, notes)) for item in bundle.tasks]
            clean.bundles[destination] = Bundle(kept, tasks, inputs.cleaned(bundle.summary, notes))
    return clean


def _cleaned_memory(item: Incoming, notes: list[str]) -> Incoming:
    memory = _cleaned(item.memory, notes)
    memory = replace(memory, decision=memory.decision and inputs.cleaned_choice(memory.decision, notes))
    memory = replace(memory, tags=inputs.merged(memory.tags))
    origin, whole, cite = _cleaned((item.origin, item.whole, item.cite), [])
    return replace(item, memory=memory, origin=origin, history=_cleaned(item.history, notes), cite=cite, whole=whole)


def _cleaned(value: T, notes: list[str], name: str = "") -> T:
    clean: Any = value
    if isinstance(value, str):
        clean = value if not value or (name in _OURS and _PLAIN.fullmatch(value)) else inputs.cleaned(value, notes)
    elif isinstance(value, tuple | list):
        clean = type(value)(_cleaned(item, notes) for item in value)
    elif isinstance(value, dict):
        clean = {inputs.cleaned(key, notes): _cleaned_entry(key, item, notes) for key, item in value.items()}
    elif is_dataclass(value):
        parts = {field.name: _cleaned(getattr(value, field.name), notes, field.name) for field in fields(value)}
        clean = replace(clean, **parts)
    return cast(T, clean)


def _cleaned_entry(key: str, value: object, notes: list[str]) -> object:
    """Only its name shows that a password is one."""
    clean = _cleaned(value, notes, key)
    if not isinstance(clean, str) or key in _OURS:
        return clean
    entry = inputs.cleaned(json.dumps({key: clean}, ensure_ascii=False), notes)
    return REDACTED if entry.endswith(f': "{REDACTED}"}}') else clean
