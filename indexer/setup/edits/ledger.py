"""What `init` has changed, kept so that `uninstall` can undo that and nothing else."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pgrecall.base.locks import locked
from pgrecall.base.own_folders import config_folder

from . import files
from .slots import KINDS, Slot


@dataclass
class SlotChange:
    slot: Slot
    previous: Any
    written: Any
    depth: int


@dataclass
class EditedFile:
    backup: str | None = None
    original: str | None = None
    """A digest. None if `init` created the file."""
    written: str | None = None
    """The digest of what `init` wrote last. None if the user had changed the file since the time before."""
    folders: list[str] = field(default_factory=list)
    """Those that were made for it, innermost first."""
    changes: list[SlotChange] = field(default_factory=list)


@dataclass
class Ledger:
    files: dict[str, EditedFile] = field(default_factory=dict)
    repositories: list[str] = field(default_factory=list)
    """Where `init` installed the git hooks."""

    def save(self) -> None:
        if not (self.files or self.repositories):
            ledger_path().unlink(missing_ok=True)
            return
        stored = asdict(self)
        for path, file in self.files.items():
            for change, fields in zip(file.changes, stored["files"][path]["changes"], strict=True):
                fields["kind"] = type(change.slot).__name__
        files.write(ledger_path(), json.dumps(stored, indent=1, default=str).encode())


def ledger_path() -> Path:
    """Its place depends on no settings file, so a broken one doesn't stop `uninstall` or `doctor`."""
    return config_folder() / "setup.json"


def backups_folder() -> Path:
    return config_folder() / "backups"


def read_ledger() -> Ledger:
    data = files.read(ledger_path())
    try:
        stored = json.loads(data) if data else asdict(Ledger())
        return Ledger({path: _edited_file(**file) for path, file in stored["files"].items()}, stored["repositories"])
    except (ValueError, TypeError, KeyError, AttributeError):
        raise files.LeftAlone(
            f"{ledger_path()}, the record of what `init` did, is damaged. Restore it, or remove it to start a new one."
        ) from None


@contextmanager
def open_ledger() -> Iterator[Ledger]:
    """For one process at a time, which calls `save`."""
    with locked(ledger_path().with_suffix(".lock")):
        yield read_ledger()


def _edited_file(changes: list[dict[str, Any]], **fields: Any) -> EditedFile:
    return EditedFile(changes=[_change(**change) for change in changes], **fields)


def _change(kind: str, slot: dict[str, Any], **fields: Any) -> SlotChange:
    keys: dict[str, Any] = {"keys": tuple(slot["keys"])} if "keys" in slot else {}
    return SlotChange(KINDS[kind](**slot | keys), **fields)
