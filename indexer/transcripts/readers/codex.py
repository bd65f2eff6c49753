"""Codex CLI's rollouts. Almost everything is there twice: as an item sent to the model, and as an event."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import PurePath
from typing import Any
from zlib import crc32

from ..locations import UUID
from ..parsing.draft import GENERATED, GIVEN, SUMMARY
from ..parsing.files import document, extension, until_changed
from ..parsing.logs import Log
from ..parsing.markup import Markup, Piece, inside
from ..parsing.own_calls import runs_only_pgrecall
from ..parsing.tools import touch
from ..parsing.values import Json, blocks_of, dig, mapping, mappings, moment, sequence, string, text_of, unpacked
from ..records import Batch, Role, Touch
from ..sources import Reading, UnknownSchema, Unreadable, matching

_ITEM_MARKUP = Markup(
    injected=("skill", "subagent_notification", "goal_context", "codex_internal_context", "user_action"),
    output=("user_shell_command",),
    boilerplate=("environment_context", "user_instructions", "INSTRUCTIONS", "turn_aborted", "recommended_plugins"),
    openings=dict.fromkeys(("# AGENTS.md", "<permissions instructions>", "<image>", "<image name=", "</image>")),
)
# An event is good evidence that a person typed the text, even if it starts like an instruction file.
_EVENT_MARKUP = replace(_ITEM_MARKUP, openings={"# AGENTS.md instructions for": None})
_REPLY_MARKUP = Markup(boilerplate=("oai-mem-citation",), typed=("proposed_plan",))
_REQUEST, _SHORT_REQUEST = re.compile("## My request for Codex:"), re.compile("\n## My request:")
_PREAMBLES = ("# Files mentioned by the user", "# Context from my IDE")
_BOOKKEEPING = frozenset(
    {"world_state", "inter_agent_communication_metadata", "ghost_snapshot", "compaction", "context_compaction"}
    | {"tool_search_call", "tool_search_output", "image_generation_call", "token_usage_record"}
)
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call", "tool_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output", "tool_result")


def read(reading: Reading) -> Iterator[Batch]:
    log = CodexLog(reading)
    if extension(reading.source.path) != ".json":
        return log.batches()
    whole = mapping(document(reading.source.path))
    if not isinstance(whole.get("items"), list):
        raise UnknownSchema("has an unknown format, without `items`")
    log.start_file()
    for record in mappings([whole.get("session"), *whole["items"]]):
        log.feed(record)
    return log.conclude()


class CodexLog(Log):
    _time: datetime | None = None

    def start_file(self) -> None:
        if found := UUID.search(self.draft.id):
            self.draft.id = found[0]
        self.memo = {"lineage": "", "inherited": 0, "turn": "", "prompts": 0, "repeats": {}}
        self._forget_twins()

    def _forget_twins(self) -> None:
        self.memo.update(twins={}, calls={}, answered=False, ended=False)

    def take(self, record: Json) -> bool:
        kind, payload = string(record.get("type")), mapping(record.get("payload"))
        self._time = moment(record.get("timestamp"))
        if kind == "session_meta" or (not kind and "id" in record):
            self._take_meta(payload or record)
        elif isinstance(ordinal := record.get("ordinal"), int) and ordinal < self.memo["inherited"]:
            pass
        elif kind == "event_msg":
            self._take_event(payload)
        elif kind == "turn_context":
            self._enter_turn(payload)
            self.draft.folder = self.draft.folder or string(payload.get("cwd"))
            self.draft.model = string(payload.get("model")) or self.draft.model
        elif kind == "compacted":
            self._say("context", string(payload.get("message")), "item")
        else:
            return self._take_item(payload if kind == "response_item" else record) or "record_type" in record
        return True

    def _take_meta(self, meta: Json) -> None:
        """A fork replays its parent's too. The first names the session, and the last the one it all started from."""
        draft, is_first = self.draft, not self.memo["lineage"]
        self.memo["lineage"] = string(meta.get("forked_from_id")) or string(meta.get("id")) or draft.id
        if not is_first:
            return
        draft.id = string(meta.get("id")) or draft.id
        draft.folder = string(meta.get("cwd")) or draft.folder
        draft.branch = string(dig(meta, "git", "branch")) or draft.branch
        draft.include(moment(meta.get("timestamp")) or self._time)
        source = mapping(meta.get("source"))
        draft.is_subagent = meta.get("thread_source") == "subagent" or bool(source.keys() - {"custom"})
        draft.child_of(dig(source, "subagent", "thread_spawn", "parent_thread_id") or meta.get("parent_thread_id"))
        if isinstance(inherited := meta.get("subagent_history_start_ordinal"), int):
            self.memo["inherited"] = inherited

    def _enter_turn(self, payload: Json) -> None:
        if (turn := string(payload.get("turn_id"))[:100]) and turn != self.memo["turn"]:
            self.memo.update(turn=turn, repeats={})

    def _take_item(self, item: Json) -> bool:
        kind = string(item.get("type")) or ("message" if "role" in item else "")
        if kind == "message":
            if item.get("role") == "user":
                self._prompt(item.get("content"), _ITEM_MARKUP, "item")
            elif item.get("role") == "assistant":
                self._reply(text_of(item.get("content")), "item")
        elif kind == "reasoning":
            for part in (*sequence(item.get("summary")), *sequence(item.get("content"))):
                self._say("thinking", text_of(part), "item")
        elif kind == "agent_message":
            self._say("agent", text_of(item.get("content")), "item")
        elif kind in _CALLS:
            self._take_call(kind, item)
        elif kind in _OUTPUTS:
            self._take_output(item)
        else:
            return kind in _BOOKKEEPING
        return True

    def _take_call(self, kind: str, item: Json) -> None:
        call_id = string(item.get("call_id"))
        self.memo["answered"] = True
        if self.memo["calls"].setdefault(call_id, "item") == "item":
            name = string(item.get("name") or dig(item, "function", "name")) or kind.removesuffix("_call")
            name = f"{space.rstrip('_')}__{name}" if (space := string(item.get("namespace"))) else name
            self._begin(f"call {call_id}")
            self.draft.call(name, item.get("arguments") or item.get("input") or item.get("action"), call_id)

    def _take_output(self, item: Json) -> None:
        call_id, output = string(item.get("call_id")), item.get("output") or item.get("result")
        if self.memo["calls"].get(call_id) != "event":
            if isinstance(output, str) and '"output"' in output[:1000]:
                output = dig(unpacked(output), "output") or output
            self._begin(f"output {call_id}")
            self.draft.result(output, call_id, failed=string(output).startswith("apply_patch verification failed"))

    def _take_event(self, event: Json) -> None:
        channel = "event"
        if event.get("type") == "item_completed":
            event, channel = mapping(event.get("item")), "completed"
        match event.get("type"):
            case "user_message" | "UserMessage":
                self._prompt(event.get("message") or event.get("content"), _EVENT_MARKUP, channel)
            case "agent_message" | "AgentMessage" | "Plan":
                self._reply(text_of(event.get("message") or event.get("content") or event.get("text")), channel)
            case "agent_reasoning" | "agent_reasoning_raw_content" | "Reasoning":
                for part in sequence(event.get("summary_text")) or [event.get("text")]:
                    self._say("thinking", text_of(part), channel)
            case "task_started":
                self._enter_turn(event)
            case "task_complete":
                self._reply(string(event.get("last_agent_message")), "last")
                self.memo["ended"] = True
            case "thread_name_updated":
                self._entitle(event.get("thread_name"), GIVEN)
            case "exec_command_end" | "CommandExecution":
                output = event.get("aggregated_output") or [event.get("stdout"), event.get("stderr")]
                self._lone_tool(event, "shell", {"command": event.get("command")}, output)
            case "mcp_tool_call_end" | "McpToolCall":
                call = mapping(event.get("invocation")) or event
                name = f"mcp__{string(call.get('server'))}__{string(call.get('tool'))}"
                self._lone_tool(event, name, call.get("arguments"), event.get("result"))
            case "patch_apply_end" | "FileChange" if event.get("success") is not False:
                paths = list(mapping(event.get("changes")))
                if files := tuple(touch(path, True, self.draft.folder) for path in paths):
                    self._lone_tool(event, "apply_patch", paths, None, files)

    def _lone_tool(self, event: Json, name: str, arguments: Any, output: Any, files: tuple[Touch, ...] = ()) -> None:
        """A script's nested calls have ids of their own, and are part of its output. Only their edits are news."""
        call_id, calls = string(event.get("call_id") or event.get("id")), self.memo["calls"]
        if call_id not in calls and (files or "item" not in calls.values()):
            calls[call_id] = "event"
            self._begin(f"event {call_id}")
            self.draft.call(name, arguments, call_id, files)
            self.draft.result(output, call_id)

    def _prompt(self, content: Any, markup: Markup, channel: str) -> None:
        texts = [string(block.get("text")).lstrip() for block in blocks_of(content)]
        for text in texts if not self.draft.folder else ():
            if text.startswith("<environment_context>"):
                found = re.search(r"(?:<cwd>|Current working directory: )([^<\n]+)", text)
                self.draft.folder = found[1].strip() if found else ""
        pieces = [piece for text in texts for piece in _split(text, markup)]
        if typed := "\n\n".join(text.strip() for role, text in pieces if role == "user").strip():
            self._say("user", typed, channel)
        for role, text in pieces:
            if role != "user":
                self._say(role, text, channel)

    def _reply(self, text: str, channel: str) -> None:
        for _, part in _REPLY_MARKUP.split(text):
            self._say("agent", part, channel)

    def _say(self, role: Role, text: str, channel: str) -> None:
        """Twins pair off one to one, and the first of each pair is kept: a person may really type "yes" twice."""
        if not (start := "".join(text.lstrip()[:200].split())[:60]):
            return
        memo, key = self.memo, f"{role[0]}{crc32(start.encode()):x}"
        counts = memo["twins"].get(key, {})
        is_twin = bool(counts) and counts.get(channel, 0) < max(counts.values())
        if role == "user" and (memo["ended"] or not is_twin):
            if memo["answered"] or memo["ended"]:
                self._forget_twins()
                counts, is_twin = {}, False
            memo["prompts"] += 1
            memo["repeats"] = memo["repeats"] if memo["turn"] else {}
        memo["twins"][key] = counts | {channel: counts.get(channel, 0) + 1}
        memo["answered"] |= role in ("agent", "thinking")
        if not is_twin:
            self._begin(key)
            self.draft.add(role, text)

    def _begin(self, key: str) -> None:
        """A fork has fresh times and its messages no ids, so a message is known by its turn and its start."""
        memo = self.memo
        memo["repeats"][key] = repeat = memo["repeats"].get(key, 0) + 1
        turn = memo["turn"] or f"{memo['lineage'] or self.draft.id}#{memo['prompts']}"
        self.draft.begin(f"{turn}:{key}:{repeat}", self._time)

    def settle(self) -> None:
        self._entitle(self.source.title, GENERATED)
        homes = (up.parent for up in PurePath(self.source.path).parents[:4] if up.name.endswith("sessions"))
        if self.draft.title_grade <= SUMMARY and (home := next(homes, None)):
            for state in matching(os.fspath(home), ["state_*.sqlite"]):
                self._entitle(_thread_names(state).get(self.draft.id), SUMMARY)

    def _entitle(self, title: Any, grade: int) -> None:
        """For want of a name, Codex takes the start of the first message, whoever wrote it."""
        if not string(title).lstrip().startswith(_PREAMBLES):
            self.draft.entitle(title, grade)


def _split(text: str, markup: Markup) -> list[Piece]:
    # The shorter heading is one that a person may write too, but Codex's comes after sections or elements of its own.
    if heading := _REQUEST.search(text) or (text.startswith(("# ", "<")) and _SHORT_REQUEST.search(text)):
        return [("user", text[heading.end() :]), ("context", text[: heading.end()] if heading.start() else "")]
    if text.startswith(_PREAMBLES) and "\n## " in text:
        return [("context", text)]
    if text.startswith("<user_shell_command>") and runs_only_pgrecall(inside(text, "command") or ""):
        return []
    # Codex puts its own text in blocks of its own, so a tag further on is the person's.
    return markup.split(text) if text.startswith(("<", "#")) else [("user", text)]


@until_changed
def _thread_names(path: str) -> Json:
    from ..parsing.database import opened

    try:
        with opened(path) as database:
            named = (row for row in database.rows("codex_threads") if row.get("title") != row.get("first_user_message"))
            return {string(row.get("id")): row.get("title") for row in named}
    except (OSError, Unreadable):
        return {}
