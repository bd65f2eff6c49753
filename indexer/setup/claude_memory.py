"""Taking over from Claude Code's built-in memory: the import, and only after it, the switch and the redirects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pgrecall.base.progress import Progress
from pgrecall.base.text import plural
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.memory.caller import Caller
from pgrecall.memory.files.claude_files import INDEX, find_memory_folders, read_memory_folder
from pgrecall.memory.files.note_files import Skipped

from ..importers.importing import import_claude_folders
from ..importers.notes import read_claude_folders
from .claude_settings import BUILT_IN_MEMORY, settings_file
from .edits import files
from .edits.editing import fill, read_slot
from .edits.slots import Passage
from .steps import Choices, Finding

REDIRECT = Passage("pgrecall:redirect")
_REDIRECT_TEXT = (
    "Memory has moved to pgrecall. Read it with `project_context` and `memory_search`, and add to it with "
    "`memory_save`. Don't write files in this folder."
)


@dataclass
class MemoryTakeover:
    settings: Settings
    choices: Choices
    progress: Progress
    _is_complete: bool = False

    def bring_in(self, db: Database | None, cwd: Path) -> Iterator[Finding]:
        folders = find_memory_folders()
        if not folders:
            self._is_complete = True
            yield Finding("memory", "ok", "Claude Code has no memory folder to import.")
        elif self.choices.dry_run:
            for folder in folders:
                contents = read_memory_folder(folder.path)
                count = len(contents.files) + bool(contents.index and contents.index.notes)
                yield Finding("memory", "planned", f"Import what is new in {plural(count, 'file')} of {folder.path}.")
            yield from self._account_for(read_claude_folders(folders, [cwd]).skipped)
        elif db is None:
            yield Finding("memory", "skipped", "The import needs the database.")
        elif self.settings.database_url and not self.choices.agree(
            f"Import {plural(len(folders), 'memory folder')} of Claude Code into {db.label}, which others may read?"
        ):
            yield self.choices.declined("memory", "The database is remote, so nothing was imported.")
        else:
            yield from self._import(Caller(db, self.settings, cwd))

    def _import(self, caller: Caller) -> Iterator[Finding]:
        outcome = import_claude_folders(caller, find_memory_folders(), progress=self.progress)
        for counts in outcome.projects:
            yield Finding("memory", self.choices.outcome(bool(counts.imported or counts.updated)), f"{counts}.")
        for note in dict.fromkeys(caller.notes):
            yield Finding("memory", "warning", note)
        yield from self._account_for(outcome.skipped)

    def _account_for(self, skips: Sequence[Skipped]) -> Iterator[Finding]:
        lost = [skipped for skipped in skips if not skipped.is_harmless]
        for path, reason, _ in lost:
            yield Finding("memory", "warning", f"Skipped {path}: {reason}.", "Repair or move it, and run `init` again.")
        self._is_complete = not lost

    def switch_off(self, server_is_ready: bool) -> Iterator[Finding]:
        name = "built-in-memory"
        if not (self._is_complete and server_is_ready):
            reason = "its files are not all imported" if server_is_ready else "pgrecall is not ready to replace it"
            yield Finding(name, "skipped", f"Left as it is, since {reason}.")
        elif read_slot(settings_file(), BUILT_IN_MEMORY) is False:
            yield Finding(name, "ok", "Off.")
        elif not self.choices.agree("Turn off Claude Code's built-in memory, so that pgrecall's is the only one?"):
            yield self.choices.declined(name, "Left on.")
        else:
            fill(settings_file(), {BUILT_IN_MEMORY: False}, self.choices.dry_run)
            yield Finding(name, self.choices.outcome(True), f"Off, in {settings_file()}. Its files stay.")
            yield from self._redirect()

    def _redirect(self) -> Iterator[Finding]:
        for index in (folder.path / INDEX for folder in find_memory_folders()):
            if not (files.read(index) or b"").strip():
                fill(index, {REDIRECT: _REDIRECT_TEXT}, self.choices.dry_run)
                yield Finding("redirect", self.choices.outcome(True), f"{index} points to pgrecall's tools.")
