"""The backup file: a ZIP archive of a manifest and, for each table, its binary COPY stream under Zstandard."""

import io
import json
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, cast

import zstandard

from pgrecall.base.whole_files import replacing
from pgrecall.errors import InputError

FORMAT = 1
_MANIFEST = "manifest.json"
_LARGEST_MANIFEST = 16 << 20
# zipfile's ways of saying that a header makes no sense.
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, LookupError, RuntimeError, TypeError, ValueError)


@dataclass(frozen=True)
class SavedTable:
    name: str
    columns: list[str]
    rows: int
    checksum: str


@dataclass(frozen=True)
class Manifest:
    created_at: str
    migrations: list[int]
    role: str
    complete: bool
    """False if row-level security showed `role` only a part."""
    embedded: bool
    machine: str | None
    owners: list[str]
    tables: list[SavedTable]
    sequences: dict[str, int | None]
    vector_indexes: list[str]

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables)


class Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive

    @contextmanager
    def table(self, name: str) -> Iterator[IO[bytes]]:
        compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        with self._archive.open(_member(name), "w", force_zip64=True) as member, compressor.stream_writer(member) as to:
            yield cast(IO[bytes], to)

    def finish(self, manifest: Manifest) -> None:
        self._archive.writestr(_MANIFEST, json.dumps({"format": FORMAT, **asdict(manifest)}, indent=1))


class Backup:
    """A file that has been read once from end to end, and found whole."""

    def __init__(self, archive: zipfile.ZipFile, manifest: Manifest) -> None:
        self._archive, self.manifest = archive, manifest

    @contextmanager
    def table(self, name: str) -> Iterator[IO[bytes]]:
        try:
            with self._archive.open(_member(name)) as member:
                yield io.BufferedReader(cast(io.RawIOBase, zstandard.ZstdDecompressor().stream_reader(member)))
        except (zstandard.ZstdError, zipfile.BadZipFile, struct.error):
            raise InputError(f"The table {name} is damaged in the backup. Use another copy.") from None


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    """The file is private from its first byte, and gets its name only once it is on disk and has been read back."""
    with replacing(path) as file:
        with zipfile.ZipFile(file, "w") as archive:
            yield Writer(archive)
        file.flush()
        with reading(Path(file.name)):
            pass


@contextmanager
def reading(path: Path) -> Iterator[Backup]:
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Give a file that `pgrecall db backup` wrote.")
    with open(path, "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            manifest = _verified(archive, path)
        except (*_DAMAGE, OSError):
            raise InputError(
                f"{path} is damaged, cut short or not a pgrecall backup. Nothing was changed; use another copy."
            ) from None
        yield Backup(archive, manifest)


def _verified(archive: zipfile.ZipFile, path: Path) -> Manifest:
    with archive.open(_MANIFEST) as member:
        fields = json.loads(member.read(_LARGEST_MANIFEST))
    if fields["format"] > FORMAT:
        raise InputError(f"{path} was written by a newer pgrecall. Upgrade this one; nothing was changed.")
    del fields["format"]
    manifest = Manifest(**fields | {"tables": [SavedTable(**table) for table in fields["tables"]]})
    if archive.testzip() or not {_member(table.name) for table in manifest.tables} <= set(archive.namelist()):
        raise zipfile.BadZipFile
    return manifest


def _member(table: str) -> str:
    return f"tables/{table}.copy.zst"
