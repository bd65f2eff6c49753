"""GitHub Copilot CLI: a log of events for each session, with its subagents' among them."""

import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from zlib import crc32

from ..parsing.draft import SessionDraft
from ..parsing.files import document, extension, modified, small_text, stem, with_saved_output
from ..parsing.logs import Log
from ..parsing.markup import Markup
from ..parsing.values import Json, dig, identifier, mapping, mappings, moment, string, text_of
from ..records import Batch
from ..sources import Reading, UnknownSchema

_MARKUP = Markup(
    injected=("system_notification",),
    boilerplate=("reminder", "current_datetime"),
    openings={"<skill-context": "context"},
)
_FAMILIES = ("session.", "assistant.", "tool.", "system.", "hook.", "subagent.", "skill.", "permission.", "abort")
_CALLS_KEPT = 100
_SAVED = re.compile(r"Output too large to read at once .{1,30} Saved to: (/.*/[\d-]*copilot-tool-output-[\w-]+\.txt)\n")


def read(reading: Reading) -> Iterator[Batch]:
    return _read_document(reading) if extension(reading.source.path) == ".json" else CopilotLog(reading).batches()


class CopilotLog(Log):
    _submitted = ""
    """A prompt that a hook was shown. It stands in if no message follows."""

    def start_file(self) -> None:
        self.memo = {"calls": [], "thought": 0}
        self.draft.rank = 1
        if self.draft.id == "events":
            self.draft.id, self.draft.rank = os.path.basename(os.path.dirname(self.source.path)), 2

    def take(self, record: Json) -> bool:
        kind, data = string(record.get("type")), mapping(record.get("data"))
        child = identifier(record.get("agentId") or data.get("parentToolCallId"))
        draft = self.child(child) if child else self.draft
        draft.begin(identifier(record.get("id")), moment(record.get("timestamp")))
        match kind:
            case "session.start" | "session.resume" | "session.model_change":
                self._take_context(data)
            case "hook.start" if data.get("hookType") == "userPromptSubmitted" and not self.draft.count:
                self._submitted = string(dig(data, "input", "prompt"))
            case "user.message":
                self._submitted = ""
                is_injected = data.get("isAutopilotContinuation") or string(data.get("source")) not in ("", "user")
                draft.add_pieces(_MARKUP.split(string(data.get("content")), "context" if is_injected else "user"))
            case "assistant.message":
                self._take_answer(draft, data)
            case "assistant.reasoning":
                self._think(draft, string(data.get("content")))
            case "tool.execution_start" if identifier(data.get("toolCallId")) not in self.memo["calls"]:
                self._call(draft, data.get("toolName"), data)
            case "tool.execution_complete":
                result = data.get("result")
                output = [_with_saved_output(dig(result, "content") or string(result)), data.get("error")]
                draft.result(output, data.get("toolCallId"), data.get("success") is False)
            case "session.compaction_complete":
                draft.add("context", string(data.get("summaryContent")))
            case _:
                return kind.startswith(_FAMILIES)
        return True

    def _take_context(self, data: Json) -> None:
        draft, context = self.draft, mapping(data.get("context"))
        if not draft.count:
            self.adopt_id(string(data.get("sessionId")))
        draft.folder = draft.folder or string(context.get("cwd") or context.get("gitRoot"))
        draft.branch = string(context.get("branch")) or draft.branch
        draft.model = string(data.get("newModel") or data.get("selectedModel")) or draft.model

    def _take_answer(self, draft: SessionDraft, data: Json) -> None:
        draft.add("user", self._submitted)
        self._submitted = ""
        draft.model = string(data.get("model")) or draft.model
        self._think(draft, string(data.get("reasoningText")))
        draft.add("agent", string(data.get("content")))
        for request in mappings(data.get("toolRequests")):
            self._call(draft, request.get("name"), request)

    def _think(self, draft: SessionDraft, text: str) -> None:
        """The same thought may come as an event and in the answer."""
        if text and (checksum := crc32(text.encode())) != self.memo["thought"]:
            self.memo["thought"] = checksum
            draft.add("thinking", text)

    def _call(self, draft: SessionDraft, name: Any, call: Json) -> None:
        self.memo["calls"] = [*self.memo["calls"][-_CALLS_KEPT:], call_id := identifier(call.get("toolCallId"))]
        draft.call(name, call.get("arguments"), call_id, server=call.get("mcpServerName"))

    def settle(self) -> None:
        workspace = _workspace(os.path.dirname(self.source.path)) if stem(self.source.path) == "events" else {}
        titles = [title for key in ("name", "summary") if (title := string(workspace.get(key)).strip())]
        self.draft.entitle(min(titles, key=lambda title: title.endswith(("...", "…")), default=None))
        self.draft.folder = self.draft.folder or string(workspace.get("cwd"))


def _with_saved_output(output: Any) -> Any:
    """It saves to the system's temporary folder, where another user could leave a file or a link of that name."""
    if sys.platform != "win32" and (found := _SAVED.match(string(output))):
        with suppress(OSError, ValueError):
            status = os.lstat(found[1])
            if stat.S_ISREG(status.st_mode) and status.st_nlink == 1 and status.st_uid == os.getuid():
                return with_saved_output(output, found[1], os.path.dirname(found[1]))
    return output


def _workspace(folder: str) -> Json:
    if not (text := small_text(os.path.join(folder, "workspace.yaml"))):
        return {}
    import yaml

    try:
        # This loader makes only strings, lists and mappings, so a title such as `1.10` or `no` stays as it is.
        return mapping(yaml.load(text, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError, ValueError):
        return {}


def _read_document(reading: Reading) -> Iterator[Batch]:
    """The first releases kept OpenAI's chat messages."""
    path = reading.source.path
    whole = mapping(document(path))
    if not isinstance(whole.get("chatMessages"), list):
        raise UnknownSchema("has an unknown format, without `chatMessages`")
    draft = SessionDraft(reading.source.agent, string(whole.get("sessionId")) or stem(path))
    draft.include(moment(whole.get("startTime")) or modified(path))
    for message in mappings(whole["chatMessages"]):
        text = text_of(message.get("content"))
        match message.get("role"):
            case "user":
                draft.add_pieces(_MARKUP.split(text))
            case "assistant":
                draft.add("agent", text)
                for call in mappings(message.get("tool_calls")):
                    draft.call(dig(call, "function", "name"), dig(call, "function", "arguments"), call.get("id"))
            case "tool":
                draft.result(text, message.get("tool_call_id"))
        yield from draft.overflow()
    yield from draft.flush()
