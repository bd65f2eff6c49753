"""What citations need of one checkout's index. It does without numpy, because the session-start hook comes here."""

import os
import re
import struct
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from itertools import takewhile
from pathlib import Path

from pgrecall.code import fields
from pgrecall.db.database import Database
from pgrecall.db.together import lazy
from pgrecall.projects import git
from pgrecall.projects.checkouts import Checkout
from pgrecall.search.terms import term_id

_LAYOUT = re.compile(r"\s+|,(?=\s*[)\]}])")
LONGEST_EXCERPT = 2_000
"""Characters. More lines than that cite their whole file."""
DIGEST_BYTES = 8
_NEARBY = 150


@dataclass(frozen=True)
class CodeSymbol:
    qualified_name: str
    name: str
    kind: str
    start_line: int
    end_line: int
    digest: str


class Definitions:
    """One version of a file, and the digests by which any other is compared with it."""

    symbols: list[CodeSymbol]
    lines: list[str]

    def definitions(self, qualified_name: str) -> list[CodeSymbol]:
        """Several for overloads, or a property and its setter."""
        return [symbol for symbol in self.symbols if symbol.qualified_name == qualified_name]

    def definition_at(self, earlier: CodeSymbol) -> str | None:
        """What another reading of the same text calls `earlier`, or else the innermost definition around it."""
        around = [symbol for symbol in self.symbols if symbol.start_line <= earlier.start_line <= symbol.end_line]
        best = max(around, key=lambda symbol: (symbol.name == earlier.name, symbol.start_line), default=None)
        return best.qualified_name if best else None

    def code_digest(self, symbol: str | None) -> str | None:
        chosen = self.definitions(symbol) if symbol else self.symbols
        return digest_of("".join(sorted(definition.digest for definition in chosen))) if chosen else None

    def exact_digest(self, symbol: str | None) -> str:
        """With all that stands between it and a blank line above, where its decorators are."""
        above = (reversed(self.lines[: d.start_line - 1]) for d in self.definitions(symbol or ""))
        return digest_of(
            "\n".join([*(line for lines in above for line in takewhile(str.strip, lines)), self._text(symbol)])
        )

    def text_digest(self, symbol: str | None, former: str | None = None) -> str:
        """Without the symbol's name, or the `former` one, which a rename may have left in its comments."""
        text = self._text(symbol)
        for name in {qualified.rpartition(".")[2] for qualified in (symbol, former) if qualified}:
            text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "", text)
        return digest_of(without_layout(text))

    def text_of(self, symbol: str | None) -> list[str]:
        if symbol is None:
            return self.lines
        return [line for d in self.definitions(symbol) for line in self.lines[d.start_line - 1 : d.end_line]]

    def _text(self, symbol: str | None) -> str:
        return "\n".join(self.text_of(symbol))

    def lines_like(self, excerpt: Sequence[str], line: int | None) -> tuple[int, list[str]]:
        """What has taken the place of some lines, and where: the most alike, and of those the nearest."""
        from difflib import SequenceMatcher

        matcher, old = SequenceMatcher(None, "", "\n".join(excerpt), autojunk=False), (line or 1) - 1

        def likeness(start: int) -> float:
            matcher.set_seq1("\n".join(self.lines[start : start + len(excerpt)])[:LONGEST_EXCERPT])
            return matcher.quick_ratio() * (matcher.ratio() if len(excerpt) == 1 else 1) - abs(start - old) / 500

        start = max(range(max(old - _NEARBY, 0), min(old + _NEARBY, len(self.lines))), key=likeness, default=0)
        return start + 1, self.lines[start : start + len(excerpt)]

    def renamed(self, former: str | None, text_digest: str | None) -> str | None:
        """The one definition with the same text under another name or parent. A one-liner is too easily alike."""
        names = {symbol.qualified_name for symbol in self.symbols if symbol.end_line > symbol.start_line}
        alike = [name for name in names if self.text_digest(name, former) == text_digest]
        return alike[0] if len(alike) == 1 else None


class CodeFile(Definitions):
    def __init__(self, db: Database, project: int, path: str, content: int, content_hash: str, stamp: str) -> None:
        self._db, self._key = db, {"project": project, "content": content}
        self.path, self.content_hash, self.stamp = path, content_hash, stamp

    @lazy
    def symbols(self) -> list[CodeSymbol]:
        return [CodeSymbol(*row) for row in self._db.rows("citations.symbols", **self._key)]

    @lazy
    def lines(self) -> list[str]:
        lines: list[str] = []
        for start, text in self._db.rows("citations.windows", **self._key):
            lines[start - 1 :] = text.split("\n")
        return lines


def places_of(excerpt: Sequence[str], lines: Sequence[str]) -> list[int]:
    """The number of each line at which it starts, whatever its layout."""
    wanted, bare = ([without_layout(line).rstrip(",") for line in each] for each in (excerpt, lines))
    return [at + 1 for at, line in enumerate(bare) if line == wanted[0] and bare[at : at + len(wanted)] == wanted]


def without_layout(text: str) -> str:
    return _LAYOUT.sub("", text).replace("'", '"')


def digest_of(text: str) -> str:
    return blake2b(text.encode(), digest_size=DIGEST_BYTES).hexdigest()


def is_inside(folder: Path, path: str) -> bool:
    return os.path.exists(folder / path) and Path(os.path.realpath(folder / path)).is_relative_to(folder)


class IndexedCode:
    def __init__(self, db: Database, checkout: Checkout) -> None:
        self.db, self.checkout = db, checkout
        self._files: dict[str, CodeFile | None] = {}
        self._skipped: set[str] = set()
        self._defining: dict[str, list[str]] = {}
        self._left_out: dict[Path, frozenset[str]] = {}

    def read_ahead(self, paths: Iterable[str]) -> None:
        if wanted := [path for path in dict.fromkeys(paths) if path not in self._files]:
            self._files |= dict.fromkeys(wanted)
            rows = self.db.rows("citations.files", **self.checkout.keys, paths=wanted)
            for path, content, content_hash, stamp in rows:
                if content_hash:
                    self._files[path] = CodeFile(self.db, self.checkout.project_id, path, content, content_hash, stamp)
                else:
                    self._skipped.add(path)

    def file(self, path: str) -> CodeFile | None:
        self.read_ahead([path])
        return self._files[path]

    def is_skipped(self, path: str) -> bool:
        return not self.file(path) and path in self._skipped

    def is_unindexed(self, path: str) -> bool:
        """Whether the project has the file, though the index has no text for it."""
        if self.file(path) or path in self._skipped or not (folder := self.checkout.folder):
            return self.is_skipped(path)
        return is_inside(folder, path) or self.is_left_out(folder, path)

    def is_left_out(self, folder: Path, path: str) -> bool:
        """Whether it is missing only because this clone is sparse, or lacks a submodule."""
        if not (root := git.find_root(folder)):
            return False
        if root not in self._left_out:
            self._left_out[root] = frozenset()
            with suppress(git.GitError):
                self._left_out[root] = git.left_out(root)
        return git.is_among((folder.relative_to(root) / path).as_posix(), self._left_out[root])

    def earlier_file(self, path: str, content_hash: str | None) -> CodeFile | None:
        """A version that the index holds until it is collected."""
        content = content_hash and self.db.value("citations.content", **self.checkout.keys, hash=content_hash)
        return CodeFile(self.db, self.checkout.project_id, path, content, content_hash or "", "") if content else None

    def files_ending(self, ending: str) -> list[CodeFile]:
        return self._found_by("citations.paths_ending", ending=ending)

    def files_with_content(self, content_hash: str) -> list[CodeFile]:
        return self._found_by("citations.paths_with_content", hash=content_hash)

    def files_defining(self, name: str) -> list[CodeFile]:
        """By `name` or `Parent.name`. At most twenty, which is enough to tell that it is not unique."""
        key = ".".join(name.split(".")[-2:])
        if key not in self._defining:
            term = term_id(fields.DEFINITION, key)
            rows = self.db.rows("search.postings", project=self.checkout.project_id, terms=[term])
            contents = list({content for row in rows for content, _ in struct.iter_unpack("<II", row[1])})
            found = self._found_by("citations.paths_with_contents", contents=contents) if contents else []
            self._defining[key] = [file.path for file in found]
        return self._as_files(self._defining[key])

    def _found_by(self, query: str, **parameters: object) -> list[CodeFile]:
        return self._as_files([path for (path,) in self.db.rows(query, **self.checkout.keys, **parameters)])

    def _as_files(self, paths: Sequence[str]) -> list[CodeFile]:
        self.read_ahead(paths)
        return [file for path in paths if (file := self._files[path])]
