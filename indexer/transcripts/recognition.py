"""Telling which agent wrote a file from its content, wherever the file is."""

import os
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from pgrecall.base.text import one_line
from pgrecall.errors import InputError

from .readers.files import document, extension, lines_in, open_log, record_in
from .readers.values import Json, dig, mappings, string
from .sources import Source, Unreadable

_LINES_TRIED = 200
_Format = tuple[str, str]
"""An agent, and the reader."""

_RECORDS: list[tuple[_Format, Callable[[Json], object]]] = [
    (("codex", "codex"), lambda r: "payload" in r and "type" in r),
    (("codex", "codex"), lambda r: (r.get("type") == "message" and "role" in r) or {"session", "items"} <= r.keys()),
    (("copilot-cli", "copilot"), lambda r: ("." in string(r.get("type")) and "data" in r) or "chatMessages" in r),
    (("qwen-code", "qwen"), lambda r: "uuid" in r and (dig(r, "message", "parts") or "systemPayload" in r)),
    (("claude-code", "claude_code"), lambda r: r.get("type") in ("user", "assistant") and "message" in r),
    (("cursor", "cursor_transcript"), lambda r: "role" in r and "message" in r),
    (("goose", "goose"), lambda r: {"role", "created", "content"} <= r.keys()),
    (("continue", "continue_dev"), lambda r: {"sessionId", "history"} <= r.keys()),
    (("cline", "cline_sdk"), lambda r: any("role" in message for message in mappings(r.get("messages")))),
    (("gemini-cli", "gemini"), lambda r: "sessionId" in r and r.keys() & {"projectHash", "startTime", "messages"}),
    (("opencode", "opencode_tree"), lambda r: {"sessionID", "role"} <= r.keys()),
]
_TABLES: dict[str, _Format] = {
    "cursorDiskKV": ("cursor", "cursor_editor"),
    "ItemTable": ("cursor", "cursor_editor"),
    "blobs": ("cursor", "cursor_cli"),
    "threads": ("zed", "zed"),
    "sessions": ("goose", "goose"),
    "session": ("opencode", "opencode"),
    "session_v2": ("opencode", "opencode"),
}
_FIRST_WORDS: dict[bytes, _Format] = {
    b"# aider chat started at": ("aider", "aider"),
    b"#### ": ("aider", "aider"),
    b"user:": ("cursor", "cursor_transcript"),
}
# These share a format with the agent that they were forked from.
_FORKS = {("cline", "roo-c"): "roo-code", ("cline", "kilo"): "kilo-code", ("opencode", "kilo"): "kilo-code"}


def recognise(path: Path) -> Source:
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
        return "cline", "cline_task"
    return _record_format(whole) if isinstance(whole, dict) else None


def _record_format(record: Json) -> _Format | None:
    return next((found for found, fits in _RECORDS if fits(record)), None)


def _database_format(path: str) -> _Format | None:
    from .readers.database import opened

    with opened(path) as database:
        return next((found for table, found in _TABLES.items() if table in database.tables), None)
