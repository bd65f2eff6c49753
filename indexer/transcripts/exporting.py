"""Markdown straight from a transcript's file, whose agent is told by its content. No database is needed."""

import os
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from pgrecall.base.text import one_line, plural
from pgrecall.errors import InputError
from pgrecall.sessions.records import Session, Turn
from pgrecall.sessions.rendering import as_markdown

from .parsing.files import document, extension, lines_in, open_log, record_in
from .parsing.values import Json, dig, mappings, string
from .preparing import Prepared, prepare
from .sources import Reading, Source, Unreadable

_LINES_TRIED = 200
_Format = tuple[str, str]
"""An agent, and the reader."""
_RECORDS: list[tuple[_Format, Callable[[Json], object]]] = [
    (("codex", "codex"), lambda r: "payload" in r and "type" in r),
    (("codex", "codex"), lambda r: (r.get("type") == "message" and "role" in r) or {"session", "items"} <= r.keys()),
    (("copilot-cli", "copilot"), lambda r: ("." in string(r.get("type")) and "data" in r) or "chatMessages" in r),
    (("qwen-code", "gemini:read_qwen"), lambda r: "uuid" in r and (dig(r, "message", "parts") or "systemPayload" in r)),
    (("claude-code", "claude_code"), lambda r: r.get("type") in ("user", "assistant") and "message" in r),
    (("cursor", "cursor_agent:read_transcript"), lambda r: "role" in r and "message" in r),
    (("goose", "goose"), lambda r: {"role", "created", "content"} <= r.keys()),
    (("continue", "continue_dev"), lambda r: {"sessionId", "history"} <= r.keys()),
    (("cline", "cline:read_sdk"), lambda r: any("role" in message for message in mappings(r.get("messages")))),
    (("gemini-cli", "gemini"), lambda r: "sessionId" in r and r.keys() & {"projectHash", "startTime", "messages"}),
    (("opencode", "opencode:read_tree"), lambda r: {"sessionID", "role"} <= r.keys()),
]
_TABLES: dict[str, _Format] = {
    "cursorDiskKV": ("cursor", "cursor_editor"),
    "ItemTable": ("cursor", "cursor_editor"),
    "blobs": ("cursor", "cursor_agent:read_store"),
    "threads": ("zed", "zed"),
    "sessions": ("goose", "goose"),
    "session": ("opencode", "opencode"),
    "session_v2": ("opencode", "opencode"),
}
_FIRST_WORDS: dict[bytes, _Format] = {
    b"# aider chat started at": ("aider", "aider"),
    b"#### ": ("aider", "aider"),
    b"user:": ("cursor", "cursor_agent:read_transcript"),
}
# These share a format with the agent that they were forked from.
_FORKS = {("cline", "roo-c"): "roo-code", ("cline", "kilo"): "kilo-code", ("opencode", "kilo"): "kilo-code"}


def is_file_name(given: str) -> bool:
    """Rather than a session's id."""
    return os.path.isfile(given) or given.endswith((".jsonl", ".json", ".zst", ".db", ".vscdb"))


def is_replaceable(output: Path) -> bool:
    """Whether it holds nothing but an earlier export."""
    if not output.is_file():
        return True
    with output.open("rb") as file:
        return re.match(rb"\Z|# .*\n\n- Agent: .*\n- Session: ", file.read(1 << 16)) is not None


def markdown_of_file(path: Path, roles: Sequence[str], output: Path | None) -> tuple[str, list[str]]:
    """Every session in the file, redacted as if it were stored; and notes on what could not be read."""
    reading = Reading(source_for_file(path))
    if output and output.exists() and output.samefile(path):
        raise InputError(f"{output} is the transcript itself. Give another --output.")
    found: dict[str, Prepared] = {}
    for batch in reading:
        prepared, earlier = prepare(batch, b""), found.get(batch.session.id)
        if earlier and earlier.is_followed_by(prepared):
            earlier.extend(prepared)
        elif not (earlier and earlier.rank > prepared.rank):
            found[batch.session.id] = prepared
    damage = reading.damage
    if not found:
        raise InputError(damage.reason or f"{path} holds no turns, so there is nothing to export.")
    notes = [f"Left out {plural(damage.lines + damage.files, 'damaged part')}. {damage.reason}"] if damage else []
    return "\n".join(_markdown(prepared, roles) for prepared in found.values()), notes


def _markdown(prepared: Prepared, roles: Sequence[str]) -> str:
    read, ended = prepared.session, prepared.session.ended or datetime.now(UTC)
    pairs = enumerate(zip(prepared.turns, prepared.texts, strict=True))
    turns = [Turn(number, turn.role, turn.time, text) for number, (turn, text) in pairs]
    session = Session(
        *(0, read.agent, read.id, read.parent_id, read.is_subagent, read.title or "", None, read.folder),
        *(read.branch, read.model, read.started or ended, ended, len(turns), None, False),
    )
    return as_markdown(session, [turn for turn in turns if not roles or turn.role in roles])


def source_for_file(path: Path) -> Source:
    """A transcript or database anywhere, told by its content. Raises InputError for any other file."""
    name = one_line(str(path))
    if not os.path.isfile(path):
        raise InputError(f"{name} is not a file. Give the path of a transcript.")
    file = os.path.abspath(path)
    try:
        found = _format_of(file)
    except OSError as error:
        raise InputError(f"Can't read {name}: {error.strerror}. Check its permissions.") from None
    except Unreadable as error:
        raise InputError(f"{name} {error}.") from None
    if not found:
        raise InputError(f"{name} is no transcript of an agent that pgrecall knows. docs/agents.md lists them.")
    agent, reader = found
    near = "/".join(Path(file).parts[-4:])
    agent = next((fork for (origin, word), fork in _FORKS.items() if origin == agent and word in near), agent)
    return Source(agent, file, file, reader)


def _format_of(path: str) -> _Format | None:
    with open_log(path) as file:
        for line, _ in islice(lines_in(file), _LINES_TRIED):
            if line.startswith(b"SQLite format 3\0"):
                return _database_format(path)
            start = line.lstrip(b"\xef\xbb\xbf")
            if found := next((found for words, found in _FIRST_WORDS.items() if start.startswith(words)), None):
                return found
            # An indented record is a part of a document.
            if start.startswith(b"{") and (found := _record_format(record_in(line) or {})):
                return found
    whole = document(path) if extension(path) == ".json" else None
    if any(entry.keys() & {"role", "say"} for entry in mappings(whole)):
        return "cline", "cline:read_task"
    return _record_format(whole) if isinstance(whole, dict) else None


def _record_format(record: Json) -> _Format | None:
    return next((found for found, fits in _RECORDS if fits(record)), None)


def _database_format(path: str) -> _Format | None:
    from .parsing.database import opened

    with opened(path) as database:
        return next((found for table, found in _TABLES.items() if table in database.tables), None)
