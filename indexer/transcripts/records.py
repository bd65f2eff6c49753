"""What the readers make of every agent's history. Text here is fit for Postgres, but neither redacted nor cut."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

Role = Literal["user", "agent", "thinking", "tool", "context"]
"""`user` is only what a person typed. A parent agent's prompt is `agent`; summaries and injected text are `context`."""

Status = Literal["ok", "unsupported", "needs_auth", "failed"]

SAVED_OUTPUT = "\n[The saved output:]\n"
"""Between a tool's result and the file that it points to."""
UNRANKED = -1
"""The rank of a source that is read in place of all others, and so neither yields to them nor keeps them out."""


def is_stub(title: str, prompt: str, is_first_line: bool = False) -> bool:
    """Whether a title is only the prompt's start and an ellipsis."""
    start, known = "".join(title.rstrip(".… \n").split()), "".join(prompt.split())
    is_start = known.startswith(start) or (is_first_line and start.startswith(known))
    return title.rstrip().endswith(("...", "…")) and bool(known) and is_start


@dataclass(frozen=True, slots=True)
class Touch:
    path: str
    """Absolute, unless the session's folder is unknown."""
    changed: bool


class ReadTurn(NamedTuple):
    """A tuple, which is made in a third of the time of a frozen dataclass."""

    role: Role
    text: str
    time: datetime | None = None
    identity: str | None = None
    """Equal for two turns of an agent only when one is a copy of the other, as in a fork. None equals nothing."""
    files: tuple[Touch, ...] = ()


@dataclass(frozen=True, slots=True)
class ReadSession:
    agent: str
    id: str
    """The agent's own."""
    parent_id: str | None = None
    is_subagent: bool = False
    """A subagent's parent may be unknown, or not read yet."""
    title: str | None = None
    """The agent's, else the first prompt's first line. It may be long: redact it before shortening it.

    None in a batch that continues a session means that the stored title stands. Bookmarks hold no text."""
    folder: str | None = None
    branch: str | None = None
    model: str | None = None
    started: datetime | None = None
    ended: datetime | None = None
    resumable: bool = True
    """False for a store that the agent's command line can't open."""


@dataclass(frozen=True, slots=True)
class Batch:
    """A session as it now stands, and all the turns that it now has from number `start` on.

    Storing a batch twice changes nothing. A long session comes as several, in order. One without turns brings a new
    title, say. Sessions that never had a turn don't come at all.
    """

    session: ReadSession
    turns: tuple[ReadTurn, ...]
    start: int = 0
    rank: int = 0
    """Some agents keep one session in several stores. Ignore a batch that ranks below what is stored."""


@dataclass(frozen=True, slots=True)
class Damage:
    """What could not be read. Tallies add up."""

    lines: int = 0
    """Lines of a log, or rows of a database."""
    files: int = 0
    unknown_schemas: int = 0
    unknown_records: int = 0
    """Of a type that is new to us. Agents add bookkeeping all the time, so these alone are no damage."""
    reason: str = ""
    """The first problem, in one line that names its file."""

    def __bool__(self) -> bool:
        return bool(self.lines or self.files or self.unknown_schemas)

    def __add__(self, other: "Damage") -> "Damage":
        return Damage(
            self.lines + other.lines,
            self.files + other.files,
            self.unknown_schemas + other.unknown_schemas,
            self.unknown_records + other.unknown_records,
            self.reason or other.reason,
        )
