"""A file or a name that a memory mentions, and what has become of it."""

import re
from dataclasses import dataclass, field

from pgrecall.audit.evidence.history import FileEdit
from pgrecall.audit.records import AuditItem
from pgrecall.statements.claims import Claim
from pgrecall.statements.lapses import knows_of_removal, speaks_of_the_past


@dataclass(frozen=True)
class Fate:
    kind: str
    """Of the finding that it gives."""
    name: str
    is_path: bool
    details: dict[str, str] = field(default_factory=dict)
    is_proof: bool = False
    """The memory's first sentence is about it, it was there when that was written, and it occurs nowhere now."""


@dataclass(frozen=True)
class Mention:
    item: AuditItem
    claim: Claim
    name: str
    is_path: bool
    files: tuple[str, ...] = ()
    """Those that its memory names too."""

    @property
    def word(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def parent(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def is_distinctive(self) -> bool:
        """`send_mail` means one thing wherever it stands, but `send` doesn't."""
        return bool(re.search(r"[a-z0-9][A-Z]|_|[A-Z]{2}[a-z]", self.word))

    @property
    def is_called(self) -> bool:
        return f"{self.name}(" in self.claim.text

    @property
    def owner(self) -> str:
        """The class that it is said to be of, if any. A lower-case parent may be any module or instance."""
        owner = self.parent.rpartition(".")[2]
        return owner if owner[:1].isupper() else ""

    @property
    def is_in_passing(self) -> bool:
        """Its sentence opens with other code, or it is a common word in a long note, which may mean anything."""
        if self.name.isalpha() and self.name.islower() and not (self.item.is_brief or self.is_called):
            return True
        return self.claim.text.startswith("`") and self.word not in "".join(self.claim.text.split("`")[1::2])

    def fate(self, kind: str, **details: str) -> Fate:
        return Fate(kind, self.name, self.is_path, details)

    def knows_of(self, removal: FileEdit) -> bool:
        """Whether the memory was written in the knowledge that the thing had gone."""
        return knows_of_removal(self.claim.text, self.item.written_at, removal.at)

    def gone(self, removal: FileEdit, is_certain: bool) -> Fate:
        """An edit that is not committed and merged may yet be taken back, and so proves nothing."""
        if not removal.commit:
            return self.fate("code_gone")
        is_subject = self.claim.role == "lead" and not speaks_of_the_past(self.claim.text)
        is_proof = is_certain and is_subject and removal.is_final and removal.at > self.item.written_at
        return Fate("code_removed", self.name, self.is_path, when_of(removal), is_proof)


def when_of(edit: FileEdit) -> dict[str, str]:
    commit = edit.commit[:10] if edit.commit else "the working tree"
    return {"commit": commit, "date": f"{edit.at.astimezone():%Y-%m-%d}", "place": edit.path}
