"""Markdown notes as memories: Claude Code's, Cursor's rules, and those of Obsidian, Notion, Capacities or an editor.

A folder with a MEMORY.md is Claude Code's, and that file is its index.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from pgrecall.base.text import one_line
from pgrecall.memory.files.claude_files import INDEX, Index, MemoryFolder, read_index, real_folder
from pgrecall.memory.files.exporting import MARKDOWN_START
from pgrecall.memory.files.note_files import (
    NeedlessNote,
    ParsedNote,
    UnreadableNote,
    Value,
    list_notes,
    read_note,
    split_frontmatter,
)
from pgrecall.memory.records import CATEGORIES, Memory

from .incoming import GLOBAL, HERE, Destination, ImportSource, Incoming, moment

_TYPES = {"user": ("preference", 0.9), "feedback": ("preference", 0.9), "project": ("architecture", 0.8)}
_PERSONAL_TYPES = ("user", "feedback")
_CREATED = ("created", "created_at", "createdat", "created time", "date created", "date")
_UPDATED = ("updated", "updated_at", "modified", "lastupdated", "last edited time", "date modified")
_BOOKKEEPING = ("node_type", "originsessionid", "cssclasses")
_NOTION_ID = re.compile(r" [0-9a-f]{32}$")
_NOTION_PROPERTIES = re.compile(r"# .*\n+((?:[^\n:]{1,40}: .*\n?)+)")
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_INLINE_TAG = re.compile(r"(?<!\S)#(?![0-9a-fA-F]{3,8}\b)([^\W\d][\w/-]*)")
CLAUDE, MARKDOWN = "claude-code", "markdown"
LONGEST_UNSPLIT = 4_000
"""Longer notes in a MEMORY.md become one memory for each section."""
_GHOST_REDIRECT, _LONGEST_REDIRECT = re.compile(r"stored in Ghost\b.*\bghost_", re.DOTALL), 1_000


def read_claude_folders(
    folders: Iterable[MemoryFolder], known: Sequence[Path], may_be_here: bool = False
) -> ImportSource:
    """`may_be_here` gives a folder whose owner is unknown to the current project, not to one named after it."""
    source = ImportSource(CLAUDE)
    for folder in folders:
        if not folder.slug:
            destination = GLOBAL
        elif owner := real_folder(folder, known):
            destination = Destination(folder=owner)
        else:
            destination = HERE if may_be_here else Destination(folder.slug.strip("-")[-100:] or "root")
            source.notes.append(f"The folder that {folder.slug} stands for was not found on this machine.")
        _add_folder(source, destination, folder.path)
    return source


def read_notes(path: Path) -> ImportSource:
    """A folder, or one file."""
    is_folder = path.is_dir()
    source = ImportSource(CLAUDE if os.path.isfile((path if is_folder else path.parent) / INDEX) else MARKDOWN)
    if is_folder:
        _add_folder(source, HERE, path)
    else:
        _add_files(source, HERE, [path])
    return source


def _add_folder(source: ImportSource, destination: Destination, folder: Path) -> None:
    listing = list_notes(Path(os.path.realpath(folder)))
    source.skipped += listing.skipped
    _add_files(source, destination, listing.notes)


def _add_files(source: ImportSource, destination: Destination, paths: Sequence[Path]) -> None:
    indexed = {path.parent for path in paths if path.name == INDEX}
    memories: dict[Path, Memory] = {}
    from_indexes: list[Incoming] = []
    for path in sorted(paths, key=lambda path: path.name == INDEX):
        try:
            if path.name == INDEX:
                from_indexes += _read_index(path, memories)
            else:
                is_claudes = source.kind == CLAUDE or bool(indexed and not indexed.isdisjoint(path.parents))
                memories[path] = _read_memory(path, is_claudes, source.notes)
        except UnreadableNote as error:
            source.skipped.append(error.as_skip(path))
    from_files = [Incoming(memory, one_line(str(path)), is_note=True) for path, memory in memories.items()]
    source.bundle(destination).memories += from_files + from_indexes


def _read_memory(path: Path, is_claudes: bool, notes: list[str]) -> Memory:
    note = read_note(path)
    if (text := note.text).lstrip().startswith(MARKDOWN_START):
        raise UnreadableNote("an export of pgrecall; import it by itself")
    document = split_frontmatter(text)
    if not (memory := note_memory(document, path, note.modified_at, is_claudes)):
        raise NeedlessNote("empty")
    if document.problem:
        notes.append(f"{path} was read as far as possible: {document.problem}.")
    return memory


def _read_index(path: Path, memories: dict[Path, Memory]) -> list[Incoming]:
    """Its own notes. What it says of a file is added to that file's memory, as another wording."""
    files = {file.relative_to(path.parent).as_posix() for file in memories if file.is_relative_to(path.parent)}
    index = read_index(path, files)
    if index.is_redirect:
        raise NeedlessNote("pgrecall's own redirect")
    for entry in index.entries:
        memory = memories.get(file := path.parent / entry.target)
        if memory and entry.summary not in memory.content:
            memories[file] = replace(memory, wordings=(*memory.wordings, entry.summary))
    if index.size < _LONGEST_REDIRECT and any(_GHOST_REDIRECT.search(section.text) for section in index.notes):
        raise UnreadableNote("Ghost's redirect; import its ghost.db")
    if not index.notes:
        raise NeedlessNote("an index, with no notes of its own")
    return list(_index_notes(index))


def _index_notes(index: Index) -> Iterator[Incoming]:
    whole = "\n\n".join(section.text for section in index.notes)
    parts = [(section.heading, section.text) for section in index.notes]
    seen: Counter[str] = Counter()
    when = index.modified_at
    for place, (heading, text) in enumerate(parts if len(whole) > LONGEST_UNSPLIT else [("", whole)]):
        seen[heading] += 1
        # The first part has the whole file's origin, so it takes over that memory when the file outgrows one.
        anchor = "#" * seen[heading] + heading if place else ""
        memory = Memory(text, None, source=CLAUDE, created_at=when, updated_at=when, affirmed_at=when)
        yield Incoming(memory, one_line(f"{index.path}{anchor}"), is_note=True)


def note_memory(document: ParsedNote, path: Path, modified_at: datetime, is_claudes: bool) -> Memory | None:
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
