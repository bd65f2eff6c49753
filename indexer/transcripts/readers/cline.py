"""Cline, and its forks Roo Code and Kilo Code.

The extension's task is a folder of JSON files, where tool calls may be XML in an answer and a person may speak in a
tool's result. The SDK and the command line keep a session's messages in one file, with a manifest beside it.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from os.path import basename, dirname, join
from typing import Any

from ..parsing.anthropic import add_reply, add_request
from ..parsing.database import json_in, opened
from ..parsing.draft import SessionDraft
from ..parsing.files import companion, document, modified, stem, until_changed
from ..parsing.markup import Markup, Piece, clean, elements
from ..parsing.values import Json, blocks_of, dig, identifier, mapping, mappings, moment, string, text_of, unpacked
from ..records import Batch, Role
from ..sources import Reading, UnknownSchema, Unreadable


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SENT = "api_conversation_history.json"
_DISPLAYED = ("ui_messages.json", "claude_messages.json")
_EXTENSIONS = ("saoudrizwan.claude-dev", "rooveterinaryinc.roo-cline", "kilocode.kilo-code")
_FOLDER = re.compile(r"^# Current (?:Working|Workspace) Directory \((.+)\) Files", re.MULTILINE)
_TYPED = _names("task feedback user_message answer")
_INJECTED = _names(
    "file_content folder_content url_content explicit_instructions workspace_diagnostics terminal_output git_commit "
    "git_working_state hook_context"
)
_WRAPPERS = _TYPED | _INJECTED | {"environment_details"}
_NOISE = Markup(
    openings=dict.fromkeys(
        ("[TASK RESUMPTION]", "[ERROR] You did not use a tool", "# task_progress", "# TODO LIST", "# Todo List")
    )
)
_RESULT = re.compile(r"\s*\[(\w+)[^\n]{0,2000}?\] Result:")
# What these return is somebody's file or page, whose tags are its own unless Cline introduces them.
_QUOTES_OTHERS = re.compile(r"read|search|list|fetch|command|mcp|browser|write|replace|diff")
_INTRODUCTION = re.compile(r"(?:\A|\b[Tt]he user\b[^\n]{0,200}|[Ff]eedback[^\n]{0,100}:)\s*\Z")
_SPEECH = {
    "attempt_completion": "result",
    "ask_followup_question": "question",
    "plan_mode_respond": "response",
    "plan_mode_response": "response",
    "act_mode_respond": "response",
}
_TOOLS = _names(
    "thinking execute_command read_file write_to_file replace_in_file apply_diff apply_patch insert_content edit_file "
    "search_and_replace search_files list_files list_code_definition_names codebase_search browser_action web_fetch "
    "web_search use_mcp_tool access_mcp_resource new_task new_rule switch_mode update_todo_list fetch_instructions "
    "condense summarize_task delete_file run_slash_command"
) | frozenset(_SPEECH)
_PARAMETERS = _names(
    "args file path target_file command content diff regex file_pattern query url uri server_name tool_name arguments "
    "result question response message context search replace todos requires_approval recursive line_count task_progress"
)
_DISPLAYED_ROLES: dict[str, Role] = {
    **dict.fromkeys(("task", "user_feedback"), "user"),
    **dict.fromkeys(("text", "completion_result", "followup", "plan_mode_respond"), "agent"),
    "reasoning": "thinking",
}
_CONTINUATIONS = ("[TASK RESUMPTION]", "The user approved switching to act mode.")
"""What Cline sends in a person's place to carry on."""
_SDK_OWN_KINDS = re.compile(r"compaction|_notice\Z|_reminder\Z")
_SDK_MARKUP = Markup(
    typed=("user_input", "user_command"),
    injected=("file_content", "explicit_instructions"),
    boilerplate=("mode_notice", "environment_details"),
    openings=dict.fromkeys(_CONTINUATIONS, "context"),
)


def read_task(reading: Reading) -> Iterator[Batch]:
    """What was sent to the model is the conversation. What was displayed stands in when that is damaged."""
    path, task = reading.source.path, dirname(reading.source.path)
    in_place = basename(path) in (_SENT, *_DISPLAYED)
    files = [file for name in (_SENT, *_DISPLAYED) if os.path.isfile(file := join(task, name))] if in_place else [path]
    for file in files:
        try:
            entries = _entries(file)
        except Unreadable as error:
            reading.count(type(error)(f"is part of a task whose {basename(file)} {error}"))
            continue
        was_sent = any("role" in entry for entry in entries)
        draft = SessionDraft(
            reading.source.agent, basename(task) if in_place else stem(path), int(was_sent), resumable=False
        )
        _describe(draft, _history_item(task))
        yield from _read_sent(draft, entries, task) if was_sent else _read_displayed(draft, entries)
        draft.include(None if draft.ended else modified(file))
        yield from draft.flush()
        if draft.count:
            return


def _entries(path: str) -> list[Json]:
    whole = document(path)
    if whole != [] and not any(entry.keys() & {"role", "say", "ask"} for entry in mappings(whole)):
        raise UnknownSchema("has an unknown format")
    return mappings(whole)


def _describe(draft: SessionDraft, item: Json) -> None:
    draft.entitle(string(item.get("task")).strip().partition("\n")[0])
    draft.folder = string(item.get("cwdOnTaskInitialization") or item.get("workspace") or item.get("cwd"))
    draft.model = string(item.get("modelId"))
    draft.child_of(item.get("parentTaskId"))
    draft.include(moment(draft.id) if draft.id.isdigit() else None)
    draft.include(moment(item.get("ts")))


def _read_sent(draft: SessionDraft, messages: list[Json], task: str) -> Iterator[Batch]:
    requested = iter(() if all("ts" in message for message in messages) else _request_times(task))
    if not draft.folder and (found := _FOLDER.search(text_of(messages[0].get("content")))):
        draft.folder = found[1]
    time, tools = draft.started, dict[str, str]()
    for position, message in enumerate(messages):
        fallback = next(requested, None) if message.get("role") == "user" else None
        time = moment(message.get("ts")) or fallback or time
        draft.begin_at(time, position)
        draft.attended = position > 0
        if message.get("type") == "reasoning":
            draft.add("thinking", string(message.get("text")) or text_of(message.get("summary")))
        elif message.get("isSummary"):
            draft.add("context", text_of(message.get("content")))
        elif message.get("isTruncationMarker"):
            continue
        elif message.get("role") == "user":
            _add_prompt(draft, message.get("content"), tools)
        else:
            draft.model = string(dig(message, "modelInfo", "modelId") or message.get("model")) or draft.model
            _add_answer(draft, message, tools)
        yield from draft.overflow()


def _request_times(task: str) -> list[datetime | None]:
    entries = mappings(companion(join(task, _DISPLAYED[0])) or companion(join(task, _DISPLAYED[1])))
    return [moment(entry.get("ts")) for entry in entries if entry.get("say") == "api_req_started"]


def _read_displayed(draft: SessionDraft, entries: list[Json]) -> Iterator[Batch]:
    for position, entry in enumerate(entries):
        draft.begin_at(moment(entry.get("ts")), position)
        draft.attended = position > 0
        _add_displayed(draft, entry, is_first=position == 0)
        yield from draft.overflow()


def _history_item(task: str) -> Json:
    """Each release keeps a task's title and folder somewhere else."""
    name, storage = basename(task), dirname(dirname(task))
    return (
        mapping(companion(join(task, "history_item.json")))
        or _listed_in_file(join(storage, "tasks", "_index.json")).get(name)
        or _listed_in_file(join(storage, "state", "taskHistory.json")).get(name)
        or _listed_in_editor(join(dirname(storage), "state.vscdb")).get(basename(storage), {}).get(name)
        or {}
    )


def _by_id(items: object) -> dict[str, Json]:
    return {identifier(item.get("id")): item for item in mappings(items)}


@until_changed
def _listed_in_file(path: str) -> dict[str, Json]:
    listed = companion(path)
    return _by_id(dig(listed, "entries") or listed)


@until_changed
def _listed_in_editor(path: str) -> dict[str, dict[str, Json]]:
    with suppress(OSError, Unreadable):
        if os.path.isfile(path):
            with opened(path) as database:
                states = {name: json_in(database.row("editor_extension", name).get("value")) for name in _EXTENSIONS}
            return {name: _by_id(dig(state, "taskHistory")) for name, state in states.items()}
    return {}


def _add_prompt(draft: SessionDraft, content: Any, tools: dict[str, str]) -> None:
    """`tools` holds the name of each call so far, by its id."""
    pieces: list[Piece] = []
    untagged: list[str] = []
    tool = None
    for block in blocks_of(content):
        if block.get("type") == "tool_result":
            call_id = identifier(block.get("tool_use_id"))
            output = _unwrap(text_of(block.get("content")), tools.get(call_id, ""), pieces)
            draft.result(output, call_id, block.get("is_error") is True or _was_refused(output))
            continue
        text = string(block.get("text"))
        if header := _RESULT.match(text):
            tool, text = header[1], text[header.end() :]
        rest = _unwrap(text, tool, pieces)
        if tool is None:
            untagged += [text for _, text in _NOISE.split(rest)]
        elif _NOISE.split(rest):
            draft.result(rest, tool, _was_refused(rest))
    is_typed = not any(role == "user" for role, _ in pieces) and tool is None
    pieces += [("user" if is_typed else "context", text) for text in untagged if text.strip()]
    draft.add_pieces((_true_role(role, text), text) for role, text in pieces)


def _true_role(role: Role, text: str) -> Role:
    return "context" if role == "user" and text.lstrip().startswith(_CONTINUATIONS) else role


def _was_refused(output: str) -> bool:
    return output.lstrip().startswith(("The user denied", "The tool execution failed", '{"status":"denied"'))


def _unwrap(text: str, tool: str | None, pieces: list[Piece]) -> str:
    """Moves the content of each wrapper to `pieces`, and returns the rest."""
    if text.startswith('{"status":') and (feedback := string(dig(unpacked(text), "feedback"))):
        pieces.append(("user", feedback))
        return text[: text.find('"feedback"')]
    rest = [""]
    for tag, content in elements(clean(text), _WRAPPERS):
        is_quoted = tool and _QUOTES_OTHERS.search(tool) and not _INTRODUCTION.search(rest[-1][-400:])
        if tag in _TYPED and not is_quoted:
            pieces.append(("user", content))
        elif tag in _INJECTED and tool is None:
            pieces.append(("context", content))
        elif tag != "environment_details":
            rest.append(content)
    return "".join(rest)


def _add_answer(draft: SessionDraft, message: Json, tools: dict[str, str]) -> None:
    blocks = blocks_of(message.get("content"))
    if not any(block.get("type") in ("thinking", "reasoning") for block in blocks):
        draft.add("thinking", string(message.get("reasoning_content")))
    for block in blocks:
        if block.get("type") == "tool_use":
            name, call_id = string(block.get("name")), identifier(block.get("id"))
            tools[call_id] = name
            _add_call(draft, name, mapping(block.get("input")), call_id)
        elif block.get("type") == "text":
            for tag, content in elements(string(block.get("text")), _TOOLS):
                if tag and tag != "thinking":
                    _add_call(draft, tag, _arguments(content), call_id=tag)
                else:
                    draft.add("thinking" if tag else "agent", content)
        else:
            add_reply(draft, [block])


def _add_call(draft: SessionDraft, name: str, arguments: Json, call_id: str) -> None:
    if name in _SPEECH:
        draft.add("agent", text_of(arguments.get(_SPEECH[name]) or arguments))
    else:
        draft.call(name, arguments, call_id)


def _arguments(xml: str) -> Json:
    found: dict[str, list[str]] = {}
    for name, value in _parameters(xml):
        found.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in found.items()}


def _parameters(xml: str, depth: int = 2) -> Iterator[tuple[str, str]]:
    for tag, content in elements(xml, _PARAMETERS):
        if tag in ("args", "file") and depth:
            yield from _parameters(content, depth - 1)
        elif content.strip():
            yield tag or "other", content.strip()


def _add_displayed(draft: SessionDraft, entry: Json, is_first: bool) -> None:
    kind, text = string(entry.get("say") or entry.get("ask")), string(entry.get("text"))
    details = mapping(unpacked(text))
    if role := "user" if is_first and kind == "text" else _DISPLAYED_ROLES.get(kind):
        said = text if role == "user" else string(details.get("question") or details.get("response")) or text
        draft.add(_true_role(role, said), said)
    elif kind in ("tool", "use_mcp_server"):
        draft.call(details.get("tool") or details.get("toolName"), details or text, server=details.get("serverName"))
    elif kind == "command":
        draft.call("execute_command", {"command": text})
    elif kind in ("command_output", "mcp_server_response"):
        draft.result(text)


def read_sdk(reading: Reading) -> Iterator[Batch]:
    whole = mapping(document(reading.source.path))
    if not isinstance(whole.get("messages"), list):
        raise UnknownSchema("has an unknown format, without `messages`")
    draft = _described(reading, whole)
    for message in mappings(whole["messages"]):
        draft.begin(string(message.get("id")), moment(message.get("ts")))
        blocks = [_readable(block) for block in blocks_of(message.get("content"))]
        if message.get("role") == "user":
            is_own = _SDK_OWN_KINDS.search(string(dig(message, "metadata", "kind")))
            add_request(draft, blocks, _SDK_MARKUP, "context" if is_own else "user")
        else:
            draft.model = string(dig(message, "modelInfo", "id")) or draft.model
            add_reply(draft, blocks)
        yield from draft.overflow()
    draft.include(moment(whole.get("updated_at")) or (None if draft.ended else modified(reading.source.path)))
    yield from draft.flush()


def _described(reading: Reading, whole: Json) -> SessionDraft:
    path = reading.source.path.removesuffix(".messages.json")
    name, holder = basename(path), basename(dirname(path))
    manifest = mapping(companion(f"{path}.json"))
    draft = SessionDraft(
        reading.source.agent, string(whole.get("sessionId") or manifest.get("session_id")) or name, rank=2
    )
    if whole.get("agent") in ("subagent", "teammate"):
        draft.is_subagent = True
        # A child's file may lie in its parent's folder, and carry that id.
        draft.child_of(manifest.get("parent_session_id") or (holder != name and holder))
        draft.id = f"{holder}:{name}" if draft.id == draft.parent_id else draft.id
    draft.entitle(dig(manifest, "metadata", "title"))
    place = manifest or mapping(companion(f"{dirname(path)}/{holder}.json"))
    draft.folder = string(place.get("cwd") or place.get("workspace_root"))
    draft.model = string(manifest.get("model"))
    draft.include(moment(manifest.get("started_at")))
    return draft


def _readable(block: Json) -> Json:
    if block.get("type") == "tool_result":
        return block | {"content": unpacked(block.get("content"))}
    if (text := string(block.get("text"))).startswith("<user_input") and "</mode_notice>" in text:
        # The notice may be inside the prompt's wrapper.
        return block | {"text": "".join(part for _, part in _SDK_MARKUP.split(text))}
    return block
