"""The terms of turns. Stop words are left out, since they would be a third of the postings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pgrecall.search.postings import ENTRY, LARGEST, Entries, TermArray
from pgrecall.search.scoring import Integers
from pgrecall.search.terms import LONGEST_WORD, STOP_WORDS, term_id, word_terms
from pgrecall.sessions.scanning import scan

FIELD = "turn"
_LARGEST_VOCABULARY = 300_000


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
        numbers = np.repeat(np.fromiter(map(self.__getitem__, found.words), np.int32), found.counts)
        distinct, term_numbers = np.unique(np.array(self._terms, np.int64), return_inverse=True)
        starts = np.array(self._starts, np.int32)
        sizes = np.diff(starts)[numbers]
        # Each word stands for a run of `_terms`. These are the positions of all those runs, end to end.
        runs = np.repeat(starts[numbers] - np.cumsum(sizes, dtype=np.int32) + sizes, sizes)
        runs += np.arange(len(runs), dtype=np.int32)
        pairs, counts = np.unique((term_numbers << 32)[runs] | np.repeat(found.texts, sizes), return_counts=True)
        entries = np.zeros(len(pairs), ENTRY)
        entries["document"], entries["value"] = pairs & 0xFFFFFFFF, np.minimum(counts, LARGEST)
        return Keywords(distinct[pairs >> 32], entries, np.minimum(found.lengths, LARGEST))
