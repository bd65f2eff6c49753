"""Ranking turns. A turn's own words put it in the pool; the turns around it and its session finish the score."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pgrecall.db.database import Database
from pgrecall.search.postings import ENTRY
from pgrecall.search.scoring import Floats, Integers, Signals, Weights, best_first, fuse, idf, saturate
from pgrecall.search.terms import term_id
from pgrecall.sessions.index import Outline
from pgrecall.sessions.keywords import FIELD
from pgrecall.sessions.query import TurnQuery, Word
from pgrecall.sessions.records import ROLES, SPOKEN

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
SET_WEIGHTS = {"all_words": 1.0, "verbatim": 2.0, "unspoken": -2.0, "subagent": -0.5, "recent": 0.3}
"""No labelled conversation has tool calls, subagents or pasted identifiers, so these are not fitted."""
POOL = 1_000
_CHECKED = 200
"""How many turns with the phrases are enough, and how many are searched for the query verbatim."""
_FULL_LENGTH = 40
"""Words. A longer turn is no likelier to say something."""
_HALF_LIFE_SECONDS = 90 * 86_400
_IS_UNSPOKEN = np.array([role not in SPOKEN for role in ROLES])
Mask = NDArray[np.bool_]


def turn_postings(db: Database, terms: Iterable[str]) -> dict[str, list[bytes]]:
    ids = {term_id(FIELD, term): term for term in terms}
    packed = defaultdict(list)
    for term, entries in db.rows("sessions.postings", terms=list(ids)):
        packed[ids[term]].append(entries)
    return packed


class TurnMatches:
    """Each array of scores has one more place than there are turns, where the position -1 finds nothing."""

    def __init__(self, outline: Outline, packed: Mapping[str, list[bytes]]) -> None:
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


@dataclass(frozen=True)
class TurnPool:
    positions: Integers
    signals: Signals
    rarity: dict[str, float]
    """Of the query's terms."""

    def best(self, count: int, weights: Weights) -> list[tuple[int, float]]:
        scores = fuse(self.signals, weights, len(self.positions))
        return [(int(self.positions[chosen]), float(scores[chosen])) for chosen in best_first(scores, count)]


@cache
def turn_weights() -> Weights:
    fitted: dict[str, float] = json.loads(WEIGHTS_FILE.read_text())
    return fitted | SET_WEIGHTS


def gather(db: Database, outline: Outline, query: TurnQuery, allowed: Mask) -> TurnPool:
    matches = TurnMatches(outline, turn_postings(db, query.terms))
    held = np.zeros(len(allowed), np.uint8)
    for word in query.words:
        held += matches.holding(word)
    for word in query.required:
        allowed = allowed & matches.holding(word)
    candidates = np.flatnonzero(allowed if query.phrases else allowed & (held > 0))
    if not len(candidates):
        return TurnPool(candidates, {}, {})

    own = matches.turn_scores()
    own /= own[candidates].max() or 1
    signals: Signals = {
        "turn": own[candidates],
        "words": held[candidates] / (held[candidates].max() or 1),
        "unspoken": _IS_UNSPOKEN[outline.turns["role"][candidates]] * 1.0,
        "recent": _recency(outline, candidates),
    }
    first_scores = fuse(signals, turn_weights(), len(candidates))
    chosen = best_first(first_scores, len(candidates) if query.phrases else POOL)
    if query.phrases:
        chosen = chosen[_with_phrases(db, outline, candidates[chosen], query.phrases)]
    chosen = chosen[_originals(outline, candidates[chosen])]
    pool = candidates[chosen]
    signals = {name: values[chosen] for name, values in signals.items()}
    signals |= _surroundings(outline, matches, own, pool) | _traits(outline, query, pool)
    signals["all_words"] = (held[pool] == len(query.words)) * 1.0
    signals["verbatim"] = np.zeros(len(pool))
    if query.verbatim and len(complete := np.flatnonzero(signals["all_words"])[:_CHECKED]):
        signals["verbatim"][complete[_with_phrases(db, outline, pool[complete], (query.verbatim,))]] = 1
    return TurnPool(pool, signals, matches.rarity)


def _recency(outline: Outline, positions: Integers) -> Floats:
    times = outline.turns["at"][positions].astype(np.float64)
    recency: Floats = np.exp2((times - times.max()) / _HALF_LIFE_SECONDS)
    return recency


def _with_phrases(db: Database, outline: Outline, positions: Integers, patterns: tuple[str, ...]) -> Integers:
    """Which of the turns match every pattern, reading no further than it takes to find enough."""
    found: list[int] = []
    start, step = 0, 2 * _CHECKED
    while start < len(positions) and len(found) < _CHECKED:
        places = outline.places(positions[start : start + step])
        found += [start + place for (place,) in db.rows("sessions.matching", patterns=list(patterns), **places)]
        start, step = start + step, step * 4
    return np.sort(np.array(found[:POOL], np.intp))


def _originals(outline: Outline, positions: Integers) -> Integers:
    """Which of the turns to keep, in their order, when forks repeat some: the copy in the oldest session."""
    oldest_first = np.argsort(positions)
    return np.sort(oldest_first[np.unique(outline.turns["digest"][positions[oldest_first]], return_index=True)[1]])


def _surroundings(outline: Outline, matches: TurnMatches, own: Floats, pool: Integers) -> Signals:
    around = {step: outline.neighbours(pool, step) for step in (-2, -1, 1, 2)}
    passages = matches.passage_scores(np.stack([pool, *around.values()]))
    sessions = matches.session_scores()[outline.slot_of_turn[pool]]
    return {
        "passage": passages / (passages.max(initial=0) or 1),
        "session": sessions / (sessions.max(initial=0) or 1),
        "answer": np.minimum(own[around[-1]], 1) * outline.turns["asks"][around[-1]],
    }


def _traits(outline: Outline, query: TurnQuery, pool: Integers) -> Signals:
    turns = outline.turns[pool]
    years, months = np.divmod(turns["at"].astype("datetime64[s]").astype("datetime64[M]").astype(np.int64), 12)
    in_month = np.zeros(len(pool))
    for month, year in query.months:
        in_month[(months == month) & (year is None or years + 1970 == year)] = 1
    return {
        "length": np.log1p(np.minimum(turns["length"], _FULL_LENGTH).astype(np.float64)) / np.log1p(_FULL_LENGTH),
        "question": turns["asks"] * 1.0,
        "month": in_month,
        "subagent": outline.is_subagent[outline.slot_of_turn[pool]] * 1.0,
    }
