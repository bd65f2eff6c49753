"""Claude Code's memory: where its folders are, which real folder each is about, and what their files say.

The format is undocumented, and so is read leniently.
"""

import json
import os
import posixpath
import re
import unicodedata
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from itertools import chain, islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pgrecall.base.decoding import decode
from pgrecall.base.environment import environment
from pgrecall.memory.files.note_files import Skipped, UnreadableNote, Value, list_notes, read_note, split_frontmatter
from pgrecall.projects import git

INDEX = "MEMORY.md"
INDEX_LINES, INDEX_BYTES = 200, 25_000
"""As much of the index as Claude Code loads."""
REDIRECT_MARKER = "<!-- pgrecall:redirect -->"
_REDIRECT = re.compile(rf"{REDIRECT_MARKER}.*?(?:<!-- /pgrecall:redirect -->|\Z)", re.DOTALL)
TYPES = ("user", "feedback", "project", "reference")
_ENTRY = re.compile(
    r"\s*(?:[-*+]|\d+\.)\s+\**\[(.{0,999}?)\]\(<?([^#>\n]{1,999}?\.md)(?:#[^)]*)?>?\)\**[\s:—–-]*(.*)", re.I
)
_HEADING = re.compile(r"(#{1,6})[ \t]+(.*)")
LONGEST_SLUG = 200
"""A longer one is cut here, and gets a hash that differs between builds of Claude Code."""
_CWD = re.compile(rb'"cwd":\s*("(?:[^"\\]|\\.)*")')
_LOCAL_SETTINGS = ".claude/settings.local.json"
_TRANSCRIPTS_READ, _HEAD_BYTES = 20, 256 << 10


@dataclass(frozen=True)
class MemoryFile:
    path: Path
    relative: str
    """To the memory folder, with forward slashes, as the index links to it."""
    name: str
    description: str
    type: str
    """In lower case. It may be empty, or none of TYPES."""
    body: str
    fields: dict[str, Value]
    modified_at: datetime
    digest: str
    """The SHA-256 of its bytes."""
    problem: str | None
    """What is wrong with its frontmatter. It has been read all the same."""

    @property
    def session_id(self) -> str:
        return str(self.fields.get("originsessionid", ""))

    @property
    def text(self) -> str:
        """All that it says."""
        return "\n\n".join(filter(None, [": ".join(filter(None, [self.name, self.description])), self.body]))


@dataclass(frozen=True)
class IndexEntry:
    line: int
    """From 1."""
    target: str
    """Comparable with `MemoryFile.relative`."""
    title: str
    summary: str


@dataclass(frozen=True)
class IndexSection:
    heading: str
    text: str
    """With its heading."""


@dataclass(frozen=True)
class Index:
    path: Path
    lines: int
    size: int
    modified_at: datetime
    entries: list[IndexEntry]
    notes: list[IndexSection]
    """All that is not an entry for a file that is there. Some folders keep every memory here."""
    is_redirect: bool


@dataclass(frozen=True)
class FolderContents:
    files: list[MemoryFile] = field(default_factory=list)
    index: Index | None = None
    unreadable: list[Skipped] = field(default_factory=list)
    ignored: list[Skipped] = field(default_factory=list)
    """Hidden files and folders, `.trash` among them, links, and what is not Markdown."""


def read_memory_folder(folder: Path, encoding: str | None = None) -> FolderContents:
    listing = list_notes(folder)
    unreadable = [skipped for skipped in listing.skipped if not (skipped.is_harmless or os.path.islink(skipped.path))]
    ignored = [skipped for skipped in listing.skipped if skipped not in unreadable]
    files: list[MemoryFile] = []
    index = None
    for path in sorted(listing.notes, key=lambda path: path == folder / INDEX):
        try:
            if path == folder / INDEX:
                index = read_index(path, {file.relative for file in files}, encoding)
            else:
                files.append(read_memory_file(folder, path, encoding))
        except UnreadableNote as error:
            unreadable.append(error.as_skip(path))
    return FolderContents(files, index, unreadable, ignored)


def read_memory_file(folder: Path, path: Path, encoding: str | None) -> MemoryFile:
    """Raises UnreadableNote."""
    note = read_note(path, encoding)
    document = split_frontmatter(note.text)
    return MemoryFile(
        path,
        path.relative_to(folder).as_posix(),
        document.text("name"),
        document.text("description"),
        document.text("type").lower(),
        document.body,
        document.fields,
        note.modified_at,
        sha256(note.data).hexdigest(),
        document.problem or (None if document.fields else "it has no frontmatter"),
    )


def read_index(path: Path, files: Container[str], encoding: str | None) -> Index:
    """`files` are the folder's relative paths. Raises UnreadableNote."""
    note = read_note(path, encoding)
    text = note.text
    lines = text.removesuffix("\n").split("\n") if text else []
    entries = [entry for number, line in enumerate(lines, 1) if (entry := index_entry(line, number))]
    pointers = {entry.line for entry in entries if entry.target in files}
    own_text = _REDIRECT.sub("", "\n".join(line for number, line in enumerate(lines, 1) if number not in pointers))
    notes = _sections(own_text.split("\n"))
    is_redirect = REDIRECT_MARKER in text and not (notes or entries)
    return Index(path, len(lines), len(note.data), note.modified_at, entries, notes, is_redirect)


def index_entry(line: str, number: int = 0) -> IndexEntry | None:
    if not (found := _ENTRY.match(line)) or "://" in found[2]:
        return None
    return IndexEntry(number, posixpath.normpath(unquote(found[2]).replace("\\", "/")), found[1], found[3].strip())


def _sections(lines: list[str]) -> list[IndexSection]:
    """Split at the first two levels of heading, outside code. A heading with nothing under it is no note."""
    groups: list[tuple[str, list[str]]] = [("", [])]
    is_code = False
    for line in lines:
        is_code ^= line.lstrip().startswith(("```", "~~~"))
        if not is_code and (heading := _HEADING.match(line)) and len(heading[1]) <= 2:
            groups.append((heading[2].strip(), []))
        groups[-1][1].append(line)
    return [
        IndexSection(heading, "\n".join(group).strip())
        for heading, group in groups
        if any(re.search(r"\w", line) and not _HEADING.match(line) for line in group)
    ]


@dataclass(frozen=True)
class MemoryFolder:
    path: Path
    slug: str | None
    """None for the user's `autoMemoryDirectory`, which serves every project."""
    owner: Path | None = None
    """The real folder, where Claude Code's own settings name it. `real_folder` looks further."""


def config_folder(environ: Mapping[str, str] | None = None) -> Path:
    environ = environ or environment()
    return Path(os.path.expanduser(environ.get("CLAUDE_CONFIG_DIR") or _home(environ) / ".claude"))


def slug_of(folder: Path | str) -> str:
    """Uncut. Compare with `has_slug`."""
    # JavaScript sees two characters in an emoji.
    name = unicodedata.normalize("NFC", str(folder))
    return re.sub(r"[^A-Za-z0-9]", lambda other: "--" if ord(other[0]) > 0xFFFF else "-", name)


def has_slug(folder: Path | str, slug: str) -> bool:
    own = slug_of(folder)
    return own == slug or (len(own) > LONGEST_SLUG and slug.startswith(f"{own[:LONGEST_SLUG]}-"))


def find_memory_folders(environ: Mapping[str, str] | None = None) -> list[MemoryFolder]:
    """All that exist, those that an override has left behind included."""
    environ = environ or environment()
    config = config_folder(environ)
    settings = _json_object(config / "settings.json")
    variables = {**_table(settings.get("env")), **environ}
    state = (config if environ.get("CLAUDE_CONFIG_DIR") else _home(environ)) / ".claude.json"
    opened = [Path(name) for name in _table(_json_object(state).get("projects"))]

    roots = [config, *filter(None, [_given_folder(variables.get("CLAUDE_CODE_REMOTE_MEMORY_DIR"))])]
    found = [_with_owner(folder, opened) for root in roots for folder in folders_under(root)]
    if shared := _given_folder(settings.get("autoMemoryDirectory")):
        found.append(MemoryFolder(shared, None))
    for project in opened:
        # Not that of the project's checked-in file, where a repository could name any folder.
        own = _given_folder(_json_object(project / _LOCAL_SETTINGS).get("autoMemoryDirectory"))
        if own and not _came_with_the_repository(project):
            found.append(MemoryFolder(own, slug_of(project), project))
    first: dict[str, MemoryFolder] = {}
    for folder in found:
        first.setdefault(os.path.realpath(folder.path), folder)
    return list(first.values())


def folders_under(root: Path) -> list[MemoryFolder]:
    """Those of a config folder, of its `projects`, or of one project there. A memory folder gives itself."""
    candidates = (root, root / "memory", *sorted(root.glob("*/memory")), *sorted(root.glob("projects/*/memory")))
    return [
        MemoryFolder(path, path.parent.name)
        for path in candidates
        if path.name == "memory" and re.fullmatch(r"(?:[A-Za-z]-)?-[\w-]*", path.parent.name) and os.path.isdir(path)
    ]


def folders_of(project: Path, folders: Iterable[MemoryFolder]) -> list[MemoryFolder]:
    """Those that Claude Code uses for work in this folder. Worktrees share their main checkout's."""
    places = [project, *filter(None, [git.find_root(project)])]
    if (common := git.common_dir(project)) and common.name == ".git":
        places.append(common.parent)
    return [folder for folder in folders if not folder.slug or any(has_slug(place, folder.slug) for place in places)]


def real_folder(folder: MemoryFolder, known: Iterable[Path] = ()) -> Path | None:
    """A slug can't be reversed, so it is matched against transcripts, `known` checkouts, then the file system.

    The result may no longer exist. None if nothing matches, or if several folders on disk do.
    """
    if folder.owner or not folder.slug:
        return folder.owner
    places = (place for seen in chain(_working_folders(folder.path.parent), known) for place in (seen, *seen.parents))
    if match := next((place for place in places if has_slug(place, folder.slug)), None):
        return match
    anchor = Path("/" if folder.slug.startswith("-") else f"{folder.slug[0]}:\\")
    on_disk = list(islice(_descend(anchor, folder.slug), 2)) if anchor.is_absolute() else []
    return on_disk[0] if len(on_disk) == 1 else None


def _came_with_the_repository(project: Path) -> bool:
    """Local settings that are committed, or behind a link, are not the user's own and could name any folder."""
    file, root = Path(os.path.realpath(project), _LOCAL_SETTINGS), git.find_root(project)
    if os.path.realpath(file) != str(file):
        return True
    with suppress(git.GitError):
        return bool(root and git.run_git(root, "ls-files", "--", f":(literal){file.relative_to(root)}").stdout)
    return True


def _with_owner(folder: MemoryFolder, opened: list[Path]) -> MemoryFolder:
    owners = [project for project in opened if has_slug(project, folder.slug or "")]
    return MemoryFolder(folder.path, folder.slug, owners[0]) if len(owners) == 1 else folder


def _working_folders(transcripts: Path) -> Iterator[Path]:
    for path in islice(transcripts.glob("*.jsonl"), _TRANSCRIPTS_READ):
        with suppress(OSError, ValueError), path.open("rb") as file:
            if found := _CWD.search(file.read(_HEAD_BYTES)):
                yield Path(json.loads(found[1]))


def _descend(folder: Path, slug: str) -> Iterator[Path]:
    if has_slug(folder, slug):
        yield folder
        return
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):
            start = f"{slug_of(folder / name)}-"[:LONGEST_SLUG]
            if f"{slug}-".startswith(start) and os.path.isdir(folder / name):
                yield from _descend(folder / name, slug)


def _home(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HOME") or Path.home())


def _given_folder(value: object) -> Path | None:
    folder = Path(os.path.expanduser(value)) if isinstance(value, str) else Path()
    return folder if folder.is_absolute() and os.path.isdir(folder) else None


def _json_object(path: Path) -> dict[str, Any]:
    """Empty for a file that Claude Code could not use either."""
    try:
        return _table(json.loads(decode(path.read_bytes()))) if os.path.isfile(path) else {}
    except (OSError, ValueError, RecursionError):
        return {}


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
