"""Telling what a person typed from what their agent wrapped around it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ..records import Role

Piece = tuple[Role, str]

_OPENING = re.compile(r"<([A-Za-z][\w:-]{0,60})(?:\s[^<>]{0,2000})?>")
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()][A-Z0-9]|[@-Z\\-_])?")
_OWN_OPEN, _OWN_CLOSE = "<pgrecall-context>", "</pgrecall-context>"


def clean(text: str) -> str:
    """Without NULs, terminal escapes and our own hook's output."""
    if "\0" in text:
        text = text.replace("\0", "")  # not a space, so that UTF-16 from a Windows program reads as words
    if "\x1b" in text:
        text = _ESCAPES.sub("", text)
    if "<" in text and _OWN_OPEN in text:  # one character is found far more quickly
        first, *rest = text.split(_OWN_OPEN)
        text = first + "".join(map(_after_own_output, rest))
    return text.strip()


def _after_own_output(text: str) -> str:
    if _OWN_CLOSE in text:
        return text.partition(_OWN_CLOSE)[2]
    # With a line break it is our output, which the agent cut short. Without, somebody is talking about the tag.
    return "" if text.startswith(("\n", "\r")) else _OWN_OPEN + text


def elements(text: str, tags: Mapping[str, object] | frozenset[str]) -> Iterator[tuple[str | None, str]]:
    """Each known and closed element as (tag, content), and the text between them as (None, text)."""
    done = position = 0
    unclosed = set()
    while opening := _OPENING.search(text, position):
        tag, position = opening[1], opening.end()
        if tag not in tags or tag in unclosed:
            continue
        if (end := text.find(f"</{tag}>", position)) < 0:
            unclosed.add(tag)
            continue
        yield None, text[done : opening.start()]
        yield tag, text[position:end]
        done = position = end + len(tag) + 3
    yield None, text[done:]


def inside(text: str, tag: str) -> str | None:
    return next((content for found, content in elements(text, frozenset({tag})) if found), None)


@dataclass(frozen=True)
class Markup:
    """One agent's wrappers. Any other tag is the person's own: people paste XML too."""

    typed: tuple[str, ...] = ()
    injected: tuple[str, ...] = ()
    output: tuple[str, ...] = ()
    boilerplate: tuple[str, ...] = ()
    """Repeated in every session or message, and so dropped."""
    openings: Mapping[str, Role | None] = field(default_factory=dict)
    """How a text starts that the agent wrote as a whole. None drops it."""

    @cached_property
    def roles(self) -> dict[str, Role | None]:
        groups: dict[Role | None, tuple[str, ...]]
        groups = {"user": self.typed, "context": self.injected, "tool": self.output, None: self.boilerplate}
        return {tag: role for role, tags in groups.items() for tag in tags}

    @cached_property
    def _starts(self) -> tuple[str, ...]:
        return tuple(self.openings)

    def split(self, text: str, rest: Role = "user") -> list[Piece]:
        """`rest` is the role of the text outside any wrapper."""
        text = text.lstrip()
        if text.startswith(self._starts):
            role = next(role for start, role in self.openings.items() if text.startswith(start))
            return [(role, text)] if role else []
        if "</" not in text:
            return [(rest, text)]
        pieces: list[Piece] = []
        for tag, content in elements(clean(text), self.roles):
            if (tag is None or tag in self.typed) and content.lstrip().startswith(self._starts):
                pieces += self.split(content, rest)
            elif (role := self.roles[tag] if tag else rest) and content.strip():
                pieces.append((role, content))
        return pieces
