"""What citations need of one checkout's index. It does without numpy, because the session-start hook comes here."""

import os
import re
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import takewhile
from pathlib import Path

from pgrecall.code import fields
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout
from pgrecall.search.terms import term_id

_LAYOUT = re.compile(r"\s+|,(?=\s*[)\]}])")


@dataclass(frozen=True)
class CodeSymbol:
    qualified_name: str
    name: str
    kind: str
    start_line: int
    end_line: int
    digest: str


class CodeFile:
    def __init__(self, db: Database, project: int, path: str, content: int, content_hash: str, stamp: str) -> None:
        self._db, self._key = db, {"project": project, "content": content}
        self.path, self.content_hash, self.stamp = path, content_hash, stamp

    @cached_property
    def symbols(self) -> list[CodeSymbol]:
        return [CodeSymbol(*row) for row in self._db.rows("citations.symbols", **self._key)]

    @cached_property
    def lines(self) -> list[str]:
        lines: list[str] = []
        for start, text in self._db.rows("citations.windows", **self._key):
            lines[start - 1 :] = text.split("\n")
        return lines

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

    def _text(self, symbol: str | None) -> str:
        if symbol is None:
            return "\n".join(self.lines)
        return "\n".join(line for d in self.definitions(symbol) for line in self.lines[d.start_line - 1 : d.end_line])


def without_layout(text: str) -> str:
    return _LAYOUT.sub("", text).replace("'", '"')


def digest_of(text: str) -> str:
    return blake2b(text.encode(), digest_size=8).hexdigest()


def is_inside(folder: Path, path: str) -> bool:
    return os.path.exists(folder / path) and Path(os.path.realpath(folder / path)).is_relative_to(folder)


class IndexedCode:
    def __init__(self, db: Database, checkout: Checkout) -> None:
        self.db, self.checkout = db, checkout
        self._files: dict[str, CodeFile | None] = {}
        self._skipped: set[str] = set()
        self._defining: dict[str, list[str]] = {}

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
        """Whether the file is there, though the index has no text for it."""
        folder = self.checkout.folder
        return not self.file(path) and (path in self._skipped or bool(folder and is_inside(folder, path)))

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
