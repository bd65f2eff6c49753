"""Editing JSON as text, so that comments, order and layout stay.

Comments and trailing commas are blanked out. What is left is plain JSON at the same offsets, which `json` can measure.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

# An unclosed string or comment runs to the end, or each later opener would be scanned again.
_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)|/\*.*", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])", re.DOTALL)
_NEXT_TOKEN = re.compile(r"[^\s,:]")
_COMMA_NEXT = re.compile(r"\s*,")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Member:
    key: str | int
    start: int
    value_start: int
    end: int


class JsonText:
    """Raises ValueError for a text that it can't parse."""

    def __init__(self, text: str, trailing_commas: bool = False) -> None:
        self._code = _blank(_COMMENT, text)
        if not self._code.strip():
            text += "\n{}\n" if text[-1:] not in ("", "\n") else "{}\n"
            self._code = _blank(_COMMENT, text)
        self._text = text
        self._plain = _blank(_TRAILING_COMMA, self._code) if trailing_commas else self._code
        try:
            self.value: Any = json.loads(self._plain)
        except json.JSONDecodeError as error:
            raise ValueError(f"it is not valid JSON at line {error.lineno}, column {error.colno}") from None

    def put(self, keys: Sequence[str | int], value: object) -> str:
        """The text with this value under `keys`, whose parent exists. An index past a list's end appends."""
        opening, members, closing = self._container(keys[:-1])
        if member := _named(members, keys[-1]):
            rendered = self._render(value, self._own_indent(member.start))
            return self._text[: member.value_start] + rendered + self._text[member.end :]
        label = f"{self._render(keys[-1], None)}: " if isinstance(keys[-1], str) else ""
        head, tail = self._text[:closing].rstrip(), self._text[closing:]
        if not members:
            line = self._text[self._text.rfind("\n", 0, opening) + 1 : opening]
            outer = line.removesuffix(line.lstrip())
            return f"{head}\n{outer}{self._step}{label}{self._render(value, outer + self._step)}\n{outer}{tail}"
        last = members[-1]
        indent = self._own_indent(last.start)
        entry = label + self._render(value, indent)
        if indent is None:
            return f"{self._text[: last.end]}, {entry}{self._text[last.end :]}"
        rest = self._text[len(head) :]
        if _COMMA_NEXT.match(self._code, last.end):
            return f"{head}\n{indent}{entry},{rest}"
        return f"{head[: last.end]},{head[last.end :]}\n{indent}{entry}{rest}"

    def drop(self, keys: Sequence[str | int]) -> str:
        opening, members, closing = self._container(keys[:-1])
        member = _named(members, keys[-1])
        assert member
        before, after = self._text[: member.start], self._text[member.end :]
        if comma := _COMMA_NEXT.match(self._code, member.end):
            after = self._text[member.end : comma.end() - 1] + self._text[comma.end() :]
        elif len(members) > 1:
            at = self._code.index(",", members[-2].end)
            before = before[:at] + before[at + 1 :]
        if len(members) == 1 and not (before[opening + 1 :] + after[: closing - len(self._text)]).strip():
            return self._text[: opening + 1] + self._text[closing:]
        if not after.partition("\n")[0].strip():
            return before.rstrip() + after
        return before + after.lstrip(" ") if comma else before.rstrip(" ") + after

    def _container(self, keys: Sequence[str | int]) -> tuple[int, list[_Member], int]:
        """Where its brackets are, and its members."""
        opening = self._next_token(0)
        for key in keys:
            member = _named(self._members(opening), key)
            assert member
            opening = member.value_start
        members = self._members(opening)
        return opening, members, self._next_token(members[-1].end if members else opening + 1)

    def _members(self, opening: int) -> list[_Member]:
        members: list[_Member] = []
        start = self._next_token(opening + 1)
        while self._plain[start] not in "]}":
            key, value_start = len(members), start
            if self._plain[opening] == "{":
                key, key_end = _DECODER.raw_decode(self._plain, start)
                value_start = self._next_token(key_end)
            members.append(_Member(key, start, value_start, _DECODER.raw_decode(self._plain, value_start)[1]))
            start = self._next_token(members[-1].end)
        return members

    def _next_token(self, offset: int) -> int:
        found = _NEXT_TOKEN.search(self._plain, offset)
        assert found
        return found.start()

    def _own_indent(self, offset: int) -> str | None:
        """None unless what is at `offset` starts its line."""
        before = self._text[self._text.rfind("\n", 0, offset) + 1 : offset]
        return None if before.strip() else before

    @property
    def _step(self) -> str:
        found = re.search(r'^[ \t]+(?=")', self._text, re.MULTILINE)
        return found[0] if found else "  "

    def _render(self, value: object, indent: str | None) -> str:
        if indent is None:
            return json.dumps(value, ensure_ascii=False)
        return json.dumps(value, ensure_ascii=False, indent=self._step).replace("\n", f"\n{indent}")


def _named(members: list[_Member], key: str | int) -> _Member | None:
    """Of keys that repeat, parsers take the last."""
    return next((member for member in reversed(members) if member.key == key), None)


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: re.sub(r"[^\n]", " ", match[0]) if match[1] else match[0], text)
