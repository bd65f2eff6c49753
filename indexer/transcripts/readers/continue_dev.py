"""Continue: a JSON file for each session. Messages have no times."""

import os
from collections.abc import Iterator

from ..parsing.draft import SessionDraft
from ..parsing.files import companion, document, modified, stem, until_changed
from ..parsing.values import Json, dig, identifier, local_path, mapping, mappings, moment, string, text_of
from ..records import Batch
from ..sources import Reading, UnknownSchema

_INDEX = "sessions.json"
_UNTITLED = ("New Session", "Untitled Session")


def read(reading: Reading) -> Iterator[Batch]:
    path = reading.source.path
    if os.path.basename(path) == _INDEX:
        return
    whole = mapping(document(path))
    if not isinstance(whole.get("history"), list):
        raise UnknownSchema("has an unknown format, without a `history` list")
    draft = SessionDraft(reading.source.agent, string(whole.get("sessionId")) or stem(path))
    listed = _listed(os.path.join(os.path.dirname(path), _INDEX)).get(draft.id, {})
    title = whole.get("title") or listed.get("title")
    draft.entitle(None if title in _UNTITLED else title)
    draft.folder = local_path(whole.get("workspaceDirectory") or listed.get("workspaceDirectory"))
    draft.model = string(whole.get("chatModelTitle"))
    draft.include(moment(listed.get("dateCreated")))
    draft.include(modified(path))
    answered: set[str] = set()
    for item in mappings(whole["history"]):
        _add_item(draft, item, answered)
        yield from draft.overflow()
    yield from draft.flush()


@until_changed
def _listed(index: str) -> dict[str, Json]:
    return {string(entry.get("sessionId")): entry for entry in mappings(companion(index))}


def _add_item(draft: SessionDraft, item: Json, answered: set[str]) -> None:
    """`answered` holds the calls whose output is in, since a `tool` message may repeat it."""
    message = mapping(item.get("message"))
    text = text_of(message.get("content"))
    match message.get("role"):
        case "user":
            draft.add("context" if item.get("conversationSummary") == text else "user", text)
            attached = mappings(item.get("contextItems"))
            draft.add("context", text_of([[each.get("name"), each.get("content")] for each in attached]))
        case "assistant":
            draft.add("thinking", string(dig(item, "reasoning", "text")))
            draft.add("context" if item.get("conversationSummary") == text else "agent", text)
            _add_calls(draft, item, answered)
        case "thinking":
            draft.add("thinking", text)
        case "tool" if (call_id := identifier(message.get("toolCallId"))) not in answered:
            draft.result(text, call_id)
    if (summary := string(item.get("conversationSummary"))) != text:
        draft.add("context", summary)


def _add_calls(draft: SessionDraft, item: Json, answered: set[str]) -> None:
    listed = mappings(item.get("toolCallStates") or [item.get("toolCallState")])
    states = {identifier(state.get("toolCallId") or dig(state, "toolCall", "id")): state for state in listed}
    calls = {call_id: mapping(state.get("toolCall")) for call_id, state in states.items()}
    calls |= {identifier(call.get("id")): call for call in mappings(dig(item, "message", "toolCalls"))}
    for call_id, call in calls.items():
        draft.call(dig(call, "function", "name"), dig(call, "function", "arguments"), call_id)
        state = states.get(call_id, {})
        output = [each.get("content") for each in mappings(state.get("output"))]
        if (failed := state.get("status") in ("errored", "canceled")) or output:
            draft.result(output, call_id, failed)
        answered.update([call_id] if output else [])
