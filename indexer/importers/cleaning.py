"""Making all that a source holds safe to store. Nothing is cut, however long."""

import json
import re
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from pgrecall.base.redaction import REDACTED
from pgrecall.memory import inputs
from pgrecall.memory.note_files import Skipped

from .incoming import Bundle, Incoming, Source

T = TypeVar("T")
_OURS = frozenset(
    {"id", "memory_id", "category", "status", "digest", "content_hash", "code_digest", "text_digest", "superseded_by"}
)
"""Fields that hold no text of the user's, when they are plain."""
_PLAIN = re.compile("[0-9a-f]+|[a-z]+")


def cleaned_source(source: Source, notes: list[str]) -> Source:
    clean = replace(source, bundles={}, skipped=list(source.skipped))
    for destination, bundle in source.bundles.items():
        memories = [_cleaned_memory(item, notes) for item in bundle.memories]
        clean.skipped += [
            Skipped(item.origin, "empty", is_harmless=True) for item in memories if not item.memory.content
        ]
        kept = [item for item in memories if item.memory.content]
        if kept or bundle.tasks or bundle.summary:
            tasks = [_cleaned(task, notes) for task in bundle.tasks]
            clean.bundles[destination] = Bundle(kept, tasks, inputs.cleaned(bundle.summary, notes))
    return clean


def _cleaned_memory(item: Incoming, notes: list[str]) -> Incoming:
    memory = _cleaned(item.memory, notes)
    memory = replace(memory, tags=inputs.merged(memory.tags))
    return replace(item, memory=memory, origin=inputs.cleaned(item.origin, []), history=_cleaned(item.history, notes))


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
