"""Cursor's agent: its transcripts, as JSONL or earlier as text, and its command line's store. None has times.

The store holds JSON messages, ordered by a tree of protobuf nodes.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import md5
from pathlib import PurePath
from typing import Any

from ..parsing.anthropic import add_reply, add_request
from ..parsing.database import SqliteFile, json_in, opened
from ..parsing.draft import SessionDraft
from ..parsing.files import companion, extension, modified, stem, text_lines
from ..parsing.logs import Log
from ..parsing.markup import Markup
from ..parsing.values import Json, blocks_of, dig, mapping, moment, string, text_of
from ..records import Batch
from ..sources import Reading, UnknownSchema, entries, matching

_MARKUP = Markup(
    typed=("user_query",),
    injected=("attached_files", "additional_data", "system_reminder", "code_selection", "cursor_commands"),
    boilerplate=(
        *("user_info", "rules", "project_layout", "git_status", "timestamp", "agent_skills", "agent_transcripts"),
        *("open_and_recently_viewed_files", "mcp_file_system", "mcp_instructions", "image_files"),
    ),
)
_MARKER = re.compile(r"(user|assistant):\s*$|\[(Thinking|Tool call|Tool result)\] ?")
_ID_SIZE = 32
_FIXED_SIZES = {1: 8, 5: 4}


def _add_prompt(draft: SessionDraft, content: Any) -> None:
    wrapped = any("</user_query>" in string(block.get("text")) for block in blocks_of(content))
    add_request(draft, content, _MARKUP, "context" if wrapped else "user")


def read_transcript(reading: Reading) -> Iterator[Batch]:
    return _read_text(reading) if extension(reading.source.path) == ".txt" else TranscriptLog(reading).batches()


def _place(draft: SessionDraft, reading: Reading) -> None:
    path = PurePath(reading.source.path)
    if path.parent.name == "subagents":
        draft.child_of(path.parent.parent.name)
    draft.resumable = False
    for project in (up.parent for up in path.parents[:4] if up.name == "agent-transcripts"):
        draft.folder = _folder_of_project(str(project), reading.source.folders)
        chat = ["chats", "*", draft.parent_id or draft.id, "store.db"]
        draft.resumable = any(matching(str(project.parent.parent), chat))


def _dashed(path: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", path.lower()).strip("-")


def _folder_of_project(project: str, known: Iterable[str]) -> str:
    """`project` is named after its folder's path, with dashes for slashes and for punctuation alike."""
    name = _dashed(os.path.basename(project))
    trusted = string(dig(companion(os.path.join(project, ".workspace-trusted")), "workspacePath"))
    if found := trusted or next((folder for folder in known if _dashed(folder) == name), ""):
        return found
    return _find_dashed(f"{name[:1]}:\\", name[2:]) if os.name == "nt" else _find_dashed("/", name)


def _find_dashed(folder: str, rest: str) -> str:
    for entry in entries(folder):
        step = _dashed(entry.name)
        fits = step and f"{rest}-".startswith(f"{step}-") and os.path.isdir(entry.path)
        if fits and (found := entry.path if step == rest else _find_dashed(entry.path, rest[len(step) + 1 :])):
            return found
    return ""


class TranscriptLog(Log):
    def start_file(self) -> None:
        self.draft.rank = 2
        _place(self.draft, self.reading)

    def take(self, record: Json) -> bool:
        content = dig(record, "message", "content")
        if record.get("role") == "user":
            _add_prompt(self.draft, content)
        elif "role" in record:
            add_reply(self.draft, [_unredacted(block) for block in blocks_of(content)])
        return "role" in record or record.get("type") == "turn_ended"

    def settle(self) -> None:
        self.draft.include(modified(self.source.path))


def _unredacted(block: Json) -> Json:
    return block | {"text": string(block.get("text")).replace("[REDACTED]", "")}


def _read_text(reading: Reading) -> Iterator[Batch]:
    path = reading.source.path
    draft = SessionDraft(reading.source.agent, stem(path), rank=1)
    _place(draft, reading)
    draft.include(modified(path))
    unmarked = ""
    for kind, text in _sections(text_lines(path)):
        match kind:
            case "user":
                _add_prompt(draft, text)
            case "assistant" | "Thinking":
                draft.add("agent" if kind == "assistant" else "thinking", text.replace("[REDACTED]", ""))
            case "Tool call":
                name, _, rest = text.partition("\n")
                arguments = dict(re.findall(r"^ {1,4}(\w+): (.*(?:\n(?! {1,4}\w+: ).*)*)", rest, re.MULTILINE))
                draft.call(name.strip(), arguments or rest.strip())
            case "Tool result":
                draft.result(text)
            case _:
                unmarked = text.strip()
        yield from draft.overflow()
    if unmarked and not draft.count:
        raise UnknownSchema("has an unknown format, without a line `user:` or `assistant:`")
    yield from draft.flush()


def _sections(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    kind, held = "", [""]
    for line in lines:
        if marker := _MARKER.match(line):
            yield kind, "\n".join(held)
            kind, held = marker[1] or marker[2], [line[marker.end() :]]
        elif kind.startswith("Tool") and len(held) > 1 and not held[-1] and line[:1].strip():
            # Tool traffic is indented, or ends at a blank line. What follows is the agent again.
            yield kind, "\n".join(held)
            kind, held = "assistant", [line]
        else:
            held.append(line)
    yield kind, "\n".join(held)


def read_store(reading: Reading) -> Iterator[Batch]:
    path = PurePath(reading.source.path)
    with opened(reading.source.path) as database, database.snapshot():
        database.require("meta", "key", "value")
        database.require("blobs", "id", "data")
        meta = _decoded(database.row("cursor_cli_meta").get("value"))
        draft = SessionDraft(reading.source.agent, string(meta.get("agentId")) or path.parent.name)
        draft.entitle(None if meta.get("name") == "New Agent" else meta.get("name"))
        draft.model = string(meta.get("lastUsedModel"))
        draft.child_of(dig(meta, "subagentInfo", "parentAgentId"))
        draft.folder = next((known for known in reading.source.folders if _md5(known) == path.parent.parent.name), "")
        draft.include(moment(meta.get("createdAt")))
        draft.include(modified(reading.source.path))
        for messages in (_in_tree(database, string(meta.get("latestRootBlobId"))), _as_written(database)):
            for message in messages if not draft.count else ():
                _add_message(draft, message)
                yield from draft.overflow()
    yield from draft.flush()


def _md5(folder: str) -> str:
    return md5(folder.encode(errors="replace"), usedforsecurity=False).hexdigest()


def _decoded(cell: Any) -> Json:
    with suppress(ValueError, TypeError):
        cell = bytes.fromhex(cell.decode() if isinstance(cell, bytes) else cell)
    return mapping(json_in(cell))


def _message_in(data: bytes) -> Json | None:
    message = mapping(json_in(data)) if data.startswith(b"{") else {}
    return message if "role" in message else None


def _as_written(database: SqliteFile) -> Iterator[Json]:
    """For a store whose root is missing."""
    yield from filter(None, (_message_in(row["data"] or b"") for row in database.rows("cursor_cli_blobs")))


def _in_tree(database: SqliteFile, root: str) -> Iterator[Json]:
    def blob(name: str) -> bytes:
        return database.row("cursor_cli_blob", name).get("data") or b""

    waiting: list[str | bytes] = [root]
    nodes = set()
    while waiting:
        item = waiting.pop()
        if item in nodes:
            continue
        data = blob(item) if isinstance(item, str) else item
        if message := _message_in(data):
            yield message
        elif isinstance(item, str):
            nodes.add(item)
            waiting += reversed([field.hex() if len(field) == _ID_SIZE else field for field in _fields(data)])


def _fields(node: bytes) -> Iterator[bytes]:
    """The length-delimited fields of a protobuf message, as far as it is one. There is no schema to load."""
    position = 0
    while position < len(node):
        tag, position = _varint(node, position)
        if (kind := tag & 7) == 2:
            size, position = _varint(node, position)
            yield node[position : position + size]
            position += size
        elif kind == 0:
            _, position = _varint(node, position)
        else:
            position += _FIXED_SIZES.get(kind, len(node))


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(data[position : position + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, position + count + 1
    return 0, len(data)


def _add_message(draft: SessionDraft, message: Json) -> None:
    content = message.get("content")
    if message["role"] == "user":
        if not draft.folder and (found := re.search(r"^Workspace Path: (.+)", text_of(content), re.MULTILINE)):
            draft.folder = found[1].strip()
        _add_prompt(draft, content)
        return
    for part in blocks_of(content) if message["role"] != "system" else ():
        match part.get("type"):
            case "text":
                draft.add("tool" if message["role"] == "tool" else "agent", string(part.get("text")))
            case "reasoning":
                draft.add("thinking", string(part.get("text")))
            case "tool-call":
                draft.call(part.get("toolName"), part.get("args") or part.get("input"), part.get("toolCallId"))
            case "tool-result":
                draft.result(part.get("result") or part.get("output") or part.get("content"), part.get("toolCallId"))
