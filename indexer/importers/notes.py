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

from pgrecall.base.decoding import garbled_note
from pgrecall.base.text import one_line, split_sentences
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.memory.files.claude_files import (
    INDEX,
    Index,
    IndexSection,
    MemoryFolder,
    read_index,
    real_folder,
    slug_of,
)
from pgrecall.memory.files.exporting import MARKDOWN_START
from pgrecall.memory.files.note_files import (
    RULE_SUFFIX,
    NeedlessNote,
    NoteFile,
    ParsedNote,
    UnreadableNote,
    Value,
    list_notes,
    read_note,
    split_frontmatter,
)
from pgrecall.memory.records import CATEGORIES, Memory, MemoryEvent, as_json
from pgrecall.projects.checkouts import find_checkouts, machine_id
from pgrecall.search.terms import content_words, stem
from pgrecall.sessions.scope import split_projects
from pgrecall.statements.markdown import prose_in

from .incoming import GLOBAL, HERE, Destination, ImportSource, Incoming, moment

_TYPES = {"user": ("preference", 0.9), "feedback": ("preference", 0.9), "project": ("architecture", 0.8)}
_PERSONAL_TYPE = re.compile(r"\W*(?:user|feedback)\W*(?:#|\Z)")
_PERSONAL_NAME = re.compile(r"(?:user|feedback)[_.-]", re.IGNORECASE)
_PERSONAL_HEADING = re.compile(r"(?:feedback|(?:about the )?user(?:'s)? ?(?:preferences|profile|feedback)?):?", re.I)
_SLUG = re.compile(r"[^\W_]+(?:[_-][^\W_]+)+")
_CREATED = ("created", "created_at", "createdat", "created time", "date created", "date")
_UPDATED = ("updated", "updated_at", "modified", "lastupdated", "last edited time", "date modified")
_BOOKKEEPING = ("node_type", "originsessionid", "cssclasses", "alwaysapply")
_NOTION_ID = re.compile(r" [0-9a-f]{32}$")
_NOTION_PROPERTIES = re.compile(r"# .*\n+((?:[^\n:]{1,40}: .*\n?)+)")
_INLINE_TAG = re.compile(r"(?<!\S)#(?![0-9a-fA-F]{3,8}\b)([^\W\d][\w/-]*)")
CLAUDE, MARKDOWN = "claude-code", "markdown"
LONGEST_UNSPLIT = 4_000
"""Longer notes in a MEMORY.md become one memory for each section."""
_GHOST_REDIRECT, _LONGEST_REDIRECT = re.compile(r"stored in Ghost\b.*\bghost_", re.DOTALL), 1_000


def known_folders(db: Database | None, settings: Settings, cwd: Path) -> list[Path]:
    """They help to find the real folder behind a memory folder of Claude Code."""
    checkouts = find_checkouts(db, machine_id(settings.data_dir), everything=True) if db else []
    return [cwd, *(checkout.folder for checkout in checkouts if checkout.folder)]


def excluded_folders(
    db: Database | None, settings: Settings, folders: Iterable[MemoryFolder], known: Sequence[Path]
) -> list[MemoryFolder]:
    if not settings.exclude_projects:
        return []
    from ..transcripts.intake import Exclusions

    exclusions, (names, places) = Exclusions(db, settings), split_projects(settings.exclude_projects)

    def is_excluded(folder: MemoryFolder) -> bool:
        if real := real_folder(folder, known):
            return exclusions.cover(str(real))
        # A slug has lost its slashes, so it is left out if it could be meant.
        slug = f"-{folder.slug}-"
        return any(slug.endswith(f"-{slug_of(name)}-") for name in names) or any(
            slug[1:].startswith(slug_of(place)) for place in places
        )

    return [folder for folder in folders if folder.slug and is_excluded(folder)]


def read_claude_folders(
    folders: Iterable[MemoryFolder], known: Sequence[Path], encoding: str | None, may_be_here: bool = False
) -> ImportSource:
    """`may_be_here` gives a folder whose owner is unknown to the current project, not to one named after it."""
    source = ImportSource(CLAUDE, encoding=encoding)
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


def read_notes(path: Path, encoding: str | None) -> ImportSource:
    """A folder, or one file."""
    is_folder = path.is_dir()
    kind = CLAUDE if os.path.isfile((path if is_folder else path.parent) / INDEX) else MARKDOWN
    source = ImportSource(kind, encoding=encoding)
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
    memories: dict[Path, Incoming] = {}
    from_indexes: list[Incoming] = []
    garbled = []
    for path in sorted(paths, key=lambda path: path.name == INDEX):
        try:
            note = read_note(path, source.encoding)
            garbled += [str(path)] if note.may_be_garbled else []
            if path.name == INDEX:
                from_indexes += _read_index(path, memories, source.encoding)
            else:
                is_claudes = source.kind == CLAUDE or bool(indexed and not indexed.isdisjoint(path.parents))
                memories[path] = _read_memory(path, note, is_claudes, source.notes)
        except UnreadableNote as error:
            source.skipped.append(error.as_skip(path))
    source.notes += [garbled_note(garbled, source.encoding)] if garbled else []
    source.bundle(destination).memories += [*memories.values(), *from_indexes]


def _read_memory(path: Path, note: NoteFile, is_claudes: bool, notes: list[str]) -> Incoming:
    if (text := note.text).lstrip().startswith(MARKDOWN_START):
        raise UnreadableNote("an export of pgrecall; import it by itself")
    document = split_frontmatter(text)
    if not (memory := note_memory(document, path, note.modified_at, is_claudes)):
        raise NeedlessNote("empty")
    if document.problem:
        notes.append(f"{path} was read as far as possible: {document.problem}.")
    return memory


def _read_index(path: Path, memories: dict[Path, Incoming], encoding: str | None) -> list[Incoming]:
    """Its own notes. What it says of a file is added to that file's memory, as another wording."""
    files = {file.relative_to(path.parent).as_posix() for file in memories if file.is_relative_to(path.parent)}
    # What it says of a personal file is no note for the team, even where that file is not there.
    files |= {entry.target for entry in read_index(path, files, encoding).entries if _PERSONAL_NAME.match(entry.target)}
    index = read_index(path, files, encoding)
    if index.is_redirect:
        raise NeedlessNote("pgrecall's own redirect")
    for entry in index.entries:
        item = memories.get(file := path.parent / entry.target)
        if item and entry.summary not in item.memory.content and entry.summary not in item.memory.wordings:
            memories[file] = replace(item, memory=replace(item.memory, wordings=(*item.memory.wordings, entry.summary)))
    if index.size < _LONGEST_REDIRECT and any(_GHOST_REDIRECT.search(section.text) for section in index.notes):
        raise UnreadableNote("Ghost's redirect; import its ghost.db")
    if not index.notes:
        raise NeedlessNote("an index, with no notes of its own")
    return list(_index_notes(index))


def _index_notes(index: Index) -> Iterator[Incoming]:
    personal = [section for section in index.notes if _PERSONAL_HEADING.fullmatch(section.heading)]
    shared = [section for section in index.notes if section not in personal]
    if 0 < len(whole := "\n\n".join(section.text for section in shared)) <= LONGEST_UNSPLIT:
        shared = [IndexSection("", whole)]
    seen: Counter[str] = Counter()
    when = index.modified_at
    for place, section in enumerate([*shared, *personal]):
        seen[section.heading] += 1
        # The first part has the whole file's origin, so it takes over that memory when the file outgrows one.
        anchor = "#" * seen[section.heading] + section.heading if place else ""
        memory = Memory(section.text, None, source=CLAUDE, created_at=when, updated_at=when, affirmed_at=when)
        memory = replace(memory, private=section in personal)
        yield Incoming(memory, one_line(f"{index.path}{anchor}"), is_note=True)


def note_memory(document: ParsedNote, path: Path, modified_at: datetime, is_claudes: bool) -> Incoming | None:
    """None if it says nothing. A field that has no place in a memory stays in the text."""
    fields = {name: value for name, value in document.fields.items() if value and name not in _BOOKKEEPING}
    properties = {} if is_claudes else _notion_properties(document.body)
    created = _take_date(fields, _CREATED) or _take_date(properties, _CREATED)
    updated = _take_date(fields, _UPDATED) or _take_date(properties, _UPDATED) or created or modified_at
    kind, is_rule = document.text("type").lower(), path.suffix.lower() == RULE_SUFFIX
    # In broken frontmatter a comment, or a stray quote, may come with the word.
    is_private = bool(_PERSONAL_TYPE.match(kind)) or bool(is_claudes and not kind and _PERSONAL_NAME.match(path.name))
    category, importance = _take_category(fields, is_claudes) or (
        "convention" if is_rule else "fact",
        Memory.importance,
    )
    if re.fullmatch(r"0?\.\d+|[01](\.0*)?", str(fields.get("importance"))):
        importance = float(str(fields.pop("importance")))
    is_pinned = str(fields.pop("pinned", "")).lower() in ("true", "yes")
    tags = _tags(fields.pop("tags", "") or properties.get("tags", ""))
    if not (document.body or fields):
        return None
    if not (is_claudes or is_rule):
        tags += tuple(_INLINE_TAG.findall(prose_in(document.body))) if _INLINE_TAG.search(document.body) else ()
    session = document.text("originsessionid")
    file_title = "" if is_claudes else _NOTION_ID.sub("", path.stem)
    whole = _text(fields, document.body, file_title)
    wordings = _take_repeats(fields, document.body) if is_claudes or is_rule or is_private else []
    memory = Memory(
        _text(fields, document.body, file_title) or whole,
        wordings=tuple(wordings),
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
    return Incoming(memory, one_line(str(path)), is_note=True, whole=whole)


def was_personal(memory: Memory, history: Sequence[MemoryEvent]) -> bool:
    """Of an import by 0.1.0, which kept no type. Migration 8 has the same rule, and its reasons."""
    first = as_json(memory) | {name: value for event in reversed(history) for name, value in event.before.items()}
    if memory.source not in (CLAUDE, MARKDOWN) or "origin" not in memory.provenance:
        return False
    if (first["category"], first["importance"]) == _TYPES["user"]:
        return True
    if memory.source != CLAUDE:
        return False
    origin = str(memory.provenance["origin"]).replace("\\", "/")
    if f"/{INDEX}#" in f"{origin}#":
        headings = re.findall(r"^##? +(.*?) *$", memory.content, re.MULTILINE)
        targets = re.findall(r"\]\(([^)]*)", memory.content)
        return any(map(_PERSONAL_HEADING.fullmatch, headings)) or any(map(_PERSONAL_NAME.match, targets))
    return first["category"] == "fact" and bool(_PERSONAL_NAME.match(origin.rpartition("/")[2]))


def _take_repeats(fields: dict[str, Value], body: str) -> list[str]:
    """Takes out a name or description that only labels or repeats the text. Returns those worth searching for."""
    opening = re.split(r"\n\s*\n", re.sub(r"\A(?:#+ .*\s+)+", "", body), maxsplit=1)[0][:2_000]
    said, first_sentence = _stems(body[: body.find(opening) + len(opening)]), _stems(*split_sentences(opening)[:1])
    header = {name: text for name in ("description", "name") if isinstance(text := fields.get(name), str)}
    taken = []
    for name, text in header.items():
        own = _stems(text)
        is_label = name == "name" and (
            _SLUG.fullmatch(text) or text in _TYPES or _letters(text) == _letters(header.get("description", ""))
        )
        if is_label or 2 * len(own & said) > len(own) or (first_sentence and first_sentence <= own):
            del fields[name]
            taken += [text] if _letters(text) not in _letters(body) else []
    return taken


def _stems(text: str = "") -> set[str]:
    return {stem(word.lower()) for word in content_words(text.replace("_", " "))}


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


def _take_category(fields: dict[str, Value], is_claudes: bool) -> tuple[str, float] | None:
    for name in ("category", "type"):
        kind = str(fields.get(name, "")).lower()
        is_typed = is_claudes or "description" in fields
        if kind in CATEGORIES or (is_typed and kind in (*_TYPES, "reference")):
            del fields[name]
            return _TYPES.get(kind, (kind if kind in CATEGORIES else Memory.category, Memory.importance))
    return None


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
