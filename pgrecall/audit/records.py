"""What is audited, what is found, and what is concluded."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Literal, NamedTuple

from pgrecall.config import Settings
from pgrecall.memory.files.claude_files import INDEX_BYTES, INDEX_LINES
from pgrecall.memory.records import SHORT_ID, Memory
from pgrecall.statements.claims import Claim, claims_in, is_brief

PairKind = Literal["duplicate", "denies", "differs", "updates", "judged", "near"]
Action = Literal["keep", "review", "delete"]
ACTIONS: tuple[Action, ...] = ("delete", "review", "keep")
PERSONAL_TYPES = ("user", "feedback", "preference")
"""They say who the person is and what they want."""


@dataclass(frozen=True)
class AuditFinding:
    kind: str
    """A key of `scoring.EFFECTS`, and of the catalogues' `findings`."""
    details: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class AuditItem:
    """One memory: a file, a stored one, or a file together with its import."""

    id: str
    project: str | None
    """None for a global memory."""
    text: str
    """Without secrets."""
    type: str
    """A file's type or a stored memory's category. Empty if there is none."""
    written_at: datetime
    fingerprint: str = ""
    """It changes with any edit."""
    description: str = ""
    path: Path | None = None
    folder: Path | None = None
    """The memory folder that holds `path`."""
    memory: Memory | None = None
    findings: tuple[AuditFinding, ...] = ()
    """Those that reading it gave."""
    file_digest: str = ""
    title: str = ""
    """A file's `name`."""
    tags: tuple[str, ...] = ()

    @cached_property
    def label(self) -> str:
        return "/".join(self.path.parts[len(self.folder.parts) :]) if self.path and self.folder else self.id[:SHORT_ID]

    @property
    def pinned(self) -> bool:
        return bool(self.memory and self.memory.pinned)

    @cached_property
    def claims(self) -> list[Claim]:
        return claims_in(self.text, self.description, self.title)

    @property
    def is_brief(self) -> bool:
        return is_brief(self.text, self.claims)

    def age(self, now: datetime) -> int:
        return max((now - self.written_at).days, 0)


@dataclass(frozen=True)
class IndexUse:
    """How full one MEMORY.md is."""

    path: Path
    lines: int
    bytes: int
    dangling: tuple[str, ...]
    """The files that it links to, and that don't exist."""

    @property
    def share(self) -> float:
        return max(self.lines / INDEX_LINES, self.bytes / INDEX_BYTES)

    @property
    def state(self) -> Literal["fine", "nearly_full", "truncated"]:
        return "truncated" if self.share > 1 else "nearly_full" if self.share >= 0.8 else "fine"


@dataclass(frozen=True)
class AuditShelf:
    """One project's memories."""

    label: str | None
    """None for the global memories."""
    items: Sequence[AuditItem]
    project: str | None = None
    """Its name in the database, if it has one."""
    folder: Path | None = None
    """Its code on this machine, if that is known."""
    indexes: Sequence[IndexUse] = ()


class Scores(NamedTuple):
    """Each from 1 to 5."""

    importance: float
    recency: float
    credibility: float
    accuracy: float | None
    """None when nothing shows whether it is faithful."""


@dataclass(frozen=True)
class Pair:
    """Two memories, and the sentence of each that bears on the other."""

    kind: PairKind
    older: AuditItem
    newer: AuditItem
    older_text: str
    newer_text: str
    closeness: float = 0
    reason: str = ""
    """The model's, if it has judged the pair."""
    severity: str = "medium"

    @property
    def is_conflict(self) -> bool:
        return self.kind not in ("duplicate", "near")


@dataclass(frozen=True)
class Verdict:
    item: AuditItem
    action: Action
    score: float | None
    """None for a file that can't be read."""
    scores: Scores | None
    findings: Sequence[AuditFinding]
    """The gravest first."""
    by_model: bool = False


@dataclass(frozen=True)
class Report:
    at: datetime
    subject: str | None
    """None for all projects."""
    verdicts: Sequence[Verdict]
    """The worst first."""
    conflicts: Sequence[Pair] = ()
    duplicates: Sequence[Pair] = ()
    indexes: Sequence[IndexUse] = ()
    model: str | None = None
    calls: int = 0
    unjudged_pairs: int = 0
    """Possible conflicts on which the model was asked in vain."""
    notes: Sequence[str] = ()
    is_partial: bool = False
    """Something could not be checked, and the notes say what."""
    looked_in: Sequence[str] = ()
    is_demo: bool = False

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(verdict.action for verdict in self.verdicts)
        return {action: found[action] for action in reversed(ACTIONS)}

    @property
    def health(self) -> int:
        """From 0 to 100: 60% for the share that can be kept, with a review as half, and 40% for the mean score."""
        if not self.verdicts:
            return 100
        kept = (self.counts["keep"] + self.counts["review"] / 2) / len(self.verdicts)
        scores = [verdict.score for verdict in self.verdicts if verdict.score] or [3]
        return int(round(60 * kept + 8 * sum(scores) / len(scores), 6))


def audit_folder(settings: Settings) -> Path:
    """Its files quote memory files, so they stay on this machine even if the database is elsewhere."""
    return settings.data_dir / "audit"


def digest(*parts: object) -> str:
    return blake2b(json.dumps(parts, sort_keys=True, default=str).encode(), digest_size=16).hexdigest()
