"""Zed's own agent: a row for each thread, with its JSON in a zstd frame. Messages have no times."""

import io
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from ..parsing.database import Changes, SqliteFile, json_in, opened
from ..parsing.draft import SessionDraft
from ..parsing.files import MAX_DOCUMENT, ZSTD_MAGIC, unpack
from ..parsing.tools import touches
from ..parsing.values import Json, dig, identifier, mapping, mappings, moment, sequence, string, text_of, unpacked
from ..records import Batch
from ..sources import Reading, UnknownSchema, Unreadable, digest


def read(reading: Reading) -> Iterator[Batch]:
    changes = Changes(reading)
    with opened(reading.source.path) as database:
        database.require("threads", "id", "summary", "updated_at", "data")
        fingerprints = {identifier(row["id"]): digest(row) for row in database.rows("zed_activity")}
        yield from changes.read(fingerprints, partial(_read_thread, reading, database))
    changes.keep()


def _read_thread(reading: Reading, database: SqliteFile, name: str) -> Iterator[Batch]:
    if not (row := database.row("zed_thread", name)):
        return
    thread = _document(row["data"])
    draft = SessionDraft(reading.source.agent, name)
    _describe(draft, row, thread)
    messages = sequence(thread.get("messages"))
    understood = 0
    for message in messages:
        understood += _add_old(draft, message) if "role" in mapping(message) else _add(draft, message)
        yield from draft.overflow()
    if "messages" not in thread or (messages and not understood):
        raise UnknownSchema(f"has an unknown format, version {string(thread.get('version'))[:20] or 'none'}")
    yield from draft.flush()


def _document(data: Any) -> Json:
    if isinstance(data, bytes) and data.startswith(ZSTD_MAGIC):
        data = b"".join(unpack(io.BytesIO(data), len(data), MAX_DOCUMENT))
    if not isinstance(thread := json_in(data), dict):
        raise Unreadable("is not valid JSON")
    return thread


def _describe(draft: SessionDraft, row: Json, thread: Json) -> None:
    worktree = next(iter(mappings(dig(thread, "initial_project_snapshot", "worktree_snapshots"))), {})
    draft.entitle(row["summary"] or thread.get("title") or thread.get("summary"))
    draft.folder = string(row.get("folder_paths")).partition("\n")[0] or string(worktree.get("worktree_path"))
    draft.branch = string(dig(worktree, "git_state", "current_branch"))
    draft.model = string(dig(thread, "model", "model"))
    draft.child_of(row.get("parent_id") or dig(thread, "subagent_context", "parent_thread_id"))
    draft.include(moment(row.get("created_at")))
    draft.include(moment(row["updated_at"]))


def _add(draft: SessionDraft, message: Any) -> bool:
    match message:
        case {"User": dict(user)}:
            draft.begin(string(user.get("id")), None)
            parts = mappings(user.get("content"))
            draft.add("user", "".join(string(part.get("Text")) for part in parts))
            draft.add("context", text_of([part.get("Mention") for part in parts]))
        case {"Agent": dict(agent)}:
            for part in mappings(agent.get("content")):
                draft.add("thinking", string(dig(part, "Thinking", "text")))
                draft.add("agent", string(part.get("Text")))
                if "ToolUse" in part:
                    _add_call(draft, mapping(part["ToolUse"]))
            _add_results(draft, list(mapping(agent.get("tool_results")).values()))
        case {"Compaction": compaction}:
            draft.add("context", string(dig(compaction, "Summary")))
        case _:
            return isinstance(message, str)
    return True


def _add_old(draft: SessionDraft, message: Json) -> bool:
    is_injected = message["role"] == "system" or message.get("is_hidden")
    for segment in mappings(message.get("segments")) or [message]:
        if segment.get("type") == "thinking":
            draft.add("thinking", string(segment.get("text")))
        elif is_injected:
            draft.add("context", string(segment.get("text")))
        else:
            draft.add("user" if message["role"] == "user" else "agent", string(segment.get("text")))
    draft.add("context", string(message.get("context")))
    for call in mappings(message.get("tool_uses")):
        _add_call(draft, call)
    _add_results(draft, message.get("tool_results"))
    return True


def _add_call(draft: SessionDraft, call: Json) -> None:
    name, arguments = string(call.get("name")), unpacked(call.get("raw_input")) or call.get("input")
    # A path usually starts with the name of the project's folder.
    doubled = os.path.join(draft.folder, os.path.basename(draft.folder), "")
    files = tuple(
        replace(file, path=os.path.join(draft.folder, file.path[len(doubled) :]))
        if draft.folder and file.path.startswith(doubled)
        else file
        for file in touches(name, arguments, "", draft.folder)
    )
    draft.call(name, arguments, call.get("id"), files)


def _add_results(draft: SessionDraft, results: Any) -> None:
    for result in mappings(results):
        draft.result(result.get("content"), result.get("tool_use_id"), result.get("is_error") is True)
