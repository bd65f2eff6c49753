"""Previewing a cleanup, removing what the preview showed and nothing else, and undoing that.

A journal is written first, and each later step is one rename or one transaction. So whenever the process is killed,
every memory is in its place or in the trash, and `restore` knows of it.
"""

import errno
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from pgrecall.audit.inventory import fingerprint_of, take_inventory
from pgrecall.audit.records import AuditItem, Report, Verdict, audit_folder, digest
from pgrecall.base.environment import absolute_path, expand_home
from pgrecall.base.locks import locked
from pgrecall.base.text import shell_word
from pgrecall.base.whole_files import read_json, replacing, write_json
from pgrecall.errors import InputError, NotFound, did_you_mean
from pgrecall.memory.files.claude_files import INDEX, index_entry
from pgrecall.memory.inputs import SHORTEST_PREFIX
from pgrecall.memory.records import SHORT_ID
from pgrecall.memory.scopes import writing
from pgrecall.memory.store import memories_with_ids, rewrite_memory
from pgrecall.projects import git
from pgrecall.projects.context import Context

PREVIEW_LIFE = timedelta(hours=24)
TRASH = ".trash"
LOCK_SECONDS = 30
_WIDE_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_LINK = re.compile(r"\]\([^)]*\.md\b", re.IGNORECASE)
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")

Line = tuple[int, str]
"""Its number from 0, and its text with its line end."""


class Left(NamedTuple):
    label: str
    why: str
    """A key of the catalogues' `left`."""
    problem: str = ""


@dataclass(frozen=True)
class CleanupOutcome:
    stamp: str | None
    """The name of the cleanup, and of its folders in the trash. None if there was nothing to do."""
    done: list[str] = field(default_factory=list)
    """Paths and ids. A file's path stands for its import too."""
    left: list[Left] = field(default_factory=list)

    @property
    def has_failed(self) -> bool:
        return any(left.why in ("failed", "taken", "elsewhere") for left in self.left)


@dataclass(frozen=True)
class Previewed:
    """One memory, as it was when the preview showed it."""

    id: str
    label: str
    fingerprint: str
    relies_on: dict[str, str]
    """The ids and fingerprints of the memories that make it needless."""


def choose(report: Report, names: Sequence[str]) -> list[Verdict]:
    """The named memories, or else those that the report would delete."""
    items = [verdict.item for verdict in report.verdicts]
    named = {_removable(_named(name, items)).id for name in names}
    return [v for v in report.verdicts if (v.item.id in named if names else v.action == "delete")]


def refuse_strangers(context: Context, subject: str | None, items: Iterable[AuditItem]) -> None:
    """Who stands in a repository means that one, though it has no memories yet and so a report shows all projects."""
    root = None if subject or context.named else git.find_root(context.cwd)
    if root and root != Path(expand_home("~")).resolve() and (other := next((i for i in items if i.project), None)):
        raise InputError(
            f"{root.name} has no memories yet, and {other.label} belongs to {other.project}. Nothing was removed. "
            f"Give --project {shell_word(other.project or '')}, or --all."
        )


def record_preview(context: Context, report: Report, shown: Sequence[Verdict], by_name: bool, channel: str) -> None:
    """`channel` tells one asker from another."""
    fingerprints = {verdict.item.id: verdict.item.fingerprint for verdict in report.verdicts}
    entries = []
    for verdict in shown:
        others = [f.details["other_id"] for f in verdict.findings if f.kind in ("copy", "superseded") and not by_name]
        relies_on = {other: fingerprints[other] for other in others if other in fingerprints}
        entries.append(asdict(Previewed(verdict.item.id, verdict.item.label, verdict.item.fingerprint, relies_on)))
    path = _preview_path(context, report.subject, channel)
    for old in [path for path in path.parent.glob("*.json") if not _is_valid(context, read_json(path))]:
        old.unlink(missing_ok=True)
    write_json(path, {"at": context.now.timestamp(), "shown": entries})


def _previewed(
    context: Context, subject: str | None, items: Sequence[AuditItem], names: Sequence[str], channel: str
) -> list[Previewed]:
    """All that the last preview showed, or the named ones of them."""
    stored = read_json(_preview_path(context, subject, channel))
    if not _is_valid(context, stored):
        raise InputError(
            "Nothing was removed, because there is no preview from the last 24 hours. "
            "Ask for the same cleanup without `apply` first."
        )
    shown = {entry["id"]: Previewed(**entry) for entry in stored["shown"]}
    named = [_named(name, items) for name in names]
    if unseen := [item.label for item in named if item.id not in shown]:
        raise InputError(f"Nothing was removed, because the last preview did not show {unseen[0]}. Preview it first.")
    return [*{item.id: shown[item.id] for item in named}.values()] if names else [*shown.values()]


def _preview_path(context: Context, subject: str | None, channel: str) -> Path:
    return audit_folder(context.settings) / "previews" / f"{digest(context.db.label, subject, channel)}.json"


def _is_valid(context: Context, stored: dict[str, Any]) -> bool:
    return bool(context.now.timestamp() - stored.get("at", 0) < PREVIEW_LIFE.total_seconds())


def _named(given: str, items: Sequence[AuditItem]) -> AuditItem:
    """By file name, path or the start of an id."""
    name = given.strip()
    found = [item for item in items if item.path and (name == item.label or absolute_path(name) == item.path)]
    found = found or [item for item in items if len(name) >= SHORTEST_PREFIX and _has_id(item, name.lower())]
    if len(found) > 1:
        choices = ", ".join(f"{item.id[:12]} ({item.project or 'global'})" for item in found[:5])
        raise InputError(f"Several memories go by {name[:60]!r}: {choices}. Give the id, or the project.")
    if not found:
        hint = did_you_mean(name, {item.label for item in items}, 0.75) or " Give a name or an id from the report."
        raise NotFound(f"No memory here goes by {name[:60]!r}.{hint}")
    return found[0]


def _has_id(item: AuditItem, prefix: str) -> bool:
    """An imported file goes by its own id too."""
    return item.id.startswith(prefix) or (item.path is not None and digest(str(item.path)).startswith(prefix))


def _removable(item: AuditItem) -> AuditItem:
    if item.pinned:
        raise InputError(f"{item.label} is pinned, so a cleanup won't remove it. Unpin it first.")
    if item.label == INDEX or not item.fingerprint:
        raise InputError(f"A cleanup won't remove {item.label}, which is the index or can't be read. Edit it by hand.")
    return item


def apply_cleanup(context: Context, names: Sequence[str], channel: str) -> CleanupOutcome:
    with _one_at_a_time(context) as journals:
        inventory = take_inventory(context)
        items = {item.id: item for item in inventory.items}
        refuse_strangers(context, inventory.subject, (_named(name, inventory.items) for name in names))
        shown = _previewed(context, inventory.subject, inventory.items, names, channel)
        left = [Left(entry.label, why) for entry in shown if (why := _why_not(entry, items))]
        due = [items[entry.id] for entry in shown if not _why_not(entry, items)]
        refuse_strangers(context, inventory.subject, due)
        outcome = CleanupOutcome(_new_stamp(journals, context.now) if due else None, left=left)
        if due:
            by_folder = defaultdict(list)
            for item in (item for item in due if item.folder):
                by_folder[item.folder or Path()].append(item)
            write_json(journals / f"{outcome.stamp}.json", _journal(context, due, by_folder))
            for folder, files in by_folder.items():
                _trash(folder, files, outcome)
            _forget(context, [item for item in due if not item.path or str(item.path) in outcome.done], outcome)
        _preview_path(context, inventory.subject, channel).unlink(missing_ok=True)
        return outcome


def restore_cleanup(context: Context, stamp: str | None = None) -> CleanupOutcome:
    """The named cleanup, or else the last that has not been undone. Nothing that exists now is overwritten."""
    with _one_at_a_time(context) as journals:
        known = undoable(context)
        if (stamp := stamp or next(iter(known), "")) not in known:
            if not known:
                raise NotFound("No cleanup is left to undo.")
            raise NotFound(f"No cleanup is called {stamp[:60]!r}. These can be undone: {', '.join([*known][:5])}.")
        journal, outcome = read_json(journals / f"{stamp}.json"), CleanupOutcome(stamp)
        for folder, entry in journal["folders"].items():
            _untrash(Path(folder), entry["files"], entry["index"], outcome)
        names = {stored: stored for stored in journal["memories"]} | journal.get("imports", {})
        _recall(context, names, datetime.fromisoformat(journal["at"]), outcome)
        if not outcome.has_failed:
            (journals / f"{stamp}.json").unlink()
        return outcome


def undoable(context: Context) -> dict[str, int]:
    """Each cleanup's name and size, the latest first."""
    journals = [(path.stem, read_json(path)) for path in _journals(context).glob("*.json")]
    return {
        stamp: len(journal["memories"]) + sum(len(entry["files"]) for entry in journal["folders"].values())
        for stamp, journal in sorted((pair for pair in journals if pair[1]), key=lambda p: p[1]["at"], reverse=True)
    }


def _journals(context: Context) -> Path:
    return audit_folder(context.settings) / "cleanups"


@contextmanager
def _one_at_a_time(context: Context) -> Iterator[Path]:
    with locked(audit_folder(context.settings) / "cleanup.lock", LOCK_SECONDS, holder="another cleanup or restore"):
        yield _journals(context)


def _why_not(entry: Previewed, items: dict[str, AuditItem]) -> str | None:
    if entry.id not in items:
        return "gone"
    if items[entry.id].fingerprint != entry.fingerprint:
        return "changed"
    is_backed = all(other in items and items[other].fingerprint == then for other, then in entry.relies_on.items())
    return None if is_backed else "twin_changed"


def _new_stamp(journals: Path, now: datetime) -> str:
    stamps = (f"{now.astimezone():%Y%m%d_%H%M%S}" + (f"_{n}" if n > 1 else "") for n in count(1))
    return next(stamp for stamp in stamps if not (journals / f"{stamp}.json").exists())


def _journal(context: Context, due: Sequence[AuditItem], by_folder: dict[Path, list[AuditItem]]) -> dict[str, Any]:
    folders: dict[str, Any] = {}
    for folder, files in by_folder.items():
        names = [item.label for item in files]
        folders[str(folder)] = {"files": names, "index": []}
        with suppress(OSError):  # reported when it can't be rewritten
            folders[str(folder)]["index"] = IndexFile(folder / INDEX).entries_for(names)
    stored = [item.id for item in due if not item.path]
    imports = {item.id: str(item.path) for item in due if item.path and item.memory}
    return {"at": context.now.isoformat(), "folders": folders, "memories": stored, "imports": imports}


def _trash(folder: Path, files: Sequence[AuditItem], outcome: CleanupOutcome) -> None:
    moved = []
    for item in files:
        source, target = folder / item.label, folder / TRASH / str(outcome.stamp) / item.label
        try:
            _move(source, target)
            # Checked once it is out of an editor's reach.
            if sha256(target.read_bytes()).hexdigest() != item.file_digest:
                _move(target, source)
                outcome.left.append(Left(item.label, "changed"))
                continue
        except OSError as error:
            outcome.left.append(Left(item.label, "failed", error.strerror or ""))
            continue
        moved.append(item.label)
        outcome.done.append(str(source))
    with _editing_index(outcome):
        IndexFile(folder / INDEX).remove(moved)


def _untrash(folder: Path, names: Sequence[str], entries: Sequence[tuple[int, str]], outcome: CleanupOutcome) -> None:
    trash = folder / TRASH / str(outcome.stamp)
    for name in names:
        try:
            if os.path.lexists(trash / name):
                _move(trash / name, folder / name)
                outcome.done.append(str(folder / name))
            elif not (folder / name).exists():
                outcome.left.append(Left(name, "gone"))
        except FileExistsError:
            outcome.left.append(Left(name, "taken", str(trash / name)))
        except OSError as error:
            outcome.left.append(Left(name, "failed", error.strerror or ""))
    with _editing_index(outcome):
        IndexFile(folder / INDEX).put_back(entries, [name for name in names if (folder / name).exists()])
    for empty in (*sorted(trash.rglob("*/"), reverse=True), trash, trash.parent):
        with suppress(OSError):
            empty.rmdir()


def _move(source: Path, target: Path) -> None:
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


@contextmanager
def _editing_index(outcome: CleanupOutcome) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        pass
    except OSError as error:
        outcome.left.append(Left(INDEX, "failed", error.strerror or ""))


def _forget(context: Context, items: Sequence[AuditItem], outcome: CleanupOutcome) -> None:
    stored = [(item, item.memory) for item in items if item.memory]
    with writing(context.db, *(memory.project for _, memory in stored)) as scopes:
        latest = memories_with_ids(context.db, [item.id for item in items])
        for item, shown in stored:
            if (memory := latest.get(item.id)) and fingerprint_of(memory) == fingerprint_of(shown):
                forgotten = replace(memory, forgotten_at=context.now)
                rewrite_memory(
                    context.db, scopes, forgotten, "forgotten", context.now, f"audit cleanup {outcome.stamp}"
                )
                outcome.done.extend(() if item.path else [item.id])
            else:
                outcome.left.append(Left(shown.short_id, "changed"))


def _recall(context: Context, names: Mapping[str, str], at: datetime, outcome: CleanupOutcome) -> None:
    """`names` gives what each id is reported as."""
    known = memories_with_ids(context.db, names)
    outcome.left.extend(Left(missing[:SHORT_ID], "elsewhere") for missing in names if missing not in known)
    with writing(context.db, *(memory.project for memory in known.values())) as scopes:
        # One that was forgotten at another time was forgotten by someone's own decision.
        for memory in (m for m in memories_with_ids(context.db, names).values() if m.forgotten_at == at):
            rewrite_memory(context.db, scopes, replace(memory, forgotten_at=None), "restored", context.now)
            outcome.done.extend({names[memory.id]} - set(outcome.done))


class IndexFile:
    """A MEMORY.md whose entries come and go. Its encoding, line ends and other lines stay as they are."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._encoding, text = _decoded(self._path.read_bytes())
        self._mark = "\ufeff" if text.startswith("\ufeff") else ""
        self._lines: list[str] = _LINE.findall(text.removeprefix(self._mark))

    def entries_for(self, targets: Collection[str]) -> list[Line]:
        """A line that links to a second file too is not one file's own."""
        own = ((number, line) for number, line in enumerate(self._lines) if len(_LINK.findall(line)) == 1)
        return [(number, line) for number, line in own if _target(line) in targets]

    def remove(self, targets: Collection[str]) -> None:
        if numbers := {number for number, _ in self.entries_for(targets)}:
            self._write([line for number, line in enumerate(self._lines) if number not in numbers])

    def put_back(self, entries: Sequence[Line], targets: Collection[str]) -> None:
        """Those that point at `targets`, unless the file lists them again already."""
        lines, wanted = list(self._lines), set(targets) - {_target(line) for _, line in self.entries_for(targets)}
        for number, line in entries:
            if _target(line) in wanted:
                lines.insert(number, line)
        ending = "\r\n" if any(line.endswith("\r\n") for line in lines) else "\n"
        if lines != self._lines:
            self._write([line if line.endswith(("\r", "\n")) else line + ending for line in lines[:-1]] + lines[-1:])

    def _write(self, lines: Sequence[str]) -> None:
        data = (self._mark + "".join(lines)).encode(
            self._encoding, "surrogateescape" if self._encoding == "utf-8" else "replace"
        )
        with replacing(self._path, keep_access=True) as file:
            file.write(data)


def _target(line: str) -> str | None:
    entry = index_entry(line.rstrip())
    return entry.target if entry else None


def _decoded(data: bytes) -> tuple[str, str]:
    """By its byte-order mark. Failing that as UTF-8 with escapes, which keeps every byte."""
    for encoding in _WIDE_ENCODINGS:
        if data.startswith("\ufeff".encode(encoding)):
            with suppress(UnicodeDecodeError):
                return encoding, data.decode(encoding)
    return "utf-8", data.decode(errors="surrogateescape")
