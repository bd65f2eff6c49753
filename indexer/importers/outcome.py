"""What an import did, or would do."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from pgrecall.base.text import one_line, plural
from pgrecall.memory.note_files import Skipped

from .planning import Plan

_TOTALS = ("imported", "updated", "unchanged", "tasks")


@dataclass(frozen=True)
class Counts:
    project: str | None
    """None for the global memories."""
    imported: int
    """New memories, with the decisions and forgotten ones among them."""
    decisions: int
    forgotten: int
    updated: int
    unchanged: int
    tasks: int
    summary: bool

    @classmethod
    def of(cls, plan: Plan) -> "Counts":
        new = [item.memory for item in plan.new]
        return cls(
            plan.project,
            imported=len(new),
            decisions=sum(memory.decision is not None for memory in new),
            forgotten=sum(memory.forgotten_at is not None for memory in new),
            updated=len(plan.changed),
            unchanged=plan.unchanged,
            tasks=len(plan.tasks),
            summary=bool(plan.summary),
        )

    def __str__(self) -> str:
        among = {plural(self.decisions, "decision"): self.decisions, f"{self.forgotten:,} forgotten": self.forgotten}
        kinds = ", ".join(label for label, number in among.items() if number)
        parts = {
            f"{self.imported:,} new" + (f" ({kinds})" if kinds else ""): True,
            f"{self.updated:,} updated": self.updated,
            f"{self.unchanged:,} already there": self.unchanged,
            plural(self.tasks, "task"): self.tasks,
            "the learned summary": self.summary,
        }
        return f"{self.project or 'global'}: " + ", ".join(label for label, applies in parts.items() if applies)


@dataclass(frozen=True)
class Outcome:
    source: str
    dry_run: bool
    projects: Sequence[Counts]
    skipped: Sequence[Skipped]

    @property
    def imported(self) -> int:
        return sum(counts.imported for counts in self.projects)

    def as_json(self) -> dict[str, object]:
        projects = [asdict(counts) for counts in self.projects]
        totals = {name: sum(counts[name] for counts in projects) for name in _TOTALS}
        skipped = [{"path": path, "reason": reason} for path, reason, _ in self.skipped]
        return {"source": self.source, "dry_run": self.dry_run, **totals, "projects": projects, "skipped": skipped}

    def __str__(self) -> str:
        done = "Would import" if self.dry_run else "Imported"
        memories = f"{self.imported:,} {'memory' if self.imported == 1 else 'memories'}"
        lines = [f"Skipped {path}: {reason}" for path, reason, _ in self.skipped]
        lines += [f"{done} {memories} ({self.source}).", *(f"  {counts}" for counts in self.projects)]
        return "\n".join(map(one_line, lines))
