"""Ranking files. Keywords choose a pool, the nearest vectors add to it, and similarities finish the score."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from pgrecall.code.paths import paths_of
from pgrecall.code.ranking.keyword_signals import RELATIVE, KeywordEvidence, wanted_terms, weigh_evidence
from pgrecall.code.ranking.path_signals import measure_priors, prior_terms
from pgrecall.code.ranking.phrases import find_phrases, wanted_phrase_terms
from pgrecall.code.ranking.query import Query
from pgrecall.code.snapshot import Postings, Snapshot
from pgrecall.db.database import Database, Request
from pgrecall.projects.checkouts import Checkout
from pgrecall.providers.embedder import ModelSpec
from pgrecall.search.scoring import Floats, Signals, Weights, best_first, fuse

POOL = 20
NEAREST_WINDOWS = 20
MEANING: dict[str, Callable[[dict[int, float]], float]] = {
    "similarity": lambda windows: max(windows.values()),
    "top_similarity": lambda windows: fmean(sorted(windows.values())[-3:]),
    "first_similarity": lambda windows: windows[min(windows)],
}
"""The signals that come from a file's similarities by window."""
STRONG_MODEL_WEIGHT = 2.5
"""The weights were fitted to the local model. A provider's model reads whole windows, and is trusted this much more."""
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
    vector: "Future[str | None]"


@dataclass(frozen=True, eq=False)
class Pool:
    scope: SearchedCheckout
    evidence: KeywordEvidence
    files: NDArray[np.intp]
    signals: Signals
    """For `files`, before the relative ones are scaled."""
    peaks: dict[str, float]
    similarities: list[dict[int, float]]
    """For `files`, by window."""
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


def gather(db: Database, scope: SearchedCheckout, query: Query, weights: Weights, size: int) -> Pool:
    checkout, snapshot = scope.checkout, scope.snapshot
    terms = wanted_terms(query) + wanted_phrase_terms(query.phrases)
    terms += [] if snapshot.has_derived(measure_priors) else prior_terms(snapshot)
    postings = Postings(snapshot, db.rows("search.postings", project=checkout.project_id, terms=sorted(set(terms))))
    evidence = weigh_evidence(snapshot, postings, query, checkout.project)

    allowed = scope.allowed & (snapshot.lines > 0)
    phrase_counts: list[int] = []
    if query.phrases:
        counts, windows = find_phrases(db, checkout.project_id, snapshot, postings, query.phrases)
        if phrase_counts := counts[allowed & (counts > 0)].tolist():
            allowed = allowed & (counts > 0)
            evidence.focus[windows] += 10

    signals = evidence.signals | snapshot.derived(measure_priors, lambda: measure_priors(snapshot, postings))
    signals |= _role_signals(snapshot, query, evidence)
    peaks = {name: float(signals[name].max(where=allowed, initial=0)) for name in RELATIVE & signals.keys()}
    scores = fuse(signals, {name: weights.get(name, 0) / (peaks.get(name) or 1) for name in signals}, len(allowed))
    matched = allowed & (bool(phrase_counts) | (evidence.coverage + signals["file_name_whole"] > 0))
    files = best_first(np.where(matched, scores, -np.inf), size).tolist()
    by_file = _similarities(db, scope, allowed, files)
    files, similarities = [*by_file], [*by_file.values()]
    floor = LOCAL_SIMILARITY_FLOOR if checkout.model and checkout.model.provider == "local" else 0
    kept = [at for at, file in enumerate(files) if matched[file] or max(similarities[at].values(), default=0) > floor]
    chosen = np.array(files, np.intp)[kept]
    pooled = {name: values[chosen] for name, values in signals.items()}
    return Pool(scope, evidence, chosen, pooled, peaks, [similarities[at] for at in kept], phrase_counts)


def final_signals(pools: Sequence[Pool]) -> list[Signals]:
    """Each pool's signals, scaled against the best of all pools so that projects compete fairly."""
    peaks: dict[str, float] = {}
    by_model: dict[ModelSpec | None, list[Pool]] = defaultdict(list)
    for pool in pools:
        peaks |= {name: max(peak, peaks.get(name, peak)) for name, peak in pool.peaks.items()}
        by_model[pool.scope.checkout.model].append(pool)
    meanings = {pool: signals for peers in by_model.values() for pool, signals in _meanings(peers).items()}
    return [
        {name: values / (peaks.get(name) or 1) for name, values in pool.signals.items()} | meanings.get(pool, {})
        for pool in pools
    ]


def rank(pools: Sequence[Pool], weights: Weights) -> list[Candidate]:
    if any(pool.has_phrases for pool in pools):
        pools = [pool for pool in pools if pool.has_phrases]
    candidates = []
    for pool, signals in zip(pools, final_signals(pools), strict=True):
        scores = fuse(signals, weights, len(pool.files))
        candidates += [Candidate(pool, position, score) for position, score in enumerate(scores.tolist())]
    return sorted(candidates, key=lambda candidate: -candidate.score)


def _role_signals(snapshot: Snapshot, query: Query, evidence: KeywordEvidence) -> Signals:
    """Config, docs and tests define few names and nothing imports them, so they need evidence of their own."""
    paths = paths_of(snapshot)
    signals = {role: is_role.astype(float) for role, is_role in paths.roles.items()}
    for role in ("test", "docs", "config"):
        signals[f"asks_for_{role}"] = signals[role] * (role in query.asks_for)
        signals[f"hints_at_{role}"] = signals[role] * (role in query.hints_at - query.asks_for)
    # No labelled question asks for an example, so this has no weight of its own.
    signals["example"] *= "example" not in query.asks_for
    return signals | {
        "hints_at_manifest": paths.is_manifest * float("manifest" in query.hints_at),
        "coverage": evidence.coverage,
        "aside_coverage": evidence.coverage * paths.is_aside,
    }


def _similarities(
    db: Database, scope: SearchedCheckout, allowed: NDArray[np.bool_], files: list[int]
) -> dict[int, dict[int, float]]:
    """By file and window: all the windows of `files`, then the checkout's nearest windows in other files."""
    checkout, snapshot, vector = scope.checkout, scope.snapshot, scope.vector.result()
    if vector is None:
        return {file: {} for file in files}
    requests: list[Request] = []
    if np.count_nonzero(allowed) <= _FEW_FILES:
        files = list(dict.fromkeys([*files, *np.flatnonzero(allowed).tolist()]))
    else:
        # The index knows nothing of a filter, so ask for more when there is one.
        wanted = NEAREST_WINDOWS if scope.allowed.mean() > 0.9 else 10 * NEAREST_WINDOWS
        requests.append(
            ("search.nearest", {"checkout": checkout.id, "vector": vector, "wanted": wanted, "method": "auto"})
        )
    places = {"paths": [snapshot.paths[file] for file in files], "contents": list(map(snapshot.content_of, files))}
    keys = {"project": checkout.project_id, "model": checkout.model_id, "vector": vector}
    exact, *near = db.batch([("search.similarities", keys | places), *requests])

    found: dict[int, dict[int, float]] = {file: {} for file in files}
    for position, window, similarity in exact:
        found[files[position]][window] = similarity
    for path, window, similarity in near[0] if near else ():
        if (file := snapshot.file_at(path)) is not None and allowed[file]:
            found.setdefault(file, {})[window] = similarity
    return found


def _meanings(peers: Sequence[Pool]) -> dict[Pool, Signals]:
    """Similarities as distances from their mean, in units of their spread, since each model has its own scale."""
    everyone = [windows for peer in peers for windows in peer.similarities[:POOL] if windows]
    if not everyone:
        return {}
    model = peers[0].scope.checkout.model
    trust = 1 if model and model.provider == "local" else STRONG_MODEL_WEIGHT
    best = np.array([max(windows.values()) for windows in everyone])
    scale = trust / max(float(best.std()), _SMALLEST_SPREAD) / 3

    def centred(measure: Callable[[dict[int, float]], float], pool: Pool) -> Floats:
        """A file whose vectors are pending is taken to be average."""
        centre = fmean(map(measure, everyone))
        return np.array([scale * (measure(windows) - centre) if windows else 0 for windows in pool.similarities], float)

    return {pool: {name: centred(measure, pool) for name, measure in MEANING.items()} for pool in peers}
