"""Ranking files. Keywords choose a pool, the nearest vectors add to it, and similarities finish the score."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import filterfalse
from math import isnan, nan

import numpy as np
from numpy.typing import NDArray

from pgrecall.code.paths import paths_of
from pgrecall.code.ranking.history import history_signals
from pgrecall.code.ranking.keyword_signals import RELATIVE, KeywordEvidence, wanted_terms, weigh_evidence
from pgrecall.code.ranking.model import MEANING
from pgrecall.code.ranking.phrases import find_phrases, wanted_phrase_terms
from pgrecall.code.ranking.priors import Priors, priors_of
from pgrecall.code.ranking.query import Query
from pgrecall.code.ranking.similarity import Nearness
from pgrecall.code.snapshot import Postings, Snapshot
from pgrecall.db.database import Database
from pgrecall.db.together import together
from pgrecall.projects.checkouts import Checkout
from pgrecall.providers.embedder import ModelSpec
from pgrecall.search.scoring import Floats, Signals, Weights, best_first, fuse, relative

POOL = 20
NEAREST_WINDOWS = 20
NAMING_FILES = 15
LOCAL_SIMILARITY_FLOOR = 0.3
"""Below this, the local model's similarity is chance, and a file with no keyword match is no hit."""
_SMALLEST_SPREAD = 0.04
_FEW_FILES = 100
"""With no more than this, every file's similarities are fetched."""


@dataclass(frozen=True)
class SearchedCheckout:
    """One checkout's part in a search."""

    checkout: Checkout
    snapshot: Snapshot
    allowed: NDArray[np.bool_]
    nearness: "Future[Nearness | None]"


@dataclass(frozen=True, eq=False)
class Pool:
    scope: SearchedCheckout
    evidence: KeywordEvidence
    files: NDArray[np.intp]
    signals: Signals
    """For `files`, before the relative ones are scaled."""
    peaks: dict[str, float]
    similarities: list[Floats]
    """For `files`, by window. NaN where there is no vector."""
    meanings: Floats
    """For `files`, a row of MEANING, likewise."""
    phrase_counts: list[int]
    """For each file that holds the quoted phrases, how often. If there is any, the pool is drawn from those alone."""

    @property
    def has_phrases(self) -> bool:
        return bool(self.phrase_counts)


@dataclass(frozen=True)
class Candidate:
    pool: Pool
    position: int
    score: float

    @property
    def file(self) -> int:
        return int(self.pool.files[self.position])

    @property
    def is_source(self) -> bool:
        return not paths_of(self.pool.scope.snapshot).is_aside[self.file]

    @property
    def is_config(self) -> bool:
        """Of the project itself, and not of a test or an example."""
        roles = paths_of(self.pool.scope.snapshot).roles
        return bool(roles["config"][self.file] and not (roles["test"][self.file] or roles["example"][self.file]))


def gather(db: Database, scope: SearchedCheckout, query: Query, weights: Weights, size: int) -> Pool:
    checkout, snapshot = scope.checkout, scope.snapshot
    terms = wanted_terms(query) + wanted_phrase_terms(query.phrases)
    postings, priors, history = together(
        db,
        lambda: Postings(db, snapshot, terms),
        lambda: priors_of(db, snapshot),
        lambda: history_signals(db, checkout, snapshot, query) if weights.get("history") else {},
    )
    evidence = weigh_evidence(snapshot, postings, query, checkout.project)

    allowed = scope.allowed & (snapshot.lines > 0)
    phrase_counts: list[int] = []
    if query.phrases:
        counts = find_phrases(db, checkout.project_id, snapshot, postings, query.phrases)
        if phrase_counts := counts[allowed & (counts > 0)].tolist():
            allowed = allowed & (counts > 0)

    by_slot, slot_of_file = evidence.by_slot, snapshot.slot_of_file
    by_file = evidence.by_file | history | _joined_signals(snapshot, query, evidence, priors)
    peaks, applying = _peaks(snapshot, by_slot, by_file, allowed), priors.applying(query)
    scaled = {name: weight / (peaks.get(name) or 1) for name, weight in weights.items()}
    scores = fuse(by_slot, scaled, snapshot.slots)[slot_of_file] + fuse(by_file, scaled, len(allowed))
    scores += (applying * [weights.get(name, 0) for name in priors.names]).astype(np.float32) @ priors.values
    matched = allowed & (bool(phrase_counts) | (evidence.coverage + by_file["file_name_whole"] > 0))
    files = best_first(np.where(matched, scores, -np.inf), size).tolist()
    if query.asks_for_value:
        # The line that sets it often lies in a long file about much else.
        naming = by_slot["compounds"][slot_of_file] * (allowed & ~paths_of(snapshot).is_aside)
        files += [file for file in best_first(naming, NAMING_FILES).tolist() if naming[file] and file not in files]
    similarities = _similarities(db, scope, allowed, files)

    meanings = np.array(list(map(_meaning, similarities.values()))).reshape(-1, len(MEANING))
    floor = LOCAL_SIMILARITY_FLOOR if checkout.model and checkout.model.provider == "local" else 0
    found = np.fromiter(similarities, np.intp, len(similarities))
    is_kept = matched[found] | (meanings[:, 0] > floor)
    chosen, slots = found[is_kept], slot_of_file[found[is_kept]]
    pooled = {name: values[slots] for name, values in by_slot.items()}
    pooled |= {name: values[chosen] for name, values in by_file.items()}
    pooled |= zip(priors.names, priors.values[:, chosen] * applying[:, None], strict=True)
    by_window = [similarities[file] for file in chosen.tolist()]
    return Pool(scope, evidence, chosen, pooled, peaks, by_window, meanings[is_kept], phrase_counts)


def _peaks(snapshot: Snapshot, by_slot: Signals, by_file: Signals, allowed: NDArray[np.bool_]) -> dict[str, float]:
    is_allowed_slot = np.zeros(snapshot.slots, bool)
    is_allowed_slot[snapshot.slot_of_file[allowed]] = True
    return {
        name: float((signals[name] * among).max(initial=0))
        for signals, among in ((by_slot, is_allowed_slot), (by_file, allowed))
        for name in RELATIVE & signals.keys()
    }


def final_signals(pools: Sequence[Pool], trust: Weights) -> list[Signals]:
    """Each pool's signals, scaled against the best of all pools so that projects compete fairly."""
    peaks: dict[str, float] = {}
    by_model: dict[ModelSpec | None, list[Pool]] = defaultdict(list)
    for pool in pools:
        peaks |= {name: max(peak, peaks.get(name, peak)) for name, peak in pool.peaks.items()}
        by_model[pool.scope.checkout.model].append(pool)
    meanings = {pool: signals for peers in by_model.values() for pool, signals in _meanings(peers, trust).items()}
    return [
        pool.signals | {name: pool.signals[name] / (peak or 1) for name, peak in peaks.items()} | meanings.get(pool, {})
        for pool in pools
    ]


def rank(pools: Sequence[Pool], weights: Weights, trust: Weights) -> list[Candidate]:
    if any(pool.has_phrases for pool in pools):
        pools = [pool for pool in pools if pool.has_phrases]
    candidates = []
    for pool, signals in zip(pools, final_signals(pools, trust), strict=True):
        scores = fuse(signals, weights, len(pool.files))
        candidates += [Candidate(pool, position, score) for position, score in enumerate(scores.tolist())]
    return sorted(candidates, key=lambda candidate: -candidate.score)


def _joined_signals(snapshot: Snapshot, query: Query, evidence: KeywordEvidence, priors: Priors) -> Signals:
    """Those that set a file's matches against its role, and against what imports it."""
    is_aside, by_slot, by_file = paths_of(snapshot).is_aside, evidence.by_slot, evidence.by_file
    in_text = relative(by_slot["window"]) + relative(by_slot["file"])
    matching = relative(in_text + relative(by_slot["best_name"])) ** 2
    signals = {
        "imported_by_matches": priors.imported_by(matching * matching),
        "coverage": evidence.coverage,
        "aside_coverage": evidence.coverage * is_aside,
    }
    if query.is_broad or query.kind != "question":
        # Docs and tests repeat a feature's name more than its source does, and are named after it.
        in_path = relative(by_file["path"]) + by_file["file_name_early"]
        signals["aside_match"] = (in_text[snapshot.slot_of_file] + in_path) * is_aside
    return signals


def _similarities(
    db: Database, scope: SearchedCheckout, allowed: NDArray[np.bool_], files: list[int]
) -> dict[int, Floats]:
    """By file and window: of `files`, then of the other files that hold the checkout's nearest windows."""
    if (nearness := scope.nearness.result()) is None:
        return {file: np.full(1, np.nan) for file in files}
    if np.count_nonzero(allowed) <= _FEW_FILES:
        return nearness.of_files(db, list(dict.fromkeys([*files, *np.flatnonzero(allowed).tolist()])), 0)
    # The index knows nothing of a filter, so ask for more when there is one.
    wanted = NEAREST_WINDOWS if np.count_nonzero(scope.allowed) > 0.9 * len(allowed) else 10 * NEAREST_WINDOWS
    return {file: values for file, values in nearness.of_files(db, files, wanted).items() if allowed[file]}


def _meaning(similarities: Floats) -> tuple[float, ...]:
    known = list(filterfalse(isnan, similarities.tolist())) or [nan]
    nearest = sorted(known)[-3:]
    return nearest[-1], sum(nearest) / len(nearest), known[0]


def _meanings(peers: Sequence[Pool], trust: Weights) -> dict[Pool, Signals]:
    """Similarities as distances from their mean, in units of their spread, since each model has its own scale."""
    everyone = np.concatenate([peer.meanings[:POOL] for peer in peers])
    everyone = everyone[~np.isnan(everyone[:, 0])]
    if not len(everyone):
        return {}
    model = peers[0].scope.checkout.model
    times = np.array([1 if model and model.provider == "local" else trust.get(name, 1) for name in MEANING])
    centre, scale = everyone.mean(axis=0), times / max(float(everyone[:, 0].std()), _SMALLEST_SPREAD) / 3
    # A file whose vectors are pending is taken to be average.
    distances = {pool: np.where(np.isnan(pool.meanings), 0, scale * (pool.meanings - centre)) for pool in peers}
    return {pool: dict(zip(MEANING, values.T, strict=True)) for pool, values in distances.items()}
