"""From the updates with which an ACP agent replays a session to its turns. They have no times."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from ..parsing.draft import SessionDraft
from ..parsing.own_calls import displayed_server
from ..parsing.tools import touch
from ..parsing.values import Json, blocks_of, dig, identifier, mapping, mappings, moment, string, text_of
from ..readers.claude_code import MARKUP, is_relayed
from ..readers.gemini import split_editor_state
from ..records import Batch, Role

_CHUNKS: dict[str, Role] = {
    "user_message_chunk": "user",
    "agent_message_chunk": "agent",
    "agent_thought_chunk": "thinking",
}
_CHANGES = {"edit": True, "delete": True, "move": True, "read": False}
_TOOL_NAME = re.compile(r"(?:Tool: )?([\w-]+(?:[./:][\w-]+)?)(?: \(.* MCP Server\).*)?")


def replayed(draft: SessionDraft, updates: list[Json]) -> Iterator[Batch]:
    for (kind, _), run in groupby(
        _settled(draft, updates), lambda each: (each["sessionUpdate"], each.get("messageId"))
    ):
        if kind in _CHUNKS:
            _add_chunks(draft, _CHUNKS[kind], run)
        else:
            for call in run:
                _add_call(draft, call)
        yield from draft.overflow()
    yield from draft.flush()


def _settled(draft: SessionDraft, updates: list[Json]) -> list[Json]:
    """The chunks, and each tool call in its last state at its first place."""
    kept: list[Json] = []
    calls: dict[str, Json] = {}
    for update in updates:
        kind = string(update.get("sessionUpdate"))
        if kind in _CHUNKS:
            kept.append(update)
        elif kind in ("tool_call", "tool_call_update"):
            call_id = identifier(update.get("toolCallId"))
            if kind == "tool_call" or call_id not in calls:
                calls[call_id] = {}
                kept.append(calls[call_id])
            calls[call_id].update({key: value for key, value in update.items() if value is not None})
        elif kind == "session_info_update":
            draft.entitle(update.get("title"))
            draft.include(moment(update.get("updatedAt"), zone=None))
    return kept


def _add_chunks(draft: SessionDraft, role: Role, chunks: Iterable[Json]) -> None:
    blocks = [block for chunk in chunks for block in blocks_of(chunk.get("content"))]
    text = "".join(string(block.get("text")) for block in blocks)
    attached = text_of([[block.get("uri"), dig(block, "resource", "text")] for block in blocks])
    pieces = [(role, text)]
    if role == "user":  # several agents are Claude Code or Gemini CLI underneath, and replay what those add
        state, text = split_editor_state(text)
        pieces = [*MARKUP.split(text, "context" if is_relayed(text) else role), ("context", state)]
    draft.add_pieces([*pieces, ("context", attached)])


def _add_call(draft: SessionDraft, call: Json) -> None:
    title, kind, given = string(call.get("title")), string(call.get("kind")), call.get("rawInput")
    if named := _TOOL_NAME.fullmatch(title):
        name, arguments = named[1], given
    else:
        described = {"command" if kind == "execute" else "title": title.strip("`")}
        name, arguments = kind, described | (mapping(given) or {"input": given})
    if not name.endswith(recorded := string(call.get("name"))):  # else the title has it, perhaps after its server
        name = name if "pgrecall" in name else recorded
    parts = mappings(call.get("content"))
    changed = {string(part.get("path")): True for part in parts if part.get("type") == "diff"}
    if kind in _CHANGES:
        changed = {string(place.get("path")): _CHANGES[kind] for place in mappings(call.get("locations"))} | changed
    call_id = identifier(call.get("toolCallId"))
    files = tuple(touch(path, how, draft.folder) for path, how in changed.items() if path)
    draft.call(name, arguments, call_id, files, displayed_server(title))
    output = text_of([part.get("content") or part.get("newText") for part in parts]) or call.get("rawOutput")
    draft.result(output, call_id, call.get("status") == "failed")
