"""The terms of turns, found with arrays rather than with an object for each word.

Stop words are left out, since they would be a third of the postings.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pgrecall.search.postings import ENTRY, LARGEST, Entries, TermArray
from pgrecall.search.scoring import Integers
from pgrecall.search.terms import LONGEST_WORD, STOP_WORDS, term_id, with_plain_gaps, word_terms

FIELD = "turn"
_LARGEST_VOCABULARY = 300_000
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


def is_indexed(word: str) -> bool:
    """A very long ASCII word is encoded data. Other scripts may write a whole sentence without a space."""
    return word.lower() not in STOP_WORDS and (len(word) <= LONGEST_WORD or not word.isascii())


@dataclass(frozen=True)
class Keywords:
    terms: TermArray
    entries: Entries
    """Each one's `document` is the position of a text."""
    lengths: Integers
    """The words in each text."""


class Vocabulary(dict[str, int]):
    """Numbers words as it meets them, so that each is split and stemmed once and the rest is array work."""

    def __init__(self) -> None:
        self._terms: list[int] = []
        self._starts = [0]

    def __missing__(self, word: str) -> int:
        if is_indexed(word):
            self._terms += [term_id(FIELD, term) for term in word_terms(word)]
        self._starts.append(len(self._terms))
        number = self[word] = len(self)
        return number

    def count(self, texts: Sequence[str]) -> Keywords:
        if len(self) > _LARGEST_VOCABULARY:
            self.clear()
            self._terms, self._starts = [], [0]
        found = scan(texts)
        numbers = np.fromiter(map(self.__getitem__, found.words), np.int32)
        starts = np.array(self._starts, np.int32)
        sizes = np.diff(starts)[numbers]
        # A word stands for a run of `_terms`, and each of those for the word's run of `found.texts`.
        terms = np.array(self._terms, np.int64)[_runs(starts[numbers], sizes)]
        distinct, term_numbers = np.unique(terms, return_inverse=True)
        uses = np.repeat(found.counts, sizes)
        pairs = np.repeat(term_numbers << 32, uses)
        pairs |= found.texts.take(_runs(np.repeat(np.cumsum(found.counts) - found.counts, sizes), uses))
        pairs.sort()
        firsts = _firsts(pairs)
        pairs = pairs[firsts]
        entries = np.zeros(len(pairs), ENTRY)
        entries["document"] = pairs & 0xFFFFFFFF
        entries["value"] = np.minimum(np.diff(firsts, append=uses.sum()), LARGEST)
        return Keywords(distinct[pairs >> 32], entries, np.minimum(found.lengths, LARGEST))


def _runs(starts: Integers, sizes: Integers) -> Integers:
    """The positions in all those runs, end to end."""
    positions = np.repeat(starts - np.cumsum(sizes) + sizes, sizes)
    positions += np.arange(len(positions))
    return positions


def _firsts(values: Keys | Integers) -> Integers:
    """Where each run of equal ones starts."""
    return np.flatnonzero(np.append(len(values) > 0, values[1:] != values[:-1]))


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
        np.repeat(np.arange(len(texts), dtype=np.int32), lengths).take(order),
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
    return order, _firsts(keys.take(order))
