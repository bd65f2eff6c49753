"""Long arrays as parameters, for a query that casts them. The driver would convert each element in Python."""

import struct
from collections.abc import Sequence

import psycopg
from psycopg.adapt import Dumper
from psycopg.pq import Format

_HEADER, _SIZE = struct.Struct(">iiIii"), struct.Struct(">i")
_ANY_TYPE = 0xFFFFFFFF
"""Postgres checks the type that an array names only if it is a built-in one, since the others' ids vary."""


class BinaryArray:
    """Of elements that are in their type's binary form already, such as `bytea` or `halfvec`."""

    def __init__(self, elements: Sequence[bytes]) -> None:
        header = _HEADER.pack(1, 0, _ANY_TYPE, len(elements), 1)
        self.data = b"".join([header, *[_SIZE.pack(len(element)) + element for element in elements]])


class _AsItIs(Dumper):
    format = Format.BINARY

    def dump(self, obj: BinaryArray) -> bytes:
        return obj.data


psycopg.adapters.register_dumper(BinaryArray, _AsItIs)


def integer_array(numbers: Sequence[int]) -> str:
    return f"{{{','.join(map(str, numbers))}}}"
