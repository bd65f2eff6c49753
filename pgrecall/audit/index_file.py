"""Taking entries out of a MEMORY.md and putting them back. Its encoding, line ends and other lines stay as they are."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from pgrecall.base.decoding import decode
from pgrecall.base.whole_files import replacing
from pgrecall.memory.claude_files import index_entry

_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
_LINK = re.compile(r"\]\([^)]*\.md\b", re.IGNORECASE)
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")

Line = tuple[int, str]
"""Its number from 0, and its text with its line end."""


class IndexFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._encoding, text = _decoded(self._path.read_bytes())
        self._mark = "\ufeff" if text.startswith("\ufeff") else ""
        self._lines: list[str] = _LINE.findall(text.removeprefix(self._mark))

    def entries_for(self, targets: Collection[str]) -> list[Line]:
        """A line that links to a second file too is not one file's own."""
        own = ((number, line) for number, line in enumerate(self._lines) if len(_LINK.findall(line)) == 1)
        return [(number, line) for number, line in own if _target(line) in targets]

    def remove(self, targets: Collection[str]) -> None:
        if numbers := {number for number, _ in self.entries_for(targets)}:
            self._write([line for number, line in enumerate(self._lines) if number not in numbers])

    def put_back(self, entries: Sequence[Line], targets: Collection[str]) -> None:
        """Those that point at `targets`, unless the file lists them again already."""
        lines, wanted = list(self._lines), set(targets) - {_target(line) for _, line in self.entries_for(targets)}
        for number, line in entries:
            if _target(line) in wanted:
                lines.insert(number, line)
        ending = "\r\n" if any(line.endswith("\r\n") for line in lines) else "\n"
        if lines != self._lines:
            self._write([line if line.endswith(("\r", "\n")) else line + ending for line in lines[:-1]] + lines[-1:])

    def _write(self, lines: Sequence[str]) -> None:
        data = (self._mark + "".join(lines)).encode(
            self._encoding, "surrogateescape" if self._encoding == "utf-8" else "replace"
        )
        with replacing(self._path, keep_access=True) as file:
            file.write(data)


def _target(line: str) -> str | None:
    entry = index_entry(line.rstrip())
    return entry.target if entry else None


def _decoded(data: bytes) -> tuple[str, str]:
    """The encoding that gives the text as it was read. Failing that UTF-8 with escapes, which keeps every byte."""
    as_read = decode(data).removeprefix("\ufeff")
    for encoding in _ENCODINGS:
        with suppress(UnicodeDecodeError):
            text = data.decode(encoding)
            if re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")) == as_read:
                return encoding, text
    return "utf-8", data.decode(errors="surrogateescape")
