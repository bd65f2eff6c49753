"""Memories, tasks and decisions. The start hook imports this, so numpy waits for a search."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from typing import Any

from pgrecall.base.text import budget_for
from pgrecall.errors import PgrecallError, UsageError
from pgrecall.memory import decisions, tasks
from pgrecall.memory.context import context_as_json, hook_block, read_context, render_context
from pgrecall.memory.editing import Edit, edit_memory, forget_memory, restore_memory
from pgrecall.memory.finding import FoundMemories, find_memories, global_memories, memory_statistics, show_memory
from pgrecall.memory.records import Decision, Memory, MemoryRequest, as_json
from pgrecall.memory.rendering import hit_as_json, render_change, render_saved, saved_as_json
from pgrecall.memory.saving import MemoryDraft, Saved, save_memory
from pgrecall.ops import requests
from pgrecall.ops.running import Reply, tokens_for
from pgrecall.projects.context import Context
from pgrecall.sessions.consent import may_sync_unasked, refusal
from pgrecall.sessions.digest import last_conversation, last_conversation_line

_PERSON_WAITS_SECONDS, _AGENT_WAITS_SECONDS = 20, 1
"""The longest that a search spends on memories that have no vector yet."""


def save(context: Context, request: requests.SaveMemory) -> Reply:
    given = {field.name: value for field in fields(Edit) if (value := getattr(request, field.name, None)) is not None}
    if request.id is not None:
        return _changed(request.done, edit_memory(context, request.id, Edit(**given)))
    if given.pop("confirm") or request.content is None:
        raise UsageError("Give `content` to save a memory, or `id` to edit or confirm one.")
    return _saved(context, save_memory(context, MemoryDraft(**given)))


def forget(context: Context, request: requests.ForgetMemory) -> Reply:
    if request.restore:
        return _changed("Restored", restore_memory(context, request.id))
    return _changed("Forgot", forget_memory(context, request.id, request.reason))


def find(context: Context, request: requests.FindMemories) -> Reply:
    from pgrecall.memory.index.vectors import Patience

    is_hurried = context.deadline is not None
    patience = Patience(_AGENT_WAITS_SECONDS if is_hurried else _PERSON_WAITS_SECONDS, not is_hurried, context.progress)
    labels = request.category, request.tags, request.entities
    asked = MemoryRequest(request.query, request.limit, request.everywhere, *labels, request.state)
    found = find_memories(context, asked, patience)
    if is_hurried and context.notes and context.updater:  # among which may be that the model or vectors are missing
        context.updater.embed_memories(context)
    text = partial(found.render, nothing="No memory is stale.") if request.state == "stale" else found.render
    found_tasks = {"tasks": list(map(as_json, found.tasks))} if request.query else {}
    reply = _about(context, text, lambda: _found_as_json(found, "memories", hit_as_json) | found_tasks)
    return replace(reply, subject="all projects") if request.everywhere else reply


def history(context: Context, request: requests.ShowMemory) -> Reply:
    found = show_memory(context, request.id)
    return Reply(found.render, lambda: hit_as_json(found.hits[0]) | {"history": [*map(as_json, found.history or ())]})


def globals_alone(context: Context, request: requests.ListGlobalMemories) -> Reply:
    return Reply(global_memories(context).render, subject="global memories")


def statistics(context: Context, request: requests.CountMemories) -> Reply:
    found = memory_statistics(context, request.everywhere)
    counts = {"total": sum(each.counts["memories"] for each in found), "projects": [each.as_json() for each in found]}
    return Reply(lambda budget: "\n".join(map(str, found)) or "Nothing has been saved here yet.", lambda: counts)


def project_context(context: Context, request: requests.ShowContext) -> Reply:
    found, whole = read_context(context), budget_for(tokens_for(context, request))
    text = partial(render_context, found)
    return _about(context, text, lambda: context_as_json(found) | {"context": text(whole)})


def start_context(context: Context, request: requests.StartConversation) -> Reply:
    context = context if request.refreshes else replace(context, updater=None)
    settings = context.settings
    names_last = request.names_last and not (refusal(settings) or "sessions" in settings.hidden_toolsets)
    if names_last and context.updater and may_sync_unasked(settings) and context.db.writable:
        # It may have ended a moment ago. If it can't be read in time, the one before it will do.
        with suppress(PgrecallError, OSError):
            context.updater.sync_transcripts(context, ask_agents=False)

    def last_line() -> list[str]:
        last = last_conversation(context.db, settings, context.cwd, request.session_id) if names_last else None
        return [last_conversation_line(last)] if last else []

    block = hook_block(context, last_line)
    return Reply(lambda budget: block, holds_notes=True)


def task_save(context: Context, request: requests.SaveTask) -> Reply:
    change = tasks.TaskChange(request.title, request.description, request.status, request.priority, request.note)
    task = tasks.save_task(context, request.id, change)
    done = "" if context.source == "cli" else "Updated " if request.id else "Added "
    stored = {"id": task.id, "status": task.status, "task": as_json(task)}
    return Reply(lambda budget: done + tasks.task_line(task), lambda: stored)


def task_show(context: Context, request: requests.ShowTask) -> Reply:
    task = tasks.known_task(context, request.id)
    return Reply(
        partial(tasks.render_task, task), lambda: {"id": task.id, "status": task.status, "task": as_json(task)}
    )


def task_list(context: Context, request: requests.ListTasks) -> Reply:
    found, total = tasks.list_tasks(context, request.status, request.limit)
    text = partial(tasks.render_tasks, found, total)
    return _about(context, text, lambda: {"tasks": list(map(as_json, found)), "total": total})


def decision_record(context: Context, request: requests.RecordDecision) -> Reply:
    decision = Decision(request.title, request.choice, request.rationale, request.alternatives)
    return _saved(context, decisions.record_decision(context, decision, request.tags, request.cite, request.supersedes))


def decision_mark(context: Context, request: requests.MarkDecision) -> Reply:
    marked = decisions.mark_decision(context, request.id, request.status)
    return _changed(f"Marked as {marked.decision_status}:", marked)


def decision_list(context: Context, request: requests.ListDecisions) -> Reply:
    found = decisions.list_decisions(context, request.status, request.limit)
    text = partial(found.render, nothing="No decisions match.")
    return _about(context, text, lambda: _found_as_json(found, "decisions", decisions.decision_as_json))


def _about(context: Context, text: Callable[[int], str], json: Callable[[], Mapping[str, Any]]) -> Reply:
    return Reply(text, json, (context.project() or "no project here yet") if context.source == "mcp" else "")


def _found_as_json(found: FoundMemories, key: str, each_as_json: Callable[[Any], object]) -> dict[str, object]:
    return {key: list(map(each_as_json, found.hits)), "total": found.total or len(found.hits)}


def _changed(done: str, memory: Memory) -> Reply:
    return Reply(lambda budget: render_change(done, memory), lambda: as_json(memory))


def _saved(context: Context, saved: Saved) -> Reply:
    by_tool, by_command = 'memory_save(id="{}", supersedes=ID)', "pgrecall memory edit {} --supersedes ID"
    to_supersede = by_tool if context.source == "mcp" else by_command
    return Reply(lambda budget: render_saved(saved, to_supersede), lambda: saved_as_json(saved))
