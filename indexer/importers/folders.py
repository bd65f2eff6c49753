"""A folder of Markdown notes. One with a MEMORY.md is Claude Code's, and that file is its index."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pgrecall.base.text import one_line
from pgrecall.memory.claude_files import INDEX, Index, read_index
from pgrecall.memory.claude_folders import MemoryFolder, real_folder
from pgrecall.memory.exporting import MARKDOWN_START
from pgrecall.memory.frontmatter import split_frontmatter
from pgrecall.memory.note_files import NeedlessNote, UnreadableNote, list_notes, read_note
from pgrecall.memory.records import Memory

from .incoming import GLOBAL, HERE, Destination, Incoming, Source
from .notes import note_memory

CLAUDE, MARKDOWN = "claude-code", "markdown"
LONGEST_UNSPLIT = 4_000
"""Longer notes in a MEMORY.md become one memory for each section."""
_GHOST_REDIRECT, _LONGEST_REDIRECT = re.compile(r"stored in Ghost\b.*\bghost_", re.DOTALL), 1_000


def read_claude_folders(folders: Iterable[MemoryFolder], known: Sequence[Path], may_be_here: bool = False) -> Source:
    """`may_be_here` gives a folder whose owner is unknown to the current project, not to one named after it."""
    source = Source(CLAUDE)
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


def read_notes(path: Path) -> Source:
    """A folder, or one file."""
    is_folder = path.is_dir()
    source = Source(CLAUDE if os.path.isfile((path if is_folder else path.parent) / INDEX) else MARKDOWN)
    if is_folder:
        _add_folder(source, HERE, path)
    else:
        _add_files(source, HERE, [path])
    return source


def _add_folder(source: Source, destination: Destination, folder: Path) -> None:
    listing = list_notes(Path(os.path.realpath(folder)))
    source.skipped += listing.skipped
    _add_files(source, destination, listing.notes)


def _add_files(source: Source, destination: Destination, paths: Sequence[Path]) -> None:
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
