"""Gemini CLI and its fork Qwen Code: a JSON document, or a JSONL log of changes to one.

Later releases of Qwen Code put Claude Code's envelope around Gemini's parts.
"""

import os
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import PurePath
from typing import Any

from ..parsing.draft import SessionDraft
from ..parsing.files import (
    companion,
    document,
    extension,
    is_blank,
    lines_in,
    modified,
    open_log,
    record_in,
    small_text,
    stem,
    with_announced_output,
)
from ..parsing.logs import BAD_LINE, Log
from ..parsing.markup import Markup, Piece
from ..parsing.own_calls import displayed_server
from ..parsing.values import Json, blocks_of, dig, identifier, mapping, mappings, moment, string, text_of
from ..records import Batch, Role
from ..sources import Reading, UnknownSchema, Unreadable

MARKUP = Markup(
    injected=("hook_context", "state_snapshot", "system-reminder", "qwen:user-prompt-submit-context"),
    boilerplate=("session_context",),
    openings={"This is the Gemini CLI. We are setting up": None, "This is the Qwen Code. We are setting up": None},
)
_FILES_START, _FILES_END = "--- Content from referenced files ---", "--- End of content ---"
_EDITOR_STATE = re.compile(
    r"\s*Here is (?:a summary of changes in )?the user's (?:current )?editor context"
    r"(?:[^\n]*\n```json\r?\n.*?\n```|.*)",
    re.DOTALL,
)
_MASKED = re.compile(r"(?s)\A<tool_output_masked>.*(?:Full output available at|For full output see): ([^\n]+)")
_QWEN_SAVED = re.compile(r"has been truncated\.\nThe full output has been saved to: (.{1,2000}\.output)\n")
_ESCAPED_OWN_TAG = re.compile(r"&lt;(/?pgrecall-context)&gt;")
"""As it stores a hook's text."""
_HASH = re.compile(r"[0-9a-f]{64}")


class _Replay:
    """Appending can alter old messages, so a changed log is read from its start."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.meta: Json = {}
        self.messages: dict[str, Json] = {}
        self._archived: set[str] = set()
        """Dropped from the model's view by a snapshot, but said all the same."""

    def take(self, record: Json) -> bool:
        if "$rewindTo" in record:
            live = [name for name in self.messages if name not in self._archived]
            target = identifier(record["$rewindTo"])
            for name in live[live.index(target) if target in live else 0 :]:
                del self.messages[name]
        elif "id" in record and "type" in record:
            self.messages[identifier(record["id"])] = record
        elif record.keys() & {"$set", "sessionId", "messages"}:
            changes = mapping(record.get("$set", record))
            if isinstance(snapshot := changes.pop("messages", None), list):
                self._replace_all(mappings(snapshot))
            self.meta.update(changes)
        else:
            return False
        return True

    def _replace_all(self, snapshot: list[Json]) -> None:
        kept = {identifier(each.get("id")) or f"#{number}": each for number, each in enumerate(snapshot)}
        self._archived = self.messages.keys() - kept.keys()
        # A snapshot may give an old message a new id.
        said = {_gist(self.messages[name]): name for name in self._archived}
        for name, message in kept.items():
            if name not in self.messages and (twin := said.pop(_gist(message), None)):
                del self.messages[twin]
            self.messages[name] = message


def _gist(message: Json) -> str:
    return text_of([message.get("type"), message.get("content"), message.get("toolCalls")])


def read(reading: Reading) -> Iterator[Batch]:
    sessions: dict[str, list[_Replay]] = {}
    for replay in _replays(reading):
        sessions.setdefault(string(replay.meta.get("sessionId")) or stem(replay.path), []).append(replay)
    for name, replays in sessions.items():
        last = replays[-1]
        draft = SessionDraft(reading.source.agent, name, int(last.path.endswith("l")))
        for replay in replays:
            _describe(draft, replay, reading.source.folders)
        for message in {key: each for replay in replays for key, each in replay.messages.items()}.values():
            _add_message(draft, message, _saved_outputs(last.path, name))
            yield from draft.overflow()
        draft.include(None if draft.ended else modified(last.path))
        yield from draft.flush()


def _replays(reading: Reading) -> Iterator[_Replay]:
    """Oldest first. A document is left out when a log took over from it."""
    paths = {*reading.source.earlier, reading.source.path}
    current = [path for path in paths if f"{path}l" not in paths]
    *earlier, last = sorted(current, key=lambda path: (os.path.basename(path), not _HASH.search(path), path))
    for path in earlier:
        try:
            yield _replayed(reading, path)
        except Unreadable as error:
            reading.count(Unreadable(f"continues {os.path.basename(path)}, which {error}"))
    yield _replayed(reading, last)


def _replayed(reading: Reading, path: str) -> _Replay:
    replay = _Replay(path)
    if extension(path) == ".json":
        if "messages" not in (whole := mapping(document(path))):
            raise UnknownSchema("has an unknown format, without `messages`")
        replay.take(whole)
        return replay
    with open_log(path) as file:
        for line, _ in lines_in(file):
            if (record := record_in(line)) is None:
                if line.endswith(b"\n") and not is_blank(line):
                    reading.skip(BAD_LINE)
            elif not replay.take(record):
                reading.skip_unknown()
    if not (replay.meta or replay.messages):
        if reading.damage.unknown_records:
            raise UnknownSchema("has no record of a type that this version of pgrecall knows")
        if reading.damage.lines:
            raise Unreadable("has no line that can be read")
    return replay


def _describe(draft: SessionDraft, replay: _Replay, known: tuple[str, ...]) -> None:
    path, meta = PurePath(replay.path), replay.meta
    draft.entitle(meta.get("summary"))
    draft.include(moment(meta.get("startTime")))
    draft.include(moment(meta.get("lastUpdated")))
    draft.is_subagent = meta.get("kind") == "subagent"
    if path.parent.parent.name == "chats":
        draft.child_of(path.parent.name)
    for project in (up.parent for up in path.parents[:3] if up.name == "chats"):
        draft.folder = _folder(project, string(meta.get("projectHash")), known) or draft.folder


def _folder(project: PurePath, project_hash: str, known: tuple[str, ...]) -> str:
    if recorded := small_text(str(project / ".project_root")).strip():
        return recorded
    names = mapping(dig(companion(str(project.parent.parent / "projects.json")), "projects"))
    for folder in (*names, *known):
        hashed = sha256(folder.encode(errors="replace")).hexdigest()
        if names.get(folder) == project.name or hashed in (project.name, project_hash):
            return folder
    return ""


def _saved_outputs(path: str, session: str) -> str:
    project = path.rpartition(f"{os.sep}chats{os.sep}")[0] or os.path.dirname(path)
    return os.path.join(project, "tool-outputs", os.path.basename(f"session-{session}"))


def _add_message(draft: SessionDraft, message: Json, saved_outputs: str) -> None:
    draft.begin(identifier(message.get("id")), moment(message.get("timestamp")))
    if message.get("type") == "user":
        draft.add_pieces(_prompt_pieces(message.get("displayContent") or message.get("content")))
    elif message.get("type") in ("gemini", "qwen"):
        draft.model = string(message.get("model")) or draft.model
        thoughts = [[each.get("subject"), each.get("description")] for each in mappings(message.get("thoughts"))]
        draft.add("thinking", text_of(thoughts))
        calls = mappings(message.get("toolCalls"))
        _add_parts(draft, [part for part in blocks_of(message.get("content")) if "text" in part or not calls])
        for call in calls:
            server = displayed_server(call.get("displayName"))
            draft.call(call.get("name"), call.get("args"), call.get("id"), server=server)
            parts = blocks_of(call.get("result"))
            outputs = [with_announced_output(_output(part), _MASKED, saved_outputs) for part in parts]
            draft.result(outputs, call.get("id"), call.get("status") in ("error", "cancelled"))
    else:
        draft.add("context", text_of(message.get("content")))


def split_editor_state(text: str) -> tuple[str, str]:
    """What the editor's companion put first, if anything, and the rest."""
    end = state.end() if (state := _EDITOR_STATE.match(text)) else 0
    return text[:end], text[end:]


def _prompt_pieces(content: Any) -> list[Piece]:
    parts = [split_editor_state(string(part.get("text"))) for part in blocks_of(content)]
    typed, _, rest = "\n".join(text for _, text in parts).partition(_FILES_START)
    files, _, after = rest.partition(_FILES_END)
    pieces = MARKUP.split(_ESCAPED_OWN_TAG.sub(r"<\1>", typed + after))
    return [*pieces, *(("context", state) for state, _ in parts if state), ("context", files)]


def _add_parts(draft: SessionDraft, parts: list[Json], failed: bool = False, saved_outputs: str = "") -> None:
    """What the model said, or its tools. Streaming may have cut one text into several parts."""
    draft.add("thinking", "".join(string(part.get("text")) for part in parts if part.get("thought")))
    draft.add("agent", "".join(string(part.get("text")) for part in parts if not part.get("thought")))
    for part in parts:
        if call := mapping(part.get("functionCall")):
            draft.call(call.get("name"), call.get("args"), call.get("id"))
        elif response := mapping(part.get("functionResponse")):
            output = (
                with_announced_output(_output(part), _QWEN_SAVED, saved_outputs) if saved_outputs else _output(part)
            )
            draft.result(output, response.get("id"), failed or bool(dig(response, "response", "error")))


def _output(part: Json) -> Any:
    response = dig(part, "functionResponse", "response")
    return dig(response, "output") or dig(response, "error") or response or part.get("text")


def read_qwen(reading: Reading) -> Iterator[Batch]:
    return QwenLog(reading).batches()


class QwenLog(Log):
    def take(self, record: Json) -> bool:
        kind, draft = record.get("type"), self.draft
        if kind == "system":
            draft.entitle(dig(record, "systemPayload", "customTitle"))
            if record.get("subtype") == "parent_session":
                draft.child_of(dig(record, "systemPayload", "parentSessionId"))
            return True
        if kind not in ("user", "assistant", "tool_result"):
            return False
        if "named" not in self.memo:
            self.memo["named"] = True
            self._name(string(record.get("sessionId")))
        draft.folder = draft.folder or string(record.get("cwd"))
        draft.branch = string(record.get("gitBranch")) or draft.branch
        draft.model = string(record.get("model")) or draft.model
        original = dig(record, "forkedFrom", "messageUuid")
        draft.begin(string(original or record.get("uuid")), moment(record.get("timestamp")))
        parts = mappings(dig(record, "message", "parts"))
        if kind == "user":
            pieces = _prompt_pieces(dig(record, "systemPayload", "displayText") or parts)
            author = _qwen_author(record)
            draft.add_pieces((author if role == "user" else role, text) for role, text in pieces)
        elif kind == "assistant":
            _add_parts(draft, parts)
        else:
            failed = dig(record, "toolCallResult", "status") in ("error", "cancelled")
            root = self.source.path.rpartition(f"{os.sep}projects{os.sep}")[0]
            results = [part for part in parts if "functionResponse" in part]
            _add_parts(draft, results, failed, root and os.path.join(root, "tmp"))
        return True

    def _name(self, recorded: str) -> None:
        draft, path = self.draft, PurePath(self.source.path)
        draft.rank = 2
        if not draft.id.startswith("agent-"):
            self.adopt_id(recorded)
            return
        meta = mapping(companion(str(path.with_suffix(".meta.json"))))
        holder = path.parent.name if path.parent.parent.name == "subagents" else None
        draft.is_subagent = True
        draft.child_of(meta.get("parentSessionId") or holder or (recorded != draft.id and recorded))
        draft.entitle(meta.get("description"))


def _qwen_author(record: Json) -> Role:
    """A mod is a program that submits prompts."""
    subtype, provenance = record.get("subtype"), record.get("provenance")
    if "mod_prompt" in (subtype, provenance):
        return "agent"
    is_typed = subtype in (None, "mid_turn_user_message", "realtime_message") and provenance != "system"
    return "user" if is_typed else "context"
