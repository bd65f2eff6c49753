"""Bringing the stored history up to date with every agent's. A source that has gone keeps its sessions."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field

from pgrecall.base.locks import FOREVER, locked
from pgrecall.base.progress import Progress
from pgrecall.base.text import plural
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import SettingError
from pgrecall.projects.checkouts import machine_id
from pgrecall.search.terms import TERMS_VERSION
from pgrecall.sessions.consent import is_nested, refusal, sync_marker
from pgrecall.sessions.scope import attach_projects

from .agents import FoundAgent, discover
from .planning import SourceJob, Tally, new_acp_agents, plan, record_agents
from .sources import Reading

MOST_PROCESSES = 3
"""For a large sync. It bounds the memory."""


@dataclass
class Sync:
    db: Database
    settings: Settings
    progress: Progress
    wait: float = FOREVER
    """For another process's sync to end, after which it raises Busy."""
    tally: Tally = field(default_factory=Tally)

    def __post_init__(self) -> None:
        if reason := refusal(self.settings):
            raise SettingError(reason)

    @property
    def summary(self) -> str:
        if not self.tally.sessions:
            return "Every session is up to date"
        return f"Synced {plural(self.tally.turns, 'turn')} in {plural(len(self.tally.sessions), 'session')}"

    def everything(self, rebuild: bool = False) -> None:
        if rebuild:
            self._rebuild()
        self._read_stores()
        if not is_nested():
            self._ask_agents()

    def catch_up(self) -> None:
        """Before an answer, so without the network. Of ACP agents, only one that was just set up is asked."""
        self._read_stores()
        if (new := new_acp_agents(self.db, self.settings)) and not is_nested():
            self._ask_agents(only=new)

    def _read_stores(self) -> None:
        """The agents whose files are read directly. With nothing changed, it opens none and takes no lock."""
        if (self.db.steady_value("sessions.terms_version") or TERMS_VERSION) < TERMS_VERSION:
            from pgrecall.sessions.index import renew_segments

            self.progress.stage("Rebuilding the keyword index")  # here rather than in a search, which can't say so
            renew_segments(self.db)
        folders = self._folders()
        found = discover(self.settings, folders)
        if self._read("native", found, MOST_PROCESSES):
            # Once more, for Aider's history in the new sessions' folders, and for sources that were left unread.
            found = found if (known := self._folders()) == folders else discover(self.settings, known)
            self._read("native", found)
        record_agents(self.db, self.settings, found, "native")
        attach_projects(self.db, self.settings)  # now, since a worktree may be gone by the time anyone asks
        with suppress(OSError):  # without it, a prompt's hook only looks again
            (marker := sync_marker(self.settings, "synced")).parent.mkdir(mode=0o700, exist_ok=True)
            marker.touch()

    def _ask_agents(self, only: set[str] | None = None) -> None:
        """The agents that are started and asked through ACP, which takes far longer."""
        from .acp.discovery import discover_acp

        found = discover_acp(self.settings, self._folders(), only is None, self.progress)
        self._read("acp", [agent for agent in found if only is None or agent.name in only])
        record_agents(self.db, self.settings, found, "acp")

    def _rebuild(self) -> None:
        """Index the stored turns again, and have every source read again."""
        from pgrecall.sessions.index import rebuild_segments

        with self._turn("native"), self.db.transaction():
            self.progress.stage("Rebuilding the keyword index")
            self.db.rows("database.lift_statement_timeout")
            self.db.rows("session_sync.lock_history")
            self.db.rows("session_sync.void_sources", machine=machine_id(self.settings.data_dir))
            rebuild_segments(self.db)

    def preview(self, afresh: bool) -> None:
        """Count what `_read_stores` would read, and store nothing."""
        from .intake import Exclusions

        exclusions, forgotten = Exclusions(self.db, self.settings), set(self.db.rows("session_sync.forgotten"))
        for job in plan(self.db, self.settings, discover(self.settings, self._folders()), "native", afresh).jobs:
            self.tally.sources.add(job.id)
            for batch in Reading(job.source, job.bookmark):
                session = batch.session
                family = [(session.agent, session.id), (session.agent, session.parent_id)]
                if forgotten.isdisjoint(family) and not exclusions.cover(session.folder):
                    self.tally.add(Tally(sessions={(session.agent, session.id)}, turns=len(batch.turns)))

    def _folders(self) -> list[str]:
        rows = self.db.steady("session_sync.known_folders", machine=machine_id(self.settings.data_dir))
        return [folder for (folder,) in rows]

    def _read(self, backend: str, found: Sequence[FoundAgent], processes: int = 1) -> bool:
        """Whether there was anything to read."""
        planned = plan(self.db, self.settings, found, backend)
        if planned.vanished:
            self.db.rows("session_sync.drop_sources", ids=planned.vanished)
        if not (jobs := self._unread(planned.jobs)):
            return False
        from .workers import is_brief, take_all

        # The service does what has no stage itself, and gives the rest to a worker.
        label = "" if is_brief(jobs) else "Reading transcripts"
        self.progress.stage(label, len(jobs), "sources")
        with self._turn(backend):
            # Another process may have read them meanwhile, and moved their bookmarks.
            jobs = self._unread(plan(self.db, self.settings, found, backend).jobs)
            self.progress.stage(label, len(jobs), "sources")
            take_all(self.db, self.settings, jobs, processes, self._count)
        return True

    def _unread(self, jobs: Sequence[SourceJob]) -> list[SourceJob]:
        return [job for job in jobs if job.id not in self.tally.sources]

    def _count(self, stored: Tally) -> None:
        self.tally.add(stored)
        self.progress.advance(len(stored.sources))

    def _turn(self, backend: str) -> AbstractContextManager[bool]:
        """One lock for each, so that a slow ACP agent never holds up a search."""
        return locked(
            self.settings.data_dir / "locks" / f"transcripts.{backend}", self.wait, self.progress, "another sync"
        )
