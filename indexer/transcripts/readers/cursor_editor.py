"""Cursor's editor databases: the global one's chats, and the oldest chat panel's in each workspace.

Each release records a chat's folder somewhere else.
"""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any
from zlib import crc32

from ..parsing.database import Changes, SqliteFile, json_in, opened
from ..parsing.draft import SessionDraft
from ..parsing.files import companion, modified
from ..parsing.tools import touches
from ..parsing.values import Json, dig, identifier, local_path, mapping, mappings, moment, sequence, string, unpacked
from ..records import Batch
from ..sources import Reading, UnknownSchema, Unreadable, digest, matching

RANK = 3
"""Above Cursor's other stores, which lack times and tool results."""
WATCHED_CHATS = 5
"""Bubbles are edited in place, so those of the latest chats are compared by content."""
_PANEL = "workbench.panel.aichat.view.aichat.chatdata"


def read(reading: Reading) -> Iterator[Batch]:
    changes = Changes(reading)
    with opened(reading.source.path) as database:
        if not database.tables & {"cursorDiskKV", "ItemTable"}:
            raise UnknownSchema("has an unknown schema, without the table cursorDiskKV. A newer pgrecall may read it")
        if "ItemTable" in database.tables:
            tabs = _panel_tabs(reading, database)
            fingerprints = {name: digest(tab) for name, tab in tabs.items()}
            yield from changes.read(fingerprints, lambda name: _read_tab(reading, name, tabs[name]))
        if "cursorDiskKV" in database.tables:
            chats = _Chats(reading, database)
            yield from changes.read(chats.fingerprints(), chats.read)
    changes.keep()


def _panel_tabs(reading: Reading, database: SqliteFile) -> dict[str, Json]:
    cell = database.row("editor_item", _PANEL).get("value")
    if (panel := json_in(cell)) is None and cell:
        reading.skip("has a chat panel that is not valid JSON")
    tabs = enumerate(mappings(dig(panel, "tabs")))
    return {identifier(tab.get("tabId")) or digest(reading.source.path, number): tab for number, tab in tabs}


def _read_tab(reading: Reading, name: str, tab: Json) -> Iterator[Batch]:
    draft = SessionDraft(reading.source.agent, name, RANK - 1, resumable=False)
    draft.folder = _folder_of_workspace(os.path.dirname(reading.source.path))
    draft.entitle(tab.get("chatTitle"))
    for bubble in mappings(tab.get("bubbles")):
        draft.begin("", moment(tab.get("lastSendTime")))
        text = bubble.get("text") or bubble.get("rawText") or dig(bubble, "delegate", "a")
        draft.add("user" if bubble.get("type") == "user" else "agent", string(text))
    draft.include(draft.ended or modified(reading.source.path))
    return draft.flush()


class _Chats:
    def __init__(self, reading: Reading, database: SqliteFile) -> None:
        self._reading, self._database = reading, database
        self._workspaces = _Workspaces(reading.source.path, database)

    def fingerprints(self) -> dict[str, str]:
        marks: dict[str, list[Any]] = {}
        latest: dict[str, float] = {}
        for row in self._database.rows("cursor_chats"):
            name, chat = string(row["key"]).partition(":")[2], mapping(json_in(row["value"]))
            marks[name] = [_checksum(row["value"]), self._workspaces.header(name)]
            time = moment(chat.get("lastUpdatedAt") or chat.get("createdAt"))
            latest[name] = time.timestamp() if time else 0
        with_bubbles = list(self._database.rows("cursor_activity"))
        for row in with_bubbles:
            marks.setdefault(row["chat"], []).append(row)
        for name in sorted((row["chat"] for row in with_bubbles), key=lambda name: latest.get(name, 0))[
            -WATCHED_CHATS:
        ]:
            marks[name] += [_checksum(self._cell(key)) for key in self._bubble_keys(name)]
        return {name: digest(*mark) for name, mark in marks.items()}

    def read(self, name: str) -> Iterator[Batch]:
        with self._database.snapshot():
            chat = self._load(f"composerData:{name}")
            draft = SessionDraft(self._reading.source.agent, name, RANK, resumable=False)
            time = moment(chat.get("createdAt"))
            for number, bubble in enumerate(self._bubbles(name, chat)):
                if number == 0:
                    self._describe(draft, chat, bubble)
                time = _time_of(bubble) or time
                draft.begin(string(bubble.get("bubbleId")), time)
                _add_bubble(draft, bubble)
                yield from draft.overflow()
        yield from draft.flush()

    def _describe(self, draft: SessionDraft, chat: Json, first: Json) -> None:
        header = self._workspaces.header(draft.id)
        draft.entitle(chat.get("name") or header.get("name"))
        draft.model = string(dig(chat, "modelConfig", "modelName"))
        opened_in = next(iter(sequence(first.get("workspaceUris"))), "")
        draft.folder = self._workspaces.folder(draft.id, chat) or local_path(opened_in)
        draft.is_subagent = bool(header.get("isSubagent") or chat.get("isSubagent"))
        draft.child_of(dig(header | chat, "subagentInfo", "parentComposerId"))
        draft.include(moment(chat.get("createdAt")))
        draft.include(moment(chat.get("lastUpdatedAt")))

    def _bubbles(self, name: str, chat: Json) -> Iterator[Json]:
        """In the order of the chat's list. Those that it doesn't list are placed by their time."""
        keys = dict.fromkeys(self._bubble_keys(name))
        headers = mappings(chat.get("fullConversationHeadersOnly"))
        listed = {f"bubbleId:{name}:{string(header.get('bubbleId'))}": header for header in headers}
        if not listed.keys() & keys and (inline := mappings(chat.get("conversation"))):
            yield from inline
            return
        unlisted = [(_time_of(mapping(json_in(self._cell(key)))), key) for key in keys if key not in listed]
        strays = deque(sorted(unlisted, key=lambda stray: stray[0].timestamp() if stray[0] else float("inf")))
        for key, header in listed.items():
            time = _time_of(bubble := self._load(key))
            while time and strays and strays[0][0] and strays[0][0] < time:
                yield self._load(strays.popleft()[1])
            yield header | bubble
        yield from (self._load(key) for _, key in strays)

    def _bubble_keys(self, name: str) -> list[str]:
        return [row["key"] for row in self._database.rows("cursor_keys", f"bubbleId:{name}:", f"bubbleId:{name};")]

    def _cell(self, key: str) -> Any:
        return self._database.row("cursor_value", key).get("value")

    def _load(self, key: str) -> Json:
        """A missing or NULL row is usual."""
        if not isinstance(value := json_in(cell := self._cell(key)), dict) and cell:
            self._reading.skip("has a row that is not a JSON record")
        return mapping(value)


def _checksum(cell: Any) -> int:
    return crc32(cell if isinstance(cell, bytes) else str(cell).encode())


def _time_of(bubble: Json) -> datetime | None:
    sent = dig(bubble, "timingInfo", "clientRpcSendTime")
    return moment(bubble.get("createdAt")) or moment(bubble.get("timestamp")) or moment(sent)


def _add_bubble(draft: SessionDraft, bubble: Json) -> None:
    draft.add("thinking", string(dig(bubble, "thinking", "text")))
    draft.add("user" if bubble.get("type") in (1, "user") else "agent", string(bubble.get("text")))
    tool = mapping(bubble.get("toolFormerData"))
    if name := string(tool.get("name")):
        call_id, parameters = tool.get("toolCallId") or "?", unpacked(tool.get("params"))
        # Some edits name their file only in `params`.
        files = touches(name, parameters, "", draft.folder)
        draft.call(name, unpacked(tool.get("rawArgs")) or parameters, call_id, files)
        failed = tool.get("status") in ("error", "cancelled") or tool.get("userDecision") == "rejected"
        draft.result(unpacked(tool.get("result") or tool.get("error")), call_id, failed)


def _folder_of_workspace(storage: str) -> str:
    described = mapping(companion(os.path.join(storage, "workspace.json")))
    return local_path(described.get("folder")) or os.path.dirname(local_path(described.get("workspace")))


def _chats_listed(database: SqliteFile, key: str) -> dict[str, Json]:
    listed = json_in(database.row("editor_item", key).get("value")) if "ItemTable" in database.tables else None
    return {string(chat.get("composerId")): chat for chat in mappings(dig(listed, "allComposers"))}


class _Workspaces:
    def __init__(self, path: str, database: SqliteFile) -> None:
        self._storage = os.path.join(os.path.dirname(os.path.dirname(path)), "workspaceStorage")
        self._headers = _chats_listed(database, "composer.composerHeaders")
        for row in database.rows("cursor_headers") if "composerHeaders" in database.tables else ():
            self._headers[string(row.get("composerId"))] = mapping(json_in(row.pop("value", None))) | row

    def header(self, chat_id: str) -> Json:
        return self._headers.get(chat_id, {})

    def folder(self, chat_id: str, chat: Json) -> str:
        for record in (chat, self.header(chat_id)):
            uri = dig(record, "workspaceIdentifier", "uri")
            if folder := string(dig(uri, "fsPath") or dig(uri, "path")) or local_path(uri):
                return folder
            workspace = identifier(record.get("workspaceId") or dig(record, "workspaceIdentifier", "id"))
            if workspace and (folder := _folder_of_workspace(os.path.join(self._storage, os.path.basename(workspace)))):
                return folder
        return _folder_of_workspace(storage) if (storage := self._storage_by_chat.get(chat_id)) else ""

    @cached_property
    def _storage_by_chat(self) -> dict[str, str]:
        found = {}
        for path in matching(self._storage, ["*", "state.vscdb"]):
            # Each is a source too, and its damage is counted there.
            with suppress(OSError, Unreadable), opened(path) as database:
                found.update(dict.fromkeys(_chats_listed(database, "composer.composerData"), os.path.dirname(path)))
        return found
