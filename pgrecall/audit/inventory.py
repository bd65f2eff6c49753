"""The memories to audit, by project: Claude Code's files, and those in the database."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from hashlib import sha256
from pathlib import Path

from pgrecall.audit.evidence.text import secret_finding
from pgrecall.audit.records import AuditFinding, AuditItem, AuditShelf, IndexUse, digest
from pgrecall.base.environment import existing_folder
from pgrecall.base.redaction import redact
from pgrecall.config import Settings
from pgrecall.errors import NotFound, did_you_mean
from pgrecall.memory.files.claude_files import (
    INDEX,
    Index,
    MemoryFile,
    MemoryFolder,
    config_folder,
    find_memory_folders,
    folders_of,
    index_entry,
    read_memory_folder,
    real_folder,
)
from pgrecall.memory.inputs import cleaned
from pgrecall.memory.records import Memory
from pgrecall.memory.scopes import MemoryScope, read_scopes
from pgrecall.memory.store import all_memories, memories_with_ids
from pgrecall.projects.checkouts import find_checkouts, machine_id
from pgrecall.projects.context import Context
from pgrecall.projects.identity import project_named
from pgrecall.sessions.scope import project_of

EVERYWHERE = "*"


@dataclass(frozen=True)
class Inventory:
    subject: str | None
    """None for all projects."""
    shelves: Sequence[AuditShelf]
    backdrop: Sequence[AuditShelf] = ()
    """Not audited, but read by the same agents: the global memories, and those of the projects around and inside."""
    looked_in: Sequence[str] = ()

    @property
    def items(self) -> list[AuditItem]:
        return [item for shelf in self.shelves for item in shelf.items]


@dataclass
class _Place:
    """Where one project's memories are."""

    label: str | None
    project: str | None = None
    folder: Path | None = None
    scopes: list[MemoryScope] = field(default_factory=list)
    memory_folders: list[MemoryFolder] = field(default_factory=list)


def take_inventory(context: Context) -> Inventory:
    """`context.named` is a project, a folder or `*`. By default the current folder's project, or else all."""
    subject, places = _chosen(context, known := _places(context))
    is_here = subject and any(place.project and context.is_here(place.project) for place in places)
    inside = (
        {other.project for other in context.relatives() if other.is_inside} if is_here and not context.named else ()
    )
    places = places + [place for place in known if place.project in inside and place not in places]
    near = {None, *(other.project for other in (context.relatives() if is_here else ()) if not other.is_beside)}
    around = [p for p in known if p.label in near and p not in places] if places else []
    backdrop = [AuditShelf(place.label, _stored_items(context, place.scopes)) for place in around]
    shelves = _with_imports([_read(context, place) for place in places], context.db.role)
    folders = [str(folder.path) for place in places for folder in place.memory_folders]
    return Inventory(
        subject, shelves, backdrop, [*(folders or [str(config_folder() / "projects/*/memory")]), context.db.label]
    )


def fingerprint_of(memory: Memory) -> str:
    return digest(memory.content, memory.updated_at.timestamp(), memory.project)


def _places(context: Context) -> list[_Place]:
    db, settings = context.db, context.settings
    places: dict[str | None, _Place] = {}
    for scope in read_scopes(db, everywhere=True):
        places.setdefault(scope.project, _Place(scope.project, scope.project)).scopes.append(scope)
    known = [c.folder for c in find_checkouts(db, machine_id(settings.data_dir), everything=True) if c.folder]
    strangers: dict[Path, _Place] = {}
    for memory_folder in find_memory_folders():
        folder = real_folder(memory_folder, [context.cwd, *known])
        if project := folder and project_of(db, settings, str(folder)):
            place = places.setdefault(project.name, _Place(project.name, project.name))
        else:
            label = (folder and folder.name) or memory_folder.slug or str(memory_folder.path)
            place = strangers.setdefault(folder or memory_folder.path, _Place(label))
        place.folder = place.folder or folder
        place.memory_folders.append(memory_folder)
    labels = Counter(place.label for place in (*places.values(), *strangers.values()))
    for path, place in strangers.items():
        place.label = str(path) if labels[place.label] > 1 else place.label
    return sorted([*places.values(), *strangers.values()], key=lambda place: (not place.label, place.label))


def _chosen(context: Context, places: list[_Place]) -> tuple[str | None, list[_Place]]:
    named = (context.named or "").strip()
    if named == EVERYWHERE:
        return None, places
    if not named:
        here = _at(context, context.cwd, places)
        own = [place for place in here if place.project or place.folder]
        return (own[0].label, here + [place for place in places if not place.label]) if own else (None, places)
    if found := [place for place in places if place.label == named]:
        return named, found
    if project_named(context.db, named[:200]):
        return named, []
    if named.startswith((".", "~")) or os.sep in named:
        # Its memories may outlast a folder.
        folder = Path(os.path.realpath(context.cwd / os.path.expanduser(named)))
        found = [place for place in _at(context, folder, places) if place.project or place.folder]
        return (found[0].label, found) if found else (str(existing_folder(folder)), [])
    labels = [place.label for place in places if place.label]
    hint = did_you_mean(named, labels) or " `pgrecall audit --all` lists those that have memories."
    raise NotFound(f"No project is called {named[:60]!r}.{hint}")


def _at(context: Context, folder: Path, places: Sequence[_Place]) -> list[_Place]:
    project = project_of(context.db, context.settings, str(folder))
    used = folders_of(folder, [one for place in places for one in place.memory_folders])
    found = [p for p in places if (project and p.project == project.name) or any(f in used for f in p.memory_folders)]
    if project and not any(place.project == project.name for place in found):
        found.insert(0, _Place(project.name, project.name))
    for place in (place for place in found if project and place.project == project.name):
        place.folder = place.folder or folder
    return found


def _read(context: Context, place: _Place) -> AuditShelf:
    items, indexes = _stored_items(context, place.scopes) if place.scopes else [], list[IndexUse | None]()
    for memory_folder in place.memory_folders:
        files, index = folder_items(memory_folder.path, place.label, context.settings, context.now)
        items, indexes = items + files, [*indexes, index]
    return AuditShelf(place.label, items, place.project, place.folder, [*filter(None, indexes)])


def folder_items(
    folder: Path, project: str | None, settings: Settings, now: datetime
) -> tuple[list[AuditItem], IndexUse | None]:
    contents = read_memory_folder(folder, settings.encoding)
    listed = {entry.target for entry in contents.index.entries} if contents.index else set()
    items = [_file_item(project, folder, file, file.relative in listed) for file in contents.files]
    for path, reason, _ in contents.unreadable:
        problem = (AuditFinding("unreadable", {"problem": reason}),)
        items.append(AuditItem(digest(path), project, "", "", now, "", "", Path(path), folder, None, problem))
    if not (index := contents.index):
        return items, None
    dangling = tuple(sorted(target for target in listed if not os.path.lexists(folder / target)))
    return [*items, *_index_notes(project, index)], IndexUse(index.path, index.lines, index.size, dangling)


def _stored_items(context: Context, scopes: Sequence[MemoryScope]) -> list[AuditItem]:
    # A superseded decision is the record of why the choice changed.
    memories = [m for m in all_memories(context.db, scopes) if not (m.decision and m.superseded_by)]
    successors = memories_with_ids(context.db, {memory.superseded_by for memory in memories if memory.superseded_by})
    items = []
    for memory in memories:
        findings = [AuditFinding("pinned")] if memory.pinned else []
        if (successor := successors.get(memory.superseded_by or "")) and successor.is_current(context.now):
            details = {"other": successor.short_id, "other_id": successor.id, "quote": successor.content[:200]}
            findings.append(AuditFinding("superseded", details))
        fields = memory.id, memory.project, memory.content, memory.category, memory.affirmed_at, fingerprint_of(memory)
        items.append(AuditItem(*fields, memory=memory, findings=tuple(findings), tags=(*memory.tags, *memory.entities)))
    return items


def _file_item(project: str | None, folder: Path, file: MemoryFile, is_listed: bool) -> AuditItem:
    findings = [] if is_listed else [AuditFinding("unlisted")]
    if file.problem:
        findings.append(
            AuditFinding("bad_frontmatter", {"problem": file.problem})
            if file.fields
            else AuditFinding("no_frontmatter")
        )
    fields = digest(str(file.path)), project, file.body, file.type, file.modified_at, file.digest, file.description
    tags = file.fields.get("tags", ())
    known = file.digest, file.name, (tags,) if isinstance(tags, str) else tags
    return without_secrets(AuditItem(*fields, file.path, folder, None, tuple(findings), *known))


def _index_notes(project: str | None, index: Index) -> Iterator[AuditItem]:
    lines = [line for note in index.notes for line in (*note.text.split("\n"), "") if not index_entry(line)]
    text, findings = "\n".join(lines).strip(), (AuditFinding("index_notes"),)
    item = AuditItem(digest(str(index.path)), project, text, "", index.modified_at, digest(text), findings=findings)
    if item.claims:
        yield without_secrets(replace(item, path=index.path, folder=index.path.parent))


def _with_imports(shelves: Sequence[AuditShelf], role: str) -> list[AuditShelf]:
    """A file and its import are one memory, on the file's shelf, until either is reworded."""
    imports: dict[str, list[AuditItem]] = defaultdict(list)
    for item in (item for shelf in shelves for item in shelf.items):
        if item.memory and item.memory.author == role and _is_as_imported(item.memory):
            imports[_source_of(item.memory)].append(item)
    joined: dict[str, AuditItem | None] = {}
    for file in (item for shelf in shelves for item in shelf.items if imports and item.path and item.fingerprint):
        found = imports.get(os.path.realpath(file.path or ""), [])
        # One that was also imported into another project is that project's to judge.
        own = [stored for stored in found if stored.project == file.project] or found[:1]
        if own and _holds_the_same(file, own):
            joined |= dict.fromkeys(stored.id for stored in own)
            joined[file.id] = _joined(file, own[0])
    return [replace(s, items=[*filter(None, (joined.get(item.id, item) for item in s.items))]) for s in shelves]


def _is_as_imported(memory: Memory) -> bool:
    imported = memory.provenance.get("digest")
    return bool(imported) and sha256(memory.content.encode()).hexdigest().startswith(str(imported))


def _source_of(memory: Memory) -> str:
    """A long MEMORY.md is imported by sections, whose origins end in their headings."""
    path, index, _ = str(memory.provenance.get("origin")).partition(f"{os.sep}{INDEX}#")
    return path + index.removesuffix("#")


def _holds_the_same(file: AuditItem, imports: Sequence[AuditItem]) -> bool:
    """An import adds the file's name and description, and the index's notes are read without its entries."""
    if file.label != INDEX:
        return len(imports) == 1 and cleaned(file.text, []) in imports[0].text
    imported = {line.strip() for stored in imports for line in stored.text.split("\n")}
    return all(line.strip() in imported for line in cleaned(file.text, []).split("\n") if line.strip())


def _joined(file: AuditItem, stored: AuditItem) -> AuditItem:
    return replace(
        file,
        id=stored.id,
        memory=stored.memory,
        tags=(*file.tags, *stored.tags),
        written_at=stored.written_at,
        fingerprint=digest(file.fingerprint, stored.fingerprint),
        findings=(*file.findings, *stored.findings),
    )


def without_secrets(item: AuditItem) -> AuditItem:
    text, description, title, *tags = (
        each and redact(each) for each in (item.text, item.description, item.title, *item.tags)
    )
    redacted = replace(item, text=text, description=description, title=title, tags=tuple(tags))
    return item if redacted == item else replace(redacted, findings=(*item.findings, secret_finding(redacted)))
