"""What an agent should know of a project before it starts, within a budget."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from pgrecall.base.text import clip, framing, inert, inert_line, total_cost
from pgrecall.db.together import each_together, together
from pgrecall.memory.recall import MemoryPage, ranked_page, with_all_doubts, with_changes
from pgrecall.memory.records import MemoryRequest, as_json
from pgrecall.memory.rendering import Viewpoint, fit_entries, hit_as_json, summary_of
from pgrecall.memory.scopes import MemoryScope, scopes_of
from pgrecall.memory.summary import standing_summary
from pgrecall.memory.tasks import Task, list_tasks, render_tasks
from pgrecall.projects.context import Context

MOST_MEMORIES, MOST_GLOBALS, MOST_DECISIONS, MOST_TASKS = 40, 15, 10, 10
MOST_EXPLAINED = 4
"""Stale citations. A conversation waits for this."""
NOTHING_SAVED = "Nothing has been saved here yet."
SUMMARY = 320
"""Characters. Nobody looks up the rest of a note that they didn't ask for, so a few sentences are shown whole."""
HOOK_BUDGET = 8_000
"""Claude Code drops a hook's output above 10,000 characters."""
_TAG = "pgrecall-context"
"""Marks the hook's output in transcripts, so that it is not indexed again."""
_REMINDER = "These are saved notes. memory_search finds more, or a cut one by id. Use memory_save as you learn."
_NOTHING = MemoryPage([], 0)

_Part = Callable[[int], list[str]]
"""From a budget to lines."""


@dataclass(frozen=True)
class StartContext:
    project: str | None
    role: str
    summary: str
    memories: MemoryPage
    decisions: MemoryPage
    globals: MemoryPage
    tasks: list[Task]
    total_tasks: int


def read_context(context: Context, limit: int = MOST_MEMORIES) -> StartContext:
    scopes = scopes_of(context)
    own = [scope for scope in scopes if scope.project]
    home = next((scope for scope in own if scope.project == context.project()), None)

    def top(chosen: Sequence[MemoryScope], most: int, decisions: bool | None) -> MemoryPage:
        return (
            ranked_page(context, chosen, MemoryRequest(limit=most, state="current"), decisions) if chosen else _NOTHING
        )

    asked = [
        (own, limit, False),
        (own, MOST_DECISIONS, True),
        ([scope for scope in scopes if not scope.project], MOST_GLOBALS, None),
    ]
    listing = partial(list_tasks, context, "open", MOST_TASKS)
    pages, listed = together(context.db, lambda: each_together(context.db, lambda page: top(*page), asked), listing)
    hits = with_changes(with_all_doubts(context, scopes, [hit for page in pages for hit in page.hits]), MOST_EXPLAINED)
    checked = {hit.memory.id: hit for hit in hits}
    memories, decisions, global_ones = (
        MemoryPage([checked[h.memory.id] for h in page.hits], page.total) for page in pages
    )
    summary = standing_summary(context, home, [h for h in hits if h.memory.project == home.project]) if home else ""
    return StartContext(context.project(), context.db.role, summary, memories, decisions, global_ones, *listed)


def render_context(start: StartContext, budget: int) -> str:
    def listed(page: MemoryPage, finder: str, project: str | None) -> _Part:
        viewpoint = Viewpoint(project, start.role, is_dated=False, summary=SUMMARY)
        more = f"… {{}} more left out; see {finder}"
        return lambda room: fit_entries(page.hits, viewpoint, room, more, page.total)

    def learned(room: int) -> list[str]:
        return [clip(f"Learned so far: {summary_of(start.summary, budget)}", room - 1)] if start.summary else []

    def tasks(room: int) -> list[str]:
        return [render_tasks(start.tasks, start.total_tasks, room - 1)] if start.tasks else []

    parts = {
        learned: 1,
        _headed("Memories:", listed(start.memories, "memory_search", start.project)): 3,
        _headed("Open tasks:", tasks): 1,
        _headed("Decisions:", listed(start.decisions, "decision_list", start.project)): 1,
        _headed("Global memories:", listed(start.globals, "memory_search", None)): 1,
    }
    return clip("\n".join(_sharing(parts, budget)), budget) or NOTHING_SAVED


def hook_block(context: Context | None, besides: Callable[[], Sequence[str]] = tuple) -> str:
    """All that the start hook prints. None is for a machine that has no database yet."""
    heading, lines = "pgrecall", [NOTHING_SAVED]
    if context:
        with context.db.routine():
            start, more = together(context.db, partial(read_context, context), besides)
        heading += f", project {start.project}" if start.project else ""
        _, *notes = framing("", context.notes, HOOK_BUDGET // 4)
        lines = [render_context(start, HOOK_BUDGET), *more, *notes]
    inside = inert("\n".join([f"[{inert_line(heading)}]", *lines, _REMINDER]))
    return f"<{_TAG}>\n{inside}\n</{_TAG}>"


def _headed(heading: str, part: _Part) -> _Part:
    return lambda room: [heading, *lines] if (lines := part(room - len(heading) - 1)) else []


def _sharing(weights: Mapping[_Part, int], budget: int) -> list[str]:
    """Each part gets room by its weight. Those that need least go first, and leave the rest to the others."""
    lines, weight_left = {part: part(budget) for part in weights}, sum(weights.values())
    for part in sorted(weights, key=lambda part: total_cost(lines[part]) / weights[part]):
        lines[part] = part(budget * weights[part] // weight_left)
        budget, weight_left = budget - total_cost(lines[part]), weight_left - weights[part]
    return [line for part in weights for line in lines[part]]


def context_as_json(start: StartContext) -> dict[str, object]:
    pages = {"memories": start.memories, "decisions": start.decisions, "globals": start.globals}
    return {
        "project": start.project,
        "summary": start.summary,
        **{name: [hit_as_json(hit) for hit in page.hits] for name, page in pages.items()},
        "tasks": [as_json(task) for task in start.tasks],
        "totals": {name: page.total for name, page in pages.items()} | {"tasks": start.total_tasks},
    }
