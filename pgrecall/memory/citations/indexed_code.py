"""What citations need of one checkout's index. It does without numpy, because the session-start hook comes here."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from itertools import takewhile
from pathlib import Path

from pgrecall.code import fields
from pgrecall.code.symbols import Symbol
from pgrecall.db.database import Database, Request, Row
from pgrecall.db.together import lazy
from pgrecall.projects import git
from pgrecall.projects.checkouts import Checkout
from pgrecall.search.terms import term_id

_LAYOUT = re.compile(r"\s+|,(?=\s*[)\]}])")
LONGEST_EXCERPT = 2_000
"""Characters. More lines than that cite their whole file."""
DIGEST_BYTES = 8
_NEARBY = 150
_Lookup = tuple[str, object]
"""The kind of query, and what it seeks."""


@dataclass(frozen=True)
class CodeSymbol:
    qualified_name: str
    name: str
    kind: str
    start_line: int
    end_line: int
    digest: str

    @classmethod
    def of(cls, read: Symbol) -> "CodeSymbol":
        return cls(read.qualified_name, read.name, read.kind, read.start_line, read.end_line, read.digest.hex())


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
        self._db, self.key = db, {"project": project, "content": content}
        self.path, self.content_hash, self.stamp = path, content_hash, stamp

    @lazy
    def symbols(self) -> list[CodeSymbol]:
        return [CodeSymbol(*row) for row in self._db.rows("citations.symbols", **self.key)]

    @lazy
    def lines(self) -> list[str]:
        return _joined(self._db.rows("citations.windows", **self.key))


def _joined(windows: Iterable[Row]) -> list[str]:
    lines: list[str] = []
    for start, text in windows:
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
        self.db, self.checkout, self.folder = db, checkout, checkout.folder
        self._files: dict[str, CodeFile | None] = {}
        self._skipped: set[str] = set()
        self._found: dict[_Lookup, list[str]] = {}
        self._left_out: dict[Path, frozenset[str]] = {}

    def read_ahead(self, paths: Iterable[str]) -> None:
        self.look_up(paths=paths)

    def look_up(self, paths: Iterable[str] = (), endings: Iterable[str] = (), names: Iterable[str] = ()) -> None:
        """In one round trip, what `file`, `files_ending` and `files_defining` will be asked for."""
        self._look_up([*(("ending", ending) for ending in endings), *map(_defining, names)], paths)

    def read_texts(self, files: Iterable[CodeFile]) -> None:
        """Their lines and definitions, in one round trip."""
        unread = [file for file in dict.fromkeys(files) if not vars(file).keys() >= {"lines", "symbols"}]
        found = self.db.batch([(f"citations.{part}", file.key) for file in unread for part in ("windows", "symbols")])
        for file, windows, symbols in zip(unread, found[::2], found[1::2], strict=True):
            file.lines, file.symbols = _joined(windows), [CodeSymbol(*row) for row in symbols]

    def file(self, path: str) -> CodeFile | None:
        self.read_ahead([path])
        return self._files[path]

    def is_skipped(self, path: str) -> bool:
        return not self.file(path) and path in self._skipped

    def is_unindexed(self, path: str) -> bool:
        """Whether the project has the file, though the index has no text for it."""
        if self.file(path) or path in self._skipped or not (folder := self.folder):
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
        return self._files_by(("ending", ending))

    def files_with_content(self, content_hash: str) -> list[CodeFile]:
        return self._files_by(("with_content", content_hash))

    def files_defining(self, name: str) -> list[CodeFile]:
        """By `name` or `Parent.name`. At most twenty, which is enough to tell that it is not unique."""
        return self._files_by(_defining(name))

    def _files_by(self, lookup: _Lookup) -> list[CodeFile]:
        self._look_up([lookup])
        self.read_ahead(self._found[lookup])
        return [file for path in self._found[lookup] if (file := self.file(path))]

    def _look_up(self, lookups: Iterable[_Lookup], paths: Iterable[str] = ()) -> None:
        new = [lookup for lookup in dict.fromkeys(lookups) if lookup not in self._found]
        wanted, keys = [path for path in dict.fromkeys(paths) if path not in self._files], self.checkout.keys
        requests: list[Request] = [(f"citations.files_{kind}", {**keys, "sought": sought}) for kind, sought in new]
        found = self.db.batch([*requests, *[("citations.files", {**keys, "paths": wanted})] * bool(wanted)])
        self._found |= {lookup: [row[0] for row in rows] for lookup, rows in zip(new, found, strict=False)}
        for path, content, content_hash, stamp in (row for rows in found for row in rows):
            if not content_hash:
                self._skipped.add(path)
            elif path not in self._files:
                self._files[path] = CodeFile(self.db, self.checkout.project_id, path, content, content_hash, stamp)
        self._files |= {path: None for path in wanted if path not in self._files}


def _defining(name: str) -> _Lookup:
    return "defining", term_id(fields.DEFINITION, ".".join(name.split(".")[-2:]))
