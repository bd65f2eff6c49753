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

from pgrecall.base.environment import real_path
from pgrecall.base.text import is_plain, one_line
from pgrecall.db.database import Database
from pgrecall.memory.files.exporting import TASK_FIELDS, fingerprint
from pgrecall.memory.files.note_files import Skipped
from pgrecall.memory.inputs import merged
from pgrecall.memory.records import Decision, Memory, MemoryEvent, as_json, new_id
from pgrecall.memory.scopes import MemoryScope, read_scopes
from pgrecall.memory.store import events_of, memories_with_ids
from pgrecall.memory.tasks import Task, tasks_of
from pgrecall.projects.context import Context
from pgrecall.projects.git import GitError
from pgrecall.projects.identity import ensure_project_at, ensure_project_named, unused_name
from pgrecall.statements.words import named_entities

from .incoming import HERE, Bundle, Destination, ImportSource, Incoming, IncomingTask, digest_of

REIMPORTED = "imported again"
_EDITABLE = (
    *("content", "category", "importance", "tags", "entities", "pinned", "private"),
    *("wordings", "decision", "expires_at", "forgotten_at"),
)
_FOLLOWERS = ("entities", "wordings", "private", "decision")
"""An import changes these unasked, so an older file's values are no edit that was taken back."""


class Trace(NamedTuple):
    id: str
    project: str | None
    author: str
    origin: str | None
    source_digest: str | None
    """Of what the source said when it was imported."""
    imported_digest: str | None
    """Of the text that was made of that."""
    digest: str
    is_privacy_settled: bool
    """It is private, or its author has shared it, or a teammate has said it too."""
    was_global: bool

    def serves(self, project: str | None) -> bool:
        return self.project in (project, None) or (project is None and self.was_global)


class Traces:
    def __init__(self, db: Database, items: Iterable[Incoming], scopes: Iterable[MemoryScope] = ()) -> None:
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
            for key in (trace.digest, trace.source_digest):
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
    context: Context, source: ImportSource, traces: Traces, as_global: bool
) -> dict[Destination, str | None]:
    """Makes those that are missing. None is the global scope."""
    chosen: dict[Destination, str | None] = {}
    task_homes = {}
    if any(bundle.tasks for bundle in source.bundles.values()):
        task_homes = {task.id: task.project for task in tasks_of(context.db, None)[0]}
    # Folders that exist go first, so that their names are not taken by a guess.
    for destination in sorted(source.bundles, key=lambda place: not (place.folder and os.path.isdir(place.folder))):
        bundle = source.bundles[destination]
        if destination.is_global or as_global:
            chosen[destination] = None
        elif context.named or destination == HERE:
            chosen[destination] = context.ensure_project()
        else:
            chosen[destination] = (
                _project_of_folder(context, destination)
                or _earlier_project(destination, bundle, traces, task_homes)
                or _project_by_name(context, destination, set(chosen.values()))
            )
    return chosen


def _project_of_folder(context: Context, destination: Destination) -> str | None:
    if (folder := destination.folder) and os.path.isdir(folder) and is_plain(str(folder)):
        with suppress(GitError, OSError):
            return ensure_project_at(context.db, context.settings, real_path(folder), destination.name).name
    return None


def _earlier_project(
    destination: Destination, bundle: Bundle, traces: Traces, task_homes: dict[str, str]
) -> str | None:
    """Where an earlier run put it. The project may have been renamed since."""
    homes = Counter(trace.project for item in bundle.memories for trace in traces.of(item) if trace.project)
    homes.update(task_homes[item.task.id] for item in bundle.tasks if item.task.id in task_homes)
    return destination.name if destination.name in homes else max(homes, key=homes.__getitem__, default=None)


def _project_by_name(context: Context, destination: Destination, taken: set[str | None]) -> str:
    """Two projects of one source are never mixed, though they have one name."""
    given = destination.name or re.split(r"[\\/]", str(destination.folder))[-1]
    stem = one_line(given).replace(",", "-").strip().strip("*")[:190] or "project"
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    # A folder's last name alone is no reason to join a project that has a folder of its own.
    free = (name for name in names if name not in taken and (destination.name or unused_name(context.db, name) == name))
    return ensure_project_named(context.db, next(free)).name


def plan_import(
    context: Context, bundles: Mapping[str | None, Bundle], locked: Mapping[str | None, MemoryScope]
) -> list[ImportPlan]:
    """Nothing is written."""
    db, items = context.db, [item for bundle in bundles.values() for item in bundle.memories]
    traces = Traces(db, items, read_scopes(db, filter(None, locked)) if any(item.is_note for item in items) else ())
    taken = {memory_id for (memory_id,) in db.rows("imports.taken_ids", ids=[item.memory.id for item in items])}
    hidden = {item.memory.id for item in items if item.is_ours and item.memory.id in taken and not traces.of(item)}
    plans = [ImportPlan(project) for project in bundles]
    for plan, bundle in zip(plans, bundles.values(), strict=True):
        known = _plan_memories(plan, bundle.memories, traces, taken, hidden)
        _plan_edits(db, plan, known)
        _plan_tasks(context, plan, bundle.tasks)
        _plan_summary(plan, bundle.summary, locked[plan.project])
    return plans


def _plan_memories(
    plan: ImportPlan, items: Sequence[Incoming], traces: Traces, taken: set[str], hidden: set[str]
) -> list[Incoming]:
    """Returns an export's memories that are stored already, and may have been edited on either side."""
    first_with: dict[str, Incoming] = {}
    known = []
    for item, trace in zip(items, _earlier_selves(items, traces, plan.project), strict=True):
        given, first = item.memory.id, first_with.setdefault(item.digest if item.is_note else item.origin, item)
        if first is not item and first.digest != item.digest:
            plan.skipped.append(Skipped(item.origin, "another record has this id; take the id out to add it"))
        elif trace:
            plan.ids[given] = trace.id
            if item.is_ours:
                known.append(item)
            elif _needs_update(item, trace):
                plan.changed.append(item)
            else:
                plan.unchanged += 1
        elif first is not item:
            plan.skipped.append(Skipped(item.origin, f"the same as {first.origin}", is_harmless=True))
        elif item.is_note and traces.same_text(item, plan.project):
            plan.unchanged += 1
        elif given in hidden and plan.project:
            plan.skipped.append(Skipped(item.origin, "a teammate has forgotten it, or keeps it to themselves"))
        else:
            plan.ids[given] = new_id() if given in taken else given
            taken.add(plan.ids[given])
            plan.new.append(item)
    return known


def _earlier_selves(items: Sequence[Incoming], traces: Traces, project: str | None) -> list[Trace | None]:
    """By origin, unless a note's text has moved to another file or section. Then its memory goes with the text."""
    found = [traces.earlier(item, project) for item in items]
    open_places = [n for n, t in enumerate(found) if items[n].is_note and (not t or items[n].digest != t.source_digest)]
    displaced = {trace.source_digest: trace for place in open_places if (trace := found[place])}
    followed = {place: trace for place in open_places if (trace := displaced.pop(items[place].digest, None))}
    gone = set(followed.values())
    return [followed.get(place) or (None if trace in gone else trace) for place, trace in enumerate(found)]


def _needs_update(item: Incoming, trace: Trace) -> bool:
    if item.digest != trace.source_digest or (item.is_note and item.origin != trace.origin):
        return True
    is_said_better = trace.digest == trace.imported_digest != digest_of(item.memory.content)
    return is_said_better or (item.memory.private and not trace.is_privacy_settled)


def _plan_edits(db: Database, plan: ImportPlan, known: Sequence[Incoming]) -> None:
    stored = memories_with_ids(db, [plan.ids[item.memory.id] for item in known])
    histories: dict[str, list[MemoryEvent]] = defaultdict(list)
    for event in events_of(db, stored):
        histories[event.memory_id].append(event)
    for item in known:
        here, refusals = stored[plan.ids[item.memory.id]], list[str]()
        if item.memory.updated_at > here.updated_at:  # it comes from a database where it has changed since
            edited = replace(item.memory, private=here.private or item.memory.private)
        else:
            later = [event for event in histories[here.id] if event.at > item.memory.updated_at]
            edited = replace(_with_edits(here, item.memory, later, db.role, refusals), id=item.memory.id)
        if edited.private != here.private and here.author != db.role:
            edited = replace(edited, private=here.private)
            refusals.append(f"only {here.author} can make it private")
        plan.skipped += [Skipped(f"memory {here.short_id}", reason) for reason in refusals]
        if replace(edited, id=here.id) != here:
            plan.changed.append(replace(item, memory=edited))
        else:
            plan.unchanged += not refusals


def _with_edits(here: Memory, exported: Memory, later: Sequence[MemoryEvent], role: str, refusals: list[str]) -> Memory:
    """The fields that were edited in the file. `later` is what has happened here since the export."""
    ours, theirs, edits = as_json(here), as_json(exported), {}
    for name in (name for name in _EDITABLE if theirs[name] != ours[name]):
        changes = [event for event in later if name in event.before]
        is_by_import = all(event.action == REIMPORTED and event.author == role for event in changes)
        if any(event.before[name] == theirs[name] for event in changes):
            # Either the file is just older, or an edit has been taken back. Only the user can tell.
            if name == "content" or (is_by_import and name not in _FOLLOWERS):
                refusals.append(f"its {name} has changed here since the file said that, and stays")
        elif not is_by_import:
            refusals.append(f"conflict: its {name} has changed both here and in the file; export again, and edit that")
        elif name == "private" and here.private:
            refusals.append("it stays private; `pgrecall memory edit ID --no-private` shares it")
        elif name == "content" and here.forgotten_at and not exported.forgotten_at:
            refusals.append("conflict: it has been forgotten here; restore it, and import again")
        else:
            edits[name] = getattr(exported, name)
    if "content" in edits:  # what came from the old text goes with it
        given = [name for name in edits.get("entities", here.entities) if name not in named_entities(here.content)]
        edits = {"wordings": (), **edits, "entities": merged(given, named_entities(exported.content))}
    edited = replace(here, **edits)
    if edited.decision and "content" in edits:
        return replace(edited, decision=_decision_in(edited.content, edited.decision))
    if "decision" in edits and str(edited.decision) != str(here.decision):
        refusals.append("its decision is changed by editing its text")
        return replace(edited, decision=here.decision)
    return edited


def _decision_in(text: str, earlier: Decision) -> Decision:
    """The parts of a text that `str(Decision)` wrote, and a person has edited."""
    text, _, others = text.partition("\nAlternatives: ")
    text, _, rationale = text.partition("\nWhy: ")
    title = earlier.title if text.startswith(f"{earlier.title}: ") or ": " not in text else text.partition(": ")[0]
    alternatives = earlier.alternatives if others == "; ".join(earlier.alternatives) else others.split("; ")
    choice = text.removeprefix(f"{title}: ")
    return Decision(title, choice, rationale, tuple(filter(None, alternatives)), earlier.revisit)


def _plan_tasks(context: Context, plan: ImportPlan, items: Sequence[IncomingTask]) -> None:
    if not (items and plan.project):
        plan.skipped += [Skipped(f"task {item.task.short_id}", "a task can't be global") for item in items]
        return
    stored = {task.id: task for task in tasks_of(context.db, None)[0]}
    for item in items:
        task, refusals = replace(item.task, project=plan.project), list[str]()
        if task.id in stored and stored[task.id].project != plan.project:
            task = replace(task, id=digest_of(f"{task.id} in {plan.project}"))
        if (here := stored.get(task.id)) and task.updated_at <= here.updated_at:
            task = _task_with_edits(here, replace(item, task=task), context.now, refusals)
        plan.skipped += [Skipped(f"task {task.short_id}", reason) for reason in refusals]
        if task != here:
            plan.tasks.append(task)
            stored[task.id] = task


def _task_with_edits(here: Task, item: IncomingTask, now: datetime, refusals: list[str]) -> Task:
    """A text that is replaced becomes a note, as in `task update`."""
    task, ours, theirs = here, as_json(here), as_json(item.task)
    is_untouched = here.updated_at == item.task.updated_at
    for name in (name for name in TASK_FIELDS if theirs[name] != ours[name]):
        exported = fingerprint(ours[name]) if is_untouched else item.as_exported.get(name)
        label = f"Earlier {name}, before an import: "
        former = [note for note in here.notes if note.startswith(f"Earlier {name}")]
        is_by_import = bool(former) and former[-1].startswith(label)
        if exported == fingerprint(theirs[name]) and not is_by_import:
            continue
        if name == "notes":
            added = [note for note in item.task.notes if note not in here.notes]
            task = replace(task, notes=(*task.notes, *added))
            starts = (here.notes[:length] for length in range(len(here.notes) + 1))
            if not {*next((notes for notes in starts if fingerprint(notes) == exported), ())} <= {*item.task.notes}:
                refusals.append("a note that was changed or removed in the file stays; notes are only added")
        elif exported is None or exported == fingerprint(theirs[name]) or f"{label}{theirs[name]}" in former:
            refusals.append(f"it has changed here since the file was written, so its {name} stays")
        elif exported == fingerprint(ours[name]) or is_by_import:
            kept = [f"{label}{ours[name]}".strip()] if name in ("title", "description") else []
            task = replace(task, **{name: theirs[name]}, notes=(*task.notes, *kept))
        else:
            refusals.append(f"conflict: its {name} has changed both here and in the file; export again, and edit that")
    if task.status != here.status:
        task = replace(task, completed_at=now if task.status == "done" else None)
    return here if task == here else replace(task, updated_at=now)


def _plan_summary(plan: ImportPlan, summary: str, scope: MemoryScope) -> None:
    if plan.project and not scope.summary:
        plan.summary = summary
    elif summary and summary != scope.summary:
        reason = f"{plan.project} has one already" if plan.project else "a summary can't be global"
        plan.skipped.append(Skipped("the learned summary", reason))
