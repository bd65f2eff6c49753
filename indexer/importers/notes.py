"""One Markdown file as a memory: Claude Code's, or a note from Obsidian, Notion, Capacities or an editor."""

import re
from datetime import datetime
from pathlib import Path

from pgrecall.memory.frontmatter import Document, Value
from pgrecall.memory.records import CATEGORIES, Memory

from .values import moment

_TYPES = {"user": ("preference", 0.9), "feedback": ("preference", 0.9), "project": ("architecture", 0.8)}
_PERSONAL_TYPES = ("user", "feedback")
_CREATED = ("created", "created_at", "createdat", "created time", "date created", "date")
_UPDATED = ("updated", "updated_at", "modified", "lastupdated", "last edited time", "date modified")
_BOOKKEEPING = ("node_type", "originsessionid", "cssclasses")
_NOTION_ID = re.compile(r" [0-9a-f]{32}$")
_NOTION_PROPERTIES = re.compile(r"# .*\n+((?:[^\n:]{1,40}: .*\n?)+)")
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_INLINE_TAG = re.compile(r"(?<!\S)#(?![0-9a-fA-F]{3,8}\b)([^\W\d][\w/-]*)")


def note_memory(document: Document, path: Path, modified_at: datetime, is_claudes: bool) -> Memory | None:
    """None if it says nothing. A field that has no place in a memory stays in the text."""
    fields = {name: value for name, value in document.fields.items() if value and name not in _BOOKKEEPING}
    properties = {} if is_claudes else _notion_properties(document.body)
    created = _take_date(fields, _CREATED) or _take_date(properties, _CREATED)
    updated = _take_date(fields, _UPDATED) or _take_date(properties, _UPDATED) or created or modified_at
    is_private = document.text("type").lower() in _PERSONAL_TYPES
    category, importance = _take_category(fields, is_claudes)
    if re.fullmatch(r"0?\.\d+|[01](\.0*)?", str(fields.get("importance"))):
        importance = float(str(fields.pop("importance")))
    is_pinned = str(fields.pop("pinned", "")).lower() in ("true", "yes")
    tags = _tags(fields.pop("tags", "") or properties.get("tags", ""))
    if not (document.body or fields):
        return None
    if not is_claudes:
        tags += tuple(_INLINE_TAG.findall(_CODE.sub("", document.body)))
    session = document.text("originsessionid")
    return Memory(
        _text(fields, document.body, "" if is_claudes else _NOTION_ID.sub("", path.stem)),
        project=None,
        category=category,
        importance=importance,
        tags=tags,
        pinned=is_pinned,
        private=is_private,
        source="claude-code" if is_claudes else "markdown",
        provenance={"session": session} if session else {},
        created_at=created or updated,
        updated_at=updated,
        affirmed_at=updated,
    )


def _text(fields: dict[str, Value], body: str, file_title: str) -> str:
    shown = {name: value if isinstance(value, str) else ", ".join(value) for name, value in fields.items()}
    title = shown.pop("title" if "title" in shown else "name", file_title)
    # In Obsidian the file's name is the title, and the text often leaves it out.
    is_repeated = _letters(body.partition("\n")[0]).startswith(_letters(title))
    lead = ": ".join(filter(None, ["" if is_repeated else title, shown.pop("description", "")]))
    rest = "\n".join(f"{name}: {value}" for name, value in shown.items())
    return "\n\n".join(filter(None, [lead, body, rest]))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()


def _take_category(fields: dict[str, Value], is_claudes: bool) -> tuple[str, float]:
    for name in ("category", "type"):
        kind = str(fields.get(name, "")).lower()
        is_typed = is_claudes or "description" in fields
        if kind in CATEGORIES or (is_typed and kind in (*_TYPES, "reference")):
            del fields[name]
            return _TYPES.get(kind, (kind if kind in CATEGORIES else Memory.category, Memory.importance))
    return Memory.category, Memory.importance


def _take_date(fields: dict[str, Value], names: tuple[str, ...]) -> datetime | None:
    for name in names:
        if name in fields and (found := moment(fields[name])):
            del fields[name]
            return found
    return None


def _notion_properties(body: str) -> dict[str, Value]:
    """Notion puts them under the title, as plain lines."""
    block = _NOTION_PROPERTIES.match(body)
    pairs = (line.partition(": ") for line in block[1].splitlines()) if block else ()
    return {name.lower(): value for name, _, value in pairs}


def _tags(value: Value) -> tuple[str, ...]:
    given = re.split(r",|\s(?=#)", value) if isinstance(value, str) else value
    return tuple(tag.strip().lstrip("#") for tag in given)
