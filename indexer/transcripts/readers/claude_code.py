"""Claude Code: a JSONL file for each session, and one for each subagent."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from ..parsing.anthropic import add_reply, add_request
from ..parsing.draft import GENERATED, GIVEN, SUMMARY, SessionDraft
from ..parsing.files import companion, records_in, with_saved_output
from ..parsing.logs import Log
from ..parsing.markup import Markup, elements, inside
from ..parsing.own_calls import runs_only_pgrecall
from ..parsing.values import Json, blocks_of, dig, mapping, moment, string, text_of
from ..records import Batch, Role
from ..sources import Reading

MARKUP = Markup(
    injected=(
        *("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics", "task-notification"),
        *("session-start-hook", "user-prompt-submit-hook", "teammate-message"),
        *("local-command-stdout", "local-command-stderr"),
    ),
    typed=("user-memory-input",),
    output=("bash-stdout", "bash-stderr"),
    boilerplate=("local-command-caveat",),
    openings={
        "Caveat: The messages below": None,
        "[Request interrupted": None,
        "Stop hook feedback:": "context",
        "This session is being continued": "context",
    },
)
_BOOKKEEPING = frozenset(
    "system progress file-history-snapshot queue-operation last-prompt mode permission-mode agent-name agent-color "  # noqa: SIM905
    "agent-setting pr-link frame-link worktree-state relocated started result bridge-session atis-latch tag".split()
)
_TITLES = {"custom-title": ("customTitle", GIVEN), "ai-title": ("aiTitle", GENERATED)}
_REJECTION = "the user said:\n"
_SHELL = "bash-input"
_DISGUISE = re.compile("<command-|<bash-")
_PREVIEW = "<persisted-output>"
_SAVED_TO = re.compile(r"saved to: (.+)")
_RELAYED = re.compile(
    r"(?:\A|</system-reminder>)\s*+(?:Another Claude session sent a message[^\n<]{0,60}:\s*+"
    r"<(?:teammate|agent|cross-session)|<(?:agent|cross-session))-message[\s>]"
)
_COMMAND = frozenset({"command-name", "command-message", "command-args", "command-contents"})


def read(reading: Reading) -> Iterator[Batch]:
    return ClaudeLog(reading).batches()


class ClaudeLog(Log):
    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self._summaries: dict[str, Any] = {}
        self._uuids: list[Any] = []

    def take(self, record: Json) -> bool:
        self._uuids.append(record.get("uuid"))
        if (kind := record.get("type")) in ("user", "assistant"):
            self._take_message(kind, record)
        elif (kind := string(kind)) == "attachment":
            if (attachment := mapping(record.get("attachment"))).get("type") == "queued_command":
                prompt = attachment.get("prompt")
                _add_prompt(self._begin(record), prompt, _author(record | attachment, prompt))
        elif kind in _TITLES:
            key, grade = _TITLES[kind]
            self.draft.entitle(record.get(key), grade)
        elif kind == "summary":
            self._summaries[string(record.get("leafUuid")) or "?"] = record.get("summary")
        else:
            return kind in _BOOKKEEPING
        return True

    def _take_message(self, kind: str, record: Json) -> None:
        message = record.get("message")
        if not isinstance(message, dict) or (content := message.get("content")) is None:
            self.reading.skip("has a message without content")
            return
        draft = self._begin(record)
        if kind == "user":
            self._take_request(draft, record, content)
        elif record.get("isApiErrorMessage") or (model := string(message.get("model"))) == "<synthetic>":
            add_reply(draft, content, "context")
        else:
            draft.model = model or draft.model
            add_reply(draft, content)

    def _take_request(self, draft: SessionDraft, record: Json, content: Any) -> None:
        if isinstance(content, list):
            results = [block for block in content if isinstance(block, dict) and block.get("type") == "tool_result"]
            for block in results:
                if (output := text_of(block.get("content"))).startswith(_PREVIEW):
                    output = self._with_saved_output(output, record if len(results) == 1 else {})
                if len(content) == 1 and not block.get("is_error"):  # as most are, and with no author to find
                    draft.result(output, block.get("tool_use_id"))
                    return
                block["content"] = output
        _add_prompt(draft, content, _author(record, content))

    def _with_saved_output(self, preview: str, record: Json) -> str:
        named = string(dig(record, "toolUseResult", "persistedOutputPath")) or "".join(_SAVED_TO.findall(preview)[:1])
        path = PurePath(self.source.path)
        above = (folder.parent for folder in path.parents[:4] if folder.name == "subagents")
        return with_saved_output(preview, named.strip(), str(next(above, path.with_suffix(""))))

    def _begin(self, record: Json) -> SessionDraft:
        if "named" not in self.memo:
            self.memo["named"] = True
            self._name(record)
        draft, field = self.draft, record.get
        if field("isSidechain") and not draft.is_subagent:
            draft = self.child(string(field("agentId")) or "sidechain")
        if not draft.folder:
            draft.folder = string(field("cwd"))
        if (branch := field("gitBranch")) != draft.branch:
            draft.branch = string(branch) or draft.branch
        original = dig(record["forkedFrom"], "messageUuid") if "forkedFrom" in record else None
        draft.begin(string(original or field("uuid")), moment(field("timestamp")))
        return draft

    def _name(self, record: Json) -> None:
        """A subagent's records carry its parent's id."""
        draft, path = self.draft, PurePath(self.source.path)
        recorded = string(record.get("sessionId"))
        if draft.id.startswith("agent-"):
            above = [folder.parent.name for folder in path.parents[:4] if folder.name == "subagents"]
            draft.is_subagent = True
            draft.child_of(above[0] if above else recorded != draft.id and recorded)
            draft.entitle(dig(companion(str(path.with_suffix(".meta.json"))), "description"))
        else:
            self.adopt_id(recorded)

    def settle(self) -> None:
        """Older releases start a file with the summaries of other sessions."""
        uuids = set(map(string, self._uuids)) if self._summaries else set()
        if self.resumed and self._summaries.keys() - uuids:
            self._uuids = [record.get("uuid") for record in records_in(self.source.path)]
            uuids = set(map(string, self._uuids))
        for leaf, summary in self._summaries.items():
            if leaf in uuids:
                self.draft.entitle(summary, SUMMARY)


def is_relayed(text: str) -> bool:
    """Another session's message, which comes in an element with a line before it and a notice after it."""
    return "-message>" in text and bool(_RELAYED.search(text))


def _author(record: Json, content: Any) -> Role:
    if record.get("isMeta") or record.get("isCompactSummary") or record.get("promptSource") == "system":
        return "context"
    origin = dig(record["origin"], "kind") if "origin" in record else None
    if origin in ("task-notification", "coordinator", "peer") or record.get("commandMode") == "task-notification":
        return "context"
    text = content if isinstance(content, str) else "\n".join(string(b.get("text")) for b in blocks_of(content))
    if is_relayed(text) and origin != "human" and record.get("promptSource") not in ("typed", "queued"):
        return "context"
    return "agent" if record.get("promptSource") == "sdk" and origin != "human" else "user"


def _add_prompt(draft: SessionDraft, content: Any, author: Role) -> None:
    if isinstance(content, str) and "<" not in content:
        for role, text in MARKUP.split(content, author):
            draft.add(role, text)
        return
    blocks = [_undisguised(draft, block) if "text" in block else block for block in blocks_of(content)]
    add_request(draft, blocks, MARKUP, author)
    for block in blocks:
        # What the person typed on refusing a tool comes back as that tool's error.
        if block.get("is_error") and (text := text_of(block.get("content"))).startswith("The user doesn't want"):
            draft.add_pieces(MARKUP.split(text.partition(_REJECTION)[2], author))


def _undisguised(draft: SessionDraft, block: Json) -> Json:
    """A slash command or a shell command as the person typed it. Wrappers may come before it and after it."""
    if not (opening := _DISGUISE.search(whole := string(block.get("text")))):
        return block
    before, text = whole[: opening.start()], whole[opening.start() :]
    if any(part.strip() for tag, part in elements(before, MARKUP.roles) if not tag):
        return block  # somebody is quoting the tags
    if (name := inside(text, "command-name")) is not None:
        rest = "".join(part for tag, part in elements(text, _COMMAND) if not tag)
        typed = f"/{name.strip().lstrip('/')} {inside(text, 'command-args') or ''}{rest}"
    elif (command := inside(text, "bash-input")) is not None:
        typed = f"!{command.strip()}"
        draft.own_calls = [call for call in draft.own_calls if call != _SHELL] + [_SHELL] * runs_only_pgrecall(command)
        typed += "" if _SHELL in draft.own_calls else text.partition("</bash-input>")[2]
    else:
        return {} if text.startswith("<bash-std") and _SHELL in draft.own_calls else block
    return {"type": "text", "text": before + typed}
