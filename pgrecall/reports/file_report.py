"""A file's summary, with what is remembered about it and the conversations that last changed it."""

from dataclasses import asdict, dataclass
from pathlib import Path

from pgrecall.base.text import total_cost
from pgrecall.code.summaries import Summary, render_summary, summarise
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.memory.citations.code_notes import Shown, memories_citing, note_lines
from pgrecall.memory.recall import Recalled
from pgrecall.memory.rendering import hit_as_json
from pgrecall.projects.checkouts import Checkout
from pgrecall.sessions.file_history import Change, change_as_json, last_changes, render_changes


@dataclass(frozen=True)
class FileReport:
    summary: Summary
    memories: list[Recalled]
    changes: list[Change]

    def render(self, budget: int) -> str:
        extras = [*note_lines(self.memories, budget), *render_changes(self.changes, budget // 4)]
        return "\n".join([render_summary(self.summary, budget - total_cost(extras)), *extras])

    def as_json(self) -> dict[str, object]:
        memories, sessions = list(map(hit_as_json, self.memories)), list(map(change_as_json, self.changes))
        return asdict(self.summary) | {"memories": memories, "sessions": sessions}


def report_on_file(db: Database, settings: Settings, checkout: Checkout, path: str, cwd: Path | None) -> FileReport:
    summary = summarise(db, checkout, path, cwd)
    memories = memories_citing(db, [checkout], [Shown(checkout.project, summary.path)])
    return FileReport(summary, memories, last_changes(db, settings, checkout, summary.path))
