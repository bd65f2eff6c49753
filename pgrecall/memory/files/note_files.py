"""Markdown notes: listing a folder without following a link out of it, and reading each with its YAML header.

People and models write headers by hand, so a broken one is read as far as it goes.
"""

import json
import os
import re
import stat
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TypeAlias

from pgrecall.base.decoding import looks_binary, read_text

LARGEST_NOTE = 2 << 20
RULE_SUFFIX = ".mdc"
"""Cursor's rules."""
SUFFIXES = (".md", ".markdown", RULE_SUFFIX)
Value: TypeAlias = str | tuple[str, ...]
_HEADER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_OPENING = re.compile(r"\s*---[ \t]*\n((?:[ \t]*[\w-]+:.*\n?)+)")
_FIELD = re.compile(r"[ \t]*([\w-]+):(?:[ \t]+(.*))?")
_PROSE_WITH_HASH = re.compile(r"^(name|title|description):[ \t]+([^\s\"'|>].* #.*)$", re.MULTILINE)
_BARE_GLOBS = re.compile(r"^globs:[ \t]+(?![\[|>]|([\"'])[^\"'\n]*\1[ \t]*$)(\S.*)$", re.MULTILINE)
"""Cursor writes them unquoted, and to YAML `*.ts` is an alias."""
_LONGEST_YAML = 8_000  # libyaml recurses without a limit


class Skipped(NamedTuple):
    path: str
    reason: str
    is_harmless: bool = False
    """It is no note, or says nothing that is not read anyway."""


class UnreadableNote(Exception):
    """The message says why, without the path."""

    def as_skip(self, path: Path) -> Skipped:
        return Skipped(str(path), str(self), isinstance(self, NeedlessNote))


class NeedlessNote(UnreadableNote):
    """Nothing is lost without it."""


@dataclass(frozen=True)
class NoteListing:
    notes: list[Path] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


@dataclass(frozen=True)
class NoteFile:
    data: bytes
    modified_at: datetime
    text: str
    may_be_garbled: bool


def list_notes(folder: Path) -> NoteListing:
    """In order, with subfolders. Hidden ones, such as `.trash` and `.obsidian`, are skipped whole."""
    listing = NoteListing()

    def unlisted(error: OSError) -> None:
        listing.skipped.append(Skipped(str(error.filename), f"can't be read: {error.strerror}"))

    for parent, folders, files in os.walk(folder, onerror=unlisted):
        for names in (files, folders):
            skips = {name: _skip(os.path.join(parent, name), folder, names is folders) for name in names}
            listing.skipped.extend(filter(None, skips.values()))
            names[:] = sorted(name for name, skip in skips.items() if not skip)
        listing.notes.extend(Path(parent, name) for name in files)
    listing.skipped.sort()
    return listing


def read_note(path: Path, encoding: str | None) -> NoteFile:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableNote("not a regular file")
        if status.st_size > LARGEST_NOTE:
            raise UnreadableNote(f"larger than {LARGEST_NOTE >> 20} MB; split it")
        data = path.read_bytes()
    except OSError as error:
        raise UnreadableNote(f"can't be read: {error.strerror}") from None
    if looks_binary(data):
        raise UnreadableNote("not text")
    return NoteFile(data, datetime.fromtimestamp(status.st_mtime, UTC), *read_text(data, encoding))


def _skip(path: str, root: Path, is_folder: bool) -> Skipped | None:
    name = os.path.basename(path)
    if name.startswith(".") or name in ("node_modules", "__MACOSX"):
        return Skipped(path, "hidden" if name.startswith(".") else "not a folder of notes", is_harmless=True)
    if not is_folder and not name.lower().endswith(SUFFIXES):
        return Skipped(path, "not Markdown", is_harmless=True)
    if os.path.islink(path):
        is_inside = Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root))
        return Skipped(path, "a link within the folder" if is_inside else "a link that leaves the folder", is_inside)
    return None


@dataclass(frozen=True)
class ParsedNote:
    body: str
    fields: dict[str, Value] = field(default_factory=dict)
    """By lower-case name. Those under `metadata` are lifted to the top, and other nested ones are `outer.inner`."""
    problem: str | None = None

    def text(self, *names: str) -> str:
        """Of the first of these fields that has a value."""
        value = next(filter(None, map(self.fields.get, names)), "")
        return value if isinstance(value, str) else ", ".join(value)


def split_frontmatter(text: str) -> ParsedNote:
    """Whatever can't be read as a field stays in the body."""
    if header := _HEADER.match(text):
        body = text[header.end() :].strip()
        if (fields := _from_yaml(header[1])) is not None:
            return ParsedNote(body, fields)
        # Otherwise the dashes are rules, with prose between them.
        if _FIELD.fullmatch(header[1].lstrip().partition("\n")[0]):
            return _from_lines(header[1], body, "its frontmatter is not valid YAML")
    elif opening := _OPENING.match(text):
        return _from_lines(opening[1], text[opening.end() :].strip(), "its frontmatter is never closed")
    return ParsedNote(text.strip())


def _from_yaml(header: str) -> dict[str, Value] | None:
    import yaml

    if not header.strip():
        return {}
    header = _BARE_GLOBS.sub(lambda globs: f"globs: {json.dumps(globs[2].strip(), ensure_ascii=False)}", header)
    try:
        # This loader builds nothing but strings, lists and dicts.
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        table = yaml.load(header, loader) if len(header) <= _LONGEST_YAML else None
    except yaml.YAMLError:
        return None
    if not isinstance(table, dict):
        return None
    fields: dict[str, Value] = {}
    for outer, value in table.items():
        for inner, item in value.items() if isinstance(value, dict) else [("", value)]:
            name = f"{outer}.{inner}".strip(".").lower().removeprefix("metadata.")
            if (flat := _flat(item)) is None:
                return None
            fields[name] = fields.get(name) or flat
    # YAML takes the end of "Fixed in PR #69" for a comment.
    with_hash = ((name, line.strip()) for name, line in _PROSE_WITH_HASH.findall(header))
    return fields | {name: line for name, line in with_hash if len(line) > len(fields.get(name, ""))}


def _flat(value: object) -> Value | None:
    if isinstance(value, str):
        return "" if value in ("null", "~") else value.strip()
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return tuple(value)
    # An unquoted [[link]] is a nested list to YAML.
    match value:
        case [[str(link)]]:
            return f"[[{link}]]"
    return None


def _from_lines(header: str, body: str, problem: str) -> ParsedNote:
    fields: dict[str, Value] = {}
    unread = []
    for line in header.split("\n"):
        found = _FIELD.fullmatch(line)
        if found and (found[2] or "").strip(" |>-") and found[1].lower() not in fields:
            fields[found[1].lower()] = re.sub(r"^([\"'])(.*)\1$", r"\2", found[2].strip())
        elif line.strip() not in ("", "metadata:"):
            unread.append(line)
    return ParsedNote("\n\n".join(filter(None, ["\n".join(unread), body])), fields, problem)
