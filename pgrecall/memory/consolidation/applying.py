"""Carrying out a plan in one transaction, and undoing it field by field, so that later saves and edits stay."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from pgrecall.errors import NotFound
from pgrecall.memory.consolidation.plan import ReflectionPlan, close_preview, without_removed
from pgrecall.memory.records import SHORT_ID, Memory, as_json, memory_from_json
from pgrecall.memory.scopes import MemoryScope, set_summary, writing
from pgrecall.memory.store import all_memories, memories_with_ids, rewrite_memory
from pgrecall.projects.context import Context


def apply_plan(context: Context, plan: ReflectionPlan) -> ReflectionPlan:
    """Returns what was done: a step is left out if one of its memories has changed since the plan was made."""
    db = context.db
    with writing(db, plan.project, None) as locked:
        scope = locked[plan.project]
        before = memories_with_ids(db, {memory.id for memory, _, _ in _steps(plan, context.now)})
        plan = _still_valid(context, plan, before)
        # A model takes its time, and a memory may have been forgotten or reworded since it was read.
        held = {memory.content for memory in all_memories(db, [scope])}
        if ended := [memory for memory in plan.memories if memory.content not in held]:
            plan = replace(plan, summary=without_removed(plan, ended))
        after = {
            memory.id: rewrite_memory(db, locked, memory, action, context.now, reason)
            for memory, action, reason in _steps(plan, context.now)
        }
        if after or plan.summary != scope.summary:
            set_summary(db, scope, plan.summary)
            changes = json.dumps([_change(before[memory.id], memory) for memory in after.values()])
            summaries = {"before": scope.summary, "after": plan.summary}
            db.rows("reflections.add", scope=scope.id, now=context.now, changes=changes, **summaries)
    close_preview(context, plan)
    return plan


def _steps(plan: ReflectionPlan, now: datetime) -> Iterator[tuple[Memory, str, str]]:
    """Each memory as it will be, with the action and the reason for its history."""
    for merge in plan.merges:
        yield merge.result, "absorbed", ", ".join(memory.short_id for memory in merge.absorbed)
        for memory in merge.absorbed:
            yield replace(memory, forgotten_at=now), "merged", f"into {merge.kept.short_id}"
    for step in plan.prunes:
        yield replace(step.memory, forgotten_at=now), "pruned", step.reason
    for step in plan.promotions:
        yield replace(step.memory, project=None), "made global", step.reason


def _still_valid(context: Context, plan: ReflectionPlan, stored: dict[str, Memory]) -> ReflectionPlan:
    changed = {memory.id for memory in plan.memories if stored.get(memory.id, memory) != memory}
    changed |= {memory.id for memory, _, _ in _steps(plan, context.now) if memory.id not in stored}
    context.notes += [
        f"{m.short_id} changed in the meantime, and is left alone." for m in plan.memories if m.id in changed
    ]
    merges = tuple(merge for merge in plan.merges if changed.isdisjoint(memory.id for memory in merge.members))
    # Its promotion would carry the merge with it.
    changed |= {merge.kept.id for merge in plan.merges} - {merge.kept.id for merge in merges}
    return replace(
        plan,
        merges=merges,
        prunes=tuple(step for step in plan.prunes if step.memory.id not in changed),
        promotions=tuple(step for step in plan.promotions if step.memory.id not in changed),
    )


def _change(before: Memory, after: Memory) -> dict[str, object]:
    old, new = as_json(before), as_json(after)
    names = [name for name in old if old[name] != new[name] and name != "updated_at"]
    return {
        "id": before.id,
        "before": {name: old[name] for name in names},
        "after": {name: new[name] for name in names},
    }


@dataclass(frozen=True)
class Undone:
    project: str
    applied_at: datetime
    memories: list[Memory]
    summary: str


def restore_latest(context: Context, own: MemoryScope) -> Undone:
    db, project = context.db, str(own.project)
    with writing(db, project, None) as locked:
        scope = locked[project]
        if not (rows := db.rows("reflections.take_latest", scope=scope.id, now=context.now)):
            raise NotFound(
                f"{project} has no consolidation to undo. `pgrecall memory restore ID` brings back one memory."
            )
        applied_at, summary_before, summary_after, changes = rows[0]
        stored, restored = memories_with_ids(db, [change["id"] for change in changes]), []
        for change in changes:
            memory = stored.get(change["id"])
            if memory is None or memory.project not in locked:
                context.notes.append(f"{change['id'][:SHORT_ID]} has moved since, and is left where it is.")
                continue
            # The project may have been renamed.
            before = change["before"] | ({"project": project} if "project" in change["before"] else {})
            undone = _undone(memory, before, change["after"])
            restored.append(rewrite_memory(db, locked, undone, "restored", context.now, "by reflect --restore"))
        summary = summary_before if scope.summary == summary_after else scope.summary
        set_summary(db, scope, summary)
    return Undone(project, applied_at, restored, summary)


def _undone(memory: Memory, before: dict[str, Any], after: dict[str, Any]) -> Memory:
    current = as_json(memory)
    return memory_from_json(current | {name: _value(name, before[name], after[name], current[name]) for name in before})


def _value(name: str, before: Any, after: Any, current: Any) -> Any:
    if current == after:
        return before
    if isinstance(current, list):
        return [item for item in current if item in before or item not in after]
    return current - (after - before) if name == "times_saved" else current
