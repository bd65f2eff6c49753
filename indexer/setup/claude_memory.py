"""Taking over from Claude Code's built-in memory: the import, and only after it, the switch and the redirects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pgrecall.base.progress import Progress
from pgrecall.base.text import one_line, plural, shell_word
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.memory.files.claude_files import (
    INDEX,
    MemoryFolder,
    find_memory_folders,
    folders_of,
    read_memory_folder,
    real_folder,
)
from pgrecall.projects.context import Context

from ..importers.importing import import_source
from ..importers.notes import excluded_folders, known_folders, read_claude_folders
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
_QUESTION = (
    "Import Claude Code's memory of {} into the remote database? Teammates can read all but its `user` and "
    "`feedback` files."
)


@dataclass
class MemoryTakeover:
    settings: Settings
    choices: Choices
    progress: Progress
    _is_complete: bool = False

    def bring_in(self, db: Database | None, cwd: Path) -> Iterator[Finding]:
        if not (folders := find_memory_folders()):
            self._is_complete = True
            yield Finding("memory", "ok", "Claude Code has no memory folder to import.")
            return
        if db is None and not self.choices.dry_run:
            yield Finding("memory", "skipped", "The import needs the database.")
            return
        known = known_folders(db, self.settings, cwd)
        excluded = excluded_folders(db, self.settings, folders, known)
        left_out = [
            Finding("memory", "skipped", f"{one.path} is of a project in exclude_projects.") for one in excluded
        ]
        chosen = [folder for folder in folders if folder not in excluded]
        if self.settings.database_url:
            chosen = self._agreed(chosen, cwd, known, left_out)
        source = read_claude_folders(chosen, known, self.settings.encoding)
        if self.choices.dry_run:
            for folder in chosen:
                count = plural(_files_in(folder), "file")
                yield Finding("memory", "planned", f"Import what is new in {count} of {folder.path}.")
        elif db and chosen:
            context = Context(db, self.settings, cwd)
            report = import_source(context, source, progress=self.progress)
            source.skipped = list(report.skipped)
            for counts in report.projects:
                yield Finding("memory", self.choices.outcome(bool(counts.imported or counts.updated)), f"{counts}.")
            yield from (Finding("memory", "warning", note) for note in dict.fromkeys(context.notes))
        lost = [skipped for skipped in source.skipped if not skipped.is_harmless]
        for path, reason, _ in lost:
            yield Finding("memory", "warning", f"Skipped {path}: {reason}.", "Repair or move it, and run `init` again.")
        yield from left_out
        self._is_complete = not (lost or left_out)

    def _agreed(
        self, folders: Sequence[MemoryFolder], cwd: Path, known: Sequence[Path], left_out: list[Finding]
    ) -> list[MemoryFolder]:
        """--yes answers for this project alone: a team's set-up script must not upload each member's other work."""
        choices, filled = self.choices, [folder for folder in folders if _files_in(folder)]
        agreed = folders_of(cwd, filled)
        others = [folder for folder in filled if folder not in agreed]
        if agreed and not choices.agree(_QUESTION.format("this project")):
            left_out.append(choices.declined("memory", "The database is remote, so this project's was not imported."))
            agreed = []
        for folder in others:
            question = _QUESTION.format(one_line(str(real_folder(folder, known) or folder.slug)))
            if choices.ask and not choices.yes and (choices.dry_run or choices.ask(question)):
                agreed.append(folder)
            else:
                way = f"To import it, run `pgrecall memory import {shell_word(str(folder.path))}`."
                left_out.append(
                    Finding("memory", "skipped", f"The database is remote, and this is another project's. {way}")
                )
        return agreed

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


def _files_in(folder: MemoryFolder) -> int:
    contents = read_memory_folder(folder.path)
    return len(contents.files) + len(contents.unreadable) + bool(contents.index and contents.index.notes)
