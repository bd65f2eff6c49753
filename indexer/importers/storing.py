"""Carrying out an import's plan."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from pgrecall.base.progress import Progress
from pgrecall.errors import NotFound
from pgrecall.memory import inputs
from pgrecall.memory.caller import Caller
from pgrecall.memory.citing import mentioned_in, without_repeats
from pgrecall.memory.indexed_code import IndexedCode
from pgrecall.memory.records import Memory
from pgrecall.memory.scopes import Scope, set_summary
from pgrecall.memory.store import add_events, add_memories, events_of, memories_with_ids, rewrite_memory
from pgrecall.memory.tasks import put_task
from pgrecall.statements.words import named_entities

from .incoming import Incoming
from .planning import Plan

_BATCH = 1_024


def indexed_code(caller: Caller, project: str | None) -> IndexedCode | None:
    """An import indexes nothing by itself."""
    with suppress(NotFound):
        if project and caller.is_indexed(project):
            return IndexedCode(caller.db, caller.checkout(project))
    return None


def store(
    caller: Caller,
    plan: Plan,
    locked: Mapping[str | None, Scope],
    ids: Mapping[str, str],
    code: IndexedCode | None,
    progress: Progress,
) -> None:
    db, scope = caller.db, locked[plan.project]
    for start in range(0, len(plan.new), _BATCH):
        batch = plan.new[start : start + _BATCH]
        add_memories(db, scope, [_completed(item, ids, code) for item in batch])
        add_events(db, [replace(event, memory_id=ids[item.memory.id]) for item in batch for event in item.history])
        progress.advance(len(batch))
    stored = memories_with_ids(db, [ids[item.memory.id] for item in plan.changed])
    last_actions = {event.memory_id: event.action for event in events_of(db, stored)}
    for item in plan.changed:
        fresh = _completed(item, ids, code)
        earlier = stored[fresh.id]
        if item.is_ours:
            memory = replace(fresh, project=earlier.project, author=earlier.author, created_at=earlier.created_at)
        else:
            memory = _reworded(earlier, fresh, was_merged=last_actions.get(earlier.id) == "merged")
        rewrite_memory(db, locked, memory, "imported again", caller.now)
        progress.advance()
    for task in plan.tasks:
        put_task(db, task)
    if plan.summary:
        set_summary(db, scope, plan.summary)


def _completed(item: Incoming, ids: Mapping[str, str], code: IndexedCode | None) -> Memory:
    given = item.memory
    successor = given.superseded_by and ids.get(given.superseded_by, given.superseded_by)
    memory = replace(given, id=ids[given.id], superseded_by=successor)
    if item.is_ours and memory.id == given.id:
        return memory
    memory = replace(memory, provenance={**memory.provenance, "origin": item.origin, "digest": item.digest})
    if item.is_ours:
        return memory
    citations = tuple(mentioned_in(code, memory.content)) if code and not memory.forgotten_at else ()
    entities = inputs.merged(memory.entities, named_entities(memory.content))
    return replace(memory, entities=entities, citations=memory.citations or citations)


def _reworded(earlier: Memory, fresh: Memory, was_merged: bool) -> Memory:
    """The source's new text, with what has been done here since: a pin, a category, a forgetting."""
    provenance = {**earlier.provenance, **fresh.provenance}
    if earlier.provenance.get("digest") == fresh.provenance["digest"]:  # it has only moved
        return replace(earlier, provenance=provenance)
    explicit = [citation for citation in earlier.citations if citation.explicit]
    return replace(
        earlier,
        content=fresh.content,
        decision=fresh.decision,
        wordings=fresh.wordings,
        entities=fresh.entities,
        tags=inputs.merged(earlier.tags, fresh.tags),
        citations=tuple(without_repeats([*explicit, *fresh.citations])) if earlier.project else earlier.citations,
        provenance=provenance,
        affirmed_at=max(earlier.affirmed_at, fresh.updated_at),
        # The memory that absorbed its old text does not hold the new one.
        forgotten_at=None if was_merged else earlier.forgotten_at,
    )
