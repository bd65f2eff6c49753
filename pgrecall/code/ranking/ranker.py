"""The chance that each passage is the one wanted: the chance of its file, times its share of that file.

The likeliest files are read first, since a file's best passages say more about it than its postings do.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse, pairwise
from math import isnan

import numpy as np

from pgrecall.code.paths import paths_of
from pgrecall.code.ranking.files import Candidate
from pgrecall.code.ranking.model import Model
from pgrecall.code.ranking.passage_signals import PassageTable, ReadFile, weigh_passages
from pgrecall.code.ranking.prepared import library
from pgrecall.code.ranking.query import Query
from pgrecall.code.ranking.ties import tie_signals
from pgrecall.code.results import SearchRequest
from pgrecall.db.database import Database
from pgrecall.search.scoring import Floats, Signals, Weights, best_first, fuse, shares

FILES_READ = {"symbol": 10, "question": 10, "report": 8, "issue": 12}
"""For ten hits. A fault's files give several each."""
NEW_FILE = {"symbol": 1.0, "question": 1.0, "report": 0.4, "issue": 0.4}
"""What a hit in the right file is worth, where the right passage is worth 1."""
NEW_FILE_IF_BROAD = 15.0
"""In choosing a broad query's hits, though not in sharing out their lines."""
LEADING_FILES, LEADING_FILE = 5, 0.05
"""So many files' best passages come before those that are less likely than this: a change often spans files."""
REREAD = ("title_held", "word_pairs", "frame", "used_by_match", "used_by_named", "function")
"""The passages' signals that also bear on their file's chance."""


def worth_reading(ranked: Sequence[Candidate], query: Query, limit: int) -> list[Candidate]:
    count = FILES_READ[query.kind] + max(limit - SearchRequest.limit, 0)
    best, others = ranked[:count], ranked[count:] if query.asks_for_value else []
    return [*best, *(each for each in others if each.is_source and each.pool.signals["compounds"][each.position])]


def read_files(db: Database, ranked: Sequence[Candidate], query: Query) -> tuple[list[Candidate], PassageTable | None]:
    """Those that have any passage, and their passages."""
    kept = library()
    files = kept.files(db, [(candidate.pool.scope.snapshot, candidate.file) for candidate in ranked])
    read, sources = [], []
    for candidate, file in zip(ranked, files, strict=True):
        if file.symbols:
            project, path = candidate.pool.scope.checkout.project, candidate.pool.scope.snapshot.paths[candidate.file]
            read.append(candidate)
            roles = candidate.is_source, candidate.is_config
            sources.append(ReadFile(project, path, *roles, file, _closeness(candidate), _frame_lines(candidate, query)))
    if not read:
        return [], None
    # One weight for a term in all projects, so that their passages compete fairly.
    by_pool = [pool.evidence.term_weights for pool in dict.fromkeys(candidate.pool for candidate in read)]
    weights = {term: max(each[term] for each in by_pool) for term in by_pool[0]}
    return read, weigh_passages(query, weights, sources, kept.vocabulary)


def _closeness(candidate: Candidate) -> Floats:
    """Scaled to be like other signals. The first window's vector may describe the whole file, so it is left out."""
    later = candidate.pool.similarities[candidate.position][1:].tolist()
    known = list(filterfalse(isnan, later))
    mean = sum(known) / max(len(known), 1)
    return np.array([0, *(0 if isnan(value) else 5 * (value - mean) for value in later)], float)


def _frame_lines(candidate: Candidate, query: Query) -> list[int]:
    snapshot = candidate.pool.scope.snapshot
    name = snapshot.paths[candidate.file].rpartition("/")[2]
    frames = [(path, line) for path, line in query.frames if line and re.split(r"[/\\]", path)[-1] == name]
    return [line for path, line in frames if candidate.file in paths_of(snapshot).mentioned(path)[0]]


@dataclass(frozen=True)
class Choice:
    passage: int
    chance: float
    """That it is the passage wanted."""
    worth: float
    """That, and for a file's first passage also the chance of the file: the right file is a part of the answer."""


def passage_shares(reading: PassageTable, signals: Signals, weights: Weights) -> Floats:
    """Each passage's share of its file. Where some hold a quoted phrase, the others have none."""
    odds = np.exp(fuse(signals, weights, len(reading.source_of)))
    if reading.has_phrase.any():
        odds *= reading.has_phrase | (np.bincount(reading.source_of, reading.has_phrase) == 0)[reading.source_of]
    share: Floats = odds / np.bincount(reading.source_of, odds)[reading.source_of]
    return share


def reread_signals(reading: PassageTable, first_pass: Floats, share: Floats) -> Signals:
    """For each file: its first score, and the signals of its passages, with the likelier counting most."""
    means = (np.bincount(reading.source_of, share * reading.signals[name], len(first_pass)) for name in REREAD)
    return {"first_pass": first_pass, **{name: mean.astype(float) for name, mean in zip(REREAD, means, strict=True)}}


def first_chances(reading: PassageTable, first_pass: Floats, model: Model) -> tuple[Floats, Floats]:
    """Each passage's share of its file, and each file's chance."""
    share = passage_shares(reading, reading.signals, model.passages)
    signals = reread_signals(reading, first_pass, share) if len(model.reread) > 1 else {"first_pass": first_pass}
    return share, shares(fuse(signals, model.reread, len(first_pass)))


def choose(reading: PassageTable, first_pass: Floats, model: Model, query: Query, limit: int) -> list[Choice]:
    """Best first."""
    share, by_file = first_chances(reading, first_pass, model)
    of_file, new_file = by_file[reading.source_of], NEW_FILE[query.kind]
    if model.tied:
        share = passage_shares(reading, reading.signals | tie_signals(reading, share, of_file), model.tied)
    bounds, is_first = pairwise([*reading.text.first_passage.tolist(), len(share)]), np.zeros(len(share), bool)
    firsts = np.array([start + share[start:end].argmax() for start, end in bounds])
    is_first[firsts] = True
    matches = (share > 0) & reading.matches
    claim = of_file * (share + (NEW_FILE_IF_BROAD if query.is_broad else new_file) * is_first)
    claim[firsts[best_first(by_file, LEADING_FILES)]] += LEADING_FILE
    chosen = best_first(np.where(is_first | matches, claim, -np.inf), limit).tolist()
    if reading.sets_value is not None and reading.sets_value not in chosen[:2]:
        chosen = list(dict.fromkeys([*chosen[:1], reading.sets_value, *chosen]))[:limit]
    if reading.configures is not None:
        chosen = list(dict.fromkeys([reading.configures, *chosen]))[:limit]
    worth = of_file * (share + new_file * is_first) / (1 + new_file)
    return [Choice(at, float(of_file[at] * share[at]), float(worth[at])) for at in chosen]
