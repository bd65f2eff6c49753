"""Fitting the ranker's weights: a softmax over each query's candidates should favour its targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from pgrecall.code.ranking.query import KINDS

PENALTIES = frozenset(
    {
        "test",
        "example",
        "docs",
        "config",
        "changelog",
        "depth",
        "aside_size",
        "aside_match",
        "imports",
        "only_comment",
        "comment_length",
    }
)
"""These weights may only be negative and most others only positive, so that each keeps the meaning of its name."""
SMALLEST_PENALTY = 0.05
"""All else being equal, source comes first."""
UNSIGNED = frozenset({"length", "function", "type", "type_part", "value", "constructor", "private"})
"""What a passage is may speak for it or against it, by the kind of query."""
SHRINKAGE = 1.0
"""Towards zero for the weights that all kinds share."""
KIND_SHRINKAGE = 2.0
"""Towards the shared weights, for each kind's own."""
SET_WEIGHTS = {"questions": 1.0, "questions-whole": 1.0, "lines": 2.0, "commits": 0.15, "issues": 2.0, "titles": 0.4}
"""Commit subjects are labelled by rule, and noisy. Titles repeat the issues. The small sets count double."""
FOLDS = 5

Array = NDArray[np.float64]
Bound = tuple[float | None, float | None]


@dataclass(frozen=True)
class Sample:
    set: str
    repository: str
    kind: str
    signals: dict[str, NDArray[Any]]
    targets: Array
    """For each candidate, its share of the query's targets."""


def fold_of(repository: str, repositories: Sequence[str]) -> int:
    return sorted(set(repositories)).index(repository) % FOLDS


def fit(samples: Sequence[Sample]) -> dict[str, dict[str, float]]:
    """By kind of query."""
    names = list(dict.fromkeys(name for sample in samples for name in sample.signals))
    samples = [sample for sample in samples if sample.targets.any()]
    shared = _fit(samples, names, np.zeros(len(names)), SHRINKAGE)
    by_kind = {kind: _fit([s for s in samples if s.kind == kind], names, shared, KIND_SHRINKAGE) for kind in KINDS}
    return {kind: dict(zip(names, np.round(weights, 2).tolist(), strict=True)) for kind, weights in by_kind.items()}


def _fit(samples: Sequence[Sample], names: Sequence[str], centre: Array, shrinkage: float) -> Array:
    bounds = [
        (None, -SMALLEST_PENALTY) if name in PENALTIES else (None if name in UNSIGNED else 0, None) for name in names
    ]
    return fit_weights(samples, names, centre, shrinkage, bounds)


def fit_weights(
    samples: Sequence[Sample], names: Sequence[str], centre: Array, shrinkage: float, bounds: Sequence[Bound]
) -> Array:
    if not samples:
        return centre
    sizes = np.array([len(sample.targets) for sample in samples])
    starts = np.cumsum(sizes) - sizes
    columns = [np.concatenate([s.signals.get(name, np.zeros(len(s.targets))) for s in samples]) for name in names]
    signals = np.stack(columns, dtype=np.float32).T
    targets = np.concatenate([sample.targets * SET_WEIGHTS[sample.set] for sample in samples])
    mass = np.add.reduceat(targets, starts)
    wanted = targets @ signals

    def loss(weights: Array) -> tuple[float, Array]:
        scores = signals @ weights.astype(np.float32)
        highest = np.maximum.reduceat(scores, starts)
        odds = np.exp(scores - np.repeat(highest, sizes))
        totals, drift = np.add.reduceat(odds, starts, dtype=float), weights - centre
        value = shrinkage * drift @ drift / 2 - wanted @ weights + mass @ (highest + np.log(totals))
        expected = (odds * np.repeat(mass / totals, sizes)).astype(np.float32) @ signals
        return float(value), shrinkage * drift + expected - wanted

    weights: Array = minimize(loss, centre, jac=True, bounds=bounds, method="L-BFGS-B", options={"ftol": 1e-6}).x
    return weights
