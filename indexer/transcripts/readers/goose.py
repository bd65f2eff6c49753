"""Goose: one SQLite database, and before 1.10 a JSONL file for each session."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from ..parsing.database import Changes, SqliteFile, is_database, json_in, opened
from ..parsing.draft import SessionDraft
from ..parsing.logs import Log
from ..parsing.markup import Markup, Piece
from ..parsing.values import Json, blocks_of, dig, identifier, mapping, moment, string
from ..records import Batch, Role
from ..sources import Reading, digest

_MARKUP = Markup(boilerplate=("info-msg", "turn-context"))


def read(reading: Reading) -> Iterator[Batch]:
    if not is_database(reading.source.path):
        yield from GooseLog(reading).batches()
        return
    changes = Changes(reading)
    with opened(reading.source.path) as database:
        database.require("sessions", "id")
        database.require("messages", "id", "session_id", "role", "content_json")
        sessions = {identifier(row["id"]): row for row in database.rows("goose_sessions")}
        fingerprints = {
            (name := identifier(row["session_id"])): digest(row, sessions.get(name))
            for row in database.rows("goose_activity")
        }
        yield from changes.read(fingerprints, partial(_read_session, reading, database, sessions))
    changes.keep()


def _read_session(reading: Reading, database: SqliteFile, sessions: dict[str, Json], name: str) -> Iterator[Batch]:
    # The JSONL files stay behind after Goose has imported them.
    draft = SessionDraft(reading.source.agent, name, rank=1)
    _describe(draft, sessions.get(name, {}))
    for position, row in enumerate(database.rows("goose_messages", name)):
        if (content := json_in(row["content_json"])) is None:
            reading.skip("has a message that is not valid JSON")
        draft.begin_at(moment(row.get("created_timestamp")) or moment(row.get("timestamp")), position)
        _add_message(draft, row["role"], content, json_in(row.get("metadata_json")))
        yield from draft.overflow()
    yield from draft.flush()


class GooseLog(Log):
    def take(self, record: Json) -> bool:
        if "role" in record:
            self.draft.begin_at(moment(record.get("created")), self.memo.setdefault("position", 0))
            self.memo["position"] += 1
            _add_message(self.draft, record["role"], record.get("content"), record.get("metadata"))
        elif record.keys() & {"description", "working_dir"}:
            _describe(self.draft, record)
        else:
            return False
        return True


def _describe(draft: SessionDraft, session: Json) -> None:
    draft.entitle(session.get("name") or session.get("description"))
    draft.folder = string(session.get("working_dir"))
    draft.model = string(dig(json_in(session.get("model_config_json")), "model_name"))
    draft.is_subagent = session.get("session_type") in ("sub_agent", "subagent")
    draft.child_of(session.get("parent_session_id"))
    draft.include(moment(session.get("created_at")))
    draft.include(moment(session.get("updated_at")))


def _add_message(draft: SessionDraft, author: Any, content: Any, metadata: Any) -> None:
    role: Role = "context" if dig(metadata, "userVisible") is False else "user" if author == "user" else "agent"
    typed: list[Piece] = []
    for block in blocks_of(content):
        match block.get("type"):
            case "text" if role == "user":
                typed += _MARKUP.split(string(block.get("text")))
            case "text":
                draft.add(role, string(block.get("text")))
            case "thinking" | "reasoning":
                draft.add("thinking", string(block.get("thinking") or block.get("text")))
            case "toolRequest" | "frontendToolRequest":
                call = mapping(dig(block, "toolCall", "value") or block.get("toolCall"))
                draft.call(call.get("name"), call.get("arguments"), block.get("id") or call.get("id"))
            case "toolResponse":
                _add_result(draft, mapping(block.get("toolResult")), block.get("id") or block.get("toolCallId"))
    draft.add_pieces(typed)


def _add_result(draft: SessionDraft, result: Json, call_id: Any) -> None:
    value = result.get("value", result)
    blocks = blocks_of(value.get("content") if isinstance(value, dict) else value)
    # A tool may return the same text twice, once for the model and once for the person.
    texts = dict.fromkeys(string(block.get("text") or dig(block, "resource", "text")) for block in blocks)
    failed = result.get("status") == "error" or dig(value, "isError") is True
    draft.result([*texts, result.get("error")], call_id, failed)
