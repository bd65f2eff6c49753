"""How many memories there are, by project, category and state."""

from collections import Counter
from dataclasses import dataclass, field

from pgrecall.base.text import inert_line
from pgrecall.memory.caller import Caller

_COUNTED = ("memories", "pinned", "citing", "decisions", "superseded", "expired", "forgotten")
_SHOWN = ("pinned", "citing", "superseded", "expired", "forgotten")
"""Decisions are among the categories already."""
_LABELS = {"citing": "citing code"}


@dataclass
class Statistics:
    project: str | None
    counts: Counter[str] = field(default_factory=Counter)
    """`memories` is the current ones, and the next three are among them."""
    categories: dict[str, int] = field(default_factory=dict)

    def __str__(self) -> str:
        total = self.counts["memories"]
        kinds = ", ".join(f"{count:,} {category}" for category, count in self.categories.items())
        rest = [f"{self.counts[name]:,} {_LABELS.get(name, name)}" for name in _SHOWN if self.counts[name]]
        current = f"{total:,} {'memory' if total == 1 else 'memories'}" + (f" ({kinds})" if kinds else "")
        return inert_line(f"{self.project or 'global'}: {', '.join([current, *rest])}")

    def as_json(self) -> dict[str, object]:
        return {"project": self.project, **{n: self.counts[n] for n in _COUNTED}, "categories": self.categories}


def memory_statistics(caller: Caller, everywhere: bool = False) -> list[Statistics]:
    found: dict[str | None, Statistics] = {}
    scopes = [scope.id for scope in caller.scopes(everywhere)]
    for project, category, *counts in caller.db.rows("memories.statistics", scopes=scopes, now=caller.now):
        statistics = found.setdefault(project, Statistics(project))
        statistics.counts.update(dict(zip(_COUNTED, counts, strict=True)))
        statistics.categories |= {category: counts[0]} if counts[0] else {}
    return list(found.values())
