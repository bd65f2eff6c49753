"""A project's tasks. One moves freely between its states, so one that is done can be reopened."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache

from pgrecall.base.text import clip, fit_lines, inert, inert_line, shorten, total_cost
from pgrecall.db.database import Database
from pgrecall.errors import UsageError
from pgrecall.memory import inputs
from pgrecall.memory.records import SHORT_ID, as_json, field_values, new_id, utc_now
from pgrecall.projects.context import Context
from pgrecall.search.terms import content_words, word_terms

OPEN = ("pending", "active", "blocked")
STATUSES = (*OPEN, "done")
PRIORITIES = range(5)
"""0 is the most urgent."""
MOST_SEARCHED, MOST_FOUND = 2_000, 5


@dataclass(frozen=True)
class Task:
    title: str
    project: str
    id: str = field(default_factory=new_id)
    description: str = ""
    status: str = "pending"
    priority: int = 2
    notes: tuple[str, ...] = ()
    author: str = ""
    created_at: datetime = field(default_factory=utc_now)
    updated_at: datetime = field(default_factory=utc_now)
    completed_at: datetime | None = None

    @property
    def short_id(self) -> str:
        return self.id[:SHORT_ID]


@dataclass(frozen=True)
class TaskChange:
    """None leaves a field as it is. A note is added to the earlier ones."""

    title: str | None = None
    description: str | None = None
    status: str | None = None
    priority: int | None = None
    note: str | None = None


def save_task(context: Context, given_id: str | None, change: TaskChange) -> Task:
    """A new one, if no id is given."""
    if given_id:
        return _update(context, given_id, change)
    task = _changed(context, Task("", "", created_at=context.now), replace(change, title=change.title or ""))
    return put_task(context.db, replace(task, project=context.ensure_project()))


def _update(context: Context, given_id: str, change: TaskChange) -> Task:
    if change == TaskChange():
        raise UsageError("Nothing to change was given. Give a status, a priority, a note, a title or a description.")
    with context.db.transaction():
        return put_task(context.db, _changed(context, known_task(context, given_id, "tasks.lock_with_prefix"), change))


def known_task(context: Context, given_id: str, query: str = "tasks.with_prefix") -> Task:
    prefix = inputs.id_prefix(given_id, "task")
    matches = [task_from_json(record) for (record,) in context.db.rows(query, prefix=prefix)]
    try:
        return inputs.only_match(prefix, matches, "task")
    except inputs.UnknownId as error:
        tasks, total = list_tasks(context, "all", 5)
        raise error.offering([(task.short_id, task.title) for task in tasks], total) from None


def tasks_matching(db: Database, projects: Sequence[str] | None, query: str) -> list[Task]:
    """Those that hold the query's phrases and most of its words, open ones first. No projects means all."""
    wanted, phrases = _terms(query), [phrase.casefold() for phrase in re.findall(r'"([^"]+)"', query)]
    if not wanted:
        return []
    scored = []
    for (record,) in db.rows("tasks.latest", projects=projects and list(projects), limit=MOST_SEARCHED):
        text = "\n".join([record["title"], record["description"], *record["notes"]])
        if 2 * (held := len(wanted & _terms(text))) > len(wanted) - (len(wanted) == 2):
            scored += [(held, task_from_json(record))] * all(phrase in text.casefold() for phrase in phrases)
    return [task for _, task in sorted(scored, key=lambda pair: (-pair[0], pair[1].status == "done"))[:MOST_FOUND]]


@lru_cache(maxsize=2 * MOST_SEARCHED)
def _terms(text: str) -> frozenset[str]:
    return frozenset(term for word in content_words(text) for term in word_terms(word))


def list_tasks(context: Context, status: str | None, limit: int) -> tuple[list[Task], int]:
    """The open ones by default, and how many there are in all."""
    status = inputs.one_of(status or "open", "task status", (*STATUSES, "open", "all"))
    statuses, limit = {"open": OPEN, "all": STATUSES}.get(status, (status,)), inputs.checked_limit(limit)
    return tasks_of(context.db, project, statuses, limit) if (project := context.project()) else ([], 0)


def tasks_of(
    db: Database, project: str | None, statuses: Sequence[str] = STATUSES, limit: int | None = None
) -> tuple[list[Task], int]:
    """Active, blocked, pending, then done, each by priority. No project means all of them."""
    rows = db.rows("tasks.list", project=project, statuses=list(statuses), limit=limit)
    return [task_from_json(record) for record, _ in rows], rows[0][1] if rows else 0


def put_task(db: Database, task: Task) -> Task:
    """Add it unchecked, or replace the one with its id. Its project must exist."""
    author = db.value("tasks.put", task=json.dumps(as_json(task)), project=task.project, author=task.author)
    return replace(task, author=author)


def task_from_json(record: dict[str, object]) -> Task:
    return Task(**field_values(Task, record))


def task_line(task: Task, longest: int | None = 100) -> str:
    """With its description and latest note cut to `longest`, or with no limit, all its notes."""
    texts = [" ".join(text.split()) for text in (task.description, *task.notes[-1 if longest else 0 :]) if text]
    details = [shorten(text, longest or len(text)) for text in texts]
    return inert_line(" | ".join([f"{task.short_id} [{task.status}, P{task.priority}] {task.title}", *details]))


def render_task(task: Task, budget: int) -> str:
    """Whole, with every note."""
    dates = {"Added": task.created_at, "changed": task.updated_at, "done": task.completed_at}
    when = ", ".join(f"{label} {at.astimezone():%Y-%m-%d %H:%M}" for label, at in dates.items() if at)
    texts = [task.description, *(f"Note: {note}" for note in task.notes)]
    body = ["  " + inert(text).replace("\n", "\n  ") for text in texts if text]
    head = inert_line(f"{task.short_id} [{task.status}, P{task.priority}] {task.title}")
    return clip("\n".join([head, *body, inert_line(f"{when}. In {task.project}, by {task.author}.")]), budget)


def render_tasks(tasks: Sequence[Task], total: int, budget: int) -> str:
    more = "… {} more left out; see task_list"
    forms = [[task_line(task, longest) for task in tasks] for longest in (None, 400, 100)]
    lines = next((form for form in forms if total_cost([*form, more]) + 10 <= budget), forms[-1])
    return "\n".join(fit_lines(lines, budget, more, total)) or "No tasks match."


def _changed(context: Context, task: Task, change: TaskChange) -> Task:
    notes = context.notes
    if change.title is not None:
        task = replace(task, title=inputs.checked_text(change.title, "title", notes, longest=inputs.LONGEST_TITLE))
    if change.description is not None:
        description = inputs.checked_text(change.description, "description", notes, required=False)
        earlier = [f"Earlier description: {task.description}"] if task.description not in description else []
        task = replace(task, description=description, notes=(*task.notes, *earlier))
    if change.priority is not None:
        if change.priority not in PRIORITIES:
            raise UsageError(f"The priority is {change.priority}. Use 0 (most urgent), 1, 2, 3 or 4.")
        task = replace(task, priority=change.priority)
    if change.note is not None:
        task = replace(task, notes=(*task.notes, inputs.checked_text(change.note, "note", notes)))
    if change.status is not None and (status := inputs.one_of(change.status, "task status", STATUSES)) != task.status:
        task = replace(task, status=status, completed_at=context.now if status == "done" else None)
    return replace(task, updated_at=context.now)
