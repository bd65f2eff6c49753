"""Changing a stored memory. The earlier values go into its history."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pgrecall.errors import InputError, UsageError
from pgrecall.memory import inputs
from pgrecall.memory.recall import known_memory
from pgrecall.memory.records import SHORT_ID, Memory
from pgrecall.memory.saving import citations_for, still_vouching, supersede
from pgrecall.memory.scopes import writing
from pgrecall.memory.store import find_memory, rewrite_memory
from pgrecall.projects.context import Context
from pgrecall.statements.words import named_entities


@dataclass(frozen=True)
class Edit:
    """None leaves a field as it is. A list replaces the old one."""

    content: str | None = None
    category: str | None = None
    importance: float | None = None
    tags: tuple[str, ...] | None = None
    entities: tuple[str, ...] | None = None
    cite: tuple[str, ...] | None = None
    pinned: bool | None = None
    is_global: bool | None = None
    private: bool | None = None
    expires: str | None = None
    supersedes: str | None = None
    context: str | None = None
    confirm: bool = False
    """It still holds of the code as it is now. New text or new citations say that too."""


def edit_memory(context: Context, given_id: str, edit: Edit) -> Memory:
    if edit == Edit():
        raise UsageError("Nothing to change was given. Give new text or a field, or confirm the memory.")
    memory = known_memory(context, given_id)
    if memory.forgotten_at:
        raise InputError(f"{memory.short_id} is forgotten. Restore it first.")
    changes = _checked_fields(context, memory, edit)
    project = changes.get("project", memory.project)
    if edit.confirm or edit.content is not None or edit.cite is not None:
        is_reworded = changes.get("content", memory.content) != memory.content
        citations = _citations(context, replace(memory, **changes), edit, is_reworded)
        changes |= {"affirmed_at": context.now, "citations": citations}
    replaced = known_memory(context, edit.supersedes) if edit.supersedes else None
    with writing(context.db, memory.project, project, replaced.project if replaced else project) as locked:
        edited = replace(_reread(context, memory), **changes)
        edited = rewrite_memory(context.db, locked, edited, _action(edit), context.now)
        if replaced:
            context.notes.append(f"It supersedes {supersede(context, locked, replaced.id, edited).short_id}.")
    return edited


def forget_memory(context: Context, given_id: str, reason: str = "") -> Memory:
    def forgotten(memory: Memory) -> Memory:
        if memory.forgotten_at:
            raise InputError(
                f"{memory.short_id} was already forgotten, on {memory.forgotten_at.astimezone():%Y-%m-%d}."
            )
        return replace(memory, forgotten_at=context.now)

    reason = inputs.checked_text(reason, "reason", context.notes, required=False)
    memory = change_memory(context, given_id, forgotten, "forgotten", reason)
    if older := [older_id[:SHORT_ID] for (older_id,) in context.db.rows("memories.superseded_by", id=memory.id)]:
        context.notes.append(f"It superseded {', '.join(older)}, still out of the context. Restore what holds again.")
    return memory


def restore_memory(context: Context, given_id: str) -> Memory:
    """Undo a forgetting. Of a memory that is not forgotten, undo its supersession."""

    def restored(memory: Memory) -> Memory:
        if memory.is_current(context.now):
            raise InputError(
                f"{memory.short_id} is not forgotten, expired or superseded, so there is nothing to restore."
            )
        if memory.forgotten_at or memory.has_expired(context.now):
            expiry = None if memory.has_expired(context.now) else memory.expires_at
            return replace(memory, forgotten_at=None, expires_at=expiry)
        return replace(memory, superseded_by=None)

    return change_memory(context, given_id, restored, "restored")


def change_memory(
    context: Context, given_id: str, change: Callable[[Memory], Memory], action: str, reason: str = ""
) -> Memory:
    memory = known_memory(context, given_id)
    with writing(context.db, memory.project) as locked:
        return rewrite_memory(context.db, locked, change(_reread(context, memory)), action, context.now, reason)


def _reread(context: Context, memory: Memory) -> Memory:
    """Under the lock, so that another writer's change to another field is kept."""
    if (latest := find_memory(context.db, memory.id)).project != memory.project:
        raise InputError(f"{memory.short_id} was moved in the meantime. Try again.")
    return latest


def _action(edit: Edit) -> str:
    named = {Edit(pinned=True): "pinned", Edit(pinned=False): "unpinned", Edit(confirm=True): "confirmed"}
    return named.get(edit, "edited")


def _checked_fields(context: Context, memory: Memory, edit: Edit) -> dict[str, Any]:
    notes = context.notes
    checks: dict[str, tuple[Any, Callable[[Any], object]]] = {
        "content": (edit.content, lambda text: inputs.checked_text(text, "memory", notes)),
        "category": (edit.category, inputs.checked_category),
        "importance": (edit.importance, inputs.checked_importance),
        "tags": (edit.tags, lambda tags: inputs.checked_list(tags, "tag", notes)),
        "entities": (edit.entities, lambda names: inputs.checked_list(names, "entity", notes)),
        "pinned": (edit.pinned, bool),
        "private": (edit.private, bool),
        "expires_at": (edit.expires, lambda text: inputs.parse_expiry(text, context.now)),
        "provenance": (
            edit.context,
            lambda text: {**memory.provenance, "context": inputs.checked_text(text, "context", notes)},
        ),
        "project": (
            edit.is_global,
            lambda is_global: None if is_global else memory.project or context.ensure_project(),
        ),
    }
    changes: dict[str, Any] = {name: check(given) for name, (given, check) in checks.items() if given is not None}
    if changes.get("content", memory.content) != memory.content:
        if memory.decision:
            raise InputError(f"{memory.short_id} is a recorded decision. Record a new one that supersedes it.")
        # What came from the old text goes with it, into the history.
        given = [name for name in memory.entities if name not in named_entities(memory.content)]
        changes = {"wordings": (), "entities": inputs.merged(given, named_entities(changes["content"]))} | changes
    return changes


def _citations(context: Context, memory: Memory, edit: Edit, is_reworded: bool) -> object:
    if edit.cite is not None:
        cited = citations_for(context, memory.project, memory.content, [given for given in edit.cite if given.strip()])
        return cited if is_reworded else still_vouching(cited, memory.citations)
    kept = [citation for citation in memory.citations if citation.explicit or not is_reworded]
    fresh = citations_for(context, memory.project, memory.content, earlier=kept)
    # Nobody has vouched for the new words of the old code.
    return tuple(replace(citation, earlier=()) for citation in fresh) if is_reworded else fresh
