"""Keyword evidence for every memory of some scopes at once, as arrays over their documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from pgrecall.db.database import Database
from pgrecall.memory.index.postings import DEAD
from pgrecall.memory.records import Memory, memory_from_json
from pgrecall.memory.scopes import MemoryScope
from pgrecall.search.postings import ENTRY
from pgrecall.search.scoring import Floats, Integers, idf, saturate

PREFIX_WORTH = 0.5
"""Of a word that only starts with the query's, against the word itself."""
_LAST_CHARACTER = "\U0010ffff"

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Term:
    text: str
    prefix: str | None = None

    @property
    def longer(self) -> tuple[str, str] | None:
        """The range of the other terms that start with the prefix, or equal it: `embed` is stemmed to `emb`."""
        if not self.prefix:
            return None
        return self.prefix + ("\x01" if self.prefix == self.text else ""), self.prefix + _LAST_CHARACTER


class Documents:
    """The scopes' document numbers, laid end to end as positions."""

    def __init__(self, scopes: Sequence[MemoryScope]) -> None:
        self.scopes = scopes
        self.starts = np.cumsum([0, *(scope.last_document + 1 for scope in scopes)])
        self.size = int(self.starts[-1])

    def span(self, place: int) -> slice:
        return slice(int(self.starts[place]), int(self.starts[place + 1]))

    def fetch(self, db: Database, positions: Integers) -> dict[int, Memory]:
        places = np.searchsorted(self.starts, positions, side="right") - 1
        scopes, numbers = [self.scopes[place].id for place in places], (positions - self.starts[places]).tolist()
        rows = db.rows("memory_index.records", scopes=scopes, documents=numbers) if scopes else []
        return {int(positions[index]): memory_from_json(record) for index, record in rows}


class KeywordScores:
    """`marks` are filters: a document must have one mark of each group."""

    def __init__(
        self, db: Database, documents: Documents, terms: Sequence[Term], marks: Sequence[Sequence[str]], now: datetime
    ) -> None:
        self._documents = documents
        exact = [DEAD, *(mark for group in marks for mark in group), *(term.text for term in terms)]
        self._ranges = [(text, text) for text in exact] + [term.longer for term in terms if term.longer]
        self._read(db, now)
        self.allowed = self._live.copy()
        self.is_filtered = bool(marks)
        for group in marks:
            self.allowed &= self.having_any(group)
        self.keywords, self.coverage = self._score(terms)

    def having_any(self, terms: Sequence[str]) -> Mask:
        found = np.zeros(self._documents.size, bool)
        for term in terms:
            found[self._entries((term, term))[0]] = True
        return found

    def _read(self, db: Database, now: datetime) -> None:
        scopes, ranges = [scope.id for scope in self._documents.scopes], list(dict.fromkeys(self._ranges))
        bounds = {"lows": [low for low, _ in ranges], "highs": [high for _, high in ranges]}
        postings, expired = db.batch(
            [
                ("memory_index.postings", {"scopes": scopes, **bounds}),
                ("memory_index.expired", {"scopes": scopes, "now": now}),
            ]
        )
        places = {scope: place for place, scope in enumerate(scopes)}
        self._packed: dict[tuple[str, str], list[tuple[int, bytes]]] = {bounds: [] for bounds in ranges}
        for scope, index, data in postings:
            self._packed[ranges[index]] += [(places[scope], data)] if data else []
        self._live: Mask = np.ones(self._documents.size, bool)
        self._live[self._documents.starts[:-1]] = False  # numbers start at 1
        self._live &= ~self.having_any([DEAD])
        for scope, numbers in expired:
            within = self._live[self._documents.span(places[scope])]
            within[[number for number in numbers if number < len(within)]] = False

    def _entries(self, bounds: tuple[str, str]) -> tuple[Integers, NDArray[np.void]]:
        """The live ones, with their positions. Those saved since the scopes were read are left out."""
        positions, entries = [np.zeros(0, np.int64)], [np.zeros(0, "<u8")]
        for place, data in self._packed[bounds]:
            numbers = np.frombuffer(data, ENTRY)["document"]
            known = numbers <= self._documents.scopes[place].last_document
            positions.append(numbers[known] + self._documents.starts[place])
            entries.append(np.frombuffer(data, "<u8")[known])
        joined = np.concatenate(positions)
        live = self._live[joined]
        return joined[live], np.concatenate(entries)[live].view(ENTRY)

    def _score(self, terms: Sequence[Term]) -> tuple[Floats, Floats]:
        """BM25, and the share of the query that is matched, each from 0 to 1 with terms weighed by rarity."""
        scopes = self._documents.scopes
        total = max(sum(scope.documents for scope in scopes), 1)
        mean_length = max(sum(scope.terms for scope in scopes) / total, 1)
        keywords, coverage, weights = np.zeros(self._documents.size), np.zeros(self._documents.size), 0.0
        for term in terms:
            positions, entries = self._entries((term.text, term.text))
            worth = np.ones(len(positions))
            if term.longer:
                longer, more = self._entries(term.longer)
                if len(longer):
                    longer, first = np.unique(longer, return_index=True)
                    new = ~np.isin(longer, positions, kind="table")
                    positions, entries = np.append(positions, longer[new]), np.append(entries, more[first][new])
                    worth = np.append(worth, np.full(int(new.sum()), PREFIX_WORTH))
            if len(positions):
                rarity = float(idf(np.minimum(worth.sum(keepdims=True), total), total)[0])
                keywords[positions] += rarity * worth * saturate(entries["value"], entries["unit"] / mean_length)
                coverage[positions] += rarity * worth
                weights += rarity
        return keywords / (weights or 1), coverage / (weights or 1)
