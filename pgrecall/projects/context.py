"""Who is asking and from where, which says what project a request is about; and the one way to its current index."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum
from pathlib import Path
from typing import Any, Protocol

from pgrecall.base.progress import SILENT, Progress
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import DatabaseUnavailable, NotFound, PgrecallError
from pgrecall.projects import git
from pgrecall.projects.checkouts import Checkout, find_checkouts, machine_id
from pgrecall.projects.freshness import changed_notes, changed_on_disk
from pgrecall.projects.identity import Target, ensure_project_called, existing_project, locate
from pgrecall.projects.nesting import NearbyProject, relatives_at

_LEAST_WAIT_SECONDS = 0.5
"""For a call that has spent its time in a queue."""


class Depth(Enum):
    """How much of an update an operation needs."""

    KEYWORDS = "keywords"
    VECTORS = "vectors"
    """Those too, if a few of the local model's are all that is missing. More are left to the background."""
    THOROUGH = "thorough"
    """Trusting nothing that is remembered of the folder, and trying again whatever has failed."""


class Updater(Protocol):
    """What the indexer does for an operation. A failure, or a wait that runs out, raises PgrecallError."""

    def update_index(self, context: "Context", target: Target, depth: Depth) -> Checkout: ...

    def read_facts(self, context: "Context", checkout: Checkout) -> None:
        """Those that it lacks, from which references are resolved."""

    def read_symbols(self, context: "Context", texts: Sequence[tuple[str, str, str]]) -> Sequence[Sequence[Any]]:
        """The definitions in texts that no index has, each given with its language and its component's name."""

    def sync_transcripts(self, context: "Context", ask_agents: bool) -> str:
        """One line on what was stored."""

    def read_commits(self, context: "Context", checkout: Checkout) -> None:
        """The newest few now, and any others in the background."""

    def embed_memories(self, context: "Context") -> None:
        """In the background."""

    def describe(self, context: "Context", checkout: Checkout | None) -> dict[str, Any]:
        """The service's state, and whether it watches that checkout."""


@dataclass
class Context:
    db: Database
    settings: Settings
    cwd: Path
    named: str | None = None
    """The project that was asked for. None means that of `cwd`."""
    source: str = "manual"
    updater: Updater | None = None
    """Without one, the index and the transcripts are used as they are."""
    notes: list[str] = field(default_factory=list)
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    progress: Progress = SILENT
    deadline: float | None = None
    """When to stop waiting for others' work, on the monotonic clock. None for a person, who can see the progress."""
    confirm: Callable[[str], bool] | None = None
    """Puts a question to a person, if there is one."""
    parser: Updater | None = None
    """For texts that no index has. It stays when the updater is taken away."""
    _found: str | None = None
    _relatives: list[NearbyProject] | None = None

    def __post_init__(self) -> None:
        self.parser = self.parser or self.updater

    def seconds_left(self) -> float | None:
        return None if self.deadline is None else max(self.deadline - time.monotonic(), _LEAST_WAIT_SECONDS)

    def project(self) -> str | None:
        """None for a folder in which nothing has been saved or indexed."""
        if not self._found and (found := existing_project(self.db, self.settings, self.cwd, self.named)):
            self._found = found.name
        return self._found

    def ensure_project(self) -> str:
        if not self._found:
            self._found = ensure_project_called(self.db, self.settings, self.cwd, self.named, self.notes).name
        return self._found

    def relatives(self) -> list[NearbyProject]:
        """The other projects of the working tree that holds `cwd`."""
        if self._relatives is None:
            self._relatives = relatives_at(self.db, machine_id(self.settings.data_dir), self.cwd)
        return self._relatives

    def relative(self, project: str | None) -> NearbyProject | None:
        return next((other for other in self.relatives() if other.project == project), None) if project else None

    def is_here(self, project: str) -> bool:
        here = existing_project(self.db, self.settings, self.cwd, None)
        return bool(here and here.name == project)

    def subprojects(self) -> list[NearbyProject]:
        """Those that stand in for a folder which has no index of its own, and none that another of them covers."""
        inside = [
            other for other in self.relatives() if other.is_inside and git.find_root(other.folder) != other.folder
        ]
        if not inside or find_checkouts(self.db, machine_id(self.settings.data_dir), folders=[inside[0].base]):
            return []
        return [one for one in inside if not any(other.folder in one.folder.parents for other in inside)]

    def _target(self, project: str | None) -> Target:
        """A relative is looked for in this working tree, rather than in whichever was indexed last."""
        relative = self.relative(project)
        return locate(self.db, self.settings, relative.folder if relative else self.cwd, project)

    def is_indexed(self, project: str) -> bool:
        return any(c.complete for c in find_checkouts(self.db, machine_id(self.settings.data_dir), project=project))

    def checkout(self, project: str, refreshed: bool = True) -> Checkout:
        """A whole index of the project, for checking memories against."""
        target = self._target(project)
        checkout = self.refreshed(target, Depth.KEYWORDS) if refreshed and self.updater else target.checkout
        if checkout is None:
            raise NotFound(f"{project} is not indexed in this folder. Run `pgrecall index`.")
        if not checkout.complete:
            raise NotFound(f"The first index of {project} is unfinished.")
        return checkout

    def current(self, project: str | None, depth: Depth = Depth.VECTORS) -> Checkout:
        return self.refreshed(self._target(project), depth)

    def refreshed(self, target: Target, depth: Depth = Depth.VECTORS) -> Checkout:
        """The target's checkout, as true to its folder as it can be made in time. The notes say what is missing."""
        self.notes += target.notes
        if target.folder is None or self.updater is None:
            if target.checkout is None:
                raise NotFound(f"{target.folder} is not indexed. Run `pgrecall index` there.")
            return target.checkout
        try:
            with self.db.interlude():
                return self.updater.update_index(self, target, depth)
        except DatabaseUnavailable:
            raise
        except PgrecallError as error:
            name = target.checkout.project if target.checkout else None
            checkout = locate(self.db, self.settings, target.folder, name).checkout
            if checkout is None or not (checkout.files or checkout.complete):
                raise
            self.notes.append(f"The latest edits may be missing from {checkout.project}. {str(error).rstrip('.')}.")
            self.notes += changed_notes(changed_on_disk(self.db, checkout))
            return checkout
        finally:
            self.progress.stage("")
