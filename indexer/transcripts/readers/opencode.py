"""OpenCode and Kilo Code: a database, in which two generations of tables may lie side by side.

The older store is a tree, with a JSON file for each session, message and part. Messages are alike in both.
"""

import re
from collections.abc import Iterable, Iterator
from os.path import basename, dirname, join
from typing import Any

from ..parsing.database import Changes, SqliteFile, json_in, opened
from ..parsing.draft import SessionDraft
from ..parsing.files import companion, document, stem, with_announced_output
from ..parsing.markup import Piece
from ..parsing.values import Json, dig, identifier, mapping, mappings, moment, string, text_of
from ..records import Batch, Role
from ..sources import Reading, UnknownSchema, Unreadable, digest, matching

_UNTITLED = ("New session - ", "Child session - ")
_SAVED = re.compile(r"(?:Full output saved to:|full content saved to) (.{1,2000}?[/\\]tool_\w+)")
_SAVED_FOLDER = "tool-output"


def read(reading: Reading) -> Iterator[Batch]:
    changes = Changes(reading)
    with opened(reading.source.path) as database:
        store = _OpencodeStore(reading, database)
        yield from changes.read(store.fingerprints(), store.read)
    changes.keep()


class _OpencodeStore:
    def __init__(self, reading: Reading, database: SqliteFile) -> None:
        self._reading, self._database = reading, database
        self._saved_outputs = join(dirname(reading.source.path), _SAVED_FOLDER)
        database.require("session_v2" if "session_v2" in database.tables else "session", "id")
        if "session_message" in database.tables:
            database.require("session_message", "id", "session_id", "type", "data")
        if "message" in database.tables or "session_message" not in database.tables:
            database.require("message", "id", "session_id", "data")
            database.require("part", "id", "message_id", "data")
        self._old = self._by("id", "session", "opencode_sessions")
        self._new = self._by("id", "session_v2", "opencode_sessions_v2")
        self._messages = self._by("session_id", "message", "opencode_message_counts")
        self._typed = self._by("session_id", "session_message", "opencode_typed_counts")

    def _by(self, key: str, table: str, query: str) -> dict[str, Json]:
        rows = self._database.rows(query) if table in self._database.tables else ()
        return {identifier(row[key]): row for row in rows}

    def fingerprints(self) -> dict[str, str | None]:
        """Parts are edited while an answer streams, without the session's row being touched."""
        names = {**self._messages, **self._typed}
        tables = [table for table in ("message", "part", "session_message") if table in self._database.tables]
        if not all({"session_id", "time_updated"} <= self._database.columns(table) for table in tables):
            return dict.fromkeys(names)
        marks = [
            self._old,
            self._new,
            *(self._by("session_id", table, f"opencode_{table}_activity") for table in tables),
        ]
        return {name: digest(*(mark.get(name) for mark in marks)) for name in names}

    def read(self, name: str) -> Iterator[Batch]:
        typed, untyped = (counts.get(name, {}).get("count", 0) for counts in (self._typed, self._messages))
        is_newest = bool(typed) and name in self._new
        draft = SessionDraft(self._reading.source.agent, name, rank=3 if is_newest else 2)
        for row in filter(None, (self._old.get(name), self._new.get(name))):
            times = (row.get("time_created"), row.get("time_updated"))
            _describe(draft, row.get("title"), row.get("directory"), row.get("parent_id"), times)
        with self._database.snapshot():
            yield from self._read_typed(draft) if is_newest or typed >= max(untyped, 1) else self._read_parts(draft)
        yield from draft.flush()

    def _read_typed(self, draft: SessionDraft) -> Iterator[Batch]:
        numbered = "seq" in self._database.columns("session_message")
        rows = self._database.rows("opencode_typed_by_seq" if numbered else "opencode_typed_by_time", draft.id)
        for position, row in enumerate(rows):
            message = self._record(row["data"])
            draft.begin_at(moment(dig(message, "time", "created")) or moment(row.get("time_created")), position)
            _add_typed_message(draft, row["type"], message, self._saved_outputs)
            yield from draft.overflow()

    def _read_parts(self, draft: SessionDraft) -> Iterator[Batch]:
        rows = self._database.rows("opencode_messages", draft.id) if draft.id in self._messages else ()
        for position, row in enumerate(rows):
            message = self._record(row["data"])
            draft.begin_at(moment(dig(message, "time", "created")) or moment(row.get("time_created")), position)
            parts = [self._record(part["data"]) for part in self._database.rows("opencode_parts", row["id"])]
            _add_message(draft, message, parts, self._saved_outputs)
            yield from draft.overflow()

    def _record(self, cell: Any) -> Json:
        if not isinstance(record := json_in(cell), dict):
            self._reading.skip("has a row that is not a JSON record")
        return mapping(record)


def read_tree(reading: Reading) -> Iterator[Batch]:
    folder = dirname(reading.source.path)
    name, storage = basename(folder), dirname(dirname(folder))
    is_oldest = basename(storage) == "session"
    draft = SessionDraft(reading.source.agent, name, rank=int(not is_oldest))
    for path in matching(storage, ["info", f"{name}.json"] if is_oldest else ["session", "*", f"{name}.json"]):
        session = mapping(companion(path))
        times = mapping(session.get("time")).values()
        _describe(draft, session.get("title"), session.get("directory"), session.get("parentID"), times)
    messages = _documents(reading, matching(folder, ["*.json"]))
    if messages and not any("role" in message for message in messages.values()):
        raise UnknownSchema("has an unknown format, without `role`")
    created = {key: moment(dig(message, "time", "created")) for key, message in messages.items()}
    order = sorted(messages, key=lambda key: (time.timestamp() if (time := created[key]) else 0, key))
    for position, key in enumerate(order):
        parts = _documents(reading, matching(storage, ["part", *([name] if is_oldest else []), key, "*.json"]))
        draft.begin_at(created[key], position)
        listed = list(parts.values()) or mappings(messages[key].get("parts"))
        _add_message(draft, messages[key], listed, join(dirname(storage), _SAVED_FOLDER))
        yield from draft.overflow()
    yield from draft.flush()


def _documents(reading: Reading, paths: Iterable[str]) -> dict[str, Json]:
    found = {}
    for path in paths:
        try:
            found[stem(path)] = mapping(document(path))
        except Unreadable as error:
            reading.count(Unreadable(f"is part of a session whose {basename(path)} {error}"))
    return found


def _describe(draft: SessionDraft, title: Any, folder: Any, parent_id: Any, times: Iterable[Any]) -> None:
    draft.entitle(None if string(title).startswith(_UNTITLED) else title)
    draft.folder = string(folder) or draft.folder
    draft.child_of(parent_id)
    for time in times:
        draft.include(moment(time))


def _add_message(draft: SessionDraft, message: Json, parts: list[Json], saved_outputs: str) -> None:
    """Before 2.0, the text is in parts."""
    if message.get("role") == "user":
        pieces: list[Piece] = [
            ("context" if part.get("synthetic") or part.get("ignored") else "user", string(part.get("text")))
            for part in parts
            if part.get("type") == "text"
        ]
        draft.add_pieces(pieces)
        return
    draft.model = string(message.get("modelID") or dig(message, "model", "id")) or draft.model
    draft.folder = draft.folder or string(dig(message, "path", "cwd"))
    role: Role = "context" if message.get("summary") is True else "agent"
    for part in parts:
        match part.get("type"):
            case "text":
                draft.add("context" if part.get("synthetic") else role, string(part.get("text")))
            case "reasoning":
                draft.add("thinking", string(part.get("text")))
            case "tool":
                state, call_id = mapping(part.get("state")), part.get("callID") or part.get("id")
                draft.call(part.get("tool") or part.get("name"), state.get("input"), call_id)
                output = with_announced_output(
                    text_of(state.get("output") or state.get("content")), _SAVED, saved_outputs
                )
                draft.result([output, state.get("error")], call_id, state.get("status") == "error")


def _add_typed_message(draft: SessionDraft, kind: Any, message: Json, saved_outputs: str) -> None:
    match kind:
        case "user":
            draft.add("user", string(message.get("text")))
        case "assistant":
            _add_message(draft, message, mappings(message.get("content")), saved_outputs)
        case "compaction":
            draft.add("context", string(message.get("summary")))
        case "shell":
            draft.call("shell", {"command": message.get("command")})
            draft.result(message.get("output"))
