"""What the last sync found of each agent, and what it could not read."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from pgrecall.base.text import one_line, plural
from pgrecall.config import Settings
from pgrecall.db.database import Database, Row
from pgrecall.projects.checkouts import machine_id

_FAILURES = ("needs_auth", "unsupported", "failed")


@dataclass(frozen=True)
class AgentStatus:
    agent: str
    status: str
    """`ok`; `empty` for a store that gave no session; `absent`; `off`; or, if no source can be read, why not."""
    backend: str
    stores: list[str]
    sources: int
    sessions: int
    turns: int
    damaged_lines: int
    damaged_files: int
    unknown_schemas: int
    unknown_records: int
    reason: str
    """The first problem, naming its file."""
    synced_at: datetime | None

    @property
    def is_present(self) -> bool:
        return self.status != "absent" or self.sessions > 0

    @property
    def problem(self) -> str | None:
        """One line, if some of the agent's history is missing from searches."""
        counts = {"damaged line": self.damaged_lines, "damaged file": self.damaged_files}
        counts["unknown schema"] = self.unknown_schemas
        damage = ", ".join(plural(count, noun) for noun, count in counts.items() if count)
        if self.status in _FAILURES or (damage and self.status not in ("off", "absent")):
            return one_line(": ".join(filter(None, [damage, self.reason or self.status])))
        return one_line(f"{', '.join(self.stores)} holds no session.") if self.status == "empty" else None


def agent_statuses(db: Database, settings: Settings) -> list[AgentStatus]:
    """Those with most sessions first. Empty until the first sync."""
    return [_status(row) for row in db.rows("sessions.statuses", machine=machine_id(settings.data_dir))]


def _status(row: Row) -> AgentStatus:
    agent, enabled, outcomes, backend, stores, sources, sessions, *rest = row
    if not (enabled and stores):
        status = "absent" if enabled else "off"
    elif outcomes and "ok" not in outcomes:
        status = min(outcomes, key=_FAILURES.index)
    else:
        status = "ok" if sessions or backend == "acp" else "empty"
    return AgentStatus(agent, status, backend, stores, sources, sessions, *rest)


def render_statuses(statuses: Sequence[AgentStatus]) -> list[str]:
    lines = []
    for each in (each for each in statuses if each.is_present):
        way = " through ACP" if each.backend == "acp" else ""
        amount = f"{plural(each.sessions, 'session')}, {plural(each.turns, 'turn')}"
        lines.append(
            one_line(f"{each.agent}: {each.status}{way}, {amount}{f'; {each.problem}' if each.problem else ''}")
        )
    return lines or ["No agent's history was found on this machine." if statuses else "No history has been synced yet."]


def status_as_json(status: AgentStatus) -> dict[str, object]:
    return asdict(status) | {"synced_at": status.synced_at and status.synced_at.isoformat(), "problem": status.problem}


def notes_when_empty(db: Database, settings: Settings) -> list[str]:
    """Why finding nothing may not mean that nothing was said."""
    statuses = agent_statuses(db, settings)
    if troubled := [each.agent for each in statuses if each.problem and each.status != "empty"]:
        return [f"Some history of {', '.join(troubled)} could not be read. `pgrecall sessions agents` says why."]
    if not any(each.sessions for each in statuses):
        return ["No session is stored. `pgrecall sessions agents` shows where history was looked for."]
    return []
