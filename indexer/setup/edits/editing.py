"""Filling slots in a file, with a backup and a record, and undoing that."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from pgrecall.base.whole_files import PRIVATE
from pgrecall.projects.git import find_root

from . import files
from .ledger import EditedFile, SlotChange, backups_folder, open_ledger, read_ledger
from .slots import Passage, Slot


def read_slot(path: Path, slot: Slot) -> Any:
    with _understanding(path):
        return slot.read(files.unpack(files.read(path) or b"")[0])


def fill(path: Path, wanted: Mapping[Slot, Any], dry_run: bool = False) -> bool:
    """Whether that changes the file."""
    if not _edited(path, files.read(path), wanted)[1]:
        return False
    files.check_writable(path)
    if dry_run:
        return True
    with open_ledger() as ledger:
        before = files.read(path)
        after, changes = _edited(path, before, wanted)
        key, unchanged = os.path.realpath(path), read_ledger()
        if before is None or key not in ledger.files:
            made = ledger.files.get(key, EditedFile()).folders  # by a run that was killed, perhaps
            ledger.files[key] = _first_record(path, before)
            ledger.files[key].folders = max(made, ledger.files[key].folders, key=len)
        _record(record := ledger.files[key], before, after, changes)
        ledger.save()  # first, so that no kill leaves an edit or a backup without its record
        try:
            if before is not None and record.backup and _digest(before) == record.original:
                files.back_up(before, Path(record.backup))
            files.write(path, after, files.ORDINARY if isinstance(next(iter(wanted)), Passage) else PRIVATE)
        except files.LeftAlone:
            unchanged.save()
            raise
    return True


def undo(path: Path, record: EditedFile) -> int:
    """Returns how many changes stay, because the user has since made them their own."""
    now, kept = files.read(path), 0
    backup = files.read(Path(record.backup)) if record.backup else None
    if now is not None:
        if _digest(now) == record.written and _digest(backup) == record.original:
            restored = backup
        else:
            restored, kept = _reverted(path, now, record)
        if restored is None:
            path.unlink()
        elif restored != now:
            files.write(path, restored)
        if record.backup and _digest(backup) == record.original:
            os.unlink(record.backup)
    files.remove_drafts(path, *([Path(record.backup)] if record.backup else []))
    for folder in record.folders:
        with suppress(OSError):  # it holds something else by now
            os.rmdir(folder)
    return kept


@contextmanager
def _understanding(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        raise files.LeftAlone(f"{path} was left alone: {error}. Fix that, then run the command again.") from None


def _edited(path: Path, data: bytes | None, wanted: Mapping[Slot, Any]) -> tuple[bytes, list[SlotChange]]:
    changes = []
    with _understanding(path):
        text, form = files.unpack(data or b"")
        for slot, value in wanted.items():
            if (found := slot.read(text)) != value:
                changes.append(SlotChange(slot, found, value, slot.depth(text)))
                text = slot.write(text, value)
        return form.encode(text), changes


def _reverted(path: Path, data: bytes, record: EditedFile) -> tuple[bytes | None, int]:
    kept = 0
    with _understanding(path):
        text, form = files.unpack(data)
        for change in reversed(record.changes):
            found = change.slot.read(text)
            if found not in (None, change.previous):
                if change.slot.is_ours(found, change.written):
                    text = change.slot.write(text, change.previous)
                else:
                    kept += 1
            text = change.slot.prune(text, change.depth)
        is_spent = record.original is None and text.strip() in ("", "{}")
        return None if is_spent else form.encode(text), kept


def _first_record(path: Path, data: bytes | None) -> EditedFile:
    if data is None:
        return EditedFile(folders=[str(folder) for folder in path.parents if not os.path.lexists(folder)])
    # In a repository, a copy beside the file could be committed.
    backup = files.backup_place(data, path.name, backups_folder() if find_root(path.parent) else path.parent)
    return EditedFile(str(backup), _digest(data), _digest(data))


def _record(record: EditedFile, before: bytes | None, after: bytes, changes: list[SlotChange]) -> None:
    record.written = _digest(after) if _digest(before) == record.written else None
    earlier = {change.slot: change for change in record.changes}
    for change in changes:
        if change.slot in earlier:
            earlier[change.slot].written = change.written
        else:
            record.changes.append(change)


def _digest(data: bytes | None) -> str | None:
    return None if data is None else sha256(data).hexdigest()
