"""What the memory, task and decision commands need around their one call."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pgrecall.base.text import budget_for

from .output import echo, print_json, print_notes

if TYPE_CHECKING:
    from pgrecall.memory.caller import Caller
    from pgrecall.memory.index.vectors import Patience

    from .session import Session

TO_SUPERSEDE = "pgrecall memory edit {} --supersedes ID"
EMBEDDING_SECONDS = 20
"""The longest that a search spends on memories that have no vector yet."""


@dataclass(frozen=True)
class MemorySession:
    caller: "Caller"
    session: "Session"
    as_json: bool

    @property
    def patience(self) -> "Patience":
        from pgrecall.memory.index.vectors import Patience

        return Patience(EMBEDDING_SECONDS, may_download=True, progress=self.session.progress)

    def budget(self, max_tokens: int | None) -> int:
        return budget_for(max_tokens or self.caller.settings.max_tokens)

    def reply(self, fields: Mapping[str, object], text: str) -> None:
        self.session.progress.clear()
        notes = list(dict.fromkeys(self.caller.notes))
        if self.as_json:
            print_json({**fields, "notes": notes})
        else:
            echo(text)
            print_notes(notes)


@contextmanager
def open_memory(project: str | None, as_json: bool) -> Iterator[MemorySession]:
    from pgrecall.memory.caller import Caller

    from .session import open_session

    with open_session() as session:
        caller = Caller(session.db, session.settings, session.cwd, project, "cli")
        caller.refresh = lambda name: session.current(name, embed=False)[0]
        yield MemorySession(caller, session, as_json)
