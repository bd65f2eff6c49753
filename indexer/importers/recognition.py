"""Telling what a path holds, by its contents rather than its name."""

import os
import re
from pathlib import Path

from pgrecall.base.decoding import garbled_note, read_text
from pgrecall.base.environment import absolute_path
from pgrecall.errors import InputError, NotFound
from pgrecall.memory.files.claude_files import folders_under
from pgrecall.memory.files.exporting import MARKDOWN_START
from pgrecall.memory.files.note_files import SUFFIXES, Skipped
from pgrecall.projects.context import Context

from ..transcripts.parsing.database import opened
from ..transcripts.sources import Unreadable
from .ghost import read_ghost
from .incoming import ImportSource
from .memory_mcp import read_memory_mcp
from .notes import excluded_folders, known_folders, read_claude_folders, read_notes

_DATABASES = {"ghost_state": read_ghost, "provenance": read_memory_mcp}
"""By the table that only it has."""
_USUAL_FILES = ("ghost.db", "memory.db")
_JSON_LINES = re.compile(r'\s*(?:(?:#|//).*\n\s*)*(?:\{|\[\s*[{"\]])')
_ACCEPTED = "Give a folder of Markdown, Ghost's or memory-mcp's SQLite file, or an export of pgrecall."


def read_source(context: Context, given: Path) -> ImportSource:
    path = absolute_path(given)
    if not os.path.exists(path):
        raise NotFound(f"{given} does not exist. {_ACCEPTED}")
    return _read_folder(context, path) if path.is_dir() else _read_file(path, context.settings.encoding)


def _read_folder(context: Context, path: Path) -> ImportSource:
    os.scandir(path).close()
    encoding = context.settings.encoding
    if folders := folders_under(path):
        is_one_project = path in (folders[0].path, folders[0].path.parent)
        known = known_folders(context.db, context.settings, context.cwd)
        excluded = [] if is_one_project else excluded_folders(context.db, context.settings, folders, known)
        wanted = (folder for folder in folders if folder not in excluded)
        source = read_claude_folders(wanted, known, encoding, is_one_project)
        source.skipped += [Skipped(str(folder.path), "its project is in exclude_projects") for folder in excluded]
        return source
    if any(next(path.glob(pattern), None) for pattern in ("-*/*.jsonl", "projects/-*/*.jsonl")):
        raise NotFound(f"{path} holds Claude Code's transcripts and no memory folder. See `pgrecall sessions sync`.")
    source = read_notes(path, encoding)
    if any(bundle.memories for bundle in source.bundles.values()):
        return source
    return next((_read_database(path / name) for name in _USUAL_FILES if (path / name).is_file()), source)


def _read_file(path: Path, encoding: str | None) -> ImportSource:
    is_pipe = not path.is_file()
    with path.open("rb") as file:
        start = file.read(16)
        if start == b"SQLite format 3\0" and not is_pipe:
            return _read_database(path)
        if start.startswith(b"PK\x03\x04"):
            raise InputError(f"{path} is a zip archive. Unpack it, and import the folder.")
        text, may_be_garbled = read_text(start + file.read(), encoding)
    is_note = path.suffix.lower() in SUFFIXES
    if text.lstrip().startswith(MARKDOWN_START) or (not is_note and (_JSON_LINES.match(text) or not text.strip())):
        from .exports import read_export

        source = read_export(path, text)
        source.notes += [garbled_note([str(path)], encoding)] if may_be_garbled else []
        return source
    if not is_note:
        raise InputError(f"{path} is not in a format that can be imported. {_ACCEPTED}")
    return read_notes(path.resolve(), encoding)


def _read_database(path: Path) -> ImportSource:
    try:
        with opened(str(path)) as database, database.snapshot():
            if read := next((read for table, read in _DATABASES.items() if table in database.tables), None):
                return read(database)
    except Unreadable as error:
        problem = str(error).partition(". ")[0]
        raise InputError(f"{path} {problem}. Nothing was imported; close its program and try again.") from None
    raise InputError(f"{path} is a database of neither Ghost nor memory-mcp. {_ACCEPTED}")
