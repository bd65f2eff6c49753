"""Who is asking and from where, which says what project and what checkout a request is about."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import NotFound
from pgrecall.memory.records import utc_now
from pgrecall.memory.scopes import Scope, read_scopes
from pgrecall.projects.checkouts import Checkout, find_checkouts, machine_id
from pgrecall.projects.identity import ensure_project_called, existing_project, locate


@dataclass
class Caller:
    db: Database
    settings: Settings
    cwd: Path
    named: str | None = None
    """The project that was asked for. None means that of `cwd`."""
    source: str = "manual"
    refresh: Callable[[str], Checkout] | None = None
    """Brings a project's checkout up to date, or indexes it. Without this, the last index is used as it is."""
    notes: list[str] = field(default_factory=list)
    now: datetime = field(default_factory=utc_now)
    _found: str | None = None

    def project(self) -> str | None:
        """None for a folder in which nothing has been saved or indexed."""
        if not self._found and (found := existing_project(self.db, self.settings, self.cwd, self.named)):
            self._found = found.name
        return self._found

    def ensure_project(self) -> str:
        if not self._found:
            self._found = ensure_project_called(self.db, self.settings, self.cwd, self.named, self.notes).name
        return self._found

    def scopes(self, everywhere: bool = False) -> list[Scope]:
        project = None if everywhere else self.project()
        return read_scopes(self.db, [project] if project else [], everywhere)

    def is_indexed(self, project: str) -> bool:
        return any(c.complete for c in find_checkouts(self.db, machine_id(self.settings.data_dir), project=project))

    def checkout(self, project: str, refreshed: bool = True) -> Checkout:
        checkout = (
            self.refresh(project)
            if self.refresh and refreshed
            else locate(self.db, self.settings, self.cwd, project).checkout
        )
        if checkout is None:
            raise NotFound(f"{project} is not indexed in this folder. Run `pgrecall index`.")
        if not checkout.complete:
            raise NotFound(f"The first index of {project} is unfinished.")
        return checkout
