"""What any version of a file defines, as the index's own parsers read it. No index holds the old ones."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from pgrecall.audit.evidence.history import CodeHistory
from pgrecall.code.languages import category_of, component_name, language_of
from pgrecall.code.symbols import TITLE_KINDS, Symbol
from pgrecall.memory.citations.indexed_code import CodeSymbol, Definitions

LARGEST_PARSED = 1_000_000
"""Characters."""
ReadSymbols = Callable[[Sequence[tuple[str, str, str]]], Sequence[Sequence[Symbol]]]


class FileVersion(NamedTuple):
    path: str
    blob: str | None = None
    """None for the file on disk."""


class ParsedFile(Definitions):
    def __init__(self, text: str, symbols: Sequence[Symbol]) -> None:
        self.lines = text.split("\n")
        self.symbols = [CodeSymbol.of(each) for each in symbols if each.kind not in TITLE_KINDS]


def has_definitions(path: str) -> bool:
    language = language_of(path)
    return bool(language and category_of(language) == "code")


class Versions:
    def __init__(self, history: CodeHistory, read: ReadSymbols) -> None:
        self._history, self._read = history, read
        self._parsed: dict[FileVersion, ParsedFile] = {}

    def read_ahead(self, wanted: Iterable[FileVersion | None]) -> None:
        """Starting the parsers takes longer than most files do."""
        new = [each for each in dict.fromkeys(filter(None, wanted)) if each not in self._parsed]
        self._history.read_blobs(
            (each.blob for each in new if each.blob and has_definitions(each.path)), LARGEST_PARSED
        )
        texts = {each: self._text(each) for each in new}
        sources = {
            each: (text, language_of(each.path) or "", component_name(each.path))
            for each, text in texts.items()
            if text
        }
        symbols = dict(zip(sources, self._read([*sources.values()]), strict=True)) if sources else {}
        self._parsed |= {each: ParsedFile(text, symbols.get(each, ())) for each, text in texts.items()}

    def __getitem__(self, version: FileVersion | None) -> ParsedFile:
        self.read_ahead([version])
        return self._parsed[version] if version else ParsedFile("", ())

    def _text(self, version: FileVersion) -> str:
        if not has_definitions(version.path):
            return ""
        text = self._history.blob(version.blob) if version.blob else self._history.text_now(version.path)
        return text if len(text) <= LARGEST_PARSED else ""
