"""Where each part of a source goes, and which of it is new, changed or known from an earlier import."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import count
from typing import NamedTuple

from pgrecall.base.text import is_plain, one_line
from pgrecall.db.database import Database
from pgrecall.memory.caller import Caller
from pgrecall.memory.files.note_files import Skipped
from pgrecall.memory.records import new_id
from pgrecall.memory.scopes import Scope
from pgrecall.memory.tasks import Task, tasks_of
from pgrecall.projects.git import GitError
from pgrecall.projects.identity import ensure_project_at, ensure_project_named, unused_name

from .incoming import HERE, Bundle, Destination, ImportSource, Incoming, digest_of


class Trace(NamedTuple):
    id: str
    project: str | None
    author: str
    origin: str | None
    imported_digest: str | None
    digest: str
    updated_at: datetime
    was_global: bool

    def serves(self, project: str | None) -> bool:
        return self.project in (project, None) or (project is None and self.was_global)


class Traces:
    def __init__(self, db: Database, items: Iterable[Incoming], scopes: Iterable[Scope] = ()) -> None:
        self._role, given = db.role, list(items)
        rows = db.rows(
            "imports.traces",
            scopes=[scope.id for scope in scopes],
            origins=[item.origin for item in given],
            ids=[item.memory.id for item in given if item.is_ours],
        )
        self._by_origin: dict[str | None, list[Trace]] = defaultdict(list)
        self._by_text: dict[str | None, list[Trace]] = defaultdict(list)
        for trace in map(Trace._make, rows):
            for key in (trace.id, trace.origin):
                self._by_origin[key].append(trace)
            for key in (trace.digest, trace.imported_digest):
                self._by_text[key].append(trace)

    def of(self, item: Incoming) -> list[Trace]:
        """In any project. A teammate's file may have the same path and be another file."""
        found = self._by_origin[item.memory.id] * item.is_ours + self._by_origin[item.origin]
        return [trace for trace in found if not item.is_note or trace.author == self._role]

    def earlier(self, item: Incoming, project: str | None) -> Trace | None:
        return next((trace for trace in self.of(item) if trace.serves(project)), None)

    def same_text(self, item: Incoming, project: str | None) -> Trace | None:
        return next((trace for trace in self._by_text[item.digest] if trace.serves(project)), None)


@dataclass
class ImportPlan:
    """For one project, or for the global memories."""

    project: str | None
    new: list[Incoming] = field(default_factory=list)
    changed: list[Incoming] = field(default_factory=list)
    unchanged: int = 0
    tasks: list[Task] = field(default_factory=list)
    summary: str = ""
    skipped: list[Skipped] = field(default_factory=list)
    ids: dict[str, str] = field(default_factory=dict)
    """From each memory's id in the source to its id here."""


def choose_projects(
    caller: Caller, source: ImportSource, traces: Traces, as_global: bool
) -> dict[Destination, str | None]:
    """Makes those that are missing. None is the global scope."""
    chosen: dict[Destination, str | None] = {}
    task_homes = {}
    if any(bundle.tasks for bundle in source.bundles.values()):
        task_homes = {task.id: task.project for task in tasks_of(caller.db, None)[0]}
    # Folders that exist go first, so that their names are not taken by a guess.
    for destination in sorted(source.bundles, key=lambda place: not (place.folder and os.path.isdir(place.folder))):
        bundle = source.bundles[destination]
        if destination.is_global or as_global:
            chosen[destination] = None
        elif caller.named or destination == HERE:
            chosen[destination] = caller.ensure_project()
        else:
            chosen[destination] = (
                _project_of_folder(caller, destination)
                or _earlier_project(destination, bundle, traces, task_homes)
                or _project_by_name(caller, destination, set(chosen.values()))
            )
    return chosen


def _project_of_folder(caller: Caller, destination: Destination) -> str | None:
    if (folder := destination.folder) and os.path.isdir(folder) and is_plain(str(folder)):
        with suppress(GitError, OSError):
            return ensure_project_at(caller.db, caller.settings, folder.resolve(), destination.name).name
    return None


def _earlier_project(
    destination: Destination, bundle: Bundle, traces: Traces, task_homes: dict[str, str]
) -> str | None:
    """Where an earlier run put it. The project may have been renamed since."""
    homes = Counter(trace.project for item in bundle.memories for trace in traces.of(item) if trace.project)
    homes.update(task_homes[task.id] for task in bundle.tasks if task.id in task_homes)
    return destination.name if destination.name in homes else max(homes, key=homes.__getitem__, default=None)


def _project_by_name(caller: Caller, destination: Destination, taken: set[str | None]) -> str:
    """Two projects of one source are never mixed, though they have one name."""
    given = destination.name or re.split(r"[\\/]", str(destination.folder))[-1]
    stem = one_line(given).replace(",", "-").strip().strip("*")[:190] or "project"
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    # A folder's last name alone is no reason to join a project that has a folder of its own.
    free = (name for name in names if name not in taken and (destination.name or unused_name(caller.db, name) == name))
    return ensure_project_named(caller.db, next(free)).name


def plan_import(
    db: Database, bundles: Mapping[str | None, Bundle], locked: Mapping[str | None, Scope]
) -> list[ImportPlan]:
    items = [item for bundle in bundles.values() for item in bundle.memories]
    traces = Traces(db, items, locked.values() if any(item.is_note for item in items) else ())
    taken = {memory_id for (memory_id,) in db.rows("imports.taken_ids", ids=[item.memory.id for item in items])}
    plans = [ImportPlan(project) for project in bundles]
    for plan, bundle in zip(plans, bundles.values(), strict=True):
        _plan_memories(plan, bundle.memories, traces, taken)
        _plan_tasks(db, plan, bundle.tasks)
        _plan_summary(plan, bundle.summary, locked[plan.project])
    return plans


def _plan_memories(plan: ImportPlan, items: Sequence[Incoming], traces: Traces, taken: set[str]) -> None:
    first_with: dict[str, str] = {}
    for item, trace in zip(items, _earlier_selves(items, traces, plan.project), strict=True):
        given, key = item.memory.id, item.digest if item.is_note else item.origin
        if trace:
            plan.ids[given] = trace.id
            if _has_changed(item, trace) or (item.is_note and item.origin != trace.origin):
                plan.changed.append(item)
            else:
                plan.unchanged += 1
        elif key in first_with:
            plan.skipped.append(Skipped(item.origin, f"the same as {first_with[key]}", is_harmless=True))
        elif item.is_note and traces.same_text(item, plan.project):
            plan.unchanged += 1
        else:
            plan.ids[given] = new_id() if given in taken else given
            taken.add(plan.ids[given])
            plan.new.append(item)
        first_with.setdefault(key, item.origin)


def _earlier_selves(items: Sequence[Incoming], traces: Traces, project: str | None) -> list[Trace | None]:
    """By origin, unless a note's text has moved to another file or section. Then its memory goes with the text."""
    found = [traces.earlier(item, project) for item in items]
    open_places = [n for n, t in enumerate(found) if items[n].is_note and (not t or _has_changed(items[n], t))]
    displaced = {trace.imported_digest: trace for place in open_places if (trace := found[place])}
    followed = {place: trace for place in open_places if (trace := displaced.pop(items[place].digest, None))}
    gone = set(followed.values())
    return [followed.get(place) or (None if trace in gone else trace) for place, trace in enumerate(found)]


def _has_changed(item: Incoming, trace: Trace) -> bool:
    if not item.is_ours:
        return item.digest != trace.imported_digest
    # The later change wins. With equal dates, it is the export's text that someone has edited.
    exported = item.memory.updated_at
    return exported > trace.updated_at or (exported == trace.updated_at and item.digest != trace.digest)


def _plan_tasks(db: Database, plan: ImportPlan, tasks: Sequence[Task]) -> None:
    if not (tasks and plan.project):
        plan.skipped += [Skipped(f"task {task.short_id}", "a task can't be global") for task in tasks]
        return
    stored = {task.id: task for task in tasks_of(db, None)[0]}
    for task in tasks:
        if task.id in stored and stored[task.id].project != plan.project:
            task = replace(task, id=digest_of(f"{task.id} in {plan.project}"))
        if task.id not in stored or task.updated_at > stored[task.id].updated_at:
            plan.tasks.append(replace(task, project=plan.project))
            stored[task.id] = plan.tasks[-1]


def _plan_summary(plan: ImportPlan, summary: str, scope: Scope) -> None:
    if plan.project and not scope.summary:
        plan.summary = summary
    elif summary and summary != scope.summary:
        reason = f"{plan.project} has one already" if plan.project else "a summary can't be global"
        plan.skipped.append(Skipped("the learned summary", reason))
