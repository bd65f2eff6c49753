"""Reading logs, documents and zstd streams within limits."""

import codecs
import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache, wraps
from pathlib import Path
from typing import IO, Any, TypeVar

from pgrecall.base.decoding import decode

from ..records import SAVED_OUTPUT
from ..sources import Unreadable, stamp_for
from .values import Json, moment, parse, text_of, unpacked

MAX_LINE = 64 << 20
MAX_DOCUMENT = 256 << 20
MAX_UNPACKED = 2 << 30
MAX_RATIO = 1000
"""Logs compress about tenfold. The ratio counts only for output above `ALWAYS_UNPACKED`."""
ALWAYS_UNPACKED = 16 << 20
MAX_SAVED_OUTPUT = 1 << 20
"""Bytes. Well over what is stored of it, so that a secret cut by the seam of the two ends is in the part left out."""
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# zstd can expand 32,768 times, so this bounds what one step can put in memory.
_ZSTD_STEP = 1024

T = TypeVar("T")


class CutShort(Unreadable):
    """A zstd stream is good up to a point."""


def unpack(packed: IO[bytes], size: int, limit: int = MAX_UNPACKED) -> Iterator[bytes]:
    """Every frame, whether or not it states its size."""
    import zstandard

    limit = min(limit, max(ALWAYS_UNPACKED, MAX_RATIO * size))
    room, frame = limit, None
    while chunk := packed.read(_ZSTD_STEP):
        while chunk:
            frame = frame or zstandard.ZstdDecompressor().decompressobj()
            try:
                piece = frame.decompress(chunk)
            except zstandard.ZstdError:
                raise CutShort("has damaged compressed data") from None
            if (room := room - len(piece)) < 0:
                raise Unreadable(f"unpacks to more than its limit of {limit >> 20} MB")
            yield piece
            chunk, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    if frame:
        raise CutShort("ends in the middle of its compressed data")


class _Unpacked(io.RawIOBase):
    """What can be had of a zstd file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._pieces = unpack(file, os.fstat(file.fileno()).st_size)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            while not self._rest:
                self._rest = memoryview(next(self._pieces))
        except (StopIteration, CutShort):
            return 0
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size

    def close(self) -> None:
        self._file.close()
        super().close()


def check_packing(path: str) -> None:
    """Raises for a zstd file that is cut short or over its limit, before any of it is used."""
    with open(path, "rb") as file:
        if file.peek(4).startswith(ZSTD_MAGIC):
            for _ in unpack(file, os.fstat(file.fileno()).st_size):
                pass
        elif path.endswith(".zst") and file.peek(1):
            raise Unreadable("is not zstd data")


def open_log(path: str) -> IO[bytes]:
    """As UTF-8, even if it is compressed or a Windows program saved it as UTF-16."""
    file = io.BufferedReader(io.FileIO(path), 1 << 16)
    start = file.peek(4)[:4]
    if start == ZSTD_MAGIC:
        return io.BufferedReader(_Unpacked(file), 1 << 18)
    if start.startswith(_WIDE_MARKS):
        with file:
            return io.BytesIO(decode(_whole(file)).encode())
    return file


def lines_in(file: IO[bytes]) -> Iterator[tuple[bytes, int]]:
    """Each line, and its size in the file. Only the last can lack its newline. One over the limit comes as `?`."""
    while line := file.readline(MAX_LINE):
        size = len(line)
        if size == MAX_LINE and not line.endswith(b"\n"):
            while line and not line.endswith(b"\n"):
                size += len(line := file.readline(1 << 20))
            line = b"?\n" if line else b"?"
        yield line, size


def record_in(line: bytes | str) -> Json | None:
    try:
        record = parse(line)
    except ValueError:
        return None
    return record if isinstance(record, dict) else None


def is_blank(line: bytes) -> bool:
    return not line.removeprefix(codecs.BOM_UTF8).strip()


def records_in(path: str) -> Iterator[Json]:
    """The good lines of an index."""
    with open_log(path) as file:
        yield from filter(None, (record_in(line) for line, _ in lines_in(file)))


def _whole(file: IO[bytes]) -> bytes:
    if os.fstat(file.fileno()).st_size > MAX_DOCUMENT:
        raise Unreadable(f"is over the limit of {MAX_DOCUMENT >> 20} MB for a file that must be read whole")
    return file.read()


def document(path: str) -> Any:
    with open(path, "rb") as file:
        data = _whole(file)
    try:
        return parse(decode(data) if data.startswith(_WIDE_MARKS) else data)
    except ValueError:
        raise Unreadable("is not valid JSON") from None


def companion(path: str) -> Any:
    """A JSON file that only adds a title or a folder, so that the session does without it."""
    try:
        return document(path) if os.path.isfile(path) else None
    except (OSError, Unreadable):
        return None


def small_text(path: str) -> str:
    """The same for plain text."""
    try:
        if not os.path.isfile(path):
            return ""
        with open(path, "rb") as file:
            return decode(file.read(1 << 16))
    except OSError:
        return ""


def with_saved_output(preview: str, named: str, folder: str) -> str:
    """A tool's result, and then the file in which the agent kept the whole of it. Of a long one, the two ends.

    Only a file in `folder` is read. That may have moved since, so the path counts from its name on.
    """
    inside = f"/{named}".replace("\\", "/").rpartition(f"/{os.path.basename(folder)}/")
    with suppress(OSError, ValueError):
        path = Path(folder, inside[2]).resolve()
        if inside[1] and path.is_relative_to(Path(folder).resolve()) and path.is_file():
            with path.open("rb") as file:
                start = file.read(MAX_SAVED_OUTPUT // 2)
                file.seek(max(len(start), path.stat().st_size - MAX_SAVED_OUTPUT // 2))
                saved = (start + file.read(MAX_SAVED_OUTPUT // 2)).decode(errors="replace")
            # An MCP tool's result is kept as JSON, whose escapes would join each line's first word to an `n`.
            return preview + SAVED_OUTPUT + (text_of(unpacked(saved)) if path.suffix == ".json" else saved)
    return preview


def with_announced_output(output: Any, notice: re.Pattern[str], folder: str) -> Any:
    """The same for any result, which may or may not hold the agent's `notice`. Its first group is the path."""
    found = notice.search(output) if isinstance(output, str) else None
    return with_saved_output(output, found[1].strip(), folder) if found else output


def until_changed(load: Callable[[str], T]) -> Callable[[str], T]:
    """Keeps an index that many sessions share, while its file stays the same."""
    cached = lru_cache(maxsize=8)(lambda path, stamp: load(path))

    @wraps(load)
    def current(path: str) -> T:
        stamp = stamp_for([path, f"{path}-wal"])
        return cached(path, stamp) if stamp else load(path)

    return current


def modified(path: str) -> datetime | None:
    return moment(os.stat(path).st_mtime)


def extension(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path).removesuffix(".zst"))[0]


def as_text(line: bytes) -> str:
    return line.decode(errors="replace").removeprefix("\ufeff").rstrip("\r\n")


def text_lines(path: str) -> Iterator[str]:
    with open_log(path) as file:
        yield from (as_text(line) for line, _ in lines_in(file))
