"""One table's rows in and out, in Postgres's binary COPY format, which no version or setting changes."""

import selectors
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import IO

from psycopg import sql
from psycopg.abc import Buffer

from pgrecall.db.database import Database, Row
from pgrecall.db.queries import query_text

_HEADER_BYTES = 19
_TRAILER = b"\xff\xff"
_BLOCK_BYTES = 1 << 18
_FIELD_COUNT, _FIELD_SIZE = struct.Struct(">h"), struct.Struct(">i")


@dataclass(frozen=True)
class Table:
    name: str
    columns: Sequence[str]
    owner_columns: Sequence[str] = ()

    def statement(self, query: str) -> sql.Composed:
        columns = sql.SQL(", ").join(map(sql.Identifier, self.columns))
        return sql.SQL(query_text(query)).format(table=sql.Identifier("pgrecall", self.name), columns=columns)

    def run(self, db: Database, query: str) -> list[Row]:
        return db.execute(self.statement(query))


class TableTally:
    """A count of rows and a sum of their hashes, so that their order doesn't matter."""

    def __init__(self, rows: int = 0, checksum: str = "0") -> None:
        self.rows, self._sum = rows, int(checksum, 16)

    @property
    def checksum(self) -> str:
        return f"{self._sum % (1 << 128):032x}"

    def add(self, row: Buffer, times: int = 1) -> None:
        self.rows += times
        self._sum += times * int.from_bytes(blake2b(row, digest_size=16).digest())


def tables_of(db: Database) -> list[Table]:
    return [Table(*row) for row in db.rows("backup.tables")]


def copy_out(db: Database, table: Table, write: Callable[[Buffer], object] = len) -> TableTally:
    tally, header = TableTally(), _HEADER_BYTES
    with db.translated(), db.connection.cursor() as cursor, cursor.copy(table.statement("backup.copy_out")) as stream:
        # A message is one row, but the first begins with the header.
        for message in stream:
            write(message)
            row, header = message[header:], 0
            if row[:2] != _TRAILER:
                tally.add(row)
    return tally


def copy_in(db: Database, table: Table, source: IO[bytes], owners: Mapping[str, str], tally: TableTally) -> None:
    """Rows whose owner is a key of `owners` get its value instead, and `tally` is amended to match."""
    positions = [at for at, column in enumerate(table.columns) if column in table.owner_columns]
    if owners and positions:
        blocks = _in_blocks(_with_owners(source, positions, owners, tally))
    else:
        blocks = iter(lambda: source.read(_BLOCK_BYTES), b"")
    link = db.connection.pgconn
    with (
        db.translated(),
        db.connection.cursor() as cursor,
        cursor.copy(table.statement("database.copy_in")) as stream,
        selectors.DefaultSelector() as selector,
    ):
        selector.register(link.socket, selectors.EVENT_WRITE)
        for block in blocks:
            stream.write(block)
            # The driver would buffer all that a slower server has yet to take.
            while link.flush():
                selector.select(1)


def _with_owners(
    source: IO[bytes], positions: list[int], owners: Mapping[str, str], tally: TableTally
) -> Iterator[bytes]:
    renamed = {_field(old): _field(new) for old, new in owners.items()}
    yield source.read(_HEADER_BYTES)
    while (start := source.read(2)) != _TRAILER:
        fields = [_read_field(source) for _ in range(_FIELD_COUNT.unpack(start)[0])]
        before = start + b"".join(fields)
        for at in positions:
            fields[at] = renamed.get(fields[at], fields[at])
        if (after := start + b"".join(fields)) != before:
            tally.add(before, -1)
            tally.add(after)
        yield after
    yield _TRAILER


def _field(text: str) -> bytes:
    return _FIELD_SIZE.pack(len(text.encode())) + text.encode()


def _read_field(source: IO[bytes]) -> bytes:
    """With its size, which is -1 for NULL."""
    size = source.read(4)
    return size + source.read(max(_FIELD_SIZE.unpack(size)[0], 0))


def _in_blocks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    block = bytearray()
    for piece in pieces:
        block += piece
        if len(block) >= _BLOCK_BYTES:
            yield bytes(block)
            block.clear()
    yield bytes(block)
