"""Every project: the indexed ones, then those that have only memories or tasks."""

from dataclasses import dataclass
from pathlib import Path

from pgrecall.base.text import clip, inert_line, total_cost
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout, project_as_json, render_projects
from pgrecall.projects.identity import list_projects


@dataclass(frozen=True)
class Projects:
    checkouts: list[Checkout]
    unindexed: list[str]

    def render(self, budget: int | None = None, if_none: str | None = None) -> str:
        names = inert_line(f"With memories or tasks, but no index: {', '.join(self.unindexed)}")
        others = [clip(names, budget // 3) if budget else names] if self.unindexed else []
        indexed = render_projects(self.checkouts, budget and budget - total_cost(others))
        return "\n".join([indexed if self.checkouts else if_none or indexed, *others])

    def as_json(self) -> dict[str, object]:
        return {"projects": list(map(project_as_json, self.checkouts)), "unindexed": self.unindexed}


def all_projects(db: Database, settings: Settings, cwd: Path) -> Projects:
    checkouts = list_projects(db, settings, cwd)
    indexed = {checkout.project for checkout in checkouts}
    return Projects(checkouts, [name for (name,) in db.rows("projects.with_records") if name not in indexed])
