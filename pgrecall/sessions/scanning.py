"""The words of many texts, as `terms.words` gives them, found with arrays rather than with an object for each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pgrecall.search.scoring import Integers
from pgrecall.search.terms import with_plain_gaps

_GAPS_TO_ZERO = bytes(code if code > 127 or chr(code).isalnum() or chr(code) == "_" else 0 for code in range(256))
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_LONGEST_HASHED = 32
_ODD = np.uint64(0x9E3779B97F4A7C15)

Keys = NDArray[np.uint64]


@dataclass(frozen=True)
class Scan:
    words: list[str]
    """Nearly all are different."""
    counts: Integers
    """How many places each one has in `texts`."""
    texts: Integers
    """The position of the text of each occurrence, word after word."""
    lengths: Integers
    """The words in each text."""


def scan(texts: Sequence[str]) -> Scan:
    encoded = [with_plain_gaps(text).encode() for text in texts]
    data = b" ".join([b"", *encoded, bytes(8)]).translate(_GAPS_TO_ZERO)
    in_word = np.frombuffer(data, np.uint8) != 0
    edges = np.flatnonzero(in_word[1:] != in_word[:-1])
    starts, sizes = edges[::2] + 1, edges[1::2] - edges[::2]
    text_ends = np.cumsum(np.fromiter(map(len, encoded), np.int64) + 1)
    lengths = np.diff(np.searchsorted(starts, text_ends), prepend=0)
    order, firsts = _grouped(_keys(data, starts, sizes))
    spans = zip(starts[order[firsts]].tolist(), sizes[order[firsts]].tolist(), strict=True)
    return Scan(
        [data[start : start + size].decode() for start, size in spans],
        np.diff(firsts, append=len(order)),
        np.repeat(np.arange(len(texts), dtype=np.int32), lengths)[order],
        lengths,
    )


def _keys(data: bytes, starts: Integers, sizes: Integers) -> Keys:
    """A short word's own bytes, a longer one's hash, and for a very long one a key that no other word has."""
    eights: Keys = np.ndarray((len(data) - 7,), "<u8", data, strides=(1,))
    keys: Keys = eights[starts] & _FIRST_BYTES.take(sizes, mode="clip")
    longer = np.flatnonzero(sizes > 8)
    for done in range(8, _LONGEST_HASHED, 8):
        mixed, left = keys[longer] * _ODD, sizes[longer] - done
        following = eights[starts[longer] + done] & _FIRST_BYTES.take(left, mode="clip")
        keys[longer] = (mixed ^ mixed >> 32) * _ODD ^ following
        longer = longer[left > 8]
    keys[longer] = longer << 8  # no word starts with a zero
    return keys


def _grouped(keys: Keys) -> tuple[Integers, Integers]:
    """An order that brings equal keys together, and where each run starts in it. A rare key may get several runs."""
    # Sorting half a hash with the position in the other half is several times faster than `argsort`.
    packed = keys * _ODD
    packed &= 0xFFFFFFFF << 32
    packed |= np.arange(len(keys), dtype=np.uint32)
    packed.sort()
    packed &= 0xFFFFFFFF
    order = packed.view(np.int64)
    in_order = keys[order]
    return order, np.flatnonzero(np.append(len(keys) > 0, in_order[1:] != in_order[:-1]))
