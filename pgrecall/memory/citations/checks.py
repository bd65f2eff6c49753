"""Whether cited code is still as it was, by the index alone."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pgrecall.memory.citations.citing import anchor, without_repeats
from pgrecall.memory.citations.indexed_code import CodeFile, IndexedCode
from pgrecall.memory.records import Citation

State = Literal["intact", "moved", "changed", "gone", "unverified"]
"""The last is for a file that differs from the index in a way that only indexing it again can judge."""


@dataclass(frozen=True)
class Check:
    citation: Citation
    state: State
    path: str | None = None
    """With `symbol`, where it is now."""
    symbol: str | None = None

    @property
    def is_stale(self) -> bool:
        return self.state in ("changed", "gone")

    @property
    def place(self) -> str | None:
        return self.path and str(Citation(self.path, self.symbol))

    def __str__(self) -> str:
        if self.state == "moved":
            return f"{self.citation} moved to {self.place}"
        if self.state == "unverified":
            return f"{self.citation} may have changed"
        if self.state == "changed" and self.place != str(self.citation):
            return f"{self.citation} changed, now {self.place}"
        return str(self.citation) if self.state == "intact" else f"{self.citation} {self.state}"


def check_citation(code: IndexedCode, citation: Citation) -> Check:
    file = code.file(citation.path)
    if (file and file.content_hash == citation.content_hash) or code.is_unindexed(citation.path):
        return Check(citation, "intact", citation.path, citation.symbol)
    found = _follow_symbol(code, citation, file) if citation.symbol else (file or _follow_file(code, citation), None)
    file, symbol = found
    if file is None:
        return Check(citation, "gone")
    is_in_place = (file.path, symbol) == (citation.path, citation.symbol)
    state: State = "changed" if _has_changed(citation, file, symbol) else "intact" if is_in_place else "moved"
    return Check(citation, state, file.path, symbol)


def cited_afresh(code: IndexedCode, citations: Sequence[Citation]) -> list[Citation]:
    """The same things as they are now, without those that have gone."""
    fresh = []
    for check in (check_citation(code, citation) for citation in citations):
        if check.path:
            file = code.file(check.path)
            fresh.append(anchor(code, file, check.symbol, check.citation.explicit) if file else check.citation)
    return without_repeats(fresh)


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
    return _renamed(file, citation) if file else (None, None)


def _by_ending(file: CodeFile | None, name: str) -> tuple[CodeFile | None, str | None]:
    """For a symbol that was cited with no index at hand, and so perhaps without its parent."""
    is_there = file and any(symbol.qualified_name.endswith(f".{name}") for symbol in file.symbols)
    return (file, name) if is_there else (None, None)


def _renamed(file: CodeFile, citation: Citation) -> tuple[CodeFile | None, str | None]:
    """The one definition with the same text under another name or parent. A one-liner is too easily alike."""
    names = {symbol.qualified_name for symbol in file.symbols if symbol.end_line > symbol.start_line}
    alike = [name for name in names if file.text_digest(name, citation.symbol) == citation.text_digest]
    return (file, alike[0]) if len(alike) == 1 else (None, None)
