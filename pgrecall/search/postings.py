"""Posting lists, packed per term so that a query reads one row for each and scores it in numpy."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

ENTRY = np.dtype([("document", "<u4"), ("unit", "<u2"), ("value", "<u2")])
"""`unit` is a part of the document, such as a window. `value` is usually a count."""
LARGEST = 0xFFFF

Entries: TypeAlias = NDArray[np.void]
TermArray: TypeAlias = NDArray[np.int64]


def grouped(terms: TermArray, entries: Entries) -> tuple[TermArray, NDArray[np.intp], bytes]:
    """The terms in order, where the entries of each start and the last end, and the entries.

    Those of one document stay together, which readers rely on.
    """
    order = np.argsort(terms, kind="stable")
    data = entries.view("<u8")[order].tobytes()
    terms = terms[order]
    starts = np.flatnonzero(np.concatenate([[len(terms) > 0], terms[1:] != terms[:-1]]))
    return terms[starts], np.append(starts * ENTRY.itemsize, len(data)), data


def pack(terms: TermArray, entries: Entries) -> Iterator[tuple[int, bytes]]:
    """Each term with its entries."""
    distinct, offsets, data = grouped(terms, entries)
    for term, (start, end) in zip(distinct.tolist(), pairwise(offsets.tolist()), strict=True):
        yield term, data[start:end]


def unpack(rows: Iterable[tuple[int, bytes]]) -> tuple[TermArray, Entries]:
    """The inverse of `pack`, for rows in any order."""
    rows = list(rows)
    counts = [len(data) // ENTRY.itemsize for _, data in rows]
    terms = np.repeat(np.array([term for term, _ in rows], np.int64), counts)
    return terms, np.frombuffer(b"".join([data for _, data in rows]), ENTRY)


def without_repeats(data: bytes) -> bytes:
    entries = np.frombuffer(data, "<u8")
    return entries[np.sort(np.unique(entries, return_index=True)[1])].tobytes()
