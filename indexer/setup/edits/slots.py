"""The kinds of place that `init` fills in a file. Each holds a value or None, so one rule undoes them all."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

from ..launch import SERVER, Launch
from ..plugin import HOOKS, Hook
from .documents import SYNTAXES, Keys, assign, look_up, reach


@dataclass(frozen=True)
class Value:
    syntax: str
    keys: tuple[str, ...]

    def read(self, text: str) -> Any:
        return look_up(self.syntax, text, self.keys)

    def write(self, text: str, value: Any) -> str:
        return assign(self.syntax, text, self.keys, value)

    def is_ours(self, found: Any, written: Any) -> bool:
        """False once the user has made it their own."""
        return bool(found == written)

    def depth(self, text: str) -> int:
        """How many of the keys are there already."""
        return reach(SYNTAXES[self.syntax](text).value, self.keys)[0]

    def prune(self, text: str, depth: int) -> str:
        """Remove the objects and lists below `depth`, which were made for this slot, if they are empty."""
        for length in range(len(self.keys), depth, -1):
            if look_up(self.syntax, text, self.keys[:length]) in ({}, []):
                text = assign(self.syntax, text, self.keys[:length], None)
        return text

    def _items(self, text: str) -> list[Any]:
        look_up(self.syntax, text, (*self.keys, 0))  # refuses what is not a list
        return look_up(self.syntax, text, self.keys) or []


@dataclass(frozen=True)
class Registration(Value):
    """A server's entry. What the user has added to ours is of no use without it."""

    def is_ours(self, found: Any, written: Any) -> bool:
        launch = Launch.of_entry(found)
        return bool(launch and launch.runs(SERVER))


@dataclass(frozen=True)
class Item(Value):
    """True if the list has it."""

    item: str

    def read(self, text: str) -> bool | None:
        return self.item in self._items(text) or None

    def write(self, text: str, value: bool | None) -> str:
        items = self._items(text)
        if value:
            return assign(self.syntax, text, (*self.keys, len(items)), self.item)
        return assign(self.syntax, text, (*self.keys, items.index(self.item)), None)


@dataclass(frozen=True)
class SessionHook(Value):
    """The command of our hook for the event that is the last key, wherever it is among the user's."""

    EVENTS: ClassVar[Mapping[str, Hook]] = HOOKS
    TIMEOUT: ClassVar[int] = 10
    """Seconds."""

    @property
    def event(self) -> str:
        return self.keys[-1]

    @property
    def words(self) -> tuple[str, str]:
        return "hook", self.EVENTS[self.event].command

    def read(self, text: str) -> str | None:
        return next((command for _, command in self._ours(text)), None)

    def place(self, text: str) -> Keys | None:
        return next((place for place, _ in self._ours(text)), None)

    def write(self, text: str, value: str | None) -> str:
        if (place := self.place(text)) is None:
            group: dict[str, Any] = {"matcher": matcher} if (matcher := self.EVENTS[self.event].matcher) else {}
            group["hooks"] = [{"type": "command", "command": value, "timeout": self.TIMEOUT}]
            return assign(self.syntax, text, (*self.keys, len(self._items(text))), group)
        if value:
            return assign(self.syntax, text, (*place, "command"), value)
        is_alone = len(look_up(self.syntax, text, place[:-1])) == 1
        return assign(self.syntax, text, place[:-2] if is_alone else place, None)

    def is_ours(self, found: Any, written: Any) -> bool:
        return True

    def _ours(self, text: str) -> Iterator[tuple[Keys, str]]:
        for number, group in enumerate(self._items(text)):
            hooks = group.get("hooks") if isinstance(group, dict) else None
            for position, hook in enumerate(hooks if isinstance(hooks, list) else ()):
                command = hook.get("command") if isinstance(hook, dict) else None
                if isinstance(command, str) and Launch.of_shell(command, *self.words):
                    yield (*self.keys, number, "hooks", position), command


@dataclass(frozen=True)
class GeminiHook(SessionHook):
    EVENTS: ClassVar[Mapping[str, Hook]] = {"SessionStart": Hook("session-start"), "BeforeAgent": Hook("prompt")}
    TIMEOUT: ClassVar[int] = 10_000
    """Milliseconds."""


@dataclass(frozen=True)
class Passage:
    """Markdown between two comments. A new one goes at the end."""

    tag: str

    def read(self, text: str) -> str | None:
        found = self._find(text)
        if not found and f"<!-- {self.tag} -->" in text:
            raise ValueError(f"it has <!-- {self.tag} --> without <!-- /{self.tag} -->")
        return found[1].replace("\r\n", "\n").strip() if found else None

    def write(self, text: str, value: str | None) -> str:
        passage = f"<!-- {self.tag} -->\n{value}\n<!-- /{self.tag} -->\n"
        if not (found := self._find(text)):
            return text + ("" if not text else "\n" if text.endswith("\n") else "\n\n") + passage
        before, after = text[: found.start()], text[found.end() :]
        if value:
            return before + passage + after
        return (before[:-1] if before.endswith("\n\n") and after[:1] in ("", "\n") else before) + after

    def is_ours(self, found: Any, written: Any) -> bool:
        return bool(found == written)

    def depth(self, text: str) -> int:
        return 0

    def prune(self, text: str, depth: int) -> str:
        return text

    def _find(self, text: str) -> re.Match[str] | None:
        return re.search(f"<!-- {self.tag} -->(.*?)<!-- /{self.tag} -->(?:\r?\n)?", text, re.DOTALL)


Slot: TypeAlias = Value | Passage
KINDS: dict[str, type[Slot]] = {
    kind.__name__: kind for kind in (Value, Registration, Item, SessionHook, GeminiHook, Passage)
}
"""The ledger stores these names, so they can't change."""
