"""Asking for memories, with no query, by id or by words, and counting them."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from pgrecall.base.text import inert_line, storable, total_cost
from pgrecall.config import Settings
from pgrecall.db.together import together
from pgrecall.errors import UsageError
from pgrecall.gate import outgoing_query
from pgrecall.memory import inputs
from pgrecall.memory.recall import Recalled, known_memory, ranked_page, recall, stale_memories, with_changes
from pgrecall.memory.records import SHORT_ID, STATES, MemoryEvent, MemoryRequest
from pgrecall.memory.rendering import Viewpoint, render_hits, render_whole
from pgrecall.memory.scopes import own_scopes, read_scopes, scopes_of
from pgrecall.memory.store import events_of
from pgrecall.memory.tasks import Task, known_task, render_task, render_tasks, tasks_matching
from pgrecall.projects.context import Context

if TYPE_CHECKING:
    from pgrecall.memory.index.vectors import Patience
_COUNTED = ("memories", "pinned", "citing", "decisions", "superseded", "expired", "forgotten")
_SHOWN = ("pinned", "citing", "superseded", "expired", "forgotten")
"""Decisions are among the categories already."""
_LABELS = {"citing": "citing code"}


@dataclass(frozen=True)
class FoundMemories:
    hits: list[Recalled]
    viewpoint: Viewpoint
    total: int = 0
    history: list[MemoryEvent] | None = None
    """Only for one memory that was asked for by its id."""
    tasks: Sequence[Task] = ()
    is_task_alone: bool = False
    """The query was that task's id."""

    def render(self, budget: int, nothing: str = "No memories match.") -> str:
        if self.history is not None:
            return render_whole(self.hits[0], self.history, budget)
        if self.is_task_alone:
            return render_task(self.tasks[0], budget)
        room = budget // 3 if self.hits else budget - 10
        tasks = ["Tasks:", render_tasks(self.tasks, len(self.tasks), room)] if self.tasks else []
        memories = render_hits(self.hits, self.viewpoint, budget - total_cost(tasks), self.total)
        return "\n".join(filter(None, [memories, *tasks])) or nothing


def find_memories(context: Context, request: MemoryRequest, patience: "Patience") -> FoundMemories:
    request = _checked(request, context.settings)
    if re.fullmatch(f"[0-9a-f]{{{SHORT_ID},32}}", request.query):
        with suppress(inputs.UnknownId):  # it may be a commit that a memory names
            return show_memory(context, request.query)
        with suppress(inputs.UnknownId):
            return FoundMemories([], Viewpoint(""), tasks=[known_task(context, request.query)], is_task_alone=True)
    viewpoint = viewpoint_of(context, request.everywhere)
    if not request.query:
        scopes = scopes_of(context, request.everywhere)
        if request.state == "stale":
            page = stale_memories(context, scopes, request)
            return FoundMemories(page.hits, viewpoint, page.total)
        page = ranked_page(context, scopes, request)
        return FoundMemories(with_changes(page.hits), viewpoint, page.total)
    from pgrecall.memory.index.search import search_memories

    searching = partial(search_memories, context, request, patience)
    hits, tasks = together(context.db, searching, partial(_tasks, context, request))
    return FoundMemories(with_changes(hits), viewpoint, tasks=tasks)


def _tasks(context: Context, request: MemoryRequest) -> list[Task]:
    if request.category or request.tags or request.entities:
        return []
    if request.everywhere:
        return tasks_matching(context.db, None, request.query)
    near = [] if context.named else [other.project for other in context.relatives()]
    projects = [name for name in (context.project(), *near) if name]
    return tasks_matching(context.db, projects, request.query) if projects else []


def show_memory(context: Context, given_id: str) -> FoundMemories:
    memory = known_memory(context, given_id)
    return FoundMemories(
        with_changes(recall(context, [(memory, 1)])), Viewpoint(""), history=events_of(context.db, [memory.id])
    )


def global_memories(context: Context) -> FoundMemories:
    page = ranked_page(context, read_scopes(context.db), MemoryRequest(limit=50, state="current"))
    return FoundMemories(page.hits, Viewpoint(None), page.total)


def viewpoint_of(context: Context, everywhere: bool = False) -> Viewpoint:
    return Viewpoint("" if everywhere else context.project() or "", context.db.role)


def _checked(request: MemoryRequest, settings: Settings) -> MemoryRequest:
    def outgoing(text: str) -> str:
        return outgoing_query(settings, storable(text)).strip()

    query, state = outgoing(request.query), request.state and inputs.one_of(request.state, "state", STATES)
    if query and state:
        raise UsageError("A search covers the current and superseded memories. Leave out the query to list by state.")
    return replace(
        request,
        query=query,
        limit=inputs.checked_limit(request.limit),
        category=request.category and inputs.checked_category(request.category),
        tags=inputs.merged(map(outgoing, request.tags)),
        entities=inputs.merged(map(outgoing, request.entities)),
        state=state,
    )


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


def memory_statistics(context: Context, everywhere: bool = False) -> list[Statistics]:
    found: dict[str | None, Statistics] = {}
    scopes = [scope.id for scope in own_scopes(context, everywhere)]
    for project, category, *counts in context.db.rows("memories.statistics", scopes=scopes, now=context.now):
        statistics = found.setdefault(project, Statistics(project))
        statistics.counts.update(dict(zip(_COUNTED, counts, strict=True)))
        statistics.categories |= {category: counts[0]} if counts[0] else {}
    return list(found.values())
