"""Where a query's terms occur."""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from pgrecall.db.database import Database
from pgrecall.search.postings import ENTRY
from pgrecall.search.scoring import Floats, Integers, idf, saturate
from pgrecall.search.terms import term_id
from pgrecall.sessions.keywords import FIELD
from pgrecall.sessions.outline import Outline
from pgrecall.sessions.query import Word

Mask = NDArray[np.bool_]


class Matches:
    """Each array of scores has one more place than there are turns, where the position -1 finds nothing."""

    def __init__(self, db: Database, outline: Outline, terms: Iterable[str]) -> None:
        ids = {term_id(FIELD, term): term for term in terms}
        packed = defaultdict(list)
        for term, entries in db.rows("sessions.postings", terms=list(ids)):
            packed[ids[term]].append(entries)
        self._outline, self._size = outline, len(outline.turns)
        self._found: dict[str, tuple[Integers, Integers]] = {}
        for term, parts in packed.items():
            entries = np.frombuffer(b"".join(parts), ENTRY)
            positions = outline.positions(entries["document"]).astype(np.intp)
            self._found[term] = positions[positions >= 0], entries["value"][positions >= 0]
        self.rarity = {term: float(idf(np.array(len(held)), self._size)) for term, (held, _) in self._found.items()}

    def positions(self, term: str) -> Integers:
        """Of the turns that hold one of the terms in `rarity`."""
        return self._found[term][0]

    def holding(self, word: Word) -> Mask:
        spelled = ([reduce(np.logical_and, map(self._holding, terms)) for terms in spellings] for spellings in word)
        return reduce(np.logical_and, (reduce(np.logical_or, masks) for masks in spelled))

    def _holding(self, term: str) -> Mask:
        mask = np.zeros(self._size, bool)
        if term in self._found:
            mask[self._found[term][0]] = True
        return mask

    def turn_scores(self) -> Floats:
        scores, lengths = np.zeros(self._size + 1), self._outline.turns["length"]
        for term, (positions, counts) in self._found.items():
            scores[positions] += self.rarity[term] * saturate(counts, lengths[positions] / self._outline.mean_length)
        return scores

    def passage_scores(self, passages: Integers) -> Floats:
        """BM25 of each column of positions, read as one text."""
        scores = np.zeros(passages.shape[1])
        for term, (positions, counts) in self._found.items():
            by_turn = np.zeros(self._size + 1, np.uint16)
            by_turn[positions] = counts
            scores += self.rarity[term] * saturate(by_turn[passages].sum(axis=0), 1.0)
        return scores

    def session_scores(self) -> Floats:
        lengths = self._outline.session_lengths
        scores, relative = np.zeros(len(lengths)), lengths / max(lengths.mean(), 1)
        for positions, counts in self._found.values():
            by_slot = np.bincount(self._outline.slot_of_turn[positions], counts, len(lengths))
            scores += idf(np.array(np.count_nonzero(by_slot)), len(lengths)) * saturate(by_slot, relative)
        return scores
