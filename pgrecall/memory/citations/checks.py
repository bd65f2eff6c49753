"""Whether cited code is still as it was, by the index alone."""

import posixpath
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from pgrecall.memory.citations.citing import anchor, anchor_lines, without_repeats
from pgrecall.memory.citations.indexed_code import CodeFile, IndexedCode, places_of
from pgrecall.memory.records import Citation

MOST_VOUCHED = 50
"""Earlier versions of one citation."""
State = Literal["intact", "moved", "changed", "gone", "unverified"]
"""The last is for a file that differs from the index in a way that only indexing it again can judge."""


@dataclass(frozen=True)
class CodeChange:
    """Why a citation is stale, as far as that is known."""

    commit: str | None = None
    subject: str = ""
    is_uncommitted: bool = False
    removed: tuple[str, ...] = ()
    """The first few lines."""
    added: tuple[str, ...] = ()

    def __str__(self) -> str:
        when = f' in {self.commit[:7]} "{self.subject}"' if self.commit else ", not committed" * self.is_uncommitted
        return when + (f": {self.lines}" if self.lines else "")

    @property
    def lines(self) -> str:
        sides = (("-", self.removed), ("+", self.added))
        return " ".join(line if line == "…" else f"{sign}`{line}`" for sign, side in sides for line in side)


@dataclass(frozen=True)
class Check:
    citation: Citation
    state: State
    path: str | None = None
    """With `symbol` or `line`, where it is now."""
    symbol: str | None = None
    line: int | None = field(default=None, compare=False)
    change: CodeChange | None = None

    @property
    def is_stale(self) -> bool:
        return self.state in ("changed", "gone")

    @property
    def place(self) -> str | None:
        return self.path and str(Citation(self.path, self.symbol, line=self.line or self.citation.line))

    def with_paths(self, shown: Callable[[str], str]) -> "Check":
        cited = replace(self.citation, path=shown(self.citation.path))
        return replace(self, citation=cited, path=self.path and shown(self.path))

    def __str__(self) -> str:
        cited = replace(self.citation, line=self.line or self.citation.line)
        if self.state == "moved":
            return f"{cited} moved to {self.place}"
        if self.state == "unverified":
            return f"{cited} may have changed"
        if self.state == "changed" and self.place != str(cited):
            return f"{cited}, now {self.place}, changed{self.change or ''}"
        return str(cited) if self.state == "intact" else f"{cited} {self.state}{self.change or ''}"


def check_citation(code: IndexedCode, citation: Citation) -> Check:
    """The code is intact if it is as it was at any time that someone vouched for the memory."""
    return as_vouched(citation, partial(check_version, code))


def as_vouched(citation: Citation, check: Callable[[Citation], Check]) -> Check:
    if not (latest := check(citation)).is_stale:
        return latest
    holding = next((found for found in map(check, citation.earlier) if found.state in ("intact", "moved")), None)
    return replace(holding, citation=replace(holding.citation, earlier=_versions(citation))) if holding else latest


def _versions(citation: Citation) -> tuple[Citation, ...]:
    return replace(citation, earlier=()), *citation.earlier


def check_version(code: IndexedCode, citation: Citation) -> Check:
    file = code.file(citation.path)
    if (file and file.content_hash == citation.content_hash) or code.is_unindexed(citation.path):
        return Check(citation, "intact", citation.path, citation.symbol)
    found = _follow_symbol(code, citation, file) if citation.symbol else (file or _follow_file(code, citation), None)
    file, symbol = found
    if file is None:
        return Check(citation, "gone")
    as_it_was: State = "intact" if (file.path, symbol) == (citation.path, citation.symbol) else "moved"
    if citation.excerpt:
        places = places_of(citation.excerpt, file.lines)
        if len(places) < citation.copies:
            return Check(citation, "changed", file.path, line=file.lines_like(citation.excerpt, citation.line)[0])
        return Check(citation, as_it_was, file.path, line=min(places, key=lambda at: abs(at - (citation.line or 0))))
    return Check(citation, "changed" if _has_changed(citation, file, symbol) else as_it_was, file.path, symbol)


def cited_afresh(code: IndexedCode, citations: Sequence[Citation]) -> list[Citation]:
    """The same things as they are now, without those that have gone."""
    fresh = []
    for check in (check_citation(code, citation) for citation in citations):
        if check.path:
            file = code.file(check.path)
            fresh.append(reanchored(code, file, check.symbol, check.citation) if file else check.citation)
    return without_repeats(fresh)


def reanchored(code: IndexedCode, file: CodeFile, symbol: str | None, cited: Citation) -> Citation:
    """As the code is now, and still vouching for how it was."""
    if cited.excerpt:
        line = check_version(code, cited).line or cited.line or 1
        now = anchor_lines(code, file, line, line + len(cited.excerpt) - 1)
    else:
        now = anchor(code, file, symbol, cited.explicit)
    return vouching_too(now, cited)


def vouching_too(now: Citation, cited: Citation) -> Citation:
    def code_of(version: Citation) -> object:
        return version.path, version.symbol, version.excerpt or version.code_digest or version.exact_digest

    if not (now.symbol or now.explicit):  # only its presence counts
        return now
    others = {code_of(v): v for v in (*now.earlier, *_versions(cited)) if v.content_hash and code_of(v) != code_of(now)}
    return replace(now, earlier=tuple(others.values())[:MOST_VOUCHED])


def _has_changed(citation: Citation, file: CodeFile, symbol: str | None) -> bool:
    # A text that merely names a file is rarely about all that is in it.
    if not citation.content_hash or not (symbol or citation.explicit):
        return False
    if citation.code_digest and file.code_digest(symbol) == citation.code_digest:
        return False
    if file.exact_digest(symbol) == citation.exact_digest:
        return False
    # The code's digest includes a symbol's name, so only the text can vouch for one that was renamed.
    return symbol == citation.symbol is not None or file.text_digest(symbol, citation.symbol) != citation.text_digest


def _follow_file(code: IndexedCode, citation: Citation) -> CodeFile | None:
    name = posixpath.basename(citation.path)
    copies = code.files_with_content(citation.content_hash) if citation.content_hash else []
    if len(copies) == 1:
        return copies[0]
    homes = Counter(file.path for landmark in citation.landmarks for file in code.files_defining(landmark))
    if likely := [path for path, landmarks in homes.items() if 2 * landmarks > len(citation.landmarks)]:
        return code.file(likely[0]) if len(likely) == 1 else None
    same = [file for file in code.files_ending(name) if file.text_digest(None) == citation.text_digest]
    return same[0] if len(same) == 1 else None


def _follow_symbol(code: IndexedCode, citation: Citation, file: CodeFile | None) -> tuple[CodeFile | None, str | None]:
    name = citation.symbol or ""
    if file and file.definitions(name):
        return file, name
    if not citation.content_hash:
        return _by_ending(file, name)
    namesakes = [other for other in code.files_defining(name) if other.definitions(name)]
    # If other files had the name too, one of them says nothing of this one, unless this file has been moved there.
    if citation.landmarks and len(namesakes) == 1:
        return namesakes[0], name
    same = [other for other in namesakes if other.code_digest(name) == citation.code_digest]
    if len(same) == 1 and (citation.landmarks or not file):
        return same[0], name
    renamed = file and file.renamed(name, citation.text_digest)
    return (file, renamed) if renamed else (None, None)


def _by_ending(file: CodeFile | None, name: str) -> tuple[CodeFile | None, str | None]:
    """For a symbol that was cited with no index at hand, and so perhaps without its parent."""
    is_there = file and any(symbol.qualified_name.endswith(f".{name}") for symbol in file.symbols)
    return (file, name) if is_there else (None, None)
