"""The steps of `init`, `uninstall`, `upgrade` and `doctor`: what each reports, and what the user has agreed to."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from pgrecall.base.text import one_line
from pgrecall.errors import PgrecallError

if TYPE_CHECKING:
    from .clients import Client

Status: TypeAlias = Literal["ok", "done", "planned", "skipped", "warning", "failed"]


@dataclass(frozen=True)
class Finding:
    name: str
    status: Status
    detail: str
    fix: str | None = None

    def __str__(self) -> str:
        line = one_line(f"{self.status:8}{self.name}: {self.detail}")
        return f"{line}\n{'':8}Fix: {one_line(self.fix)}" if self.fix else line


Step: TypeAlias = Callable[[], Iterable[Finding]]


def from_message(name: str, status: Status, message: str) -> Finding:
    """An error's message is its cause, and then the way out as its last sentence."""
    parts = re.fullmatch(r"(.+[.?]) ([A-Z`].+)", message, re.DOTALL)
    return Finding(name, status, parts[1], parts[2]) if parts else Finding(name, status, message, "Fix that and retry.")


def attempt(name: str, step: Step) -> Iterator[Finding]:
    """A failure costs only its own step."""
    try:
        yield from step()
    except PgrecallError as error:
        yield from_message(name, "failed", str(error))
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        yield Finding(name, "failed", f"{error.strerror or error}{where}.", "Check the path and its permissions.")


@dataclass(frozen=True)
class Choices:
    """What the user has told `init`, and a way to ask them the rest."""

    clients: Sequence["Client"]
    skipped: frozenset[str]
    dry_run: bool
    yes: bool
    remote_transcripts: bool | None
    ask: Callable[[str], bool] | None
    """None without a terminal."""

    def agree(self, question: str) -> bool:
        """A dry run shows what agreeing would do."""
        return self.dry_run or self.yes or bool(self.ask and self.ask(question))

    def declined(self, name: str, detail: str) -> Finding:
        return Finding(name, "skipped", detail if self.ask else f"{detail} It needs a terminal to ask on, or --yes.")

    def outcome(self, changed: bool) -> Status:
        return "ok" if not changed else "planned" if self.dry_run else "done"
