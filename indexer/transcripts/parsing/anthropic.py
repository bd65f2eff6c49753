"""Anthropic's content blocks, in which Claude Code, Cline and Cursor all record a message."""

from typing import Any

from ..records import Role
from .draft import SessionDraft
from .markup import Markup, Piece
from .values import blocks_of, string, text_of


def add_reply(draft: SessionDraft, content: Any, role: Role = "agent") -> None:
    for block in blocks_of(content):
        match block.get("type"):
            case "text":
                draft.add(role, string(block.get("text")))
            case "thinking" | "reasoning":
                draft.add("thinking", string(block.get("thinking")) or string(block.get("text")))
            case "tool_use" | "server_tool_use":
                draft.call(block.get("name"), block.get("input"), block.get("id"))
            case "tool_result":
                draft.result(block.get("content"), block.get("tool_use_id"), block.get("is_error") is True)


def add_request(draft: SessionDraft, content: Any, markup: Markup, role: Role = "user") -> None:
    """A message under the role `user`. `role` is that of its text outside any wrapper."""
    pieces: list[Piece] = []
    for block in blocks_of(content):
        match block.get("type"):
            case "text":
                pieces += markup.split(string(block.get("text")), role)
            case "tool_result":
                draft.result(block.get("content"), block.get("tool_use_id"), block.get("is_error") is True)
            case "file":
                pieces.append(("context", text_of([block.get("path"), block.get("content")])))
    if pieces:
        draft.add_pieces(pieces)
