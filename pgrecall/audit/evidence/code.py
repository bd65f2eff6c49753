"""Whether the files and names that memories mention have changed or gone.

A citation records how the code was, so the index alone can check it. For a mere mention the repository's history must
show that the thing was once there: a name that it never had may belong to a library, and proves nothing.
"""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from pathlib import PurePosixPath

from pgrecall.audit.evidence.definitions import bodies, defines, new_name
from pgrecall.audit.evidence.history import CodeHistory, FileChange
from pgrecall.audit.records import PERSONAL_TYPES, AuditFinding, AuditItem
from pgrecall.base.text import shorten
from pgrecall.memory.citations.checks import Check, check_citation
from pgrecall.memory.citations.citing import folder_mentions, name_mentions, path_mentions
from pgrecall.memory.citations.indexed_code import IndexedCode, without_layout
from pgrecall.search.terms import STOP_WORDS, words
from pgrecall.statements.claims import Claim
from pgrecall.statements.lapses import SAME_SITTING, knows_of_removal, speaks_of_the_past

_CITATION_KINDS = {"intact": "code_intact", "moved": "citation_moved", "changed": "code_changed", "gone": "code_gone"}
_GONE = ("code_gone", "code_removed")
_LESSONS = (*PERSONAL_TYPES, "decision", "convention")
"""They outlive the code that prompted them."""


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

    def fate(self, kind: str, **details: str) -> Fate:
        return Fate(kind, self.name, self.is_path, details)

    def knows_of(self, removal: FileChange) -> bool:
        """Whether the memory was written in the knowledge that the thing had gone."""
        return knows_of_removal(self.claim.text, self.item.written_at, removal.at)

    def gone(self, removal: FileChange, is_certain: bool) -> Fate:
        """An edit that is not committed and merged may yet be taken back, and so proves nothing."""
        if not removal.commit:
            return self.fate("code_gone")
        is_subject = self.claim.role == "lead" and not speaks_of_the_past(self.claim.text)
        is_proof = is_certain and is_subject and removal.is_final and removal.at > self.item.written_at
        return Fate("code_removed", self.name, self.is_path, _when(removal), is_proof)


def has_mentions(item: AuditItem) -> bool:
    text = f"{item.description}\n{item.text}"
    return bool((item.memory and item.memory.citations) or "/" in text or path_mentions(text) or name_mentions(text))


def code_findings(
    items: Sequence[AuditItem], code: IndexedCode | None, history: CodeHistory | None
) -> list[list[AuditFinding]]:
    """For each item. Raises GitError."""
    checked = [
        [check_citation(code, c) for c in item.memory.citations] if code and item.memory else [] for item in items
    ]
    if history is None:
        return [_summed_up(i, [_cited(i, check) for check in checks]) for i, checks in zip(items, checked, strict=True)]
    # An import cites the code as it was at the import. Only history knows how it was when the file was written.
    checked = [
        [check for check in checks if not item.path or check.citation.explicit or check.state != "intact"]
        for item, checks in zip(items, checked, strict=True)
    ]
    mentioned = [_mentions(item, checks, history) for item, checks in zip(items, checked, strict=True)]
    lost = {_word(check.citation.symbol) for checks in checked for check in checks if check.state == "gone"} - {""}
    names = NameFates(code, history, [m for mentions in mentioned for m in mentions if not m.is_path], lost)

    def fates(item: AuditItem, checks: Sequence[Check], mentions: Sequence[Mention]) -> Iterator[Fate | None]:
        files = [path for mention in mentions if mention.is_path for path in history.files_ending(mention.name)]
        yield from (_traced(item, check, history, names) or _cited(item, check) for check in checks)
        yield from (_file_fate(m, history) if m.is_path else names.of(m, files) for m in mentions)

    return [_summed_up(each[0], [*filter(None, fates(*each))]) for each in zip(items, checked, mentioned, strict=True)]


def _word(symbol: str | None) -> str:
    return (symbol or "").rpartition(".")[2]


def _cited(item: AuditItem, check: Check) -> Fate:
    cited = check.citation
    # A citation follows its code, but the text doesn't.
    moves = (cited.path, check.path or ""), (_word(cited.symbol), _word(check.symbol))
    misleads = check.state == "moved" and any(old != new and old in item.text for old, new in moves)
    kind = "code_moved" if misleads else _CITATION_KINDS[check.state]
    return Fate(kind, str(cited), not cited.symbol, {"place": check.place} if check.place else {})


def _traced(item: AuditItem, check: Check, history: CodeHistory, names: "NameFates") -> Fate | None:
    """Gone from the index is no proof: the checkout may be on another branch, or the code moved and edited."""
    if check.state != "gone" or not item.claims:
        return None
    word = _word(check.citation.symbol)
    mention = Mention(item, item.claims[0], word or check.citation.path, not word)
    if homes := names.definers(word):
        fate: Fate | None = mention.fate("code_moved", place=", ".join(sorted(homes)[:3]))
    else:
        fate = names.lost(mention) if word else _file_fate(mention, history)
    return replace(fate, name=str(check.citation)) if fate and fate.kind != "code_intact" else None


def _mentions(item: AuditItem, checks: Sequence[Check], history: CodeHistory) -> list[Mention]:
    """Those that no citation covers, each with the first sentence that has it."""
    cited = [check.citation for check in checks]
    found: dict[str, Mention] = {}
    for claim in (claim for claim in item.claims if claim.role != "why"):
        text = claim.text.replace(f"{history.root}/", "")
        paths = [p for p in path_mentions(text) if "/" in p or history.files_ending(p) or history.departures_of(p)]
        for path in (*paths, *folder_mentions(text)):
            if ".." not in path and not any(f"/{citation.path}".endswith(f"/{path}") for citation in cited):
                found.setdefault(path, Mention(item, claim, path, True))
        for name in (name for name in name_mentions(text) if name not in paths and len(_word(name)) > 2):
            if all(_word(citation.symbol) != _word(name) for citation in cited):
                found.setdefault(name, Mention(item, claim, name, False))
    return list(found.values())


def _file_fate(mention: Mention, history: CodeHistory) -> Fate | None:
    name = mention.name
    if history.has(name):
        return mention.fate("code_intact")
    if not (departures := history.departures_of(name)) or mention.knows_of(last := departures[0]):
        return None
    places = [place for change in departures if (place := history.present_path(change))]
    if not (places or last.commit) and len(namesakes := history.files_ending(posixpath.basename(name))) == 1:
        places = namesakes  # git sees a move that is not staged as a deletion
    if places and name.endswith("/"):
        return mention.fate("code_moved", place=posixpath.commonpath(map(posixpath.dirname, places)) + "/")
    if places:
        return mention.fate("code_moved", place=places[0])
    return mention.gone(last, is_certain="/" in name or last.path == name)  # a bare `config.json` may be anybody's


def _summed_up(item: AuditItem, fates: Sequence[Fate]) -> list[AuditFinding]:
    findings = [
        AuditFinding(fate.kind, {"name": fate.name, **fate.details}) for fate in fates if fate.kind != "code_intact"
    ]
    if fates and not findings:
        return [AuditFinding("code_intact", {"names": shorten(", ".join(fate.name for fate in fates), 160)})]
    # The file that held a lost function may well remain.
    has_name_gone = any(fate.is_proof and not fate.is_path for fate in fates)
    survivors = [
        f for f in fates if f.kind not in _GONE and not (has_name_gone and f.is_path and f.kind == "code_intact")
    ]
    if any(fate.is_proof for fate in fates) and item.is_brief and not survivors and item.type not in _LESSONS:
        findings.insert(0, AuditFinding("subject_gone"))
    return findings


def _when(change: FileChange) -> dict[str, str]:
    return {
        "commit": change.commit[:10] if change.commit else "the working tree",
        "date": f"{change.at:%Y-%m-%d}",
        "place": change.path,
    }


class NameFates:
    def __init__(
        self, code: IndexedCode | None, history: CodeHistory, mentions: Sequence[Mention], lost: Collection[str]
    ) -> None:
        """One search serves all the mentions, and the `lost` names that citations no longer find."""
        self._code, self._history = code, history
        self._defining, self._text_now = cache(self._files_defining), cache(history.text_now)
        missing = {*lost, *(mention.word for mention in mentions if not self._indexed_homes(mention))}
        self._removals = history.removals(missing)
        # With an index, a name that is not defined here and was never removed needs no search.
        self._uses = history.uses(self._removals if code else missing)

    def of(self, mention: Mention, named_files: Sequence[str]) -> Fate | None:
        if not (homes := self._indexed_homes(mention) or self._homes_on_disk(mention)):
            return self.lost(mention)
        near, later = homes.intersection(named_files), mention.item.written_at + SAME_SITTING
        place, *others = sorted(near or homes)
        if not (near or others) and any(self._bodies_on(later, path, mention.word) for path in named_files):
            return mention.fate("code_moved", place=place)
        if not others and self._has_changed(mention, place):
            return mention.fate("code_changed", place=place)
        return mention.fate("code_intact")

    def definers(self, word: str) -> frozenset[str]:
        """The files on disk that define a name which the index lacks."""
        return frozenset(path for path, line in self._uses.get(word, ()) if defines(line, word))

    def lost(self, mention: Mention) -> Fate | None:
        word, parent, removals = mention.word, mention.parent, self._removals.get(mention.word, [])
        if parent and not mention.is_distinctive:
            removals = [c for c in removals if _is_module(c.path, parent) or c.new_path in self._defining(parent)]
        undefining = next((c for c in removals if any(defines(line, word) for line in c.removed_lines)), None)
        as_code = "_" in word or re.search(rf"`[^`]*{re.escape(word)}|{re.escape(word)}\(", mention.claim.text)
        change = undefining or (removals[0] if removals and as_code else None)
        if not change or mention.knows_of(change):
            return None
        if undefining and (renamed := self._new_name(undefining, word)):
            return mention.fate("code_moved", place=f"{change.new_path}:{renamed}")
        if not self._uses.get(word):
            return mention.gone(change, is_certain=undefining is not None and mention.is_distinctive)
        was_own = undefining and undefining.at > mention.item.written_at and (parent or mention.is_distinctive)
        return mention.fate("code_undefined", **_when(change)) if was_own and not self.definers(word) else None

    def _new_name(self, change: FileChange, word: str) -> str | None:
        return new_name(change.path, self._history.text_before(change), self._history.text_after(change), word)

    def _files_defining(self, name: str) -> frozenset[str]:
        files = self._code.files_defining(name) if self._code else []
        subfolder = self._code.checkout.options.subfolder if self._code else ""
        return frozenset(posixpath.join(subfolder, file.path) for file in files)

    def _indexed_homes(self, mention: Mention) -> frozenset[str]:
        if (homes := self._defining(mention.name)) or not mention.parent:
            return homes
        # `billing.refund` names a module, and `app.send_mail` an instance. `response.json` could be anything's.
        homes = self._defining(mention.word)
        return frozenset(path for path in homes if mention.is_distinctive or _is_module(path, mention.parent))

    def _homes_on_disk(self, mention: Mention) -> frozenset[str]:
        """For a repository that has no index, or a name that the index has passed over."""
        paths, owner = self.definers(mention.word), mention.parent.rpartition(".")[2]
        owned = (p for p in paths if not owner or _is_module(p, owner) or bodies(p, self._text_now(p), owner))
        return frozenset(owned) or (paths if mention.is_distinctive else frozenset())

    def _has_changed(self, mention: Mention, path: str) -> bool:
        written, word = mention.item.written_at, mention.word
        if not (then := self._bodies_on(written, path, word)) or not (now := bodies(path, self._text_now(path), word)):
            return False
        # An edit in the same sitting is probably what the memory describes, unless it took out what the memory says.
        taken_out = set(words(" ".join(then))) - set(words(" ".join(now))) - STOP_WORDS
        if taken_out.intersection(words(mention.claim.text)):
            return True
        old, new = (
            {*map(without_layout, found)} for found in (self._bodies_on(written + SAME_SITTING, path, word), now)
        )
        # Of several methods of one name, the memory may mean any.
        return bool(old) and old.isdisjoint(new)

    def _bodies_on(self, moment: datetime, path: str, word: str) -> list[str]:
        """Empty if the file has not been edited since."""
        edit = self._history.first_edit(path, moment)
        return bodies(path, self._history.text_before(edit), word) if edit else []


def _is_module(path: str, name: str) -> bool:
    return name.rpartition(".")[2] in PurePosixPath(path).with_suffix("").parts
