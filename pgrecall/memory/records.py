"""What a memory is, and its JSON form, which the database, `--json` and exports share."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from math import inf
from typing import Any, NamedTuple

SHORT_ID = 8
DECISION_STATUSES = ("active", "revisit", "superseded")
STATES = ("current", "superseded", "forgotten", "stale")
LONGEST_QUERY = 5_000


class Decay(NamedTuple):
    halved_after_days: float
    floor: float


_LASTING, _SLOW, _QUICK = Decay(inf, 1), Decay(45, 0.30), Decay(30, 0.15)
CATEGORIES = {
    "preference": _LASTING,
    "convention": _LASTING,
    "fact": _LASTING,
    "architecture": _SLOW,
    "pattern": _SLOW,
    "decision": _QUICK,
    "gotcha": _QUICK,
    "dependency": _QUICK,
}


def new_id() -> str:
    return os.urandom(16).hex()


def utc_now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class Citation:
    """A file or a symbol, with enough of how it was to tell later whether it has changed or moved."""

    path: str
    symbol: str | None = None
    explicit: bool = True
    """False if the text merely named it."""
    content_hash: str | None = None
    """None if there was no index to look it up in. Then `exact_digest` is of its whole file, if that was read."""
    code_digest: str | None = None
    """Of the symbol, or of all the file's symbols. It ignores layout and comments."""
    text_digest: str | None = None
    """Of the text without its layout, and without a symbol's own name."""
    landmarks: tuple[str, ...] = ()
    """Names that only this file defined, by which it is found after a move."""
    exact_digest: str | None = None
    """Of the text as it stands. It still holds when a new version of the index makes its digests differently."""
    line: int | None = None
    """For lines outside any definition: where they began. They are found again by `excerpt`, which is their text."""
    excerpt: tuple[str, ...] = ()
    copies: int = 1
    """How often the file held that text."""
    earlier: tuple["Citation", ...] = ()
    """The other versions of the code for which someone has vouched, as on another branch. The latest first."""

    def __str__(self) -> str:
        return f"{self.path}:{self.symbol or self.line}" if self.symbol or self.line else self.path


@dataclass(frozen=True)
class Decision:
    title: str
    choice: str
    rationale: str = ""
    alternatives: tuple[str, ...] = ()
    revisit: bool = False

    def __str__(self) -> str:
        parts = {"": self.choice, "Why: ": self.rationale, "Alternatives: ": "; ".join(self.alternatives)}
        return f"{self.title}: " + "\n".join(label + text for label, text in parts.items() if text)


@dataclass(frozen=True)
class Memory:
    content: str
    project: str | None
    """None for a global memory."""
    id: str = field(default_factory=new_id)
    category: str = "fact"
    importance: float = 0.7
    tags: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    pinned: bool = False
    private: bool = False
    """It describes a person, so their teammates can't read it."""
    wordings: tuple[str, ...] = ()
    """Other ways in which it has been put."""
    citations: tuple[Citation, ...] = ()
    decision: Decision | None = None
    times_saved: int = 1
    source: str = "manual"
    provenance: Mapping[str, Any] = field(default_factory=dict)
    author: str = ""
    """A database role. Empty until it is stored."""
    created_at: datetime = field(default_factory=utc_now)
    updated_at: datetime = field(default_factory=utc_now)
    affirmed_at: datetime = field(default_factory=utc_now)
    """When it was last saved, reworded or confirmed. Decay counts from here."""
    expires_at: datetime | None = None
    forgotten_at: datetime | None = None
    superseded_by: str | None = None

    @property
    def short_id(self) -> str:
        return self.id[:SHORT_ID]

    @property
    def decision_status(self) -> str | None:
        if self.decision is None:
            return None
        return "superseded" if self.superseded_by else "revisit" if self.decision.revisit else "active"

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now

    def is_current(self, now: datetime) -> bool:
        return not (self.forgotten_at or self.superseded_by or self.has_expired(now))

    def standing(self, now: datetime) -> float:
        """From 0 to 1: its importance, after decay."""
        if self.pinned:
            return 1
        days, decay = max((now - self.affirmed_at).total_seconds(), 0) / 86_400, CATEGORIES[self.category]
        return self.importance * max(decay.floor, 1 / (1 + days / decay.halved_after_days))


@dataclass(frozen=True)
class MemoryEvent:
    memory_id: str
    at: datetime
    author: str
    action: str
    reason: str
    before: Mapping[str, Any]
    """The earlier values of the fields that changed, in their JSON form."""


def as_json(record: Any) -> dict[str, Any]:
    """For a memory, an event or a task."""
    return {name: _plain(value) for name, value in asdict(record).items()}


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {name: _plain(inner) for name, inner in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(inner) for inner in value]
    return value.astimezone(UTC).isoformat() if isinstance(value, datetime) else value


def field_values(record_type: type, record: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `as_json`, for a dataclass's own fields."""
    values = {known.name: record[known.name] for known in fields(record_type) if known.name in record}
    for name, value in values.items():
        if isinstance(value, list):
            values[name] = tuple(value)
        elif value and (name == "at" or name.endswith("_at")):
            values[name] = datetime.fromisoformat(value).astimezone(UTC)
    return values


def citation_from_json(record: Mapping[str, Any]) -> Citation:
    values = field_values(Citation, record)
    values["earlier"] = tuple(map(citation_from_json, values.get("earlier", ())))
    return Citation(**values)


def memory_from_json(record: Mapping[str, Any]) -> Memory:
    values = field_values(Memory, record)
    values["citations"] = tuple(map(citation_from_json, values.get("citations", ())))
    values["decision"] = Decision(**field_values(Decision, values["decision"])) if values.get("decision") else None
    values["importance"] = float(values.get("importance", Memory.importance))
    return Memory(**values)


@dataclass(frozen=True)
class MemoryRequest:
    """What a search or a listing asks for."""

    query: str = ""
    limit: int = 10
    everywhere: bool = False
    category: str | None = None
    tags: tuple[str, ...] = ()
    """A memory must have all of them."""
    entities: tuple[str, ...] = ()
    """A memory must have one of them."""
    state: str | None = None
    """For a listing. By default the current memories, then the superseded ones."""
