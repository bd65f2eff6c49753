"""Changing a stored memory. The earlier values go into its history."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pgrecall.errors import InputError
from pgrecall.memory import inputs
from pgrecall.memory.caller import Caller
from pgrecall.memory.recall import known_memory
from pgrecall.memory.records import SHORT_ID, Memory
from pgrecall.memory.saving import citations_for, supersede
from pgrecall.memory.scopes import writing
from pgrecall.memory.store import find_memory, rewrite_memory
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


def edit_memory(caller: Caller, given_id: str, edit: Edit) -> Memory:
    if edit == Edit():
        raise InputError("Nothing to change was given. Give new text or a field, or confirm the memory.")
    memory = known_memory(caller, given_id)
    if memory.forgotten_at:
        raise InputError(f"{memory.short_id} is forgotten. Restore it first.")
    changes = _checked_fields(caller, memory, edit)
    project = changes.get("project", memory.project)
    if edit.confirm or edit.content is not None or edit.cite is not None:
        changes |= {"affirmed_at": caller.now, "citations": _citations(caller, replace(memory, **changes), edit)}
    replaced = known_memory(caller, edit.supersedes) if edit.supersedes else None
    with writing(caller.db, memory.project, project, replaced.project if replaced else project) as locked:
        edited = replace(_reread(caller, memory), **changes)
        edited = rewrite_memory(caller.db, locked, edited, _action(edit), caller.now)
        if replaced:
            caller.notes.append(f"It supersedes {supersede(caller, locked, replaced.id, edited).short_id}.")
    return edited


def forget_memory(caller: Caller, given_id: str, reason: str = "") -> Memory:
    def forgotten(memory: Memory) -> Memory:
        if memory.forgotten_at:
            raise InputError(f"{memory.short_id} was already forgotten, on {memory.forgotten_at:%Y-%m-%d}.")
        return replace(memory, forgotten_at=caller.now)

    reason = inputs.checked_text(reason, "reason", caller.notes, required=False)
    memory = change_memory(caller, given_id, forgotten, "forgotten", reason)
    if older := [older_id[:SHORT_ID] for (older_id,) in caller.db.rows("memories.superseded_by", id=memory.id)]:
        caller.notes.append(f"It superseded {', '.join(older)}, still out of the context. Restore what holds again.")
    return memory


def restore_memory(caller: Caller, given_id: str) -> Memory:
    """Undo a forgetting. Of a memory that is not forgotten, undo its supersession."""

    def restored(memory: Memory) -> Memory:
        if memory.is_current(caller.now):
            raise InputError(
                f"{memory.short_id} is not forgotten, expired or superseded, so there is nothing to restore."
            )
        if memory.forgotten_at or memory.has_expired(caller.now):
            expiry = None if memory.has_expired(caller.now) else memory.expires_at
            return replace(memory, forgotten_at=None, expires_at=expiry)
        return replace(memory, superseded_by=None)

    return change_memory(caller, given_id, restored, "restored")


def change_memory(
    caller: Caller, given_id: str, change: Callable[[Memory], Memory], action: str, reason: str = ""
) -> Memory:
    memory = known_memory(caller, given_id)
    with writing(caller.db, memory.project) as locked:
        return rewrite_memory(caller.db, locked, change(_reread(caller, memory)), action, caller.now, reason)


def _reread(caller: Caller, memory: Memory) -> Memory:
    """Under the lock, so that another writer's change to another field is kept."""
    if (latest := find_memory(caller.db, memory.id)).project != memory.project:
        raise InputError(f"{memory.short_id} was moved in the meantime. Try again.")
    return latest


def _action(edit: Edit) -> str:
    named = {Edit(pinned=True): "pinned", Edit(pinned=False): "unpinned", Edit(confirm=True): "confirmed"}
    return named.get(edit, "edited")


def _checked_fields(caller: Caller, memory: Memory, edit: Edit) -> dict[str, Any]:
    notes = caller.notes
    checks: dict[str, tuple[Any, Callable[[Any], object]]] = {
        "content": (edit.content, lambda text: inputs.checked_text(text, "memory", notes)),
        "category": (edit.category, inputs.checked_category),
        "importance": (edit.importance, inputs.checked_importance),
        "tags": (edit.tags, lambda tags: inputs.checked_list(tags, "tag", notes)),
        "entities": (edit.entities, lambda names: inputs.checked_list(names, "entity", notes)),
        "pinned": (edit.pinned, bool),
        "private": (edit.private, bool),
        "expires_at": (edit.expires, lambda text: inputs.parse_expiry(text, caller.now)),
        "provenance": (
            edit.context,
            lambda text: {**memory.provenance, "context": inputs.checked_text(text, "context", notes)},
        ),
        "project": (edit.is_global, lambda is_global: None if is_global else memory.project or caller.ensure_project()),
    }
    changes: dict[str, Any] = {name: check(given) for name, (given, check) in checks.items() if given is not None}
    if changes.get("content", memory.content) != memory.content:
        if memory.decision:
            raise InputError(f"{memory.short_id} is a recorded decision. Record a new one that supersedes it.")
        # What came from the old text goes with it, into the history.
        given = [name for name in memory.entities if name not in named_entities(memory.content)]
        changes = {"wordings": (), "entities": inputs.merged(given, named_entities(changes["content"]))} | changes
    return changes


def _citations(caller: Caller, memory: Memory, edit: Edit) -> object:
    if edit.cite is not None:
        return citations_for(caller, memory.project, memory.content, [given for given in edit.cite if given.strip()])
    kept = [citation for citation in memory.citations if citation.explicit or edit.content is None]
    return citations_for(caller, memory.project, memory.content, earlier=kept)
