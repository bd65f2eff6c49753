"""Scoring over arrays: the two halves of BM25, and a sum of named signals whose weights are fitted, not guessed."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Signals: TypeAlias = dict[str, Floats]
Weights: TypeAlias = Mapping[str, float]


def idf(matching: Floats | Integers, total: int | Integers) -> Floats:
    rarity: Floats = np.log1p((total - matching + 0.5) / (matching + 0.5))
    return rarity


def saturate(counts: Floats | Integers, relative_lengths: Floats | float, k1: float = 1.2, b: float = 0.75) -> Floats:
    """The term-frequency part, scaled to lie between 0 and 1."""
    weight: Floats = counts / (counts + k1 * (1 - b + b * relative_lengths))
    return weight


def fuse(signals: Signals, weights: Weights, size: int) -> Floats:
    score = np.zeros(size)
    for name, values in signals.items():
        if weight := weights.get(name):
            score += weight * values
    return score


def shares(scores: Floats) -> Floats:
    """Softmax: with fitted weights, the chance that each candidate is the one wanted."""
    odds = np.exp(scores - scores.max(initial=-np.inf))
    result: Floats = odds / odds.sum()
    return result


def to_shares(values: Floats, total: float | None = None) -> Floats:
    return values / ((float(values.sum()) if total is None else total) or 1)


def relative(values: Floats) -> Floats:
    """Against the highest."""
    return values / (float(values.max(initial=0)) or 1)


def best_first(scores: Floats, count: int) -> "np.typing.NDArray[np.intp]":
    """The positions of the highest finite scores. Ties go to the earlier position."""
    floor = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    chosen = np.flatnonzero((scores >= floor) & np.isfinite(scores))
    return chosen[np.argsort(-scores[chosen], kind="stable")][:count]


def runs(starts: Integers, lengths: Integers) -> Integers:
    """All the positions of several ranges, one after the other."""
    ends = np.cumsum(lengths)
    positions: Integers = np.arange(lengths.sum()) + np.repeat(starts - ends + lengths, lengths)
    return positions
