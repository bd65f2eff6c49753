"""The index as it would be if it had caught up with the files on disk, so that the same digests judge both."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pgrecall.base.decoding import decode
from pgrecall.code.languages import component_name, language_of
from pgrecall.db.together import lazy
from pgrecall.errors import NotReady, PgrecallError
from pgrecall.memory.citations.checks import Check, as_vouched, check_version
from pgrecall.memory.citations.indexed_code import CodeFile, CodeSymbol, IndexedCode, digest_of, is_inside
from pgrecall.memory.records import Citation
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.context import Context
from pgrecall.projects.freshness import is_unchanged

LARGEST_READ = 2_000_000
"""Bytes."""


class WorkingTree(IndexedCode):
    folder: Path

    def __init__(self, context: Context, checkout: Checkout, folder: Path) -> None:
        super().__init__(context.db, checkout)
        self.folder, self._context = folder, context
        self._on_disk: dict[str, CodeFile | None] = {}
        self._parsed: dict[str, list[CodeSymbol]] = {}

    def check(self, citation: Citation) -> Check:
        return as_vouched(citation, self._check_version)

    def _check_version(self, cited: Citation) -> Check:
        as_it_was = Check(cited, "intact", cited.path, cited.symbol)
        is_uncovered = not cited.content_hash and self.file(cited.path) and not self._files[cited.path]
        try:
            check = as_it_was if is_uncovered else check_version(self, cited)
        except NotReady:
            return replace(as_it_was, state="unverified")
        if cited.exact_digest and not cited.content_hash and not check.is_stale and is_inside(self.folder, cited.path):
            now = as_on_disk(cited, self.folder, self._context.settings.encoding)
            if now.exact_digest != cited.exact_digest:
                return replace(check, state="unverified" if cited.symbol else "changed")
        return check

    def read_ahead(self, paths: Iterable[str]) -> None:
        """The files that differ from the index are read afresh. None is parsed until a verdict hangs on it."""
        wanted = [path for path in dict.fromkeys(paths) if path not in self._on_disk]
        super().read_ahead(wanted)
        differing = {}
        for path in wanted:
            indexed = self._files[path]
            if not is_inside(self.folder, path):
                self._on_disk[path] = None
                self._skipped.discard(path)
            elif path in self._skipped or (indexed and is_unchanged(str(self.folder / path), indexed.stamp)):
                self._on_disk[path] = indexed
            else:
                differing[path] = indexed, lines_on_disk(self.folder / path, self._context.settings.encoding)
        self.read_texts(indexed for indexed, lines in differing.values() if indexed and lines)
        for path, (indexed, lines) in differing.items():
            is_same = indexed.lines == lines if indexed and lines else not (indexed or lines)
            self._on_disk[path] = indexed if is_same else _FileOnDisk(self, path, lines)

    def file(self, path: str) -> CodeFile | None:
        self.read_ahead([path])
        return self._on_disk[path]

    def symbols_of(self, path: str) -> list[CodeSymbol]:
        """Starting the parsers takes longer than most files do, so all that differ go at once."""
        if path not in self._parsed and self._context.parser:
            files = (file for file in self._on_disk.values() if isinstance(file, _FileOnDisk))
            texts = {
                file.path: "\n".join(file.read) + "\n" for file in files if file.read and file.path not in self._parsed
            }
            sources = [(text, language_of(name) or "text", component_name(name)) for name, text in texts.items()]
            with suppress(PgrecallError):
                for name, symbols in zip(texts, self._context.parser.read_symbols(self._context, sources), strict=True):
                    self._parsed[name] = [*map(CodeSymbol.of, symbols)]
        if path not in self._parsed:
            raise NotReady(f"{path} can't be parsed here.")
        return self._parsed[path]


class _FileOnDisk(CodeFile):
    def __init__(self, tree: WorkingTree, path: str, read: list[str] | None) -> None:
        self._tree, self.read = tree, read
        self.path, self.content_hash, self.stamp = path, "", ""

    @lazy
    def symbols(self) -> list[CodeSymbol]:
        return self._tree.symbols_of(self.path)

    @lazy
    def lines(self) -> list[str]:
        if self.read is None:
            raise NotReady(f"Only the indexer can read {self.path}.")
        return self.read


def as_on_disk(citation: Citation, folder: Path, encoding: str | None) -> Citation:
    """For a citation made with no index: a digest of its whole file, so that a change is not missed."""
    lines = lines_on_disk(folder / citation.path, encoding) if is_inside(folder, citation.path) else None
    return replace(citation, exact_digest=digest_of("\n".join(lines))) if lines else citation


def lines_on_disk(file: Path, encoding: str | None) -> list[str] | None:
    """As the index would hold it. None for a notebook, which the index converts, and for what it never reads."""
    if file.suffix == ".ipynb" or file.name.startswith(".env"):
        return None
    try:
        if not file.is_file() or file.stat().st_size > LARGEST_READ:
            return None
        return as_indexed(decode(file.read_bytes(), encoding))
    except OSError:
        return None


def as_indexed(text: str) -> list[str]:
    from pgrecall.base.redaction import redact

    return redact(text).removesuffix("\n").split("\n")
